// Decides comparisons. All comes down to proving that a polynomial is not negative, by a short search that
// replaces one atom at a time with a bound for it.

#include "algebra/choice.h"
#include "algebra/knowledge.h"
#include "algebra/univariate.h"

namespace onnxray::algebra {
namespace {

constexpr int search_steps = 48;
constexpr size_t searched_clauses = 16;

/// The differences that `condition` states to be at least 0.
std::vector<Dim> stated_nonnegatives(const Condition& condition) {
  if (condition.alternatives().size() != 1) return {};
  const Comparison& only = condition.alternatives()[0];
  if (only.kind == Comparison::Kind::NonZero) return {};
  if (only.kind == Comparison::Kind::Zero) return {only.difference, -only.difference};
  return {only.difference};
}

std::vector<Dim> nonnegatives_with(const Knowledge& knowledge, const Atom& symbol) {
  const auto clauses = knowledge.clauses_of(symbol);
  std::vector<Dim> all;
  for (const auto& clause : clauses.last(std::min(clauses.size(), searched_clauses))) {
    for (Dim& difference : stated_nonnegatives(clause->condition)) all.push_back(std::move(difference));
  }
  return all;
}

/// The atoms at the top of `dim`, each once, the largest first.
std::vector<AtomPtr> top_atoms(const Dim& dim) {
  std::vector<AtomPtr> atoms;
  for (const Term& term : terms_of(dim)) {
    for (const AtomPtr& factor : term.factors) {
      if (std::ranges::none_of(atoms, [&](const AtomPtr& atom) { return same(*atom, *factor); }))
        atoms.push_back(factor);
    }
  }
  std::stable_sort(atoms.begin(), atoms.end(), [](const AtomPtr& a, const AtomPtr& b) { return a->size > b->size; });
  return atoms;
}

bool is_choice(const Atom& atom) { return atom.kind != AtomKind::Symbol && atom.kind != AtomKind::FloorDiv; }

/// Whether every argument of the atom is a lower limit of it, or with `rising` false, an upper one.
bool is_limited_by_arguments(const Atom& atom, bool rising) {
  if (atom.kind != AtomKind::Broadcast) return atom.kind == (rising ? AtomKind::Max : AtomKind::Min);
  return rising && std::ranges::all_of(atom.arguments, [](const Dim& argument) { return range_of(argument).low >= 1; });
}

bool implies(const Comparison& a, const Comparison& b) {
  if (a == b) return true;
  if (b.kind != Comparison::Kind::NonNegative || a.kind == Comparison::Kind::NonZero) return false;
  return range_of(b.difference - a.difference).low >= 0 ||
         (a.kind == Comparison::Kind::Zero && range_of(b.difference + a.difference).low >= 0);
}

}  // namespace

bool Prover::is_free_sum(const Dim& dim) const {
  return std::ranges::all_of(terms_of(dim), [&](const Term& term) {
    const Atom& atom = *term.factors[0];
    return term.factors.size() == 1 && atom.kind == AtomKind::Symbol && !is_single(atom.range) &&
           knowledge_->clauses_of(atom).empty();
  });
}

bool Prover::nonnegative(const Dim& dim) {
  const Interval range = range_of(dim);
  if (range.low >= 0 || range.high < 0 || dim.is_unknown() || is_free_sum(dim)) return range.low >= 0;
  if (const auto known = signs_.find(dim); known != signs_.end()) return known->second;
  fuel_ = search_steps;
  return signs_[dim] = !has_negative_witness(dim) && search_nonnegative(dim);
}

bool Prover::search_nonnegative(const Dim& dim) {
  const Interval range = range_of(dim);
  if (range.low >= 0 || range.high < 0 || dim.is_unknown() || --fuel_ < 0 || !spend(dim)) return range.low >= 0;

  std::vector<AtomPtr> symbols;
  collect_symbols(dim, symbols);
  const bool unconstrained =
      std::ranges::all_of(symbols, [&](const AtomPtr& symbol) { return knowledge_->clauses_of(*symbol).empty(); });
  if (unconstrained && value_of(dim, [](const Atom& symbol) { return symbol.range.low; }).value_or(0) < 0) return false;
  if (grouped_range(dim).low >= 0 || (!unconstrained && follows_from_clause(dim, symbols))) return true;

  const std::vector<AtomPtr> atoms = top_atoms(dim);
  for (const AtomPtr& atom : atoms) {
    if (!is_choice(*atom)) continue;
    const Split split(dim, atom);
    const Interval cofactor = range_of(split.cofactor);
    if ((cofactor.low >= 0 || cofactor.high <= 0) && is_limited_by_arguments(*atom, cofactor.low >= 0)) continue;
    // It is one of its arguments.
    if (std::ranges::all_of(atom->arguments,
                            [&](const Dim& argument) { return search_nonnegative(split.with(argument)); }))
      return true;
  }
  return std::ranges::any_of(atoms, [&](const AtomPtr& atom) {
    const Split split(dim, atom);
    const bool rising = search_nonnegative(split.cofactor);
    return (rising || search_nonnegative(-split.cofactor)) && nonnegative_by_bounding(atom, split, rising);
  });
}

bool Prover::follows_from_clause(const Dim& dim, const std::vector<AtomPtr>& symbols) {
  return std::ranges::any_of(symbols, [&](const AtomPtr& symbol) {
    return std::ranges::any_of(nonnegatives_with(*knowledge_, *symbol),
                               [&](const Dim& known) { return range_of(dim - known).low >= 0; });
  });
}

bool Prover::nonnegative_by_bounding(const AtomPtr& atom, const Split& split, bool rising) {
  // Given that `scale * atom` is limited by `limit`. An integer above -1 is not negative.
  const auto holds_at = [&](const Dim& limit, int64_t scale) {
    return search_nonnegative(limit * split.cofactor + scale * split.rest + (scale - 1));
  };
  if (is_choice(*atom) && is_limited_by_arguments(*atom, rising) &&
      std::ranges::any_of(atom->arguments, [&](const Dim& argument) { return holds_at(argument, 1); })) {
    return true;
  }
  if (atom->kind == AtomKind::FloorDiv) {
    const Dim& dividend = atom->arguments[0];
    const Dim& divisor = atom->arguments[1];
    const auto is_natural = [&] { return search_nonnegative(dividend) && search_nonnegative(divisor); };
    if (rising && atom->range.low < 0 && holds_at(0, 1) && is_natural()) return true;
    if (divisor.is_integer()) {
      if (holds_at(rising ? dividend - divisor + 1 : dividend, divisor.integer())) return true;
    } else if (range_of(divisor).low >= 0) {
      // The divisor is positive where the quotient is defined.
      const Dim limit = rising ? dividend - divisor + 1 : dividend;
      const std::optional<Dim> times = divide_exactly(split.cofactor, divisor);
      if (times && range_of(divisor).low > 0 && search_nonnegative(limit * *times + split.rest)) return true;
      if (!rising && range_of(dividend).low >= 0 && holds_at(dividend, 1)) return true;
    }
  }
  for (const Dim& known : nonnegatives_with(*knowledge_, *atom->symbol)) {
    const Split limit(known, atom);
    if (!limit.cofactor.is_integer() || limit.cofactor == 0 || (limit.cofactor.integer() > 0) != rising) continue;
    if (holds_at(rising ? -limit.rest : limit.rest, std::abs(limit.cofactor.integer()))) return true;
  }
  const bool limited = rising ? has_low(atom->range) : has_high(atom->range);
  return limited && holds_at(rising ? atom->range.low : atom->range.high, 1);
}

bool Prover::is_stated(const Condition& condition) {
  std::vector<AtomPtr> symbols;
  for (const Comparison& alternative : condition.alternatives()) collect_symbols(alternative.difference, symbols);
  const auto leads_to_condition = [&](const Comparison& stated) {
    return std::ranges::any_of(condition.alternatives(),
                               [&](const Comparison& asked) { return implies(stated, asked); });
  };
  for (const AtomPtr& symbol : symbols) {
    for (const auto& clause : knowledge_->clauses_of(*symbol)) {
      if (!spend_on(clause->size)) return false;
      if (std::ranges::all_of(clause->condition.alternatives(), leads_to_condition)) return true;
    }
  }
  return false;
}

Truth Prover::decide(const Comparison& comparison) {
  const Dim& difference = comparison.difference;
  // A Condition has looked at the range already.
  if (difference.is_unknown() || is_free_sum(difference)) return Truth::Unknown;
  if (comparison.kind == Comparison::Kind::NonNegative) {
    return nonnegative(difference) ? Truth::Yes : nonnegative(-difference - 1) ? Truth::No : Truth::Unknown;
  }
  const Truth if_zero = comparison.kind == Comparison::Kind::Zero ? Truth::Yes : Truth::No;
  const Truth if_not = comparison.kind == Comparison::Kind::Zero ? Truth::No : Truth::Yes;
  if (nonnegative(difference - 1) || nonnegative(-difference - 1)) return if_not;
  if (nonnegative(difference) && nonnegative(-difference)) return if_zero;
  const Truth zero = decide_jointly(eq(difference, 0));
  if (zero != Truth::Unknown) return zero == Truth::Yes ? if_zero : if_not;
  return is_stated(ne(difference, 0)) ? if_not : Truth::Unknown;
}

Truth Prover::decide_jointly(const Condition& condition) {
  if (is_stated(condition)) return Truth::Yes;
  if (const Atom* symbol = sole_symbol(condition)) {
    return exact_truth(condition, knowledge_->conditions_on(*symbol)).value_or(Truth::Unknown);
  }
  const auto is_offered = [&](const Comparison& wanted) {
    return std::ranges::any_of(condition.alternatives(),
                               [&](const Comparison& offered) { return implies(wanted, offered); });
  };
  for (const Comparison& alternative : condition.alternatives()) {
    const Condition otherwise = negation(alternative);
    if (!otherwise.is_true() && std::ranges::all_of(otherwise.alternatives(), is_offered)) return Truth::Yes;
  }
  return Truth::Unknown;
}

}  // namespace onnxray::algebra
