#pragma once

#include <span>

#include "onnxray/detail/graph_fields.h"

namespace onnxray {

class Model;

/// A value as the building functions take it: `x`, `&x`, its name `"X"`, or `nullptr` or `""` for an omitted input.
struct ValueRef {
  // NOLINTBEGIN(google-explicit-constructor): made to be written in braces
  ValueRef(const Value& value) : value(&value) {}
  ValueRef(const Value* value) : value(value) {}
  ValueRef(std::nullptr_t) {}
  ValueRef(const char* name) : name(name) {}
  ValueRef(std::string name) : name(std::move(name)) {}
  // NOLINTEND(google-explicit-constructor)

  const Value* value = nullptr;
  std::string name;
};

/// An operator or local function: `"Relu"`, or `{"com.example", "ScaledLinear"}`. It does not own its text.
struct OpName {
  // NOLINTBEGIN(google-explicit-constructor): most operators are in the default domain
  OpName(const char* op_type) : op_type(op_type) {}
  OpName(const std::string& op_type) : op_type(op_type) {}
  // NOLINTEND(google-explicit-constructor)
  OpName(std::string_view domain, std::string_view op_type, std::string_view overload = {})
      : domain(domain), op_type(op_type), overload(overload) {}

  std::string_view domain;
  std::string_view op_type;
  std::string_view overload;
};

/// A graph input, an initializer or a node's output.
class ONNXRAY_API Value {
 public:
  Value(const Value&) = delete;
  Value& operator=(const Value&) = delete;

  /// Dense and unique in the model, subgraphs included.
  [[nodiscard]] size_t id() const { return fields_.id; }
  [[nodiscard]] const std::string& name() const { return fields_.name; }
  /// The graph that defines it.
  [[nodiscard]] const Graph& graph() const { return *fields_.graph; }
  /// Null for inputs and initializers.
  [[nodiscard]] const Node* producer() const { return fields_.producer; }
  [[nodiscard]] Node* producer() { return fields_.producer; }
  [[nodiscard]] size_t output_index() const { return fields_.output_index; }
  /// In no particular order.
  [[nodiscard]] std::span<const Use> uses() const { return fields_.uses; }

  [[nodiscard]] bool is_input() const { return fields_.is_input; }
  /// Whether any graph, its own or a nested one, lists it as an output.
  [[nodiscard]] bool is_output() const { return fields_.output_listings != 0; }
  /// Whether a node reads it or a graph returns it.
  [[nodiscard]] bool is_used() const { return is_output() || !fields_.uses.empty(); }
  /// Null if it has none.
  [[nodiscard]] const TensorPtr& initializer() const { return fields_.initializer; }
  /// Whether it has an initializer that a caller cannot override.
  [[nodiscard]] bool is_fixed_initializer() const;

  /// What the file says, or will say, in its input, output or value_info entry.
  [[nodiscard]] const Type& declared_type() const { return fields_.type; }
  void declare_type(Type type);
  /// An entry that is set here is written wherever the file describes the value, its initializer included.
  [[nodiscard]] const Metadata& metadata() const { return fields_.metadata; }
  [[nodiscard]] Metadata& metadata() { return fields_.metadata; }

  /// Throws Error if its graph has a value of that name. `Model::fresh_name` gives one that hides no other.
  void rename(std::string name);
  /// Gives it this content. A node's output leaves its node and becomes an initializer, with its name and uses.
  void set_initializer(TensorPtr tensor);
  /// Makes all nodes that read this value read `other`, which must be computed before them. Graph outputs stay.
  void replace_uses_with(const Value& other);

 private:
  friend detail::Access;
  friend detail::IdSpace;
  explicit Value(std::pmr::memory_resource* arena) : fields_(arena) {}
  detail::ValueFields fields_;
};

/// One use of an operator or call of a local function.
class ONNXRAY_API Node {
 public:
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;

  /// Dense and unique in the model, subgraphs included.
  [[nodiscard]] size_t id() const { return fields_.id; }
  /// Its position in `graph().nodes()`.
  [[nodiscard]] size_t index() const;
  /// Its position in its graph as the file has it, whatever was sorted or edited since; `index()` for a new node.
  [[nodiscard]] size_t index_in_file() const;
  [[nodiscard]] const std::string& name() const { return fields_.name; }
  [[nodiscard]] const std::string& op_type() const { return fields_.op->op_type; }
  /// Empty for ai.onnx, however the file spells it.
  [[nodiscard]] const std::string& domain() const { return fields_.op->domain; }
  [[nodiscard]] const std::string& overload() const { return fields_.op->overload; }
  /// The version of its domain that the model imports; 0 if it imports none.
  [[nodiscard]] int opset() const { return fields_.op->opset; }
  [[nodiscard]] const Graph& graph() const { return *fields_.graph; }

  /// An omitted input or output is null.
  [[nodiscard]] std::span<const Value* const> inputs() const { return fields_.inputs; }
  [[nodiscard]] std::span<const Value* const> outputs() const { return fields_.outputs; }
  /// Null if omitted or past the end.
  [[nodiscard]] const Value* input(size_t index) const { return at(fields_.inputs, index); }
  [[nodiscard]] const Value* output(size_t index) const { return at(fields_.outputs, index); }
  [[nodiscard]] Value* input(size_t index) { return at(fields_.inputs, index); }
  [[nodiscard]] Value* output(size_t index) { return at(fields_.outputs, index); }

  [[nodiscard]] std::span<const Attribute> attributes() const { return fields_.attributes; }
  /// Null if it has none of that name.
  [[nodiscard]] const Attribute* find_attribute(std::string_view name) const;
  /// The graphs in its attributes.
  [[nodiscard]] std::vector<const Graph*> subgraphs() const;
  [[nodiscard]] bool has_subgraphs() const { return fields_.has_subgraphs; }
  /// The outer values that its subgraphs read or return, at any depth, each once, in order of first use.
  [[nodiscard]] std::vector<const Value*> captures() const;

