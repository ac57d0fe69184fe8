#pragma once

#include "onnxray/shape_context.h"

namespace onnxray::ops::math {

/// What operators make of symbolic elements, in the arithmetic of one element type. A result is unknown unless it is
/// proved: narrow integers may wrap, and floats may round. Operands may be unknown.
class ElementMath {
 public:
  using Unary = Fraction (ElementMath::*)(const Fraction&) const;
  using Binary = Fraction (ElementMath::*)(const Fraction&, const Fraction&) const;

  ElementMath(ShapeContext& node, ElementType type) : node_(&node), type_(type) {}

  /// `x` as Cast makes it of another type.
  [[nodiscard]] Fraction convert(const Fraction& x) const;
  [[nodiscard]] Fraction negate(const Fraction& x) const;
  [[nodiscard]] Fraction abs(const Fraction& x) const;
  [[nodiscard]] Fraction sign(const Fraction& x) const;
  [[nodiscard]] Fraction relu(const Fraction& x) const { return max(x, {0}); }
  [[nodiscard]] Fraction floor(const Fraction& x) const;
  [[nodiscard]] Fraction ceil(const Fraction& x) const;
  [[nodiscard]] Fraction round(const Fraction& x) const;
  [[nodiscard]] Fraction sqrt(const Fraction& x) const;
  [[nodiscard]] Fraction square(const Fraction& x) const { return multiply(x, x); }
  [[nodiscard]] Fraction reciprocal(const Fraction& x) const { return divide({1}, x); }
  [[nodiscard]] Fraction logical_not(const Fraction& x) const;

  [[nodiscard]] Fraction add(const Fraction& a, const Fraction& b) const;
  [[nodiscard]] Fraction subtract(const Fraction& a, const Fraction& b) const;
  [[nodiscard]] Fraction multiply(const Fraction& a, const Fraction& b) const;
  /// For integers, these three require a divisor other than 0.
  [[nodiscard]] Fraction divide(const Fraction& a, const Fraction& b) const;
  [[nodiscard]] Fraction floored_remainder(const Fraction& a, const Fraction& b) const;
  [[nodiscard]] Fraction truncated_remainder(const Fraction& a, const Fraction& b) const;
  [[nodiscard]] Fraction power(const Fraction& a, const Fraction& b) const;
  [[nodiscard]] Fraction bitwise_and(const Fraction& a, const Fraction& b) const;
  [[nodiscard]] Fraction shift_left(const Fraction& a, const Fraction& b) const;
  [[nodiscard]] Fraction shift_right(const Fraction& a, const Fraction& b) const;
  [[nodiscard]] Fraction min(const Fraction& a, const Fraction& b) const;
  [[nodiscard]] Fraction max(const Fraction& a, const Fraction& b) const;

  [[nodiscard]] Fraction equal(const Fraction& a, const Fraction& b) const { return compare(eq, a, b); }
  [[nodiscard]] Fraction less(const Fraction& a, const Fraction& b) const { return compare(lt, a, b); }
  [[nodiscard]] Fraction at_most(const Fraction& a, const Fraction& b) const { return compare(le, a, b); }
  [[nodiscard]] Fraction greater(const Fraction& a, const Fraction& b) const { return compare(gt, a, b); }
  [[nodiscard]] Fraction at_least(const Fraction& a, const Fraction& b) const { return compare(ge, a, b); }
  [[nodiscard]] Fraction logical_and(const Fraction& a, const Fraction& b) const;
  [[nodiscard]] Fraction logical_or(const Fraction& a, const Fraction& b) const;
  [[nodiscard]] Fraction logical_xor(const Fraction& a, const Fraction& b) const { return compare(ne, a, b); }

  [[nodiscard]] Fraction where(const Fraction& condition, const Fraction& yes, const Fraction& no) const;

 private:
  using Relation = Condition (*)(const Dim&, const Dim&);

  /// What the type stores for this exact result.
  [[nodiscard]] Fraction stored(Fraction exact) const;
  /// The same for a sum or product of `a` and `b`.
  [[nodiscard]] Fraction stored(Fraction exact, const Fraction& a, const Fraction& b) const;
  /// Whether a float that stands for `x` is sure to compare with each multiple of 1/2 as `x` does.
  [[nodiscard]] bool keeps_halves(const Fraction& x) const;
  /// What the type stores for a result whose operands were rounded already.
  [[nodiscard]] Fraction stored_with_margin(Fraction exact) const;
  /// The float nearest to the product of `a` and `b`.
  [[nodiscard]] Fraction scaled(const Fraction& a, const Fraction& b) const;
  [[nodiscard]] Fraction compare(Relation relation, const Fraction& a, const Fraction& b) const;
  [[nodiscard]] Fraction extreme(Dim (*pick)(const Dim&, const Dim&), const Fraction& a, const Fraction& b) const;
  [[nodiscard]] Dim truth(const Condition& condition) const { return node_->select(condition, 1, 0); }
  [[nodiscard]] Dim absolute(const Dim& x) const;
  [[nodiscard]] Dim truncated_quotient(const Dim& a, const Dim& b) const;
  /// Whether both are integers and, in every run that succeeds, the divisor is not 0.
  [[nodiscard]] bool can_divide_whole(const Fraction& a, const Fraction& b) const;

  ShapeContext* node_;
  ElementType type_;
};

}  // namespace onnxray::ops::math
