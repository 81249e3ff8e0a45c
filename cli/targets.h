// What may be written where. A slip in a file name must not cost a file, or leave a file whose
// name says that it is something else.
#pragma once

#include <cstdint>
#include <string>

namespace nd4j::cli {

/// Refuses a target of --html that is named as a part of a model, and a file that is there already
/// unless it is a page or is named as one.
void checkPageTarget(const std::string& path);

enum class ArrayFormat : uint8_t { kNpy, kSafetensors };

/// The format that a target of -o is named as; npy if the name says nothing. Refuses a format that
/// is not written, and a file that is there already unless it is one array or is named as one.
ArrayFormat checkArrayTarget(const std::string& path);

}  // namespace nd4j::cli
