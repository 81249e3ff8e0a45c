// What torch.save and TorchScript write: a pickle, and the storages that it refers to.
#pragma once

#include "checkpoint/tensor.h"

namespace nd4j::checkpoint {

/// The zip archive of version 1.6 and later. Like torch.load, it checks no checksum of a storage.
Contents readTorchArchive(const SharedSource& source);

/// The form before that: five pickles, and then the storages one after another.
Contents readTorchStream(const SharedSource& source);

}  // namespace nd4j::checkpoint
