#include "loops/cpu/boxes.h"

#include "loops/cpu/kernels.h"

namespace nd4j::cpu {

void copyBox(Layout<2> axes, std::byte* to, const std::byte* from, int width, bool streaming) {
  mergeAxes(axes);
  const Axis<2> inner = takeAxis(axes, [](const Axis<2>& axis) { return innerLoopOrder(axis, 0); });
  const Axis<2> outer =
      takeAxis(axes, [](const Axis<2>& axis) { return coarseness(axis.strides[1]); });
  const Plane plane{outer.length,     inner.length,     outer.strides[0], inner.strides[0],
                    outer.strides[1], inner.strides[1], streaming};
  const auto copyPlane = kernels().copyPlane;
  for (int64_t index = 0, planes = lengthOf(axes); index < planes; ++index) {
    const auto [target, source] = offsetsAt(axes, index);
    copyPlane(plane, to + target, from + source, width);
  }
}

void layOut(Layout<2> axes, std::byte* target, const std::byte* result, std::byte* spare, int width,
            bool streaming) {
  if (!streaming) return copyBox(std::move(axes), target, result, width);
  sortAxes(axes, 0);
  const Box<2> box{std::move(axes), {}};
  copyBox(box.denseFrom(1, width), spare, result, width);
  copyBox(box.denseTo(0, width), target, spare, width, true);
}

Run::Run(std::byte* data, Layout<1> layout, int width)
    : data_(data), layout_(std::move(layout)), width_(width) {
  mergeAxes(layout_);
  if (layout_.empty()) layout_.push_back({1, {width}});
  contiguous_ = layout_.size() == 1 && layout_[0].strides[0] == width;
}

/// Covers a range with the fewest boxes: each takes whole inner axes and a part of one more.
template <class Visit>
void Run::forEachBox(int64_t begin, int64_t length, const Visit& visit) const {
  for (int64_t done = 0; done < length;) {
    const int64_t start = begin + done;
    size_t partial = layout_.size() - 1;
    int64_t inner = 1;
    while (partial > 0) {
      const int64_t wider = inner * layout_[partial].length;
      if (start % wider != 0 || wider > length - done) break;
      inner = wider;
      --partial;
    }
    Box<1> box{layout_, offsetsAt(layout_, start)};
    for (size_t k = 0; k < partial; ++k) box.axes[k].length = 1;
    int64_t& steps = box.axes[partial].length;
    steps = std::min(steps - start / inner % steps, (length - done) / inner);
    visit(box, data_ + box.offsets[0], done * width_);
    done += steps * inner;
  }
}

void Run::gather(int64_t begin, int64_t length, std::byte* to) const {
  forEachBox(begin, length, [&](const Box<1>& box, const std::byte* data, int64_t offset) {
    copyBox(box.denseFrom(0, width_), to + offset, data, width_);
  });
}

void Run::scatter(int64_t begin, int64_t length, const std::byte* from) const {
  forEachBox(begin, length, [&](const Box<1>& box, std::byte* data, int64_t offset) {
    copyBox(box.denseTo(0, width_), data, from + offset, width_);
  });
}

}  // namespace nd4j::cpu
