// GridSample, and AffineGrid, which makes its grids.

#include "onnx/nn/parts.h"
#include "onnx/nn/stencil.h"
#include "onnxray/opkit/choice.h"
#include "onnxray/opkit/window.h"

namespace onnxray::ops::nn {
namespace {

struct GridMode {
  explicit GridMode(const NodeContext& node)
      : interpolation(static_cast<Interpolation>(node.opset() < 20
                                                     ? choice_of(node, "mode", {"bilinear", "nearest", "bicubic"})
                                                     : choice_of(node, "mode", {"linear", "nearest", "cubic"}))),
        outside(static_cast<Outside>(choice_of(node, "padding_mode", {"zeros", "border", "reflection"}))),
        align_corners(node.flag("align_corners")) {
    if (outside == Outside::MirroredAtEdges && align_corners) outside = Outside::MirroredAtCenters;
  }

  /// `point` has a coordinate from -1 to 1 for each axis of `image`, the last axis first.
  [[nodiscard]] Stencil stencil(const Sizes& image, const double* point) const {
    Stencil stencil;
    for (size_t axis = 0; axis < image.size(); ++axis) {
      const double share = (point[image.size() - 1 - axis] + 1) / 2;
      const auto size = static_cast<double>(image[axis]);
      stencil.add_axis(image[axis], align_corners ? share * (size - 1) : share * size - 0.5, interpolation, outside);
    }
    return stencil;
  }

  Interpolation interpolation;
  Outside outside;
  bool align_corners;
};

void infer_grid_sample(ShapeContext& node) {
  static_cast<void>(GridMode(node));
  if (node.opset() < 20) node.input(0).with_rank(4);
  const size_t rank = node.input(node.input(0).has_rank() ? 0 : 1).with_min_rank(3).rank();
  const Shape x = node.input(0).with_rank(rank).shape();
  const Shape grid = node.input(1).with_rank(rank).shape();
  node.require_equal(grid.back(), std::ssize(x) - 2, "the grid's last size and the number of spatial axes");
  const Dim batch = node.require_equal(x[0], grid[0], "the batches of the input and the grid");
  const Shape y = image_shape(batch, x[1], {grid.begin() + 1, grid.end() - 1});
  node.set_shape(0, y);
  limit_work(node, {y, spatial(x)});
}

void run_grid_sample(KernelContext& node) {
  const Tensor y = node.output(0);
  if (y.size() == 0) return;
  const GridMode mode(node);
  const Tensor& x = node.input(0);
  const bool copies = mode.interpolation == Interpolation::Nearest;
  const auto elements = copies ? std::vector<double>() : x.to_vector<double>();
  const auto grid = node.input(1).to_vector<double>();
  const Sizes image = spatial(x.shape());
  const int64_t plane = element_count(image);
  const int64_t channels = y.shape()[1];
  const int64_t places = count_of(y.shape(), 2, y.rank());
  Tensor result(copies ? x.element_type() : ElementType::Double, y.shape());
  for (int64_t point = 0; point < y.shape()[0] * places; ++point) {
    const Stencil stencil = mode.stencil(image, &grid[point * image.size()]);
    for (int64_t channel = 0; channel < channels && !stencil.taps().empty(); ++channel) {
      const int64_t row = point / places * channels + channel;
      const int64_t target = row * places + point % places;
      if (copies) {
        result.copy_from(x, row * plane + stencil.taps()[0].offset, target, 1);
      } else {
        result.mutable_data<double>()[target] = stencil.read(elements.data() + row * plane);
      }
    }
  }
  if (copies) {
    node.output(0).copy_from(result, 0, 0, y.size());
  } else {
    store(node, 0, result.to_vector<double>());
  }
}

void infer_affine_grid(ShapeContext& node) {
  if (node.attribute<int64_t>("align_corners", 0) != 0) node.dispute("runtimes differ on an axis of size 1");
  const Shape theta = node.input(0).with_rank(3).shape();
  const Dim length = node.input(1).with_rank(1)[0];
  const Dim axes = theta[1].is_integer() ? theta[1] : length - 2;
  node.require(eq(axes, 2) || eq(axes, 3), "the grid must have 2 or 3 spatial axes");
  if (!axes.is_integer()) node.give_up("neither theta nor size tells whether the grid has 2 or 3 axes");
  const Shape size = sizes_in(node, 1, axes.integer() + 2, "size");
  Shape grid = spatial(size);
  grid.insert(grid.begin(), node.require_equal(theta, {size[0], axes, axes + 1}, "theta's shape and that for size")[0]);
  grid.push_back(axes);
  node.set_shape(0, grid);
}

void run_affine_grid(KernelContext& node) {
  Tensor grid = node.output(0);
  const auto theta = node.input(0).to_vector<double>();
  const Sizes& shape = grid.shape();
  const int64_t axes = shape.back();
  const int64_t inset = node.flag("align_corners") ? 1 : 0;
  const auto coordinate = [inset](int64_t index, int64_t size) {
    return size == 1 ? 0 : static_cast<double>(2 * index + 1 - size) / static_cast<double>(size - inset);
  };
  std::vector<double> points;
  for_each_index(shape, [&](const Sizes& index) {
    const double* row = &theta[(index[0] * axes + index.back()) * (axes + 1)];
    double sum = row[axes];
    for (int64_t axis = 0; axis < axes; ++axis) sum += row[axis] * coordinate(index[axes - axis], shape[axes - axis]);
    points.push_back(sum);
  });
  grid.assign(points);
}

}  // namespace

void register_sampling(Registry& registry) {
  for (const auto& [opsets, mode] : {std::pair{OpsetRange{16, 19}, "bilinear"}, {OpsetRange{20}, "linear"}}) {
    define(registry, "GridSample", opsets)
        .inputs(2)
        .attribute("align_corners", 0)
        .attribute("mode", mode)
        .attribute("padding_mode", "zeros")
        .shape(infer_grid_sample)
        .kernel(run_grid_sample);
  }
  define(registry, "AffineGrid", {20})
      .inputs(2)
      .attribute("align_corners", 0)
      .size_inputs({1})
      .shape(infer_affine_grid)
      .kernel(run_affine_grid);
}

}  // namespace onnxray::ops::nn
