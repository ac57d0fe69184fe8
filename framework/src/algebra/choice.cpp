#include "algebra/choice.h"

#include "algebra/polynomial.h"

namespace onnxray::algebra {
namespace {

/// Each alternative is learnt on its own, which may have all clauses learnt again.
constexpr size_t max_weighed_alternatives = 4;

/// `dim`, changed only where it divides by 0, so that it can be evaluated for all sizes.
Dim defined_everywhere(const Facts& facts, const Dim& dim) {
  return map_atoms(dim, [&](const AtomPtr& atom) {
    if (atom->kind == AtomKind::Symbol) return from_atom(atom);
    std::vector<Dim> arguments;
    for (const Dim& argument : atom->arguments) arguments.push_back(defined_everywhere(facts, argument));
    if (atom->kind == AtomKind::FloorDiv && !facts.proves(ne(arguments[1], 0))) {
      arguments[1] = facts.proves(ge(arguments[1], 0)) ? max(arguments[1], 1) : Dim::unknown();
    }
    return apply(atom->kind, std::move(arguments));
  });
}

/// `yes` against `no`, on one side of a condition.
struct Side {
  Side(Facts facts, const std::vector<Condition>& conditions, const Dim& excess) {
    for (const Condition& condition : conditions) possible = possible && facts.learn(condition);
    at_least = possible && facts.proves(ge(excess, 0));
    at_most = possible && facts.proves(le(excess, 0));
  }
  [[nodiscard]] bool is_indifferent() const { return !possible || (at_least && at_most); }

  bool possible = true;
  bool at_least = false;
  bool at_most = false;
};

}  // namespace

Condition negation(const Comparison& comparison) {
  switch (comparison.kind) {
    case Comparison::Kind::Zero: return ne(comparison.difference, 0);
    case Comparison::Kind::NonZero: return eq(comparison.difference, 0);
    default: return lt(comparison.difference, 0);
  }
}

Dim choose(const Facts& facts, const Condition& condition, const Dim& yes, const Dim& no) {
  if (yes == no) return yes;
  const Truth truth = facts.decide(condition);
  if (truth != Truth::Unknown) return truth == Truth::Yes ? yes : no;
  Dim first = defined_everywhere(facts, yes);
  Dim second = defined_everywhere(facts, no);
  if (first.is_unknown() || second.is_unknown()) return Dim::unknown();

  const Condition open = facts.simplify(condition);
  const Dim excess = first - second;
  if (!excess.is_integer() && open.alternatives().size() <= max_weighed_alternatives) {
    const Side holds(facts, {open}, excess);
    if (holds.is_indifferent()) return second;
    std::vector<Condition> negations;
    for (const Comparison& alternative : open.alternatives()) negations.push_back(negation(alternative));
    const Side fails(facts, negations, excess);
    if (fails.is_indifferent()) return first;
    if (holds.at_least && fails.at_most) return facts.simplify(max(first, second));
    if (holds.at_most && fails.at_least) return facts.simplify(min(first, second));
  }
  return facts.simplify(second + indicator(open) * excess);
}

}  // namespace onnxray::algebra
