// GridSample, and AffineGrid, which makes its grids.

#include "onnxray/opkit/choice.h"
#include "onnxray/opkit/window.h"
#include "operators/operators.h"
#include "operators/strided.h"

namespace onnxray::opencl {
namespace {

void record_grid_sample(StepRecorder& step) {
  const Operand x = step.input(0);
  const Operand y = step.output(0);
  if (x.size() == 0) return step.clear(y);
  const size_t mode = step.opset() < 20 ? ops::choice_of(step, "mode", {"bilinear", "nearest", "bicubic"})
                                        : ops::choice_of(step, "mode", {"linear", "nearest", "cubic"});
  const int64_t places = ops::count_of(y.shape, 2, y.rank());
  const int64_t axes = std::ssize(x.shape) - 2;
  const int64_t width = std::array{2, 1, 4}[mode];
  KernelCall call = step.kernel("sampling.cl", "sample_grid");
  call.type("T", x.type)
      .type("G", step.input(1).type)
      .define("AXES", axes)
      .arguments({x, step.input(1), y, ops::spatial(x.shape), y.shape[0] * places, places, y.shape[1], width,
                  ops::choice_of(step, "padding_mode", {"zeros", "border", "reflection"}), step.flag("align_corners")});
  for (KernelCall& range : call.in_ranges(y.shape[1], element_count(Sizes(axes, width)) * (axes + 2) + 2))
    range.over_elements({y.shape[0] * places});
}

/// The grid is the product of the points of a plain one, each with a 1 at its end, and the transposed matrix.
void record_affine_grid(StepRecorder& step) {
  const Operand grid = step.output(0);
  const int64_t axes = grid.shape.back();
  const Sizes image(grid.shape.begin() + 1, grid.shape.end() - 1);
  const int64_t places = element_count(image);
  const Operand points = step.scratch(ElementType::Float, {places, axes + 1});
  step.kernel("sampling.cl", "plain_grid")
      .arguments({points, places, image, axes, step.flag("align_corners")})
      .over_elements({places});
  step.multiply({places,
                 axes,
                 axes + 1,
                 {points, axes + 1, 1, {0}},
                 {step.input(0), 1, axes + 1, {axes * (axes + 1)}},
                 {grid, axes, 1, {places * axes}},
                 {grid.shape[0]}});
}

Refusal refuse_many_sampled_axes(const Query& node) {
  const std::optional<Shape>& shape = node.output_type(0).shape;
  return shape && shape->size() > 5 ? Refusal("it has more than 3 spatial axes") : std::nullopt;
}

}  // namespace

void add_sampling(Implementations& table) {
  table.add("", "GridSample",
            {.record = with_own_kernels(record_grid_sample),
             .refuses = refuse_many_sampled_axes,
             .conditions = "at most 3 spatial axes"});
  table.add("", "AffineGrid", {.record = with_own_kernels(record_affine_grid), .host_inputs = {1}});
}

}  // namespace onnxray::opencl
