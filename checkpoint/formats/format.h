// The table of formats, and telling a file's format from its first bytes.
#pragma once

#include <span>

#include "checkpoint/tensor.h"

namespace nd4j::checkpoint {

/// What a format is told by.
struct Sample {
  std::string_view head;                 ///< The first 256 bytes, or all that there are.
  std::span<const std::string> members;  ///< Their names, if the file is a zip archive.
};

struct Format {
  enum Kind : uint8_t {
    kTensors,  ///< Read wherever it is found.
    kModel,    ///< Beside safetensors files, it is taken for another copy of their weights.
    kOther,    ///< Ignored in a folder, unless its name promises tensors.
  };

  std::string_view name;
  Kind kind;
  bool (*matches)(const Sample&);
  /// Reads and checks the headers. Null if the format is not read.
  Contents (*read)(const SharedSource&);
  /// What such a file is, and the way out.
  const char* whyUnread;
  bool isStandIn = false;  ///< Whether it is what a failed download leaves in a file's place.
};

const Format& identify(const Source& source);

/// What the source holds, as it is stored. Refuses it unless its format is read.
Contents readAs(const Format& format, const SharedSource& source);

/// The kind of format that a file's name promises. A hidden file promises nothing, since macOS
/// leaves ._NAME beside every file.
Format::Kind promisedBy(std::string_view name);

}  // namespace nd4j::checkpoint
