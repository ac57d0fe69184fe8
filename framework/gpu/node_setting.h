#pragma once

#include "onnxray/node_context.h"
#include "weights.h"

namespace onnxray::gpu {

/// What a Recorder reads.
struct NodeSetting {
  NodeContext node;
  Context& context;
  Weights& weights;
  std::vector<Operand> inputs;
  std::vector<Operand> outputs;
  std::function<Tensor(size_t)> content;  ///< of an input
  bool sizes_may_change;
};

}  // namespace onnxray::gpu
