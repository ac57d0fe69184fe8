#pragma once

// What an expression in a condition stands for.

#include <optional>

#include "onnxray/graph.h"

namespace onnxray::detail {

struct Unproved {
  /// Whether binding the model's input dimensions would settle it.
  bool needs_sizes = false;
};

/// An omitted input or output, or an attribute that has neither a value nor a default.
struct Absent {};

struct Proved;
using ProvedItems = std::vector<Proved>;
using ProvedList = std::shared_ptr<const ProvedItems>;

/// A `float` stands for a number that was rounded to one. No pointer is null.
struct Proved
    : std::variant<Unproved, Absent, bool, Dim, float, double, std::string, const Value*, const Node*, ProvedList> {
  using variant::variant;

  static Proved of(const AttributeValue& attribute);
  static Proved of(const Value* value) { return value != nullptr ? Proved(value) : Absent(); }
  static Proved list(ProvedItems items) { return std::make_shared<const ProvedItems>(std::move(items)); }

  template <class T> [[nodiscard]] const T* as() const { return std::get_if<T>(this); }
  [[nodiscard]] bool is(bool truth) const { return as<bool>() != nullptr && *as<bool>() == truth; }
  [[nodiscard]] std::optional<int64_t> integer() const;
  [[nodiscard]] std::optional<double> real() const;
  /// Null unless it is a list. What is absent has no items.
  [[nodiscard]] const ProvedItems* items() const;
  /// The result of an operation that cannot use this operand.
  [[nodiscard]] Unproved unproved() const;
  /// For a message. A long list is cut short.
  [[nodiscard]] std::string to_string() const;
};

/// `and` (which false decides) or `or` (which true decides) of operands that may be unproved.
class Junction {
 public:
  explicit Junction(bool decisive) : decisive_(decisive), result_(!decisive) {}

  /// Returns whether the result is decided.
  bool add(const Proved& operand);
  [[nodiscard]] const Proved& result() const { return result_; }

 private:
  bool decisive_;
  Proved result_;
};

/// As `type(x)` gives it: `float`, `seq(int64)`, `map(string,float)`. Nothing if a part of it is unknown.
std::optional<std::string> type_name(const Type& type);
std::vector<std::string> element_type_names();

}  // namespace onnxray::detail
