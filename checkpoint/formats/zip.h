// The directory of a zip archive.
#pragma once

#include "checkpoint/source.h"

namespace nd4j::checkpoint {

/// Only the names of the members, which is enough to tell what an archive is.
std::vector<std::string> memberNames(const Source& archive);

/// The members that are files, in the archive's order. Each has Source::member.
std::vector<Source> readMembers(const Source& archive);

}  // namespace nd4j::checkpoint
