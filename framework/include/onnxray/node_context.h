#pragma once

#include "onnxray/diagnostics.h"
#include "onnxray/graph.h"

namespace onnxray {

struct Operator;

/// A node together with its operator's definition: what shape rules, kernels and traits have in common.
class ONNXRAY_API NodeContext {
 public:
  NodeContext(const Node& node, const Operator& definition) : node_(&node), definition_(&definition) {}

  /// Inference reuses a rule's result for nodes with the same attributes and inputs, unless the rule has called this.
  [[nodiscard]] const Node& node() const;
  [[nodiscard]] const Operator& definition() const { return *definition_; }
  [[nodiscard]] int opset() const { return node_->opset(); }

  /// Omitted ones count.
  [[nodiscard]] size_t input_count() const { return node_->inputs().size(); }
  [[nodiscard]] size_t output_count() const { return node_->outputs().size(); }
  [[nodiscard]] bool has_input(size_t index) const { return node_->input(index) != nullptr; }
  [[nodiscard]] bool has_output(size_t index) const { return node_->output(index) != nullptr; }

  [[nodiscard]] std::span<const Attribute> attributes() const { return node_->attributes(); }
  /// Whether the node itself has the attribute.
  [[nodiscard]] bool has_attribute(std::string_view name) const { return node_->find_attribute(name) != nullptr; }
  /// The node's attribute, or else the definition's default. T is one of AttributeValue's types.
  /// Fails if there is neither, or the type is another.
  template <class T> [[nodiscard]] const T& attribute(std::string_view name) const {
    const T* value = std::get_if<T>(&attribute_value(name));
    if (value == nullptr) fail_attribute_type(name, T{});
    return *value;
  }
  /// The node's attribute, or else `fallback`.
  template <class T> [[nodiscard]] T attribute(std::string_view name, T fallback) const {
    return has_attribute(name) ? attribute<T>(name) : std::move(fallback);
  }
  /// Whether an integer attribute is other than 0.
  [[nodiscard]] bool flag(std::string_view name) const { return attribute<int64_t>(name) != 0; }
  [[nodiscard]] const Graph& subgraph(std::string_view name) const { return *attribute<Graph*>(name); }

  /// `axis` counted from the front. Fails unless it is in [-rank, rank).
  [[nodiscard]] size_t axis(int64_t axis, size_t rank) const;
  /// The same for several, in their order. Fails if one is repeated.
  [[nodiscard]] std::vector<size_t> axes(std::span<const int64_t> axes, size_t rank) const;

  /// Throws Error at this node.
  [[noreturn]] void fail(std::string message) const;

 private:
  [[nodiscard]] const AttributeValue& attribute_value(std::string_view name) const;
  [[noreturn]] void fail_attribute_type(std::string_view name, const AttributeValue& expected) const;

  const Node* node_;
  const Operator* definition_;
};

}  // namespace onnxray
