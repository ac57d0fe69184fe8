#pragma once

#include <algorithm>

#include "rewrites.h"

namespace onnxray::rewrites {

/// Adds nodes and constants in front of one node, and names them after it.
class NodeWriter {
 public:
  NodeWriter(Model& model, const Node& before) : model_(&model), before_(&before) {}

  /// Returns the new node's output.
  const Value* operator()(const char* op_type, const std::vector<ValueRef>& inputs,
                          std::vector<Attribute> attributes = {}) const {
    const std::string name = model_->fresh_name(before_->output(0)->name() + '_' + op_type);
    return model_->edit(before_->graph()).add_node(op_type, inputs, {name}, std::move(attributes), before_).output(0);
  }
  [[nodiscard]] const Value* integers(const Integers& list) const {
    return &add_integers(*model_, *before_, "integers", list);
  }
  [[nodiscard]] const Value* real(float number) const {
    return &add_constant(*model_, *before_, "number", tensor_of_reals(ElementType::Float, {}, {number}));
  }
  /// A list of the sizes of the axes from `start` up to `end`.
  [[nodiscard]] const Value* sizes(const Value* value, int64_t start, int64_t end) const {
    return (*this)("Shape", {value}, {{"start", start}, {"end", end}});
  }
  [[nodiscard]] const Value* join(const std::vector<ValueRef>& lists) const {
    return (*this)("Concat", lists, {{"axis", 0}});
  }

 private:
  Model* model_;
  const Node* before_;
};

/// A pattern's condition that new nodes of these operators have their usual meaning.
inline Pattern::Callback can_write_all(std::vector<std::string> op_types) {
  return [op_types = std::move(op_types)](Match& match) {
    const auto lacking = std::ranges::find_if(
        op_types, [&](const std::string& op_type) { return !can_write(match.context(), op_type); });
    return lacking == op_types.end() || match.refuse("the model's opset has no standard " + *lacking);
  };
}

}  // namespace onnxray::rewrites
