#pragma once

#include "onnxray/facts.h"
#include "onnxray/inferred.h"
#include "onnxray/registry.h"
#include "rewrite/formula.h"
#include "rewrite/proved.h"

namespace onnxray::detail {

/// Evaluates expressions as far as they are proved. A subclass says what the names stand for, and what is known.
class Evaluator {
 public:
  virtual ~Evaluator() = default;

  /// A condition gives true or false only if that holds for all input sizes.
  Proved evaluate(const Term& term);
  /// `relation` is a sign such as `<=`, `in` or `not in`.
  Proved compare(std::string_view relation, const Proved& a, const Proved& b);
  /// `value(x)`
  Proved value_of(const Value& value);

  /// Of a condition that does not hold: the part to blame, and facts such as `rank(w) is 3`.
  struct Explanation {
    std::string part;
    std::vector<std::string> facts;
  };
  Explanation explain(const Formula& condition);

  virtual Proved named(const std::string& name) = 0;
  virtual Proved is_constant(const Value& value) = 0;
  [[nodiscard]] virtual const Inferred& known(const Value& value) const = 0;
  /// Null unless the elements may be relied on.
  [[nodiscard]] virtual TensorPtr content(const Value& value) const { return known(value).content; }
  [[nodiscard]] virtual const Facts& facts() const = 0;
  [[nodiscard]] virtual const Registry& registry() const = 0;

  /// Counts work. Once this returns false, nothing more is proved until the next outermost `evaluate`.
  bool spend(size_t steps);

 protected:
  /// For `named`: evaluates another text, which does not see the variables around the current term.
  Proved evaluate_apart(const Term& term);

 private:
  Proved evaluate_operation(const Term& term);
  Proved evaluate_comparison(const Term& term);
  Proved evaluate_comprehension(const Term& term);
  Proved equals(const Proved& a, const Proved& b);
  Proved decide(const Condition& condition, const Dim& difference);
  Proved arithmetic(std::string_view sign, const Proved& a, const Proved& b);
  Proved part_of(const ProvedItems& operands);
  void collect_facts(const Formula& formula, const Term& term, std::vector<std::string>& facts);

  std::vector<std::pair<std::string_view, Proved>> variables_;  ///< of the comprehensions around the current term
  size_t depth_ = 0;
  size_t steps_ = 0;
};

/// A function that conditions may call.
struct ConditionFunction {
  /// What the first argument is. The parser checks a name there.
  enum class Takes { Value, ValueOrAttribute, Other };

  std::string_view name;
  Takes takes;
  size_t arguments;
  Proved (*call)(Evaluator&, const ProvedItems& arguments);
};

std::span<const ConditionFunction> condition_functions();

/// The node's attribute, or else its default; for one that a later opset brought, the default there.
Proved attribute_or_default(const Registry& registry, const Node& node, std::string_view name);

}  // namespace onnxray::detail
