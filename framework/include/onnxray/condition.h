#pragma once

#include "onnxray/dim.h"

namespace onnxray {

/// `difference` against 0.
struct Comparison {
  enum class Kind { Zero, NonZero, NonNegative };

  Kind kind;
  Dim difference;

  bool operator==(const Comparison&) const = default;
};

/// A statement about dimensions: at least one of some comparisons holds. Built as `eq(a, b) || eq(a, 1)`.
/// A comparison with an unknown dimension can be neither proved nor refuted.
class ONNXRAY_API Condition {
 public:
  explicit Condition(bool holds) : always_(holds) {}
  explicit Condition(Comparison comparison);

  /// Whether it is plainly true, or plainly false, whatever the symbols are.
  [[nodiscard]] bool is_true() const { return always_; }
  [[nodiscard]] bool is_false() const { return !always_ && alternatives_.empty(); }
  [[nodiscard]] const std::vector<Comparison>& alternatives() const { return alternatives_; }

  /// Whether it holds, or nothing if `sizes` do not decide that.
  [[nodiscard]] std::optional<bool> evaluate(const Bindings& sizes) const;
  /// Python's syntax, as `total == past + seq or total == 1`.
  [[nodiscard]] std::string to_string() const;

  Condition& operator|=(const Condition& other);
  bool operator==(const Condition&) const = default;

 private:
  bool always_ = false;
  std::vector<Comparison> alternatives_;
};

inline Condition operator||(Condition a, const Condition& b) { return a |= b; }

ONNXRAY_API Condition eq(const Dim& a, const Dim& b);
ONNXRAY_API Condition ne(const Dim& a, const Dim& b);
ONNXRAY_API Condition ge(const Dim& a, const Dim& b);
ONNXRAY_API Condition gt(const Dim& a, const Dim& b);
inline Condition le(const Dim& a, const Dim& b) { return ge(b, a); }
inline Condition lt(const Dim& a, const Dim& b) { return gt(b, a); }
inline Condition divisible(const Dim& a, const Dim& by) { return eq(mod(a, by), 0); }

/// 1 where `condition` holds, otherwise 0.
ONNXRAY_API Dim indicator(const Condition& condition);

}  // namespace onnxray
