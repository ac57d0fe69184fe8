#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "onnxray/export.h"

namespace onnxray {

namespace algebra {
struct Polynomial;
struct Access;
}  // namespace algebra

/// The integers from `low` to `high`, both included. The extremes of int64_t stand for "no limit".
struct Interval {
  static constexpr int64_t no_low = std::numeric_limits<int64_t>::min();
  static constexpr int64_t no_high = std::numeric_limits<int64_t>::max();

  int64_t low = no_low;
  int64_t high = no_high;

  [[nodiscard]] bool contains(int64_t number) const { return low <= number && number <= high; }
  bool operator==(const Interval&) const = default;
};

/// Sizes by the names of dimensions.
using Bindings = std::map<std::string, int64_t, std::less<>>;
/// What a user says about input dimensions, by name. An interval of one number binds the dimension.
using DimRanges = std::map<std::string, Interval, std::less<>>;

/// An integer, an expression over named sizes, or unknown. Immutable and cheap to copy.
///
/// Arithmetic is exact and keeps a normal form. It gives unknown if an operand is unknown, a coefficient overflows
/// or the expression grows too large. Division by the integer 0 throws Error.
class ONNXRAY_API Dim {
 public:
  Dim(int64_t integer = 0) : integer_(integer) {}  // NOLINT(google-explicit-constructor): integers are dimensions
  static Dim unknown();
  /// A named size. Symbols with one name are the same size, so they must be given the same range.
  static Dim symbol(std::string name, Interval range = {0, Interval::no_high});
  /// Reads the syntax of `to_string`. `resolve` gives what a name stands for; by default, `symbol(name)`.
  /// Throws Error with the column of a mistake.
  static Dim parse(std::string_view text, const std::function<Dim(const std::string&)>& resolve = {});

  [[nodiscard]] bool is_integer() const { return !polynomial_; }
  [[nodiscard]] bool is_unknown() const { return integer_ == 0 && polynomial_; }
  [[nodiscard]] bool is_symbol() const;
  /// Throws Error unless `is_integer()`.
  [[nodiscard]] int64_t integer() const { return is_integer() ? integer_ : not_an_integer(); }

  /// The symbols in the expression, each once, in a fixed order.
  [[nodiscard]] std::vector<Dim> symbols() const;
  /// Whether all symbols are named by the model or the user, as opposed to made up by inference.
  [[nodiscard]] bool is_exact() const;
  /// The value, or nothing if a symbol is unbound, a divisor is 0 or the result overflows.
  [[nodiscard]] std::optional<int64_t> evaluate(const Bindings& sizes) const;
  /// The expression with `replace(symbol)` in place of each symbol.
  [[nodiscard]] Dim substitute(const std::function<Dim(const Dim&)>& replace) const;

  /// Python's integer syntax, as `(height + 31) // 32`; a lone symbol is its bare name, and unknown is `?`.
  [[nodiscard]] std::string to_string() const;
  [[nodiscard]] size_t hash() const { return static_cast<size_t>(integer_); }

  /// Whether the two are written alike, which implies that they are equal. Unknown is like nothing.
  /// To learn whether unlike ones are equal, ask Facts or ShapeContext about `eq(a, b)`.
  friend bool operator==(const Dim& a, const Dim& b) {
    return a.integer_ == b.integer_ && (a.polynomial_ == b.polynomial_ ? !a.is_unknown() : a.is_like(b));
  }

 private:
  friend algebra::Access;
  [[noreturn]] int64_t not_an_integer() const;  // NOLINT(modernize-use-nodiscard): never returns
  [[nodiscard]] bool is_like(const Dim& other) const;

  int64_t integer_ = 0;  ///< of an expression: its hash, which is never 0
  std::shared_ptr<const algebra::Polynomial> polynomial_;
};

/// One dimension per axis.
using Shape = std::vector<Dim>;

ONNXRAY_API Dim operator+(const Dim& a, const Dim& b);
ONNXRAY_API Dim operator-(const Dim& a, const Dim& b);
ONNXRAY_API Dim operator-(const Dim& a);
ONNXRAY_API Dim operator*(const Dim& a, const Dim& b);
inline Dim& operator+=(Dim& a, const Dim& b) { return a = a + b; }
inline Dim& operator-=(Dim& a, const Dim& b) { return a = a - b; }
inline Dim& operator*=(Dim& a, const Dim& b) { return a = a * b; }

/// Rounds down, as Python's `//`.
ONNXRAY_API Dim floor_div(const Dim& a, const Dim& b);
ONNXRAY_API Dim ceil_div(const Dim& a, const Dim& b);
/// Has the sign of `b`, as Python's `%`.
ONNXRAY_API Dim mod(const Dim& a, const Dim& b);
ONNXRAY_API Dim min(const Dim& a, const Dim& b);
ONNXRAY_API Dim max(const Dim& a, const Dim& b);
/// The one that is not 1. Meaningful only where the two are equal or one of them is 1.
ONNXRAY_API Dim broadcast(const Dim& a, const Dim& b);
ONNXRAY_API Dim product(std::span<const Dim> dims);

/// `[batch, 3, 2*n]`
ONNXRAY_API std::string to_string(const Shape& shape);

}  // namespace onnxray

template <> struct std::hash<onnxray::Dim> {
  size_t operator()(const onnxray::Dim& dim) const { return dim.hash(); }
};