  [[nodiscard]] const Metadata& metadata() const { return fields_.metadata; }
  [[nodiscard]] Metadata& metadata() { return fields_.metadata; }

  /// The place for a diagnostic: `node 41 "/decoder/Concat" (Concat)`, and the nodes around it if it is nested.
  [[nodiscard]] std::string place() const;

  void set_name(std::string name);
  /// Inputs between the last one and `index` are omitted.
  void set_input(size_t index, const ValueRef& input);
  /// Takes `value`, another node's output in the same graph, as output `index`. The one it replaces must be unused.
  void take_output(size_t index, const Value& value);
  /// Adds or replaces an attribute. A graph in it comes from `add_subgraph` of this node's graph.
  void set_attribute(std::string name, AttributeValue value);
  void remove_attribute(std::string_view name);
  /// Turns it into another computation of the same outputs. Unused outputs from `output_count` on are dropped.
  void become(const OpName& op, const std::vector<ValueRef>& inputs, std::vector<Attribute> attributes = {},
              size_t output_count = 1);
  /// Whether it, or a node around it, was removed. It can be read, but not changed, as long as the model lives.
  [[nodiscard]] bool is_removed() const { return fields_.removed; }

 private:
  friend detail::Access;
  friend detail::IdSpace;
  explicit Node(std::pmr::memory_resource* arena) : fields_(arena) {}
  static Value* at(const std::pmr::vector<Value*>& values, size_t index) {
    return index < values.size() ? values[index] : nullptr;
  }
  detail::NodeFields fields_;
};

/// The main graph, a subgraph or a function's body.
///
///     Graph& graph = model.graph();
///     graph.add_input("X", Type::tensor(ElementType::Float, Shape{Dim::symbol("batch"), 2}));
///     graph.add_initializer("W", Tensor::of<float>({2}, {1, 2}));
///     graph.add_node("Mul", {"X", "W"}, {"scaled"});
///     graph.add_node("Softmax", {"scaled"}, {"Y"}, {{"axis", 1}});
///     graph.add_output("Y");
///
/// Edits throw Error for a name that is undefined or taken, and for a value that is out of scope. They keep the use
/// lists right, and leave nodes and values at their addresses; spans that were taken before must not be used after.
class ONNXRAY_API Graph {
 public:
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;

  [[nodiscard]] const std::string& name() const { return fields_.name; }
  [[nodiscard]] const Model& model() const;
  /// The node whose attribute it is; null for a main graph.
  [[nodiscard]] const Node* parent() const { return fields_.parent; }

  /// In an order in which they can run: the file's, where that is one.
  [[nodiscard]] std::span<const Node* const> nodes() const { return current().nodes; }
  [[nodiscard]] std::span<const Value* const> inputs() const { return fields_.inputs; }
  [[nodiscard]] std::span<const Value* const> outputs() const { return fields_.outputs; }
  /// The values that have an initializer, sparse ones included.
  [[nodiscard]] std::span<const Value* const> initializers() const { return current().initializers; }
  /// The value of that name here or in an enclosing graph, or null.
  [[nodiscard]] const Value* find(std::string_view name) const;

  [[nodiscard]] const Metadata& metadata() const { return fields_.metadata; }
  [[nodiscard]] Metadata& metadata() { return fields_.metadata; }

  Value& add_input(std::string name, Type type = {});
  /// Under the name of an input, it is that input's default.
  Value& add_initializer(std::string name, Tensor tensor);
  Value& add_initializer(std::string name, TensorPtr tensor);
  /// Adds a node at the end, or in front of `before`. An empty name omits an output.
  Node& add_node(const OpName& op, const std::vector<ValueRef>& inputs, const std::vector<std::string>& outputs,
                 std::vector<Attribute> attributes = {}, const Node* before = nullptr);
  /// Declares `type` for the value unless it is unknown.
  void add_output(const ValueRef& output, Type type = {});
  void set_output(size_t index, const ValueRef& output);
  /// Takes a value off the list of outputs. What computes it stays.
  void remove_output(size_t index);
  /// An empty graph that sees this one's values, for an attribute of a node here: `{"body", &subgraph}`.
  Graph& add_subgraph(std::string name);

  /// Removes a node, with its outputs, which must be unused, and its subgraphs.
  void remove(const Node& node);
  /// Removes an initializer or input, which must be unused.
  void remove(const Value& value);
  /// Takes a value that has an initializer off the list of inputs.
  void fix_initializer(const Value& value);
  /// The same for all of them, for a model whose exporter lists its weights as inputs.
  void fix_initializers();

  /// Copies the nodes and initializers of `body`, under fresh names, in front of `before`, and returns what stands for
  /// its outputs. `body` is a subgraph of a node here, or the graph of `Model::expand`; `arguments` are its inputs.
  std::vector<const Value*> inline_graph(const Graph& body, std::span<const Value* const> arguments,
                                         const Node& before);
  /// Puts the nodes in this order. Throws Error unless it has each once and they can run in it.
  void reorder(std::span<const Node* const> order);
  /// Moves nodes as needed for each to follow what it reads. Throws Error, with the nodes, if there is a cycle.
  void sort();

 private:
  friend detail::Access;
  friend Node;
  Graph() = default;
  [[nodiscard]] const detail::GraphFields& current() const {
    if (fields_.stale.load(std::memory_order_acquire)) refresh();
    return fields_;
  }
  void refresh() const;
  detail::GraphFields fields_;
};

inline size_t Node::index() const {
  static_cast<void>(graph().current());
  return fields_.index;
}

}  // namespace onnxray
