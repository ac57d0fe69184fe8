#pragma once

// Rewrites that read as the formula that they match. docs/patterns.md has the language.
//
//     registry.pattern("dense", "Relu(Add(MatMul(x, w), b))", "vendor.Dense(x, w, b)").where(rank("w") == 2);

#include "onnxray/rewrite/editing.h"
#include "onnxray/rewrite/rounding_guard.h"

namespace onnxray {
namespace detail {
struct Formula;
class Matcher;
}  // namespace detail

/// A trait: the order of the operator's inputs does not matter, so a formula matches them in any.
struct Commutative {
  static constexpr std::string_view name = "onnxray.commutative";
  using Value = bool;
};

/// What the names of a formula stand for at one place in a graph. Asking for a name that it lacks throws Error.
class ONNXRAY_API Match {
 public:
  [[nodiscard]] const RewriteContext& context() const { return *context_; }
  /// The node of the outermost operator.
  [[nodiscard]] const Node& root() const { return *root_; }
  /// Null for an omitted input, and for a name in an alternative that was not taken.
  [[nodiscard]] const Value* operator[](std::string_view name) const;
  /// The value's producer, or null.
  [[nodiscard]] const Node* node(std::string_view name) const;
  /// The value's proved shape, or null.
  [[nodiscard]] const Shape* shape(std::string_view name) const { return rewrites::shape_of(*context_, (*this)[name]); }

  /// Says what `$name` stands for in the replacement: an input, a new constant, or an attribute.
  void give(const std::string& name, const Value* value) { bindings_.push_back({'$' + name, value}); }
  void give(const std::string& name, Tensor tensor) { give(name, StoredTensor::of(std::move(tensor))); }
  void give(const std::string& name, AttributeValue attribute) {
    bindings_.push_back({'$' + name, nullptr, std::move(attribute)});
  }
  /// For a callback to return: false, with a reason for whoever asks why the pattern did not match.
  bool refuse(std::string_view reason) {
    refusal_ = reason;
    return false;
  }

 private:
  friend detail::Matcher;
  struct Binding {
    std::string name;
    const Value* value = nullptr;
    AttributeValue attribute = {};
  };

  Match() = default;
  [[nodiscard]] const Binding* find(std::string_view name) const;

  const RewriteContext* context_ = nullptr;
  std::shared_ptr<const detail::Formula> formula_;
  const Node* root_ = nullptr;
  std::vector<Binding> bindings_;
  std::string refusal_;
};

/// The text of a condition, or of a part of one: `rank("w") == 2` is `"(rank(w) == 2)"`.
struct PatternTerm {
  explicit PatternTerm(std::string text) : text(std::move(text)) {}
  PatternTerm(int64_t number) : text(std::to_string(number)) {}  // NOLINT(google-explicit-constructor): as in `== 2`
  PatternTerm(double number) = delete;
  PatternTerm(int number) : PatternTerm(int64_t{number}) {}  // NOLINT(google-explicit-constructor): likewise
  PatternTerm(const PatternTerm& a, const char* relation, const PatternTerm& b)
      : text('(' + a.text + ' ' + relation + ' ' + b.text + ')') {}

  friend PatternTerm operator==(const PatternTerm& a, const PatternTerm& b) { return {a, "==", b}; }
  friend PatternTerm operator!=(const PatternTerm& a, const PatternTerm& b) { return {a, "!=", b}; }
  friend PatternTerm operator<=(const PatternTerm& a, const PatternTerm& b) { return {a, "<=", b}; }
  friend PatternTerm operator>=(const PatternTerm& a, const PatternTerm& b) { return {a, ">=", b}; }
  friend PatternTerm operator<(const PatternTerm& a, const PatternTerm& b) { return {a, "<", b}; }
  friend PatternTerm operator>(const PatternTerm& a, const PatternTerm& b) { return {a, ">", b}; }
  friend PatternTerm operator&&(const PatternTerm& a, const PatternTerm& b) { return {a, "and", b}; }
  friend PatternTerm operator||(const PatternTerm& a, const PatternTerm& b) { return {a, "or", b}; }

