// The signs and comprehensions of expressions, and what to say of a condition that does not hold.

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "rewrite/evaluator.h"

namespace onnxray::detail {
namespace {

Proved negation(const Proved& proved) {
  return proved.as<bool>() != nullptr ? Proved(proved.is(false)) : proved.unproved();
}

Unproved unproved_of(const Proved& a, const Proved& b) {
  return {a.unproved().needs_sizes || b.unproved().needs_sizes};
}

bool is_literal_term(const Term& term) {
  using enum Term::Kind;
  if (term.kind == List) return std::ranges::all_of(term.operands, is_literal_term);
  return term.kind == Integer || term.kind == Real || term.kind == Text;
}

}  // namespace

bool Evaluator::spend(size_t steps) {
  constexpr size_t most_steps = 20'000'000;
  constexpr size_t deepest = 1000;
  steps_ += std::min(steps, most_steps);
  return steps_ < most_steps && depth_ < deepest;
}

Proved Evaluator::part_of(const ProvedItems& operands) {
  const ProvedItems* list = operands[0].items();
  if (list == nullptr) return operands[0].unproved();
  std::optional<int64_t> first = operands[1].integer();
  std::optional<int64_t> last = operands.back().integer();
  if (!first || !last) return unproved_of(operands[1], operands.back());
  const int64_t size = std::ssize(*list);
  for (int64_t* bound : {&*first, &*last}) *bound += *bound < 0 ? size : 0;
  if (operands.size() == 2) return *first >= 0 && *first < size ? (*list)[*first] : Proved();
  const int64_t begin = std::clamp<int64_t>(*first, 0, size);
  const int64_t end = std::clamp(*last, begin, size);
  return spend(end - begin) ? Proved::list({list->begin() + begin, list->begin() + end}) : Proved();
}

Proved Evaluator::arithmetic(std::string_view sign, const Proved& a, const Proved& b) {
  if (sign == "+" && a.as<ProvedList>() != nullptr && b.as<ProvedList>() != nullptr) {
    if (!spend(a.items()->size() + b.items()->size())) return {};
    ProvedItems joined = *a.items();
    joined.insert(joined.end(), b.items()->begin(), b.items()->end());
    return Proved::list(std::move(joined));
  }
  const auto calculate = [&](const auto& x, const auto& y) {
    return sign == "+" ? x + y : sign == "-" ? x - y : x * y;
  };
  const bool divides = sign == "//" || sign == "%";
  if (sign != "/" && a.as<Dim>() != nullptr && b.as<Dim>() != nullptr) {
    const auto& [x, y] = std::tie(*a.as<Dim>(), *b.as<Dim>());
    return !divides ? calculate(x, y) : y == 0 ? Proved() : sign == "%" ? mod(x, y) : floor_div(x, y);
  }
  const std::optional<double> x = a.real();
  const std::optional<double> y = b.real();
  return !x || !y || divides ? Proved(unproved_of(a, b)) : sign == "/" ? *x / *y : calculate(*x, *y);
}

Proved Evaluator::decide(const Condition& condition, const Dim& difference) {
  if (condition.is_true() || condition.is_false()) return condition.is_true();
  const Truth truth = facts().decide(condition);
  return truth == Truth::Unknown ? Proved(Proved(difference).unproved()) : Proved(truth == Truth::Yes);
}

/// Of all but numbers.
Proved Evaluator::equals(const Proved& a, const Proved& b) {
  if (a.index() != b.index()) return unproved_of(a, b);
  if (const auto* truth = a.as<bool>()) return b.is(*truth);
  if (const auto* text = a.as<std::string>()) return *text == *b.as<std::string>();
  if (const auto* value = a.as<const Value*>()) return *value == *b.as<const Value*>();
  if (const auto* node = a.as<const Node*>()) return *node == *b.as<const Node*>();
  if (a.as<ProvedList>() == nullptr) return unproved_of(a, b);
  if (a.items()->size() != b.items()->size()) return false;
  if (!spend(a.items()->size())) return {};
  Junction all(false);
  for (size_t i = 0; i < a.items()->size(); ++i) {
    if (all.add(compare("==", (*a.items())[i], (*b.items())[i]))) break;
  }
  return all.result();
}

Proved Evaluator::compare(std::string_view relation, const Proved& a, const Proved& b) {
  if (relation == "<" || relation == "<=") return compare(relation == "<" ? ">" : ">=", b, a);
  if (relation == "not in") return negation(compare("in", a, b));
  if (relation == "in") {
    if (b.items() == nullptr || !spend(b.items()->size())) return b.unproved();
    Junction any(true);
    for (const Proved& item : *b.items()) {
      if (any.add(compare("==", a, item))) break;
    }
    return any.result();
  }
  if (const Dim* x = a.as<Dim>(), *y = b.as<Dim>(); x != nullptr && y != nullptr) {
    const auto relate = relation == "==" ? eq : relation == "!=" ? ne : relation == ">" ? gt : ge;
    return decide(relate(*x, *y), *x - *y);
  }
  if (std::optional<double> x = a.real(), y = b.real(); x && y) {
    if (a.as<float>() != nullptr || b.as<float>() != nullptr) x = static_cast<float>(*x), y = static_cast<float>(*y);
    return relation == "==" ? x == y : relation == "!=" ? x != y : relation == ">" ? x > y : x >= y;
  }
  return relation == "==" ? equals(a, b) : relation == "!=" ? negation(equals(a, b)) : unproved_of(a, b);
}

Proved Evaluator::evaluate_comparison(const Term& term) {
  Junction all(false);
  Proved left = evaluate(term.operands[0]);
  for (size_t i = 0; i < term.signs.size(); ++i) {
    Proved right = evaluate(term.operands[i + 1]);
    if (all.add(compare(term.signs[i], left, right))) break;
    left = std::move(right);
  }
  return all.result();
}

Proved Evaluator::evaluate_comprehension(const Term& term) {
  const Proved list = evaluate(term.operands[1]);
  if (list.items() == nullptr) return list.unproved();
  ProvedItems results;
  for (const Proved& item : *list.items()) {
    variables_.emplace_back(term.text, item);
    const Proved is_kept = term.operands.size() == 2 ? true : evaluate(term.operands[2]);
    if (is_kept.is(true)) results.push_back(evaluate(term.operands[0]));
    variables_.pop_back();
    if (is_kept.as<bool>() == nullptr || !spend(1)) return is_kept.unproved();
  }
  return Proved::list(std::move(results));
}

Proved Evaluator::evaluate_operation(const Term& term) {
  using enum Term::Kind;
  const std::string& sign = term.text;
  if (term.kind == Comparison) return evaluate_comparison(term);
  if (term.kind == Comprehension) return evaluate_comprehension(term);
  if (term.kind == Name) {
    const auto bound = std::find_if(variables_.rbegin(), variables_.rend(), [&](auto& it) { return it.first == sign; });
    return bound != variables_.rend() ? bound->second : named(sign);
  }
  if (sign == "not") return negation(evaluate(term.operands[0]));
  if (sign == "and" || sign == "or") {
    Junction junction(sign == "or");
    if (!junction.add(evaluate(term.operands[0]))) junction.add(evaluate(term.operands[1]));
    return junction.result();
  }
  if (sign == "if") {
    const Proved test = evaluate(term.operands[1]);
    return test.as<bool>() == nullptr ? test.unproved() : evaluate(term.operands[test.is(true) ? 0 : 2]);
  }
  ProvedItems operands;
  operands.reserve(term.operands.size());
  for (const Term& operand : term.operands) operands.push_back(evaluate(operand));
  if (term.kind == List) return Proved::list(std::move(operands));
  if (term.kind == Function) return condition_functions()[term.integer].call(*this, operands);
  return sign == "[" || sign == ":" ? part_of(operands) : arithmetic(sign, operands[0], operands[1]);
}

Proved Evaluator::evaluate(const Term& term) {
  if (term.kind == Term::Kind::Integer) return Dim(term.integer);
  if (term.kind == Term::Kind::Real) return term.real;
  if (term.kind == Term::Kind::Text) return term.text;
  if (depth_ == 0) steps_ = 0;
  if (!spend(1)) return {};
  ++depth_;
  Proved result = evaluate_operation(term);
  --depth_;
  return result;
}

Proved Evaluator::evaluate_apart(const Term& term) {
  auto outer = std::exchange(variables_, {});
  Proved result = evaluate(term);
  variables_ = std::move(outer);
  return result;
}

void Evaluator::collect_facts(const Formula& formula, const Term& term, std::vector<std::string>& facts) {
  using enum Term::Kind;
  const auto add = [&](const std::string& subject, const Proved& proved) {
    std::string fact = subject + " is " + proved.to_string();
    if (std::ranges::count(facts, fact) == 0) facts.push_back(std::move(fact));
  };
  if (is_literal_term(term)) return;
  const bool is_logic = term.kind == Operation && (term.text == "and" || term.text == "or" || term.text == "not");
  const bool quantifies = term.kind == Function && (term.text == "all" || term.text == "any");
  if (quantifies && term.operands[0].kind == Comprehension) {
    // The facts are those of the first item that fails.
    const Term& loop = term.operands[0];
    const Proved list = evaluate(loop.operands[1]);
    if (list.items() == nullptr || term.text == "any") return add(formula.text_of(loop.operands[1]), list);
    const bool is_false = evaluate(term).is(false);
    ++depth_;  // one budget for all items
    for (const Proved& item : *list.items()) {
      variables_.emplace_back(loop.text, item);
      const bool is_left_out = loop.operands.size() == 3 && evaluate(loop.operands[2]).is(false);
      const Proved result = is_left_out ? true : evaluate(loop.operands[0]);
      const bool fails = is_false ? result.is(false) : !result.is(true);
      if (fails) add(loop.text, item), collect_facts(formula, loop.operands[0], facts);
      variables_.pop_back();
      if (fails) break;
    }
    --depth_;
  } else if (is_logic || term.kind == Comparison || (term.kind == Function && term.text.starts_with("is_"))) {
    for (const Term& operand : term.operands) collect_facts(formula, operand, facts);
  } else {
    add(formula.text_of(term), evaluate(term));
  }
}

Evaluator::Explanation Evaluator::explain(const Formula& condition) {
  const Term* part = &condition.result;
  while (part->kind == Term::Kind::Operation && part->text == "and") {
    const Proved first = evaluate(part->operands[0]);
    const bool blames_second = first.is(true) || (!first.is(false) && evaluate(part->operands[1]).is(false));
    part = &part->operands[blames_second ? 1 : 0];
  }
  Explanation explanation{condition.text_of(*part), {}};
  collect_facts(condition, *part, explanation.facts);
  return explanation;
}

}  // namespace onnxray::detail
