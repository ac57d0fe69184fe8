#include "onnxray/opkit/window.h"

#include <fmt/format.h>

#include <algorithm>

#include "onnxray/buffer_length.h"
#include "onnxray/opkit/choice.h"
#include "onnxray/opkit/indexing.h"

namespace onnxray::ops {
namespace {

enum class AutoPad { NotSet, Valid, SameUpper, SameLower };

AutoPad auto_pad_of(const NodeContext& node) {
  if (node.attribute<std::string>("auto_pad", {}).empty()) return AutoPad::NotSet;
  return static_cast<AutoPad>(choice_of(node, "auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"}));
}

struct Sliding {
  Sliding(const NodeContext& node, size_t rank)
      : auto_pad(auto_pad_of(node)),
        strides(window_attribute(node, "strides", rank, 1)),
        dilations(window_attribute(node, "dilations", rank, 1)),
        pads(auto_pad == AutoPad::NotSet ? window_attribute(node, "pads", 2 * rank, 0) : Sizes(2 * rank)) {}

  [[nodiscard]] bool is_same() const { return auto_pad == AutoPad::SameUpper || auto_pad == AutoPad::SameLower; }
  [[nodiscard]] int64_t pad_end(size_t axis) const { return pads[strides.size() + axis]; }
  [[nodiscard]] int64_t padding(size_t axis) const { return pads[axis] + pad_end(axis); }
  /// From the first tap to the last.
  [[nodiscard]] Dim extent(size_t axis, const Dim& taps) const { return (taps - 1) * dilations[axis] + 1; }

  AutoPad auto_pad;
  Sizes strides;
  Sizes dilations;
  Sizes pads;
};

Sizes pooling_kernel(const NodeContext& node, size_t rank) {
  if (node.attribute<Sizes>("kernel_shape").empty()) node.fail("kernel_shape is empty");
  return window_attribute(node, "kernel_shape", rank, 1);
}

/// The size of one axis after pooling.
Dim pooled_size(ShapeContext& node, const Sliding& sliding, size_t axis, const Dim& input, int64_t taps) {
  const int64_t stride = sliding.strides[axis];
  const int64_t extent = sliding.extent(axis, taps).integer();
  if (sliding.is_same()) {
    Dim size = ceil_div(input, stride);
    if (extent == taps) return size;
    return node.disputed(size, size, "ONNX Runtime leaves dilations out of SAME padding, and may give a smaller size");
  }

  // A window that is a little too large is no error.
  const Dim slack = input + sliding.padding(axis) - extent;
  node.require(gt(slack, -2 * stride), "the pooling window must not be much larger than the padded input");
  const bool ceil_mode = strict_flag(node, "ceil_mode", 0);
  // Rounding up adds no window that would start beyond the input.
  const auto rounded_up = [&] {
    return ceil_div(input + sliding.pads[axis] + std::min<int64_t>(sliding.pad_end(axis) - extent + stride, 0), stride);
  };
  if (ceil_mode && sliding.auto_pad == AutoPad::NotSet) {
    constexpr int first_opset_that_says_so = 22;
    if (node.opset() < first_opset_that_says_so && input.is_integer() && rounded_up() != ceil_div(slack, stride) + 1)
      node.misleads_loaders();
    return rounded_up();
  }

  // Runtimes, and onnx's own inference, round the quotient toward zero.
  Dim size = floor_div(slack, stride) + 1;
  // That would make a place out of nothing, which ONNX Runtime allows only in an empty batch.
  if (const int64_t lack = extent - sliding.padding(axis); lack > 0 && lack < stride)
    node.require(ge(input, 1) || eq(node.input(0)[0], 0), "the pooling window must hold an element");
  if (!node.proves(ge(slack, 0))) size = node.facts().simplify(max(size, max(min(slack + stride, 1), 0)));
  if (!ceil_mode || node.proves(eq(size, rounded_up()))) return size;
  return node.disputed(rounded_up(), size + 1,
                       "ONNX Runtime applies ceil_mode to VALID padding too, unlike the specification");
}

/// Empty if the node has none.
Sizes stated_output_shape(const NodeContext& node, size_t rank) {
  const size_t count = node.attribute<Sizes>("output_shape", {}).size();
  if (count == 0) return {};
  // Some exporters include the batch and the channels.
  if (count == rank + 2) return spatial(window_attribute(node, "output_shape", count, -1));
  return window_attribute(node, "output_shape", rank, 0);
}

Window explicit_window(const Sliding& sliding, const Sizes& image, const Sizes& kernel, const Sizes& places) {
  Window window;
  for (size_t axis = 0; axis < image.size(); ++axis) {
    window.push_back({image[axis], places[axis], kernel[axis], sliding.strides[axis], sliding.dilations[axis],
                      sliding.pads[axis], sliding.pad_end(axis)});
  }
  return window;
}

/// What the image lacks for all places of the window; negative if it has more.
int64_t needed_padding(const WindowAxis& axis) {
  return (axis.places - 1) * axis.stride + (axis.taps - 1) * axis.dilation + 1 - axis.image;
}

void split_padding(WindowAxis& axis, int64_t total, AutoPad auto_pad) {
  axis.pad_begin = (auto_pad == AutoPad::SameUpper ? total : total + 1) / 2;
  axis.pad_end = total - axis.pad_begin;
}

}  // namespace

