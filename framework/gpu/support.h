#pragma once

// Whether a backend can run a node.

#include "onnxray/gpu/backend.h"

namespace onnxray::gpu {

/// Those of omitted values are unknown.
struct NodeTypes {
  NodeTypes(const Node& node, const ShapeInference& shapes);

  std::vector<Type> inputs;
  std::vector<Type> outputs;
};

/// Whether the executor does all that the operator needs.
bool needs_no_kernel(const Operator& definition);

/// Why the implementation cannot run the node, or nothing. What is unknown about a type is no reason.
Refusal refusal_of(const Implementation& implementation, std::string_view language, const Query& node);

}  // namespace onnxray::gpu
