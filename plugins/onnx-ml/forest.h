#pragma once

#include "onnxray/node_context.h"

namespace onnxray::ops::ml {

/// Decision trees, read from a node's attributes. Reading fails unless every path ends at a leaf.
class Forest {
 public:
  /// Numbered as in TreeEnsemble.
  enum class Aggregate { Average, Sum, Min, Max };

  /// As TreeEnsembleClassifier and TreeEnsembleRegressor store them. `prefix` is `class` or `target`.
  static Forest from_numbered_nodes(const NodeContext& node, const std::string& prefix, int64_t targets);
  /// As TreeEnsemble stores them.
  static Forest from_indexed_nodes(const NodeContext& node, int64_t targets);
  /// How many features a sample must have for the trees of any of the three.
  static int64_t features_needed(const NodeContext& node);

  /// A score for each sample and target. Sums are floats unless the samples are doubles, which decides ties.
  [[nodiscard]] std::vector<double> predict(const Tensor& samples, Aggregate aggregate) const;

 private:
  enum class Test { LessOrEqual, Less, GreaterOrEqual, Greater, Equal, NotEqual, Member, Leaf };

  struct TreeNode {
    [[nodiscard]] bool passes(double value) const;

    Test test = Test::Leaf;
    int64_t feature = 0;
    double threshold = 0;
    bool missing_passes = false;
    size_t on_pass = 0;
    size_t on_fail = 0;
    std::vector<double> members = {};
    std::vector<std::pair<int64_t, double>> weights = {};  ///< of a leaf, by target
  };

  /// Reads what both formats store alike.
  Forest(const NodeContext& node, const std::vector<double>& thresholds, int64_t targets);
  void add_weight(const NodeContext& node, size_t leaf, int64_t target, double weight);
  void require_no_cycle(const NodeContext& node) const;

  std::vector<TreeNode> nodes_;
  std::vector<size_t> roots_;
  int64_t targets_;
};

}  // namespace onnxray::ops::ml
