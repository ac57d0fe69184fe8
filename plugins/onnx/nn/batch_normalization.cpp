#include <cmath>

#include "onnx/nn/parts.h"
#include "onnxray/opkit/normalization.h"

namespace onnxray::ops::nn {
namespace {

void infer_batch_normalization(ShapeContext& node) {
  if (node.opset() >= 14 && !node.flag("training_mode") && (node.has_output(1) || node.has_output(2)))
    node.fail("the running mean and variance are outputs only in training_mode");
  const Operand x = node.input(0);
  for (size_t output = 1; output < node.output_count(); ++output) node.set_type(output, node.input(3).element_type());
  if (x.has_rank()) node.set_shape(0, x.with_min_rank(1).shape());

  Shape features;
  if (node.opset() >= 7 && node.attribute<int64_t>("spatial", 1) == 0) {
    features.assign(x.shape().begin() + 1, x.shape().end());
  } else if (x.has_rank()) {
    features = {x.rank() == 1 ? Dim(1) : x[1]};
  } else {
    features = node.input(1).with_rank(1).shape();
  }
  for (const size_t input : {1, 2, 3, 4}) require_shape(node, input, features, "a parameter's shape and the channels");
  for (size_t output = 1; output < node.output_count(); ++output) node.set_shape(output, features);
}

std::vector<double> running_average(std::vector<double> old, const std::vector<double>& current, double momentum) {
  for (size_t at = 0; at < old.size(); ++at) old[at] = std::lerp(current[at], old[at], momentum);
  return old;
}

void run_batch_normalization(KernelContext& node) {
  const Tensor& input = node.input(0);
  const int64_t batch = input.shape()[0];
  const int64_t features = node.input(1).size();
  const Sizes shape = {batch, features, input.size() == 0 ? 0 : input.size() / batch / features};
  auto x = input.to_vector<double>();
  const Moments running = {node.input(3).to_vector<double>(), node.input(4).to_vector<double>()};
  const Moments used = uses_batch_moments(node) ? moments_along(x, shape, 1) : running;
  standardize(x, shape, 1, used, node.attribute<float>("epsilon"));
  scale_and_shift_along(x, shape, 1, node.input(1), &node.input(2));
  store(node, 0, x);
  store(node, 1, running_average(running.mean, used.mean, node.attribute<float>("momentum")));
  store(node, 2, running_average(running.variance, used.variance, node.attribute<float>("momentum")));
  store(node, 3, used.mean);
  store(node, 4, used.variance);
}

OperatorBuilder define_batch_normalization(Registry& registry, OpsetRange opsets) {
  return define(registry, "BatchNormalization", opsets)
      .inputs(5)
      .outputs(1, 5)
      .attribute("epsilon", 1e-5F)
      .attribute("momentum", 0.9F)
      .may_overwrite({0})
      .shape(infer_batch_normalization)
      .kernel(run_batch_normalization);
}

}  // namespace

void register_batch_normalization(Registry& registry) {
  define_batch_normalization(registry, {0, 6})
      .attribute("is_test", 0)
      .attribute("spatial", 1)
      .attributes({"consumed_inputs"});
  define_batch_normalization(registry, {7, 8}).attribute("spatial", 1);
  define_batch_normalization(registry, {9, 13});
  define_batch_normalization(registry, {14}).outputs(1, 3).attribute("training_mode", 0);
}

}  // namespace onnxray::ops::nn
