#pragma once

#include "onnxray/pattern.h"
#include "rewrite/evaluator.h"

namespace onnxray::detail {

/// Matches a pattern from a node towards the inputs, and backtracks over alternatives and the orders of operands.
class Matcher final : Evaluator {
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

  // matcher.cpp
  static AttributeValue default_of(const Operator* definition, const std::string& name);
  bool solve(const Goal* goal);
  bool solve_term(const Goal& goal);
  bool solve_name(const Goal& goal);
  bool solve_call(const Goal& goal);
  bool is_literal(const Goal& goal);
  bool are_equal(const Proved& a, const Proved& b) { return compare("==", a, b).is(true); }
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

  Proved named(const std::string& name) override;
  Proved is_constant(const Value& value) override { return context_.is_constant(value); }
  [[nodiscard]] const Inferred& known(const Value& value) const override { return context_[value]; }
  [[nodiscard]] TensorPtr content(const Value& value) const override;
  [[nodiscard]] const Facts& facts() const override { return context_.shapes().facts(match.root().graph()); }
  [[nodiscard]] const Registry& registry() const override { return context_.registry(); }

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
