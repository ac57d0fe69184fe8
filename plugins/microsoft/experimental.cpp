// Operators that onnx had as experiments and has dropped. Old models use them, and ONNX Runtime still runs them.

#include <algorithm>
#include <cmath>

#include "families.h"
#include "onnxray/opkit/activations.h"
#include "onnxray/opkit/indexing.h"
#include "onnxray/opkit/window.h"
#include "steps.h"

namespace onnxray::ops::microsoft {
namespace {

Kernel by_alpha_and_beta(double (*function)(double x, double alpha, double beta)) {
  return [function](KernelContext& node) {
    const double alpha = node.attribute<float>("alpha");
    const double beta = node.attribute<float>("beta");
    auto values = node.input(0).to_vector<double>();
    for (double& value : values) value = function(value, alpha, beta);
    node.output(0).assign(values);
  };
}

void run_scale(KernelContext& node) {
  auto values = node.input(0).to_vector<double>();
  for (const double scale = node.attribute<float>("scale"); double& value : values) value *= scale;
  node.output(0).assign(values);
}

void infer_image_scaler(ShapeContext& node) {
  const Shape& shape = node.input(0).with_rank(4).shape();
  const auto biases = std::ssize(node.attribute<std::vector<float>>("bias", {}));
  if (biases > 0) node.require_equal(shape[1], biases, "the channels and the length of bias");
  node.set_shape(0, shape);
}

void run_image_scaler(KernelContext& node) {
  const double scale = node.attribute<float>("scale");
  const auto biases = node.attribute<std::vector<float>>("bias", {});
  const AxisSplit split(node.input(0).shape(), 1);
  auto values = node.input(0).to_vector<double>();
  for (int64_t at = 0; at < std::ssize(values); ++at)
    values[at] = values[at] * scale + (biases.empty() ? 0 : biases[at / split.inner % split.length]);
  node.output(0).assign(values);
}

/// `border` is left, top, right, bottom. `scale`, if given, is the height and width that are kept.
void infer_crop(ShapeContext& node) {
  Shape shape = node.input(0).with_rank(4).shape();
  const Sizes border = window_attribute(node, "border", 4, 0);
  const Sizes kept = window_attribute(node, "scale", 2, 0);
  for (const size_t axis : {0, 1}) {
    Dim& size = shape[2 + axis];
    const Dim rest = size - border[1 - axis];
    size = node.has_attribute("scale") ? Dim(kept[axis]) : rest - border[3 - axis];
    node.require(ge(rest, border[3 - axis]), "the borders must lie within the image");
    node.require(le(size, rest), "the part that is kept must lie within the image");
  }
  node.set_shape(0, std::move(shape));
}

void run_crop(KernelContext& node) {
  const Tensor y = node.output(0);
  const Sizes border = window_attribute(node, "border", 4, 0);
  const Sizes strides = strides_of(node.input(0).shape());
  if (y.size() > 0)
    gather_elements(node.input(0), strided_offsets(y.shape(), strides, border[1] * strides[2] + border[0]), y);
}

}  // namespace

void register_experimental(Registry& registry) {
  const auto experimental = [&](std::string_view name) {
    return registry.op("", name, {1, 9}).inputs(1).outputs(1).typed_like(0).deterministic();
  };
  const auto elementwise = [&](std::string_view name, double (*function)(double, double, double)) {
    return experimental(name).may_overwrite({0}).shape(keep_shape).kernel(by_alpha_and_beta(function));
  };
  elementwise("Affine", [](double x, double alpha, double beta) { return alpha * x + beta; })
      .attribute("alpha", 1.0F)
      .attribute("beta", 0.0F);
  elementwise("ParametricSoftplus", parametric_softplus).attributes({"alpha", "beta"});
  elementwise("ScaledTanh", scaled_tanh).attributes({"alpha", "beta"});
  experimental("Scale").attribute("scale", 1.0F).may_overwrite({0}).continuous({0}).shape(keep_shape).kernel(run_scale);
  experimental("ImageScaler")
      .attribute("scale", 1.0F)
      .attributes({"bias"})
      .may_overwrite({0})
      .shape(infer_image_scaler)
      .kernel(run_image_scaler);
  experimental("Crop").attributes({"border", "scale"}).shape(infer_crop).kernel(run_crop);
}

}  // namespace onnxray::ops::microsoft