OperatorBuilder with_window_attributes(OperatorBuilder definition) {
  return definition.attribute("auto_pad", "NOTSET").attributes({"dilations", "kernel_shape", "pads", "strides"});
}

Shape image_shape(const Dim& batch, const Dim& channels, Shape sizes) {
  sizes.insert(sizes.begin(), {batch, channels});
  return sizes;
}

Sizes window_attribute(const NodeContext& node, std::string_view name, size_t count, int64_t least) {
  constexpr int64_t most = std::numeric_limits<int32_t>::max();
  auto numbers = node.attribute<Sizes>(name, {});
  if (numbers.empty()) numbers.assign(count, least);
  if (numbers.size() != count)
    node.fail(fmt::format("{} has {} numbers, but the input's rank calls for {}", name, numbers.size(), count));
  for (const int64_t number : numbers) {
    if (number < least || number > most)
      node.fail(fmt::format("{} has {}; each must be from {} to {}", name, number, least, most));
  }
  return numbers;
}

Shape convolved_sizes(ShapeContext& node, const Shape& input, const Shape& kernel) {
  const Sliding sliding(node, input.size());
  Shape sizes;
  for (size_t axis = 0; axis < input.size(); ++axis) {
    node.require(ge(kernel[axis], 1), "the kernel must not be empty");
    if (sliding.is_same()) {
      sizes.push_back(ceil_div(input[axis], sliding.strides[axis]));
      continue;
    }
    const Dim padded = input[axis] + sliding.padding(axis);
    const Dim extent = sliding.extent(axis, kernel[axis]);
    node.require(ge(padded, extent), "the kernel must fit the padded input");
    sizes.push_back(floor_div(padded - extent, sliding.strides[axis]) + 1);
  }
  return sizes;
}

Shape pooled_sizes(ShapeContext& node, const Shape& input) {
  const Sliding sliding(node, input.size());
  const Sizes kernel = pooling_kernel(node, input.size());
  Shape sizes;
  for (size_t axis = 0; axis < input.size(); ++axis)
    sizes.push_back(pooled_size(node, sliding, axis, input[axis], kernel[axis]));
  return sizes;
}

