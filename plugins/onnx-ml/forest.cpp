#include "forest.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "lists.h"
#include "onnxray/buffer_length.h"
#include "scores.h"

namespace onnxray::ops::ml {
namespace {

const Sizes& column(const NodeContext& node, std::string_view name, size_t length) {
  const Sizes& entries = list<int64_t>(node, name);
  require_length(node, name, entries.size(), length);
  return entries;
}

std::vector<double> numbers_of(const NodeContext& node, const std::string& name) {
  return optional_list(node, {name, name + "_as_tensor"}).to_vector<double>();
}

size_t checked_index(const NodeContext& node, int64_t index, size_t count, std::string_view things) {
  if (index < 0 || std::cmp_greater_equal(index, count)) {
    node.fail(fmt::format("index {} is outside the {} {}", index, count, things));
  }
  return index;
}

}  // namespace

int64_t Forest::features_needed(const NodeContext& node) {
  const Sizes& features = list<int64_t>(node, "nodes_featureids");
  const Attribute* modes = node.node().find_attribute("nodes_modes");
  const auto* names = modes != nullptr ? std::get_if<std::vector<std::string>>(&modes->value) : nullptr;
  int64_t needed = 0;
  for (size_t at = 0; at < features.size(); ++at) {
    if (names != nullptr && at < names->size() && (*names)[at] == "LEAF") continue;
    if (features[at] < 0 || features[at] > INT32_MAX) node.fail(fmt::format("nodes_featureids has {}", features[at]));
    needed = std::max(needed, features[at] + 1);
  }
  return needed;
}

Forest::Forest(const NodeContext& node, const std::vector<double>& thresholds, int64_t targets) : targets_(targets) {
  const Sizes& features = column(node, "nodes_featureids", thresholds.size());
  const Sizes& missing = list<int64_t>(node, "nodes_missing_value_tracks_true");
  for (size_t at = 0; at < thresholds.size(); ++at) {
    nodes_.push_back({.feature = features[at],
                      .threshold = thresholds[at],
                      .missing_passes = at < missing.size() && missing[at] != 0});
  }
}

Forest Forest::from_numbered_nodes(const NodeContext& node, const std::string& prefix, int64_t targets) {
  static constexpr std::array<std::string_view, 8> tests = {"BRANCH_LEQ", "BRANCH_LT",  "BRANCH_GTE",    "BRANCH_GT",
                                                            "BRANCH_EQ",  "BRANCH_NEQ", "BRANCH_MEMBER", "LEAF"};
  Forest forest(node, numbers_of(node, "nodes_values"), targets);
  const size_t count = forest.nodes_.size();
  const Sizes& trees = column(node, "nodes_treeids", count);
  const Sizes& numbers = column(node, "nodes_nodeids", count);
  std::map<int64_t, std::map<int64_t, size_t>> places;
  for (size_t at = 0; at < count; ++at) {
    auto& tree = places[trees[at]];
    if (tree.empty()) forest.roots_.push_back(at);
    if (!tree.emplace(numbers[at], at).second)
      node.fail(fmt::format("tree {} has node {} twice", trees[at], numbers[at]));
  }
  const auto place = [&](int64_t tree, int64_t number) {
    const auto found = places[tree].find(number);
    if (found == places[tree].end()) node.fail(fmt::format("tree {} has no node {}", tree, number));
    return found->second;
  };

  const auto& modes = list<std::string>(node, "nodes_modes");
  require_length(node, "nodes_modes", modes.size(), count);
  const Sizes& on_pass = column(node, "nodes_truenodeids", count);
  const Sizes& on_fail = column(node, "nodes_falsenodeids", count);
  for (size_t at = 0; at < count; ++at) {
    TreeNode& own = forest.nodes_[at];
    const auto test = std::find(tests.begin(), tests.end(), modes[at]);
    own.test = static_cast<Test>(test - tests.begin());
    if (test == tests.end() || own.test == Test::Member)
      node.fail(fmt::format("{} is no mode of a tree's node", in_quotes(modes[at])));
    if (own.test == Test::Leaf) continue;
    own.on_pass = place(trees[at], on_pass[at]);
    own.on_fail = place(trees[at], on_fail[at]);
  }

  const auto weights = numbers_of(node, prefix + "_weights");
  const Sizes& leaf_trees = column(node, prefix + "_treeids", weights.size());
  const Sizes& leaves = column(node, prefix + "_nodeids", weights.size());
  const Sizes& leaf_targets = column(node, prefix + "_ids", weights.size());
  for (size_t at = 0; at < weights.size(); ++at) {
    forest.add_weight(node, place(leaf_trees[at], leaves[at]), leaf_targets[at], weights[at]);
  }
  forest.require_no_cycle(node);
  return forest;
}

Forest Forest::from_indexed_nodes(const NodeContext& node, int64_t targets) {
  Forest forest(node, numbers_of(node, "nodes_splits"), targets);
  const size_t count = forest.nodes_.size();
  const auto weights = numbers_of(node, "leaf_weights");
  const Sizes& leaf_targets = column(node, "leaf_targetids", weights.size());
  forest.nodes_.resize(count + weights.size());
  for (size_t at = 0; at < weights.size(); ++at) forest.add_weight(node, count + at, leaf_targets[at], weights[at]);

  const auto branches = [&](std::string_view indices_name, std::string_view leaves_name, size_t TreeNode::*branch) {
    const Sizes& indices = column(node, indices_name, count);
    const Sizes& leaves = column(node, leaves_name, count);
    for (size_t at = 0; at < count; ++at) {
      forest.nodes_[at].*branch = leaves[at] != 0 ? count + checked_index(node, indices[at], weights.size(), "leaves")
                                                  : checked_index(node, indices[at], count, "nodes");
    }
  };
  branches("nodes_truenodeids", "nodes_trueleafs", &TreeNode::on_pass);
  branches("nodes_falsenodeids", "nodes_falseleafs", &TreeNode::on_fail);

  const Sizes modes = optional_list(node, {"nodes_modes"}).to_vector<int64_t>();
  require_length(node, "nodes_modes", modes.size(), count);
  const auto members = numbers_of(node, "membership_values");
  size_t next = 0;
  for (size_t at = 0; at < count; ++at) {
    TreeNode& own = forest.nodes_[at];
    own.test = static_cast<Test>(checked_index(node, modes[at], static_cast<size_t>(Test::Leaf), "modes"));
    if (own.test != Test::Member) continue;
    if (next >= members.size()) node.fail("membership_values has too few sets");
    for (; next < members.size() && !std::isnan(members[next]); ++next) own.members.push_back(members[next]);
    ++next;
  }
  for (const int64_t root : list<int64_t>(node, "tree_roots"))
    forest.roots_.push_back(checked_index(node, root, count, "nodes"));
  forest.require_no_cycle(node);
  return forest;
}

void Forest::add_weight(const NodeContext& node, size_t leaf, int64_t target, double weight) {
  nodes_[leaf].weights.emplace_back(checked_index(node, target, targets_, "targets"), weight);
}

void Forest::require_no_cycle(const NodeContext& node) const {
  // Takes away the nodes that nothing leads to, until none is left or all that are lie on or behind a cycle.
  Sizes parents(nodes_.size());
  for (const TreeNode& own : nodes_) {
    if (own.test == Test::Leaf) continue;
    for (const size_t child : {own.on_pass, own.on_fail}) ++parents[child];
  }
  std::vector<size_t> freed;
  for (size_t at = 0; at < nodes_.size(); ++at) {
    if (parents[at] == 0) freed.push_back(at);
  }
  for (size_t next = 0; next < freed.size(); ++next) {
    const TreeNode& own = nodes_[freed[next]];
    if (own.test == Test::Leaf) continue;
    for (const size_t child : {own.on_pass, own.on_fail}) {
      if (--parents[child] == 0) freed.push_back(child);
    }
  }
  if (freed.size() < nodes_.size()) node.fail("the branches of a tree form a cycle");
}

bool Forest::TreeNode::passes(double value) const {
  if (std::isnan(value)) return missing_passes;
  switch (test) {
    case Test::LessOrEqual: return value <= threshold;
    case Test::Less: return value < threshold;
    case Test::GreaterOrEqual: return value >= threshold;
    case Test::Greater: return value > threshold;
    case Test::Equal: return value == threshold;
    case Test::NotEqual: return value != threshold;
    default: return std::find(members.begin(), members.end(), value) != members.end();
  }
}

std::vector<double> Forest::predict(const Tensor& samples, Aggregate aggregate) const {
  const Samples<int64_t> size(samples.shape());
  const auto x = samples.to_vector<double>();
  const bool wide = samples.element_type() == ElementType::Double;
  std::vector<double> scores(buffer_length(element_count(Sizes{size.rows, targets_})));
  std::vector<bool> scored(scores.size());
  for (int64_t row = 0; row < size.rows; ++row) {
    for (const size_t root : roots_) {
      const TreeNode* at = &nodes_[root];
      while (at->test != Test::Leaf)
        at = &nodes_[at->passes(x[row * size.features + at->feature]) ? at->on_pass : at->on_fail];
      for (const auto& [target, weight] : at->weights) {
        double& score = scores[row * targets_ + target];
        if (!scored[row * targets_ + target]) {
          score = weight;
        } else if (aggregate == Aggregate::Min || aggregate == Aggregate::Max) {
          score = aggregate == Aggregate::Min ? std::min(score, weight) : std::max(score, weight);
        } else {
          score = wide ? score + weight : static_cast<float>(score + weight);
        }
        scored[row * targets_ + target] = true;
      }
    }
  }
  if (aggregate == Aggregate::Average && !roots_.empty()) {
    for (double& score : scores) score /= static_cast<double>(roots_.size());
  }
  return scores;
}

}  // namespace onnxray::ops::ml
