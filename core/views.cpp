#include "core/views.h"

#include <algorithm>

#include "core/overlap.h"
#include "core/refuse.h"

namespace nd4j {

NDArray ArrayAccess::view(const NDArray& array, Dims lengths, Dims strides, int64_t offset) {
  auto* first = static_cast<std::byte*>(array.data_);
  if (!array.isEmpty()) first += offset * array.width_;
  NDArray view(first, array.dataType(), std::move(lengths), std::move(strides), array.device_,
               array.owner_);
  view.readOnly_ = array.readOnly_;
  return view;
}

void ArrayAccess::checkWritable(const NDArray& array) {
  if (array.readOnly_) {
    refuse(NDOPS_BAD_PARAMS,
           "an input may not be written to, nor may a view of it or a copy of its NDArray, which "
           "share its elements; x->dup() makes an array that may");
  }
}

void ArrayAccess::checkTarget(const NDArray& array) {
  checkWritable(array);
  if (!array.isContiguous() && overlapsItself(array)) {
    refuse(NDOPS_BAD_PARAMS, "the target has strides ", array.strides(),
           ", under which its elements overlap; each must have its own place");
  }
}

bool isColumnMajor(char order) {
  if (order != 'c' && order != 'f') refuse(NDOPS_BAD_PARAMS, "the order must be 'c' or 'f'");
  return order == 'f';
}

bool broadcastsTo(const Dims& from, const Dims& to) {
  return from.size() <= to.size() &&
         std::equal(from.begin(), from.end(), to.end() - from.size(),
                    [](int64_t own, int64_t wanted) { return own == wanted || own == 1; });
}

NDArray broadcastTo(const NDArray& array, const Dims& lengths) {
  Dims strides;
  while (strides.size() + array.rankOf() < lengths.size()) strides.push_back(0);
  for (int k = 0; k < array.rankOf(); ++k) {
    strides.push_back(array.lengths()[k] == 1 ? 0 : array.strides()[k]);
  }
  return ArrayAccess::view(array, lengths, std::move(strides));
}

}  // namespace nd4j
