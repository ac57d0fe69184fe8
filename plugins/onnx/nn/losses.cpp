#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "onnx/nn/parts.h"
#include "onnxray/opkit/choice.h"
#include "onnxray/opkit/normalization.h"

namespace onnxray::ops::nn {
namespace {

enum class LossReduction { Mean, Sum, None };

LossReduction loss_reduction(const NodeContext& node) {
  return static_cast<LossReduction>(choice_of(node, "reduction", {"mean", "sum", "none"}));
}

void infer_loss(ShapeContext& node) {
  const bool reduces = loss_reduction(node) != LossReduction::None;
  if (reduces) node.set_shape(0, {});
  if (node.input(1).has_rank()) node.input(0).with_rank(node.input(1).rank() + 1);
  const Shape scores = node.input(0).with_min_rank(2).shape();
  Shape labels = scores;
  labels.erase(labels.begin() + 1);
  require_shape(node, 1, labels, "the labels' shape and that of the scores without the classes");
  require_shape(node, 2, {scores[1]}, "the length of the weights and the classes");
  if (!reduces) node.set_shape(0, labels);
  if (node.has_output(1)) node.set_shape(1, scores);
}

void store_loss(KernelContext& node, const std::vector<double>& log_probabilities) {
  const AxisSplit split(node.input(0).shape(), 1);
  const auto labels = node.input(1).to_vector<int64_t>();
  const auto weights = node.has_input(2) ? node.input(2).to_vector<double>() : std::vector<double>();
  std::vector<double> losses(labels.size());
  double total_weight = 0;
  for (int64_t at = 0; at < std::ssize(labels); ++at) {
    const int64_t label = labels[at];
    if (node.has_attribute("ignore_index") && label == node.attribute<int64_t>("ignore_index")) continue;
    if (label < 0 || label >= split.length)
      node.fail(fmt::format("the label {} is outside the {} classes", label, split.length));
    const double weight = weights.empty() ? 1 : weights[label];
    losses[at] = -weight * log_probabilities[split.offset(at / split.inner, label, at % split.inner)];
    total_weight += weight;
  }
  const LossReduction reduction = loss_reduction(node);
  if (reduction == LossReduction::None) return store(node, 0, losses);
  const double sum = std::accumulate(losses.begin(), losses.end(), 0.0);
  store(node, 0, {reduction == LossReduction::Mean ? sum / total_weight : sum});
}

void run_softmax_cross_entropy(KernelContext& node) {
  auto x = node.input(0).to_vector<double>();
  log_softmax_along(x, node.input(0).shape(), 1);
  store_loss(node, x);
  store(node, 1, x);
}

OperatorBuilder define_loss(Registry& registry, std::string_view name) {
  return define(registry, name, {12})
      .inputs(2, 3)
      .attribute("reduction", "mean")
      .attributes({"ignore_index"})
      .shape(infer_loss);
}

}  // namespace

void register_losses(Registry& registry) {
  define_loss(registry, "NegativeLogLikelihoodLoss").kernel([](KernelContext& node) {
    store_loss(node, node.input(0).to_vector<double>());
  });
  define_loss(registry, "SoftmaxCrossEntropyLoss").outputs(1, 2).kernel(run_softmax_cross_entropy);
}

}  // namespace onnxray::ops::nn
