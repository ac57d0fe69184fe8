#pragma once

#include "onnxray/operator.h"
#include "onnxray/results/inplace.h"
#include "onnxray/results/shapes.h"

namespace onnxray::analyses {

/// Only so many of a node's inputs are tried, which keeps the time for a very wide node linear.
inline constexpr size_t most_overwrite_candidates = 16;

/// Whether two values are known to, or may, have one storage.
using SharesStorage = std::function<bool(const Value&, const Value&)>;

/// How output 0 fits over input `position`, if the operator allows that, the sizes are proved to fit, and the node
/// does not need the same storage in another role. Whether the storage is needed later is the caller's question.
std::optional<Reuse::Kind> overwrite_fit(const Node& node, const Operator& definition, size_t position,
                                         const Shapes& shapes, const SharesStorage& shares_storage);

}  // namespace onnxray::analyses
