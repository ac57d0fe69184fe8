// MoEGroupRouter: each token chooses its experts from the best groups of experts.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "families.h"
#include "onnxray/opkit/activations.h"
#include "onnxray/opkit/indexing.h"
#include "onnxray/opkit/matmul.h"
#include "onnxray/opkit/work.h"
#include "steps.h"

namespace onnxray::ops::microsoft {
namespace {

void infer_router(ShapeContext& node) {
  for (const size_t output : {1, 2}) node.set_type(output, ElementType::Float);
  const Shape& x = node.input(0).with_min_rank(2).shape();
  const Dim experts = node.has_input(2) ? node.input(2).with_rank(2)[0] : x.back();
  require_fit(node, 2, {experts, x.back()}, "projection_weight");
  require_count(node, 1, experts, "expert_bias");
  node.require(ge(experts, 1), "there must be an expert");
  node.require(divisible(experts, count_attribute(node, "n_group")), "n_group must divide the number of experts");
  const Shape routes = {product(std::span(x).first(x.size() - 1)), experts};
  for (const size_t output : {0, 1, 2}) node.set_shape(output, routes);
  limit_work(node, {routes, {node.has_input(2) ? x.back() : 1}});
}

/// The `count` candidates with the highest scores. Of equal ones, the earlier wins.
Sizes best_of(Sizes candidates, std::span<const float> scores, int64_t count) {
  std::ranges::stable_sort(candidates, std::greater<>(),
                           [&](int64_t at) { return std::isnan(scores[at]) ? -INFINITY : scores[at]; });
  candidates.resize(std::min<int64_t>(count, std::ssize(candidates)));
  return candidates;
}

Sizes chosen_experts(const NodeContext& node, std::span<const float> scores) {
  const int64_t groups = node.attribute<int64_t>("n_group");
  const int64_t size = std::ssize(scores) / groups;
  const auto members = [size](int64_t group) { return strided_offsets({size}, {1}, group * size); };
  std::vector<float> totals(groups);
  for (int64_t group = 0; group < groups; ++group) {
    for (const int64_t expert : best_of(members(group), scores, count_attribute(node, "group_topk")))
      totals[group] += scores[expert];
  }
  Sizes candidates;
  for (const int64_t group : best_of(strided_offsets({groups}, {1}), totals, count_attribute(node, "topk_group")))
    std::ranges::copy(members(group), std::back_inserter(candidates));
  std::ranges::sort(candidates);
  return best_of(candidates, scores, count_attribute(node, "top_k"));
}

void run_router(KernelContext& node) {
  auto weights = node.input(0).to_vector<double>();
  if (node.has_input(2)) {
    const Tensor projection = transposed(node.input(2), {1, 0});
    weights = matmul(weights, node.input(0).shape(), projection.to_vector<double>(), projection.shape());
  }
  for (double& weight : weights) weight = round_to(ElementType::Float, sigmoid(weight));
  auto biased = weights;
  add_repeated(biased, node, 1);
  store(node, 1, biased);
  store(node, 2, weights);
  if (!node.has_output(0)) return;

  const std::vector<float> scores(biased.begin(), biased.end());
  const int64_t experts = node.input(1).size();
  std::vector<double> routes(weights.size(), node.attribute<float>("router_sentinel"));
  for (size_t first = 0; first < scores.size(); first += experts) {
    for (const int64_t expert : chosen_experts(node, std::span(scores).subspan(first, experts)))
      routes[first + expert] = std::log(std::max(weights[first + expert], 1e-20));
  }
  node.output(0).assign(routes);
}

}  // namespace

void register_expert_router(Registry& registry) {
  define(registry, "MoEGroupRouter")
      .inputs(2, 3)
      .outputs(0, 3)
      .attribute("group_topk", 2)
      .attribute("n_group", 1)
      .attribute("router_sentinel", -10000.0F)
      .attribute("topk_group", 1)
      .attributes({"top_k"})
      .shape(infer_router)
      .kernel(run_router);
}

}  // namespace onnxray::ops::microsoft
