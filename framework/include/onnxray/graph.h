#pragma once

#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "onnxray/attribute.h"

namespace onnxray {

class Graph;
class Model;
class Node;

/// The `metadata_props` of a model, graph, node or value, in their order.
class ONNXRAY_API Metadata {
 public:
  using Entry = std::pair<std::string, std::string>;

  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }
  [[nodiscard]] const std::string* find(std::string_view key) const;
  void set(std::string_view key, std::string value);
  void erase(std::string_view key);

 private:
  std::vector<Entry> entries_;
};

/// Input `index` of `node`, which may be in a subgraph of the value's own graph.
struct Use {
  Node* node;
  size_t index;
};

/// A graph input, an initializer or a node's output.
class ONNXRAY_API Value {
 public:
  /// Dense and unique in the model, subgraphs included.
  [[nodiscard]] size_t id() const;
  [[nodiscard]] const std::string& name() const;
  /// The graph that defines it.
  [[nodiscard]] const Graph& graph() const;
  /// Null for inputs and initializers.
  [[nodiscard]] const Node* producer() const;
  [[nodiscard]] Node* producer();
  [[nodiscard]] size_t output_index() const;
  [[nodiscard]] std::span<const Use> uses() const;

  [[nodiscard]] bool is_input() const;
  /// Whether any graph, its own or a nested one, lists it as an output.
  [[nodiscard]] bool is_output() const;
  /// Null if it has none.
  [[nodiscard]] const TensorPtr& initializer() const;
  /// Whether it has an initializer that a caller cannot override.
  [[nodiscard]] bool is_fixed_initializer() const;

  /// What the file says, or will say, in its input, output or value_info entry.
  [[nodiscard]] const Type& declared_type() const;
  void declare_type(Type type);
  /// An entry that is set here is written wherever the file describes the value, its initializer included.
  [[nodiscard]] const Metadata& metadata() const;
  [[nodiscard]] Metadata& metadata();
};

/// One use of an operator or call of a local function.
class ONNXRAY_API Node {
 public:
  /// Dense and unique in the model, subgraphs included.
  [[nodiscard]] size_t id() const;
  /// Its position in its graph, as in the file.
  [[nodiscard]] size_t index() const;
  [[nodiscard]] const std::string& name() const;
  [[nodiscard]] const std::string& op_type() const;
  /// Empty for ai.onnx, however the file spells it.
  [[nodiscard]] const std::string& domain() const;
  [[nodiscard]] const std::string& overload() const;
  /// The version of its domain that the model imports; 0 if it imports none.
  [[nodiscard]] int opset() const;
  [[nodiscard]] const Graph& graph() const;

  /// An omitted input or output is null.
  [[nodiscard]] std::span<const Value* const> inputs() const;
  [[nodiscard]] std::span<const Value* const> outputs() const;
  /// Null if omitted or past the end.
  [[nodiscard]] const Value* input(size_t index) const;
  [[nodiscard]] const Value* output(size_t index) const;
  [[nodiscard]] Value* input(size_t index);
  [[nodiscard]] Value* output(size_t index);

  [[nodiscard]] std::span<const Attribute> attributes() const;
  [[nodiscard]] const Attribute* find_attribute(std::string_view name) const;
  /// The graphs in its attributes.
  [[nodiscard]] std::vector<const Graph*> subgraphs() const;
  /// The outer values that its subgraphs read or return, at any depth, each once, in order of first use.
  [[nodiscard]] std::vector<const Value*> captures() const;

  [[nodiscard]] const Metadata& metadata() const;
  [[nodiscard]] Metadata& metadata();

  /// The place for a diagnostic: `node 41 "/decoder/Concat" (Concat)`, and the nodes around it if it is nested.
  [[nodiscard]] std::string place() const;
};

/// The main graph, a subgraph or a function's body.
class ONNXRAY_API Graph {
 public:
  [[nodiscard]] const std::string& name() const;
  [[nodiscard]] const Model& model() const;
  /// The node whose attribute it is; null for a main graph.
  [[nodiscard]] const Node* parent() const;

  /// In an order in which they can run: the file's, where that is one.
  [[nodiscard]] std::span<const Node* const> nodes() const;
  [[nodiscard]] std::span<const Value* const> inputs() const;
  [[nodiscard]] std::span<const Value* const> outputs() const;
  /// The values that have an initializer, sparse ones included.
  [[nodiscard]] std::span<const Value* const> initializers() const;
  /// The value of that name here or in an enclosing graph, or null.
  [[nodiscard]] const Value* find(std::string_view name) const;

  [[nodiscard]] const Metadata& metadata() const;
  [[nodiscard]] Metadata& metadata();
};

}  // namespace onnxray
