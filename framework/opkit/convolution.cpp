#include "onnxray/opkit/convolution.h"

#include <fmt/format.h>

#include <algorithm>

#include "onnxray/buffer_length.h"
#include "onnxray/opkit/gemm.h"
#include "onnxray/opkit/indexing.h"

namespace onnxray::ops {
namespace {

/// Checks what both kinds of convolution ask of their operands, and returns the number of groups.
int64_t checked_groups(ShapeContext& node, const Shape& x, const Shape& w) {
  if (x.size() < 3 || x.size() != w.size())
    node.fail(
        fmt::format("the input and the weights must have one rank of at least 3, not {} and {}", x.size(), w.size()));
  const auto groups = node.attribute<int64_t>("group", 1);
  if (groups < 1) node.fail(fmt::format("group is {}; it must be positive", groups));
  node.require(divisible(w[0], groups), "group must divide the first size of the weights");
  return groups;
}

Shape kernel_sizes(ShapeContext& node, const Shape& w) {
  Shape kernel = spatial(w);
  if (node.attribute<Sizes>("kernel_shape", {}).empty()) return kernel;
  const Sizes stated = window_attribute(node, "kernel_shape", kernel.size(), 1);
  for (size_t axis = 0; axis < kernel.size(); ++axis)
    kernel[axis] = node.require_equal(kernel[axis], stated[axis], "kernel_shape and the weights' sizes");
  return kernel;
}

/// The result before any product is added.
std::vector<double> spread_bias(const Tensor* bias, const Sizes& result) {
  std::vector<double> y(element_count(result));
  if (bias == nullptr || y.empty()) return y;
  const auto terms = bias->to_vector<double>();
  const int64_t plane = count_of(result, 2, result.size());
  for (int64_t row = 0; row < result[0] * result[1]; ++row)
    std::fill_n(y.begin() + row * plane, plane, terms[row % result[1]]);
  return y;
}

/// How many places to unfold at once, when each takes `rows` elements.
int64_t places_per_tile(int64_t rows) {
  constexpr int64_t tile_elements = int64_t{1} << 17;
  return std::max<int64_t>(tile_elements / rows, 16);
}

}  // namespace

OperatorBuilder with_convolution_attributes(OperatorBuilder definition) {
  return with_window_attributes(definition).attribute("group", 1);
}

std::pair<Shape, Shape> convolution_operands(ShapeContext& node, size_t image, size_t weights) {
  const Operand x = node.input(image);
  const Operand w = node.input(weights);
  if (!x.has_rank() && !w.has_rank()) {
    for (const char* name : {"kernel_shape", "strides", "dilations"}) {
      if (const size_t axes = node.attribute<Sizes>(name, {}).size(); axes > 0) x.with_rank(axes + 2);
    }
  }
  const size_t rank = (x.has_rank() ? x : w).with_min_rank(3).rank();
  return {x.with_rank(rank).shape(), w.with_rank(rank).shape()};
}

Shape convolution_shape(ShapeContext& node, const Shape& x, const Shape& w) {
  const int64_t groups = checked_groups(node, x, w);
  node.require_equal(x[1], w[1] * groups, "the input's channels and those of the weights times group");
  return image_shape(x[0], w[0], convolved_sizes(node, spatial(x), kernel_sizes(node, w)));
}

Shape transposed_convolution_shape(ShapeContext& node, const Shape& x, const Shape& w) {
  const int64_t groups = checked_groups(node, x, w);
  node.require_equal(x[1], w[0], "the channels of the input and of the weights");
  return image_shape(x[0], w[1] * groups, unconvolved_sizes(node, spatial(x), kernel_sizes(node, w)));
}

void require_per_channel(ShapeContext& node, size_t input, const Dim& channels) {
  if (!node.has_input(input)) return;
  node.require_equal(node.input(input).with_rank(1)[0], channels, "the length of a per-channel input and the channels");
}

std::vector<double> convolve(const NodeContext& node, const Tensor& x, const Tensor& w, const Tensor* bias,
                             const Sizes& result) {
  std::vector<double> y = spread_bias(bias, result);
  if (y.empty() || x.size() == 0) return y;
  const Window window = convolution_window(node, spatial(x.shape()), spatial(w.shape()), spatial(result));
  const auto images = x.to_vector<double>();
  const auto weights = w.to_vector<double>();
  const auto groups = node.attribute<int64_t>("group", 1);
  const int64_t filters = result[1] / groups;
  const int64_t channels = w.shape()[1];
  const int64_t rows = count_of(w.shape(), 1, w.rank());
  const int64_t plane = count_of(x.shape(), 2, x.rank());
  const int64_t places = count_of(result, 2, result.size());

  std::vector<double> columns;
  std::vector<double> sums;
  for (int64_t first = 0; first < places; first += places_per_tile(rows)) {
    const int64_t count = std::min(places_per_tile(rows), places - first);
    const Sizes offsets = tap_offsets(window, first, count);
    columns.resize(buffer_length(rows * count));
    for (int64_t block = 0; block < result[0] * groups; ++block) {
      double* column = columns.data();
      for (int64_t channel = 0; channel < channels; ++channel) {
        const double* image = images.data() + (block * channels + channel) * plane;
        for (const int64_t offset : offsets) *column++ = offset < 0 ? 0 : image[offset];
      }
      sums.assign(buffer_length(filters * count), 0);
      gemm(Matrix::of(weights.data() + block % groups * filters * rows, filters, rows),
           Matrix::of(columns.data(), rows, count), sums.data(),
           x.element_type() == ElementType::Float ? Summation::Float : Summation::Double);
      const double* sum = sums.data();
      for (int64_t filter = 0; filter < filters; ++filter) {
        double* target = y.data() + (block * filters + filter) * places + first;
        for (int64_t place = 0; place < count; ++place) target[place] += *sum++;
      }
    }
  }
  return y;
}

std::vector<double> convolve_transposed(const NodeContext& node, const Tensor& x, const Tensor& w, const Tensor* bias,
                                        const Sizes& result) {
  std::vector<double> y = spread_bias(bias, result);
  if (y.empty() || x.size() == 0) return y;
  const Window window = transposed_window(node, spatial(x.shape()), spatial(w.shape()), spatial(result));
  const auto images = x.to_vector<double>();
  const auto weights = w.to_vector<double>();
  const auto groups = node.attribute<int64_t>("group", 1);
  const int64_t filters = w.shape()[1];
  const int64_t channels = w.shape()[0] / groups;
  const int64_t rows = count_of(w.shape(), 1, w.rank());
  const int64_t plane = count_of(result, 2, result.size());
  const int64_t places = count_of(x.shape(), 2, x.rank());

  std::vector<double> columns;
  for (int64_t first = 0; first < places; first += places_per_tile(rows)) {
    const int64_t count = std::min(places_per_tile(rows), places - first);
    const Sizes offsets = tap_offsets(window, first, count);
    for (int64_t block = 0; block < result[0] * groups; ++block) {
      columns.assign(buffer_length(rows * count), 0);
      gemm(Matrix::of(weights.data() + block % groups * channels * rows, channels, rows).transposed(),
           {images.data() + block * channels * places + first, channels, count, places, 1}, columns.data());
      fold_columns(columns.data(), offsets, filters, plane, y.data() + block * filters * plane);
    }
  }
  return y;
}

void fold_columns(const double* columns, const Sizes& offsets, int64_t planes, int64_t plane_size, double* images) {
  for (int64_t plane = 0; plane < planes; ++plane, images += plane_size) {
    for (const int64_t offset : offsets) {
      if (offset >= 0) images[offset] += *columns;
      ++columns;
    }
  }
}

}  // namespace onnxray::ops
