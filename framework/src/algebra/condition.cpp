#include "onnxray/condition.h"

#include "algebra/polynomial.h"
#include "algebra/syntax.h"

namespace onnxray {
namespace {

/// Whether the comparison holds for every number in `range`, or for none.
std::optional<bool> holds_throughout(Comparison::Kind kind, Interval range) {
  if (kind == Comparison::Kind::NonNegative) {
    if (range.low >= 0 || range.high < 0) return range.low >= 0;
  } else if (!range.contains(0) || range.low == range.high) {
    return range.contains(0) == (kind == Comparison::Kind::Zero);
  }
  return std::nullopt;
}

Dim comparison_indicator(const Comparison& comparison) {
  const Dim& difference = comparison.difference;
  if (comparison.kind == Comparison::Kind::NonNegative) return min(max(difference + 1, 0), 1);
  const Dim differs = min(max(difference, -difference), 1);
  return comparison.kind == Comparison::Kind::NonZero ? differs : 1 - differs;
}

}  // namespace

// The difference is left with coprime coefficients, and that of an equation with a positive first one.
Condition::Condition(Comparison comparison) {
  Dim& difference = comparison.difference;
  if (const std::optional<bool> holds = holds_throughout(comparison.kind, algebra::range_of(difference))) {
    always_ = *holds;
    return;
  }
  if (!difference.is_unknown()) {
    const int64_t common = algebra::coefficient_gcd(difference);
    if (comparison.kind != Comparison::Kind::NonNegative) {
      if (algebra::constant_of(difference) % common != 0) {
        always_ = comparison.kind == Comparison::Kind::NonZero;
        return;
      }
      if (algebra::terms_of(difference)[0].coefficient < 0) difference = -difference;
    }
    difference = floor_div(difference, common);
  }
  alternatives_.push_back(std::move(comparison));
}

Condition& Condition::operator|=(const Condition& other) {
  always_ = always_ || other.always_;
  if (always_) {
    alternatives_.clear();
    return *this;
  }
  for (const Comparison& alternative : other.alternatives_) {
    if (std::ranges::find(alternatives_, alternative) == alternatives_.end()) alternatives_.push_back(alternative);
  }
  return *this;
}

std::optional<bool> Condition::evaluate(const Bindings& sizes) const {
  std::optional<bool> result = always_;
  for (const Comparison& alternative : alternatives_) {
    const std::optional<int64_t> difference = alternative.difference.evaluate(sizes);
    if (!difference) {
      result.reset();
    } else if (holds_throughout(alternative.kind, {*difference, *difference}).value_or(false)) {
      return true;
    }
  }
  return result;
}

std::string Condition::to_string() const {
  if (alternatives_.empty()) return always_ ? "0 == 0" : "0 != 0";
  std::string text;
  for (const Comparison& alternative : alternatives_)
    text += (text.empty() ? "" : " or ") + algebra::spell(alternative);
  return text;
}

Condition eq(const Dim& a, const Dim& b) {
  if (a.is_integer() && b.is_integer()) return Condition(a == b);
  return Condition({Comparison::Kind::Zero, a - b});
}

Condition ne(const Dim& a, const Dim& b) {
  if (a.is_integer() && b.is_integer()) return Condition(a != b);
  return Condition({Comparison::Kind::NonZero, a - b});
}

Condition ge(const Dim& a, const Dim& b) {
  if (a.is_integer() && b.is_integer()) return Condition(a.integer() >= b.integer());
  if (algebra::has_high(algebra::range_of(b)) && algebra::range_of(a).low >= algebra::range_of(b).high)
    return Condition(true);
  return Condition({Comparison::Kind::NonNegative, a - b});
}

Condition gt(const Dim& a, const Dim& b) {
  if (a.is_integer() && b.is_integer()) return Condition(a.integer() > b.integer());
  return ge(a, b + 1);
}

Dim indicator(const Condition& condition) {
  Dim any = condition.is_true() ? 1 : 0;
  for (const Comparison& alternative : condition.alternatives()) any = max(any, comparison_indicator(alternative));
  return any;
}

}  // namespace onnxray