  std::string text;
};

inline PatternTerm rank(const std::string& name) { return PatternTerm("rank(" + name + ')'); }
inline PatternTerm is_constant(const std::string& name) { return PatternTerm("is_constant(" + name + ')'); }
inline PatternTerm dim(const std::string& name, int axis) {
  return PatternTerm("shape(" + name + ")[" + std::to_string(axis) + ']');
}

/// A formula with its conditions and its replacement, for use inside any rewrite. A mistake in a text is an Error with
/// its column. Matching takes a bounded time for each node.
class ONNXRAY_API Pattern {
 public:
  using Callback = std::function<bool(Match&)>;

  explicit Pattern(std::string_view match, std::string_view replacement = {});

  /// A condition that must be proved. Conditions are asked in their order.
  Pattern& where(std::string_view condition);
  Pattern& where(const PatternTerm& condition) { return where(condition.text); }
  /// The same as code, which must not edit the graph. It may `give` what the replacement needs.
  Pattern& where(Callback condition);
  /// In place of a replacement's formula: edits the graph and returns true, or leaves it alone and returns false.
  Pattern& replace(Callback edit);
  /// The replacement rounds as the matched nodes do, so it may stand in front of a discontinuity (onnxray/rounding.h).
  Pattern& exact();

  /// Replaces each match in all graphs, and counts the changes. Each of the formula's outermost alternatives goes over
  /// the whole model before the next.
  void apply(RewriteContext& context, const rewrites::RoundingGuard& rounding) const;
  void apply(RewriteContext& context) const { apply(context, rewrites::RoundingGuard(context)); }
  /// The first match that computes `value` and meets the conditions.
  [[nodiscard]] std::optional<Match> match(const RewriteContext& context, const Value* value) const;
  /// Throws Error for an operator or attribute that `registry` should know, and does not.
  void check(const Registry& registry) const;

 private:
  friend detail::Matcher;
  using FormulaPtr = std::shared_ptr<const detail::Formula>;

  FormulaPtr match_;
  std::vector<std::variant<FormulaPtr, Callback>> conditions_;
  FormulaPtr replacement_;
  Callback edit_;
  bool is_exact_ = false;
};

/// Fills in a rewrite that checks and applies one pattern. `Registry::pattern` returns one.
class ONNXRAY_API PatternBuilder {
 public:
  /// These are Pattern's.
  PatternBuilder& where(std::string_view condition);
  PatternBuilder& where(const PatternTerm& condition) { return where(condition.text); }
  PatternBuilder& where(Pattern::Callback condition) { return after(pattern_->where(std::move(condition))); }
  PatternBuilder& replace(Pattern::Callback edit) { return after(pattern_->replace(std::move(edit))); }
  PatternBuilder& exact() { return after(pattern_->exact()); }

  /// These are RewriteBuilder's.
  PatternBuilder& description(std::string_view text) { return after(rewrite_.description(text)); }
  PatternBuilder& option(std::string_view name, OptionValue fallback, std::string_view help) {
    return after(rewrite_.option(name, std::move(fallback), help));
  }
  PatternBuilder& by_default() { return after(rewrite_.by_default()); }
  PatternBuilder& runs_last() { return after(rewrite_.runs_last()); }

 private:
  friend Registry;
  PatternBuilder(std::string place, std::shared_ptr<Pattern> pattern, RewriteBuilder rewrite)
      : place_(std::move(place)), pattern_(std::move(pattern)), rewrite_(rewrite) {}
  template <class Part> PatternBuilder& after(const Part& /*changed*/) { return *this; }

  std::string place_;
  std::shared_ptr<Pattern> pattern_;
  RewriteBuilder rewrite_;
};

}  // namespace onnxray
