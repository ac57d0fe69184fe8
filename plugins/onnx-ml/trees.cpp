// The three tree ensembles.

#include <fmt/format.h>

#include <algorithm>

#include "families.h"
#include "forest.h"
#include "lists.h"
#include "scores.h"

namespace onnxray::ops::ml {
namespace {

/// Checks the input against the trees, and gives the number of samples.
Dim require_tree_features(ShapeContext& node) {
  const Samples<Dim> samples = samples_of(node);
  node.require(ge(samples.features, Forest::features_needed(node)),
               "the input must have each feature that the trees test");
  return samples.rows;
}

/// `n_targets`, or else one more than the largest target in the list `ids`.
int64_t target_count(const NodeContext& node, std::string_view ids) {
  const Sizes& used = list<int64_t>(node, ids);
  const int64_t last = used.empty() ? 0 : std::min<int64_t>(*std::max_element(used.begin(), used.end()), INT32_MAX);
  const auto count = node.attribute<int64_t>("n_targets", last + 1);
  if (count < 1 || count > INT32_MAX)
    node.fail(fmt::format("there are {} targets; there must be from 1 to {}", count, INT32_MAX));
  return count;
}

Forest::Aggregate aggregate_function(const NodeContext& node) {
  return static_cast<Forest::Aggregate>(
      named_or_numbered(node, "aggregate_function", {"AVERAGE", "SUM", "MIN", "MAX"}, 1));
}

Tensor base_values(const NodeContext& node) { return optional_list(node, {"base_values", "base_values_as_tensor"}); }

void add_base_values(std::vector<double>& scores, const NodeContext& node, int64_t width) {
  const auto bases = base_values(node).to_vector<double>();
  if (bases.empty()) return;
  require_length(node, "base_values", bases.size(), width);
  for (size_t at = 0; at < scores.size(); ++at) scores[at] += bases[at % width];
}

void infer_tree_ensemble(ShapeContext& node) {
  node.set_shape(0, {require_tree_features(node), target_count(node, "leaf_targetids")});
}

void run_tree_ensemble(KernelContext& node) {
  const Forest forest = Forest::from_indexed_nodes(node, node.output(0).shape()[1]);
  set_scores(node, 0, forest.predict(node.input(0), aggregate_function(node)));
}

void infer_tree_regressor(ShapeContext& node) {
  node.set_output(0, ElementType::Float, {require_tree_features(node), target_count(node, "target_ids")});
}

void run_tree_regressor(KernelContext& node) {
  const int64_t targets = node.output(0).shape()[1];
  auto scores = Forest::from_numbered_nodes(node, "target", targets).predict(node.input(0), aggregate_function(node));
  add_base_values(scores, node, targets);
  set_scores(node, 0, std::move(scores));
}

void infer_tree_classifier(ShapeContext& node) {
  set_classifier_outputs(node, require_tree_features(node), class_labels(node).size());
}

/// Two classes, of which the trees score only one. That score is then the second class's: its probability if no
/// weight is negative, and otherwise its margin.
void classify_by_one_score(KernelContext& node, const std::vector<double>& both, int64_t scored) {
  const auto weights = optional_list(node, {"class_weights", "class_weights_as_tensor"}).to_vector<double>();
  const bool probability = std::all_of(weights.begin(), weights.end(), [](double weight) { return weight >= 0; });
  const auto bases = base_values(node).to_vector<double>();
  const double base = bases.empty() ? 0 : bases[bases.size() > 1 ? scored : 0];
  std::vector<double> scores;
  Sizes classes;
  for (size_t at = scored; at < both.size(); at += 2) {
    scores.push_back(both[at] + base);
    classes.push_back(scores.back() > (probability ? 0.5 : 0) ? 1 : 0);
  }
  set_labels(node, classes);
  set_scores(node, 1, with_first_class(node, scores, probability));
}

void run_tree_classifier(KernelContext& node) {
  const int64_t width = class_labels(node).size();
  auto scores = Forest::from_numbered_nodes(node, "class", width).predict(node.input(0), Forest::Aggregate::Sum);
  const Sizes& ids = list<int64_t>(node, "class_ids");
  if (width == 2 && !ids.empty() && std::count(ids.begin(), ids.end(), ids[0]) == std::ssize(ids)) {
    return classify_by_one_score(node, scores, ids[0]);
  }
  add_base_values(scores, node, width);
  Sizes classes;
  for (size_t first = 0; first < scores.size(); first += width)
    classes.push_back(best_of(std::span(scores).subspan(first, width)));
  set_labels(node, classes);
  set_scores(node, 1, std::move(scores));
}

}  // namespace

void register_trees(Registry& registry) {
  const auto trees = [&](std::string_view name, OpsetRange opsets) {
    return define(registry, name, opsets)
        .attributes({"nodes_falsenodeids", "nodes_featureids", "nodes_hitrates", "nodes_missing_value_tracks_true",
                     "nodes_modes", "nodes_truenodeids"});
  };
  trees("TreeEnsemble", {5})
      .typed_like(0)
      .attribute("aggregate_function", 1)
      .attribute("post_transform", 0)
      .attributes({"leaf_targetids", "leaf_weights", "membership_values", "n_targets", "nodes_falseleafs",
                   "nodes_splits", "nodes_trueleafs", "tree_roots"})
      .shape(infer_tree_ensemble)
      .kernel(run_tree_ensemble);

  // Opset 5 deprecates these two, but models still use them.
  const auto numbered_trees = [&](std::string_view name) {
    return trees(name, {1})
        .attribute("post_transform", "NONE")
        .attributes({"base_values", "base_values_as_tensor", "nodes_hitrates_as_tensor", "nodes_nodeids",
                     "nodes_treeids", "nodes_values", "nodes_values_as_tensor"});
  };
  numbered_trees("TreeEnsembleRegressor")
      .attribute("aggregate_function", "SUM")
      .attributes(
          {"n_targets", "target_ids", "target_nodeids", "target_treeids", "target_weights", "target_weights_as_tensor"})
      .shape(infer_tree_regressor)
      .kernel(run_tree_regressor);
  numbered_trees("TreeEnsembleClassifier")
      .outputs(2)
      .attributes({"class_ids", "class_nodeids", "class_treeids", "class_weights", "class_weights_as_tensor",
                   "classlabels_int64s", "classlabels_strings"})
      .shape(infer_tree_classifier)
      .kernel(run_tree_classifier);
}

}  // namespace onnxray::ops::ml
