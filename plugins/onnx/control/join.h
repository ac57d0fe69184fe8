#pragma once

// What holds for a value that is one of two: after a branch, around a loop, or among the items of a sequence.

#include "onnxray/operator.h"
#include "onnxray/shape_context.h"

namespace onnxray::ops::control {

/// A number that is the first where the first value is meant, and the second otherwise; or unknown.
/// `is_size` is false for an element of a tensor.
using JoinNumbers = std::function<Dim(const Dim& first, const Dim& second, bool is_size)>;

/// Fails at `node` if the two have unlike types.
Inferred join(const NodeContext& node, const Inferred& first, const Inferred& second, const JoinNumbers& numbers);
/// Keeps only the sizes that are proved equal.
Type common_type(const ShapeContext& node, const Type& first, const Type& second);
/// `type` without the sizes that were made up in the node's subgraphs.
Type without_local_sizes(const ShapeContext& node, Type type);

/// Fails unless the graph has that many outputs.
void require_outputs(const NodeContext& node, const Graph& graph, size_t count);
/// Null past the end.
inline const Value* at_or_null(std::span<const Value* const> values, size_t index) {
  return index < values.size() ? values[index] : nullptr;
}

}  // namespace onnxray::ops::control
