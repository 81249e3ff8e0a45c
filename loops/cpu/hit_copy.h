// A strided copy in which one axis, that of a mask's hits, has a list of offsets for a stride.
#pragma once

#include <span>

#include "loops/layout.h"

namespace nd4j::cpu {

/// The strides of such a copy. Only the axis of the hits has the third, which is 1. Its stride in x
/// is just the usual distance between two hits, by which it is ordered among the other axes.
enum Side : uint8_t { kTo, kFrom, kHits };

/// `offsets` has one for each hit. If there is only one, `axes` may lack the axis of the hits.
void copyHits(Layout<3> axes, std::span<const int64_t> offsets, std::byte* to,
              const std::byte* from, int width, bool streaming);

}  // namespace nd4j::cpu
