#pragma once

#include "node_editor.h"

namespace onnxray::opsets {

/// Edits or replaces a node, or throws Obstacle.
using Rule = std::function<void(NodeEditor&)>;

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
/// Null if there is none, or if the operator does not have its usual meaning.
const Rule* find_decomposition(const Registry& registry, const Node& node);

/// Gives a Reshape with `allowzero` a form without.
void lower_reshape(NodeEditor& edit);
/// Reshapes to `target`, which has no -1 and in which 0 means 0. `sizes` is what is proved about it.
const Value* reshape_exactly(NodeEditor& edit, const Value* data, const Value* target, const Shape& sizes);
/// Throws Obstacle unless the mask of an Attention has an element for each key.
void require_whole_mask(const NodeEditor& edit);
/// The type that a layer over `type` computes in.
inline ElementType working_type(ElementType type) { return bit_width(type) < 32 ? ElementType::Float : type; }

}  // namespace onnxray::opsets