Shape unconvolved_sizes(ShapeContext& node, const Shape& input, const Shape& kernel) {
  const Sliding sliding(node, input.size());
  const Sizes extra = window_attribute(node, "output_padding", input.size(), 0);
  const Sizes stated = stated_output_shape(node, input.size());
  Shape sizes;
  for (size_t axis = 0; axis < input.size(); ++axis) {
    node.require(ge(kernel[axis], 1), "the kernel must not be empty");
    const int64_t stride = sliding.strides[axis];
    const Dim reach = sliding.extent(axis, kernel[axis]) + extra[axis];
    if (!stated.empty()) {
      sizes.emplace_back(stated[axis]);
    } else if (sliding.is_same()) {
      const Dim size = input[axis] * stride;
      constexpr auto gaps = "with SAME padding and a kernel smaller than the stride, ONNX Runtime gives a smaller size";
      sizes.push_back(node.proves(ge(reach, stride)) ? size : node.disputed(size, size, gaps));
    } else {
      sizes.push_back((input[axis] - 1) * stride + reach - sliding.padding(axis));
    }
    node.require(ge(sizes.back(), 0), "the pads must not remove more than the whole output");
  }
  return sizes;
}

int64_t WindowAxis::taps_before(int64_t place, int64_t limit) const {
  const int64_t distance = limit - index(place, 0);
  return distance <= 0 ? 0 : std::min(taps, (distance - 1) / dilation + 1);
}

Window convolution_window(const NodeContext& node, const Sizes& input, const Sizes& kernel, const Sizes& output) {
  const Sliding sliding(node, input.size());
  Window window = explicit_window(sliding, input, kernel, output);
  if (!sliding.is_same()) return window;
  for (WindowAxis& axis : window) split_padding(axis, std::max<int64_t>(needed_padding(axis), 0), sliding.auto_pad);
  return window;
}

Window block_window(const NodeContext& node, const Sizes& image, const Sizes& block) {
  Window window = explicit_window(Sliding(node, image.size()), image, block, Sizes(image.size(), 1));
  for (WindowAxis& axis : window) axis.places += (axis.pad_begin + axis.pad_end - needed_padding(axis)) / axis.stride;
  return window;
}

Window pooling_window(const NodeContext& node, const Sizes& input, const Sizes& output) {
  const Sliding sliding(node, input.size());
  Window window = explicit_window(sliding, input, pooling_kernel(node, input.size()), output);
  if (!sliding.is_same()) return window;
  // Unlike a convolution's, this padding may be negative.
  for (WindowAxis& axis : window) split_padding(axis, needed_padding(axis), sliding.auto_pad);
  return window;
}

Window transposed_window(const NodeContext& node, const Sizes& input, const Sizes& kernel, const Sizes& output) {
  const Sliding sliding(node, input.size());
  Window window = explicit_window(sliding, output, kernel, input);
  if (!sliding.is_same() && stated_output_shape(node, input.size()).empty()) return window;
  const Sizes extra = window_attribute(node, "output_padding", input.size(), 0);
  for (size_t axis = 0; axis < window.size(); ++axis)
    split_padding(window[axis], std::max<int64_t>(needed_padding(window[axis]) + extra[axis], 0), sliding.auto_pad);
  return window;
}

Sizes tap_offsets(const Window& window, int64_t first, int64_t count) {
  Sizes kernel;
  Sizes places;
  for (const WindowAxis& axis : window) {
    kernel.push_back(axis.taps);
    places.push_back(axis.places);
  }
  Sizes start(window.size());
  for (size_t axis = window.size(); axis-- > 0 && first > 0; first /= places[axis]) start[axis] = first % places[axis];

  Sizes offsets;
  offsets.reserve(buffer_length(element_count(Sizes{element_count(kernel), count})));
  for_each_index(kernel, [&](const Sizes& tap) {
    Sizes place = start;
    for (int64_t next = 0; next < count; ++next, advance(place, places)) {
      int64_t offset = 0;
      for (size_t axis = 0; axis < window.size() && offset >= 0; ++axis) {
        const int64_t index = window[axis].index(place[axis], tap[axis]);
        offset = index >= 0 && index < window[axis].image ? offset * window[axis].image + index : -1;
      }
      offsets.push_back(offset);
    }
  });
  return offsets;
}

}  // namespace onnxray::ops
