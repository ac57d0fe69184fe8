// Making each element from a window of others: pools and interpolation.

#include "runtime/step.h"

namespace onnxray::webgpu {

void StepRecorder::pool(const gpu::Pooling& pooling) {
  using enum gpu::Pooling::Kind;
  const Operand& x = pooling.x;
  const std::vector<gpu::Reach>& axes = pooling.axes;
  KernelCall call = kernel(pooling.kind == Largest ? "largest_in_windows.wgsl" : "sum_windows.wgsl");
  call.code(kernel_file("windows.wgsl")).reads("x", x).writes("y", pooling.y);
  if (pooling.kind == Largest) {
    Sizes image = ops::spatial(x.shape);
    image.insert(image.begin(), axes.size() - image.size(), 1);
    call.writes("indices", pooling.indices, As::Index)
        .fields({{"reverses", pooling.reverses_indices}, {"image", image}, {"lowest", lowest_of(x.type)}});
  } else {
    const bool is_square = pooling.power == 2;
    std::string_view finish = "total";
    if (pooling.kind == Norm) finish = is_square ? "sqrt(total)" : "pow(total, 1.0f / u.power)";
    if (pooling.kind == Mean) finish = "choose(count == 0.0f, 0.0f, total / count)";
    if (pooling.kind == PaddedMean) finish = "choose(count == 0.0f, 0.0f, total / padded)";
    call.reads("bias", pooling.bias)
        .function("term(x: f32) -> f32", pooling.kind != Norm ? "x" : (is_square ? "x * x" : "pow(fabs(x), u.power)"))
        .function("finished(total: f32, count: f32, padded: f32) -> f32", finish)
        .fields({{"power", pooling.power}, {"biases", pooling.bias.size()}});
  }
  int64_t places = pooling.planes;
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    const std::string name = std::array{"depth", "height", "width"}[axis];
    call.fields(
        {{name + "_reach", axes[axis].entries}, {name, axes[axis].places()}, {name + "_step", axes[axis].step}});
    places *= axes[axis].places();
  }
  launch(call.fields({{"plane_size", x.size() / pooling.planes}})
             .over_spans(places, pooling.channels, axes[0].most_taps() * axes[1].most_taps() * axes[2].most_taps()));
}

void StepRecorder::interpolate(const Operand& x, size_t axis, const ops::ResizeTaps& taps, const Operand& y) {
  const ops::AxisSplit to(y.shape, axis);
  const std::vector<float> weights(taps.weights.begin(), taps.weights.end());
  launch(kernel("interpolate.wgsl")
             .reads("x", x)
             .reads("weights", upload(Tensor::of({std::ssize(weights)}, weights)))
             .writes("y", y)
             .function("rounded(x: f32) -> f32", is_floating(y.type) ? "x" : "clamp(rint(x), u.lowest, u.highest)")
             .fields({{"indices", taps.indices},
                      {"width", taps.width},
                      {"old_length", x.shape[axis]},
                      {"length", to.length},
                      {"lowest", lowest_of(y.type)},
                      {"highest", largest_of(y.type)}})
             .over_spans(to.outer * to.length, to.inner, taps.width));
}

}  // namespace onnxray::webgpu
