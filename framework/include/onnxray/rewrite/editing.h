#pragma once

// Edits that rewrites share. Each also removes the nodes that it leaves without a use.

#include "onnxray/rewrite/matching.h"

namespace onnxray::rewrites {

/// The nodes of all graphs as they are now, inner graphs first, for a loop that changes them.
ONNXRAY_API std::vector<const Node*> all_nodes(const Model& model);
/// Calls `rewrite` on each of those that is not yet removed. Counts a change each time that it returns true.
ONNXRAY_API void for_each_node(RewriteContext& context, const std::function<bool(Node&)>& rewrite);

/// Removes the node if it has outputs and none is used, and then likewise the nodes that it read from.
ONNXRAY_API void remove_if_dead(Model& model, const Node* node);
/// Before IR version 4, an initializer must be an input too. Moves such a model on to that version.
ONNXRAY_API void allow_initializers(Model& model);

/// A new initializer in the graph of `user`, named after its first output and `role`.
ONNXRAY_API const Value& add_constant(Model& model, const Node& user, std::string_view role, Tensor tensor);
ONNXRAY_API const Value& add_integers(Model& model, const Node& user, std::string_view role, const Integers& integers);
ONNXRAY_API Tensor tensor_of_reals(ElementType type, Sizes shape, const std::vector<double>& reals);

/// `Node::become` and `Node::set_input`.
ONNXRAY_API void become(Model& model, const Node& node, const OpName& op, const std::vector<ValueRef>& inputs,
                        std::vector<Attribute> attributes = {});
ONNXRAY_API void redirect(Model& model, const Node& node, size_t index, const Value& input);

/// False if it gives an output of a graph, and Identity was redefined.
ONNXRAY_API bool can_bypass(const RewriteContext& context, const Node& node);
/// Removes `node`, and has `equals[i]` stand for its output `i`. A graph's output keeps its name: the producer of its
/// equal takes it over, or else an Identity gives it. Does nothing, and returns false, if that would gain nothing or
/// `can_bypass` fails.
ONNXRAY_API bool bypass(const RewriteContext& context, const Node& node, std::vector<const Value*> equals);

/// Replaces the node with the contents of its outputs, which are null for those that are not used.
/// Does nothing, and returns false, if a subgraph could not return them so.
ONNXRAY_API bool replace_with_constants(const RewriteContext& context, const Node& node,
                                        const std::vector<TensorPtr>& contents);

}  // namespace onnxray::rewrites
