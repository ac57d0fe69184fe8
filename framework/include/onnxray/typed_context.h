#pragma once

#include "onnxray/inference.h"
#include "onnxray/node_context.h"

namespace onnxray {

/// A node with what inference has proved of its operands. A call that asks for a rank or a list that is not known
/// throws Error, which ends the rule, and the node counts as one without a rule.
class ONNXRAY_API TypedContext : public NodeContext {
 public:
  TypedContext(const Node& node, const Operator& definition, const ShapeInference& shapes, const Facts& facts)
      : NodeContext(node, definition), shapes_(&shapes), facts_(&facts) {}

  [[nodiscard]] const Inferred& inferred(size_t input) const;
  [[nodiscard]] const Shape& input_shape(size_t index) const;
  [[nodiscard]] const Shape& output_shape(size_t index = 0) const;
  [[nodiscard]] ElementType output_type(size_t index = 0) const;
  /// The elements of a small input, of which some may be unknown.
  [[nodiscard]] Shape integers(size_t input) const;
  [[nodiscard]] Sizes known_integers(size_t input) const;

  /// What holds whenever the node's outputs have elements.
  [[nodiscard]] const Facts& facts() const { return *facts_; }
  [[nodiscard]] bool proves(const Condition& condition) const { return facts_->proves(condition); }
  [[nodiscard]] bool is_same(const Dim& a, const Dim& b) const { return a == b || proves(eq(a, b)); }
  /// The position on an axis of size `from` that `position` reads, once that axis is broadcast to the size `to`.
  [[nodiscard]] Dim broadcast_position(const Dim& position, const Dim& from, const Dim& to) const;

 private:
  [[nodiscard]] const Inferred& inferred(const Value* value) const;
  [[nodiscard]] const Shape& shape_of(const Value* value) const;

  const ShapeInference* shapes_;
  const Facts* facts_;
};

}  // namespace onnxray
