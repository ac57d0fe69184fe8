#pragma once

#include <unordered_map>

#include "onnxray/flow/stages.h"
#include "onnxray/inference.h"
#include "onnxray/results/cost.h"

namespace onnxray::analyses {

/// Gives each stored tensor to the first node that asks for it.
class WeightLedger {
 public:
  WeightLedger(const Registry& registry, const Model& model, const ShapeInference& shapes)
      : shapes_(shapes), stages_(registry, model), is_visited_(model) {}

  /// Those that the node applies, directly or through constant nodes, which leave theirs to their readers.
  /// `packed` has the parameters that some inputs stand for.
  Tally claim(const Node& node, const std::map<size_t, Dim>& packed);

 private:
  void claim(const TensorPtr& tensor, Tally& tally);

  const ShapeInference& shapes_;
  Stages stages_;
  NodeMap<bool> is_visited_;
  std::unordered_map<const StoredTensor*, int64_t> claimed_;  ///< with the parameters counted so far
};

}  // namespace onnxray::analyses
