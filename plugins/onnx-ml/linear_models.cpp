#include <fmt/format.h>

#include "families.h"
#include "lists.h"
#include "onnxray/buffer_length.h"
#include "onnxray/opkit/gemm.h"
#include "scores.h"

namespace onnxray::ops::ml {
namespace {

/// Checks a model with `width` weighted sums, and gives the number of samples.
Dim require_linear_model(ShapeContext& node, int64_t width) {
  const Samples<Dim> samples = samples_of(node);
  const int64_t coefficients = std::ssize(list<float>(node, "coefficients"));
  if (width < 1) node.fail(fmt::format("the model has {} targets; it needs at least one", width));
  // ONNX Runtime leaves spare coefficients unused.
  node.require(le(samples.features, coefficients / width), "each target needs a coefficient for each feature");
  return samples.rows;
}

std::vector<double> weighted_sums(const KernelContext& node, int64_t width) {
  const Samples<int64_t> samples(node.input(0).shape());
  const auto x = node.input(0).to_vector<double>();
  const auto weights = optional_list(node, {"coefficients"}).to_vector<double>();
  const auto& intercepts = list<float>(node, "intercepts");
  std::vector<double> sums(buffer_length(element_count(Sizes{samples.rows, width})));
  for (size_t at = 0; std::ssize(intercepts) == width && at < sums.size(); ++at) sums[at] = intercepts[at % width];
  gemm(Matrix::of(x.data(), samples.rows, samples.features),
       Matrix::of(weights.data(), width, samples.features).transposed(), sums.data());
  return sums;
}

void infer_linear_regressor(ShapeContext& node) {
  const int64_t targets = node.attribute<int64_t>("targets");
  node.set_output(0, ElementType::Float, {require_linear_model(node, targets), targets});
}

void run_linear_regressor(KernelContext& node) { set_scores(node, 0, weighted_sums(node, node.output(0).shape()[1])); }

/// One for each class, or one in all that tells two classes apart.
int64_t decision_count(const NodeContext& node) {
  const int64_t intercepts = std::ssize(list<float>(node, "intercepts"));
  return intercepts > 0 ? intercepts : class_labels(node).size();
}

void infer_linear_classifier(ShapeContext& node) {
  const int64_t decisions = decision_count(node);
  const int64_t labels = class_labels(node).size();
  if (labels < decisions) require_length(node, "the list of class labels", labels, decisions);
  set_classifier_outputs(node, require_linear_model(node, decisions), decisions == 1 && labels == 2 ? 2 : decisions);
}

void run_linear_classifier(KernelContext& node) {
  const int64_t decisions = decision_count(node);
  const bool binary = decisions == 1 && class_labels(node).size() == 2;
  const auto sums = weighted_sums(node, decisions);
  Sizes classes;
  for (size_t first = 0; first < sums.size(); first += decisions) {
    classes.push_back(binary ? (sums[first] > 0 ? 1 : 0) : best_of(std::span(sums).subspan(first, decisions)));
  }
  set_labels(node, classes);
  set_scores(node, 1, binary ? with_first_class(node, sums, true) : sums);
}

}  // namespace

void register_linear_models(Registry& registry) {
  const auto linear = [&](std::string_view name) {
    return define(registry, name).attribute("post_transform", "NONE").attributes({"coefficients", "intercepts"});
  };
  linear("LinearRegressor").attribute("targets", 1).shape(infer_linear_regressor).kernel(run_linear_regressor);
  linear("LinearClassifier")
      .outputs(2)
      .attribute("multi_class", 0)
      .attributes({"classlabels_ints", "classlabels_strings"})
      .shape(infer_linear_classifier)
      .kernel(run_linear_classifier);
}

}  // namespace onnxray::ops::ml
