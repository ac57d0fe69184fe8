#pragma once

// Questions that rewrites ask about the graph. A null value or node is allowed wherever a pointer is taken.

#include "onnxray/registry.h"
#include "onnxray/rewrite.h"

namespace onnxray::rewrites {

using Integers = std::vector<int64_t>;

/// A trait: rewrites must neither assume what the operator computes nor make a node of it.
struct Opaque {
  static constexpr std::string_view name = "onnxray.opaque";
  using Value = bool;
};

/// Whether the definition is one of the standard plugins', so that its meaning is known.
ONNXRAY_API bool is_standard(const Operator& definition);
/// Whether it has a standard name, but another plugin's meaning.
ONNXRAY_API bool is_redefined(const Operator& definition);
/// Whether it is this operator, with its usual meaning and in a form that is known. One of another domain than ai.onnx
/// and com.microsoft need not be defined.
ONNXRAY_API bool is_op(const RewriteContext& context, const Node* node, const OpName& op);
/// Whether a new node of this operator would have its usual meaning in the model, by the same rule.
ONNXRAY_API bool can_write(const RewriteContext& context, const OpName& op);
/// The version of its domain that the model imports, or else the first that has the operator.
ONNXRAY_API int opset_for(const RewriteContext& context, const OpName& op);
/// The node that computes `value` as its first output, if it is this operator.
ONNXRAY_API const Node* made_by(const RewriteContext& context, const Value* value, const OpName& op);
/// Whether one input of one node reads it, and no graph returns it.
ONNXRAY_API bool is_read_once(const Value* value);
/// That node, if it is this operator and in the value's graph.
ONNXRAY_API const Node* only_reader(const RewriteContext& context, const Value* value, const OpName& op);
/// The input of a binary node that is not `value`.
ONNXRAY_API const Value* other_input(const Node& node, const Value* value);

/// Whether `test` passes for a node in any graph or function of the model.
ONNXRAY_API bool has_node(const Model& model, const std::function<bool(const Node*)>& test);
/// Whether a node refers to values by name and to the nodes between them, as Gradient does. Then all must stay.
ONNXRAY_API bool refers_to_its_graph(const Model& model);

/// The attribute, or `fallback` if it is absent or of another type.
template <class T> T attribute_or(const Node& node, std::string_view name, T fallback) {
  const Attribute* attribute = node.find_attribute(name);
  const T* value = attribute == nullptr ? nullptr : std::get_if<T>(&attribute->value);
  return value == nullptr ? std::move(fallback) : *value;
}

/// Null if the rank is not known.
ONNXRAY_API const Shape* shape_of(const RewriteContext& context, const Value* value);
ONNXRAY_API ElementType element_type_of(const RewriteContext& context, const Value* value);
/// Whether `condition` holds whenever `node` runs.
ONNXRAY_API bool holds_at(const RewriteContext& context, const Node& node, const Condition& condition);
ONNXRAY_API bool same_size(const RewriteContext& context, const Node& node, const Dim& a, const Dim& b);
ONNXRAY_API bool same_shape(const RewriteContext& context, const Node& node, const Value* a, const Value* b);

/// Null if the tensor is, or if its data is absent.
ONNXRAY_API const Tensor* try_load(const TensorPtr& tensor);
/// The tensor of a fixed initializer or a Constant node, or null.
ONNXRAY_API TensorPtr stored_constant(const RewriteContext& context, const Value* value);
/// The elements of such a constant of a floating-point type, if they can be read.
ONNXRAY_API std::optional<std::vector<double>> constant_reals(const RewriteContext& context, const Value* value);
/// The number in a constant of one element, if broadcasting it against `partner` adds no axis.
ONNXRAY_API std::optional<double> constant_scalar(const RewriteContext& context, const Value* value,
                                                  const Value* partner);
/// For each of the `count` positions on `axis` of a tensor of `rank`, the number that such a constant broadcasts to it;
/// nothing if it varies along another axis or would enlarge the tensor.
ONNXRAY_API std::optional<std::vector<double>> along_axis(const RewriteContext& context, const Value* value,
                                                          size_t rank, size_t axis, int64_t count);
/// The elements of a small integer or bool tensor, if they are the same in every run.
ONNXRAY_API std::optional<Integers> known_integers(const RewriteContext& context, const Value* value);
/// The same in terms of dimensions, if all are known.
ONNXRAY_API std::optional<std::vector<Dim>> known_sizes(const RewriteContext& context, const Value* value);
/// A list that older opsets give as an attribute and newer ones as an input. Empty if there is neither.
ONNXRAY_API std::optional<Integers> listed_integers(const RewriteContext& context, const Node& node,
                                                    std::string_view attribute, size_t input);

/// `x * scale + shift`, with a number for each channel.
struct ScaleShift {
  std::vector<double> scale;
  std::vector<double> shift;
};
/// What a BatchNormalization computes, unless it is in training or its parameters are not `channels` constants each.
ONNXRAY_API std::optional<ScaleShift> batch_norm_of(const RewriteContext& context, const Node& norm, size_t channels);

}  // namespace onnxray::rewrites
