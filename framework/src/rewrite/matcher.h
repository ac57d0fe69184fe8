#pragma once

#include "onnxray/pattern.h"
#include "rewrite/formula.h"

namespace onnxray::detail {

/// The value of an expression, or nothing if it is not proved. A `float` stands for a number that was rounded to one.
using Proved = std::variant<std::monostate, bool, Dim, float, double, std::string, Shape, std::vector<float>>;

inline bool is_true(const Proved& proved) { return proved == Proved(true); }

/// Matches a pattern from a node towards the inputs, and backtracks over alternatives and the orders of operands.
class Matcher {
 public:
  /// With `rounding`, a match is replaced.
  Matcher(const Pattern& pattern, const RewriteContext& context, const rewrites::RoundingGuard* rounding);

  /// `term` is the formula's result, or one of its alternatives.
  bool match_at(const Term& term, const Node& root);

  Match match;
  /// If the context `explains`: why the attempt that came closest failed. 0 unless the root's operator was right.
  size_t closeness = 0;
  std::string reason;

 private:
  /// What is left to match, as a list on the stack.
  struct Goal {
    const Term* term;
    const Value* value;
    const Node* reader;
    bool is_shared;
    const Goal* next;
  };
  struct Taken {
    const Node* node;
    bool is_shared;
  };

  /// For one node. Only a formula with dozens of choices, each of which fits, comes near it.
  static constexpr size_t most_steps = 100'000;

  // pattern.cpp
  static AttributeValue default_of(const Operator* definition, const std::string& name);
  bool solve(const Goal* goal);
  bool solve_term(const Goal& goal);
  bool solve_name(const Goal& goal);
  bool solve_call(const Goal& goal);
  [[nodiscard]] bool is_literal(const Goal& goal) const;
  bool match_attributes(const Term& call, const Node& node);
  bool finish();
  bool intermediates_are_private();
  bool passes(const Pattern::Callback& callback);
  /// Returns false. `describe` is called only if its text is wanted.
  template <class Describe> bool miss(const Describe& describe) {
    const size_t reached = taken_.size() + (passed_ << 16U);
    if (explains_ && reached > closeness) std::tie(closeness, reason) = std::pair(reached, describe());
    return false;
  }

  // expressions.cpp
  [[nodiscard]] Proved evaluate(const Term& term) const;
  [[nodiscard]] Proved function_of(std::string_view function, const Value* value) const;
  [[nodiscard]] bool proves(std::string_view relation, const Proved& a, const Proved& b) const;
  [[nodiscard]] std::string why_unproved(const Formula& condition, const Term& term) const;
  static Proved proved_of(const AttributeValue& attribute);

  // replacement.cpp
  bool replace();
  /// Nothing if it cannot be written here. `into` is the node that becomes a call; otherwise one is added.
  std::optional<const Value*> write(const Term& term, ElementType number_type, const Node* into);
  std::optional<const Value*> write_call(const Term& call, const Node* into);
  std::optional<std::vector<Attribute>> attributes_for(const Term& call, const Operator* definition);
  const Value* write_constant(std::string_view role, const Tensor& tensor);
  [[nodiscard]] const Match::Binding* binding_for(const Term& name) const;

  const Pattern& pattern_;
  const Formula& formula_;
  const RewriteContext& context_;
  const rewrites::RoundingGuard* rounding_;
  bool explains_;
  std::vector<Taken> taken_;
  size_t passed_ = 0;  ///< of the tests on a whole match
  size_t steps_ = 0;
  /// A replacement is written twice: first in a trial that edits nothing, where the root's output stands for new
  /// values.
  bool is_trial_ = false;
  std::map<std::string_view, const Value*> written_;
};

}  // namespace onnxray::detail
