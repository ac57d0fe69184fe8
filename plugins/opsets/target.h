#pragma once

#include "rules.h"

namespace onnxray::opsets {

/// The rewrite of that name.
void fit_target(RewriteContext& context);

/// Whether each element of an int64 value is proved to fit int32.
using FitsInt32 = std::function<bool(const Value&)>;
/// A rule: has the node compute in int32 in place of int64, between Casts.
void narrow_integers(NodeEditor& edit, const FitsInt32& fits);
/// A rule: has the node work on fewer axes, between Reshapes.
void merge_axes(NodeEditor& edit);
/// How much `fold_constants_of` may compute for a model in all, as each node could double a constant.
int64_t most_folded_bytes(const Model& model);
/// Stores the inputs and outputs of these nodes that follow from constants, and takes their size from `bytes_left`.
/// Returns whether there were any.
bool fold_constants_of(Draft& draft, const std::vector<const Node*>& nodes, int64_t& bytes_left);

}  // namespace onnxray::opsets
