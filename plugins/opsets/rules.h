#pragma once

#include "onnxray/rewrite/decomposition.h"

namespace onnxray::opsets {

using rewrites::Draft;
using rewrites::Integers;
using rewrites::integers_from;
using rewrites::NodeEditor;
using rewrites::Obstacle;
using rewrites::require;
using rewrites::Values;
using Rule = NodeEditor::Rule;

/// A draft of the context's model, under the option `ignore_discontinuities`.
inline Draft draft_of(const RewriteContext& context) {
  return {
      context, context.model(),
      context.option<bool>("ignore_discontinuities") ? std::nullopt : std::optional(rewrites::Discontinuities::All)};
}

/// How a node crosses from the version of its operator before some opset to that of the opset, and back.
struct VersionStep {
  Rule up;
  Rule down;
};

/// Null if there is none, and the node must be refused unless the two versions differ in types alone.
const VersionStep* find_step(const std::string& op_type, int since);

/// Rules that say what an operator computes in simpler ones, by `Relu` or `com.microsoft.Gelu`. They read a node of any
/// opset from 11 on.
using Decompositions = std::map<std::string, Rule, std::less<>>;
void add_elementwise(Decompositions& rules);
void add_layers(Decompositions& rules);
void add_movement(Decompositions& rules);
void add_attention(Decompositions& rules);
void add_einsum(Decompositions& rules);
void add_quantization(Decompositions& rules);
void add_losses(Decompositions& rules);
void add_images(Decompositions& rules);

/// Gives a Reshape with `allowzero` a form without.
void lower_reshape(NodeEditor& edit);
/// Reshapes to `target`, which has no -1 and in which 0 means 0. `sizes` is what is proved about it.
const Value* reshape_exactly(NodeEditor& edit, const Value* data, const Value* target, const Shape& sizes);
/// Throws Obstacle unless the mask of an Attention has an element for each key.
void require_whole_mask(const NodeEditor& edit);
/// The type that a layer over `type` computes in.
inline ElementType working_type(ElementType type) { return bit_width(type) < 32 ? ElementType::Float : type; }
/// An input in the type that input 0 is computed in; null if it is omitted.
const Value* widened(NodeEditor& edit, size_t index);
/// A result of that type in the type of an output; null if that is not used.
const Value* narrowed(NodeEditor& edit, const Value* result, size_t output = 0);
/// The softmax of input 0 or its logarithm, in that type.
const Value* softmax_over(NodeEditor& edit, const Integers& axes, bool takes_log);

/// As the end of a Slice.
constexpr int64_t to_the_end = std::numeric_limits<int64_t>::max();

}  // namespace onnxray::opsets
