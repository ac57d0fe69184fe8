#pragma once

#include "onnxray/rewrite/draft.h"

namespace onnxray::rewrites {

using Values = std::vector<const Value*>;

/// What a rule throws for a node that it cannot express.
struct ONNXRAY_API Obstacle {
  std::string reason;  ///< empty if the rule is for other nodes, and has nothing to add
};

inline void require(bool holds, std::string_view reason) {
  if (!holds) throw Obstacle{std::string(reason)};
}

/// `first`, `first + 1`, ... up to `end`, which is left out.
ONNXRAY_API Integers integers_from(int64_t first, int64_t end);

/// Changes one node, or puts others in its place. Each question throws Obstacle if its answer is not proved.
/// Nothing is proved about the values that it has made, so ask about the node's own inputs and outputs.
class ONNXRAY_API NodeEditor {
 public:
  /// Edits or replaces the node, or throws Obstacle before it has edited it.
  using Rule = std::function<void(NodeEditor&)>;
  /// No node of ai.onnx is made in an older opset.
  static constexpr int oldest_opset = 11;

  /// New nodes take the form that they have in `opset`.
  NodeEditor(Draft& draft, const Node& node, int opset) : node(draft.model.edit(node)), opset(opset), draft_(draft) {}

  /// Runs a rule. If that meets an obstacle, removes the nodes that it made, and gives the reason.
  std::optional<std::string> attempt(const Rule& rule);

  [[nodiscard]] const Registry& registry() const { return draft_.registry; }
  [[nodiscard]] const Value* input(size_t index) const { return node.input(index); }
  [[nodiscard]] bool gives(size_t output) const {
    return node.output(output) != nullptr && node.output(output)->is_used();
  }
  [[nodiscard]] bool has(std::string_view attribute) const { return node.find_attribute(attribute) != nullptr; }
  [[nodiscard]] int64_t integer(std::string_view attribute, int64_t fallback) const;
  [[nodiscard]] float real(std::string_view attribute, float fallback) const;
  [[nodiscard]] std::string text(std::string_view attribute, const char* fallback) const;
  [[nodiscard]] Integers list(std::string_view attribute) const;
  /// A list that older opsets have as an attribute, and newer ones as an input. Empty if there is neither.
  [[nodiscard]] Integers list(std::string_view attribute, size_t index) const;
  /// The attribute `axis`, counted from the front of input 0.
  [[nodiscard]] int64_t axis(int64_t fallback) const;

  [[nodiscard]] Inferred known(const Value* value) const;
  [[nodiscard]] ElementType type(const Value* value) const;
  [[nodiscard]] Shape shape(const Value* value) const;
  [[nodiscard]] int64_t rank(const Value* value) const { return std::ssize(shape(value)); }
  [[nodiscard]] int64_t fixed_size(const Value* value, int64_t axis) const;
  [[nodiscard]] Integers fixed_shape(const Value* value) const;
  [[nodiscard]] Tensor content(const Value* value) const;
  [[nodiscard]] Integers integers(const Value* value) const { return content(value).to_vector<int64_t>(); }
  [[nodiscard]] const Facts& facts() const { return draft_.shapes().facts(node.graph()); }
  [[nodiscard]] bool proves(const Condition& condition) const { return facts().proves(condition); }
  /// For a rule whose result may differ in the last bits.
  void rounds_otherwise() const;
  /// Which discontinuities forbid that, if any.
  [[nodiscard]] std::optional<Discontinuities> guarded() const { return draft_.guarded(); }

  void set(std::string attribute, AttributeValue value);
  void drop(std::string_view attribute);
  void set_input(size_t index, const Value* value);
  void keep_inputs(size_t count);
  void keep_outputs(size_t count);
  /// Has these stand for the node's outputs, under their names, and removes the node.
  void replace(const Values& results);

  /// A node in front of the edited one. Its domain is imported if need be.
  const Value* make(const OpName& op, const Values& inputs, std::vector<Attribute> attributes = {}) {
    return make_outputs(1, op, inputs, std::move(attributes))[0];
  }
  Values make_outputs(size_t count, const OpName& op, const Values& inputs, std::vector<Attribute> attributes = {});
  /// Copies the graph of a model, such as `Model::expand` gives, after converting it to `opset`. Returns its outputs.
  Values make_copy(Model body, const Values& inputs);
  /// A node like the edited one, with other inputs, and with `attributes` in place of those of their names.
  const Value* make_like(const Values& inputs, std::vector<Attribute> attributes = {});
  const Value* constant(Tensor tensor);
  const Value* constant(const Integers& integers) { return constant(Tensor::of({std::ssize(integers)}, integers)); }
  const Value* scalar(ElementType type, double number);
  const Value* integer_scalar(int64_t number) { return constant(Tensor::of<int64_t>({}, {number})); }
  /// A scalar of the type of input 0.
  const Value* number(double number) { return scalar(type(input(0)), number); }
  const Value* cast(const Value* value, ElementType from, ElementType to);
  const Value* reshape(const Value* value, const Integers& target) {
    return make("Reshape", {value, constant(target)});
  }
  const Value* transpose(const Value* value, Integers order) { return make("Transpose", {value}, {{"perm", order}}); }
  const Value* concat(const Values& values, int64_t axis) { return make("Concat", values, {{"axis", axis}}); }
  const Value* unsqueeze(const Value* value, const Integers& axes) { return over_axes("Unsqueeze", value, axes); }
  const Value* squeeze(const Value* value, const Integers& axes) { return over_axes("Squeeze", value, axes); }
  const Value* reduce(const char* op_type, const Value* value, const Integers& axes, bool keeps_axes = true);
  const Value* slice(const Value* value, int64_t axis, int64_t start, int64_t end, int64_t step = 1);
  /// The size of an axis, as a scalar.
  const Value* size(const Value* value, int64_t axis);
  /// 0, 1, ... up to a scalar.
  const Value* positions(const Value* end);

  Node& node;
  const int opset;

 private:
  /// Gives the axes as an attribute or an input, as the opset wants them. Without any, the value stays as it is.
  const Value* over_axes(const char* op_type, const Value* value, const Integers& axes,
                         std::vector<Attribute> attributes = {});

  void note_part(const Node& part);
  void remove_unused_parts();

  Draft& draft_;
  std::vector<const Node*> made_;
};

}  // namespace onnxray::rewrites
