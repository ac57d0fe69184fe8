#pragma once

// What an operator computes, in terms of others: for `prepare --opset` and `--target`, and for backends that lack it.

#include "onnxray/rewrite/node_editor.h"

namespace onnxray::rewrites {

/// A trait: a rule that puts other nodes in the place of one, with `NodeEditor::replace`, or throws Obstacle. Those may
/// have decompositions of their own. An operator with a body (operator_body.h) has that for its rule.
///
///     registry.op("com.example", "Square").with<Decomposition>([](NodeEditor& edit) {
///       edit.replace({edit.make("Mul", {edit.input(0), edit.input(0)})});
///     });
struct Decomposition {
  static constexpr std::string_view name = "onnxray.decomposition";
  using Value = NodeEditor::Rule;
};

/// Null if the node's operator has none, or is Opaque.
ONNXRAY_API const NodeEditor::Rule* find_decomposition(const Registry& registry, const Node& node);

/// Whether a backend can run the node. That may be a node of a copy of the model; `shapes` has the types of its values.
using HasKernel = std::function<bool(const Node& node, const ShapeInference& shapes)>;

/// For a backend: decomposes each node that it cannot run, and the parts in turn. A node stays as it is unless that
/// ends in nodes which the backend can run. What follows from constants and sizes is the host's job, and is not asked
/// about. A rule may round otherwise unless that reaches a `guarded` discontinuity.
///
/// Call it from a rewrite of its own that `runs_last`, and name that before the fusions in `rewrite_for_backend`.
ONNXRAY_API void decompose(RewriteContext& context, const HasKernel& has_kernel,
                           std::optional<Discontinuities> guarded = Discontinuities::BeforeLayers);

}  // namespace onnxray::rewrites
