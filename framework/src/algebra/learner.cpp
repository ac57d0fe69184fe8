#include "algebra/learner.h"

#include <deque>

#include "algebra/univariate.h"

namespace onnxray::algebra {
namespace {

/// Clauses can narrow one another without end, as `a < b` and `b < a` do. Past this, they are only stored.
constexpr int max_consequences = 512;
constexpr int64_t max_learning_work = 60'000;

bool has_unknown(const Condition& condition) {
  return std::ranges::any_of(condition.alternatives(),
                             [](const Comparison& one) { return one.difference.is_unknown(); });
}

size_t total_size(const Condition& condition) {
  size_t size = 0;
  for (const Comparison& alternative : condition.alternatives()) size += size_of(alternative.difference);
  return size;
}

std::vector<AtomPtr> symbols_of(const Condition& condition) {
  std::vector<AtomPtr> symbols;
  for (const Comparison& alternative : condition.alternatives()) collect_symbols(alternative.difference, symbols);
  return symbols;
}

/// Whether shapes read better with `value` in place of `symbol`. A named size never gives way to a made-up one.
bool is_good_replacement(const Atom& symbol, const Dim& value) {
  if (!symbol.exact) return value.is_exact() || value.is_symbol() || range_of(value).low >= 0;
  const auto is_plain = [](const Term& term) {
    return term.coefficient > 0 &&
           std::ranges::all_of(term.factors, [](const AtomPtr& factor) { return factor->size == 1; });
  };
  return value.is_exact() && constant_of(value) >= 0 && std::ranges::all_of(terms_of(value), is_plain);
}

class Learner {
 public:
  explicit Learner(Knowledge& knowledge) : knowledge_(knowledge) {}

  bool learn(const Condition& condition) {
    pending_.push_back(condition);
    int64_t work = 0;
    for (int steps = 0; !pending_.empty(); ++steps) {
      Prover prover(knowledge_);
      const Condition next = work > max_learning_work ? pending_.front() : prover.normal(pending_.front());
      work += prover.work_done();
      pending_.pop_front();
      if (next.is_false()) return false;
      if (next.is_true() || has_unknown(next)) continue;
      const bool is_normal = work <= max_learning_work && (!is_starved() || total_size(next) <= always_normal_size);
      if (steps > max_consequences || !is_normal || !absorb(next)) store(next);
    }
    return true;
  }

 private:
  /// Returns false if the condition has to be kept as a clause.
  bool absorb(const Condition& condition) {
    if (const Atom* symbol = sole_symbol(condition); symbol != nullptr && absorb_univariate(*symbol, condition))
      return true;
    if (condition.alternatives().size() != 1) return false;
    const Comparison& only = condition.alternatives()[0];
    if (only.kind == Comparison::Kind::Zero) return eliminate_symbol(only.difference);
    return only.kind == Comparison::Kind::NonNegative && split_inequality(only.difference);
  }

  bool absorb_univariate(const Atom& symbol, const Condition& condition) {
    const Comparison& first = condition.alternatives()[0];
    const auto terms = terms_of(first.difference);
    if (condition.alternatives().size() == 1 && first.kind != Comparison::Kind::NonZero && terms.size() == 1 &&
        terms[0].factors.size() == 1 && terms[0].factors[0]->kind == AtomKind::Symbol) {
      const int64_t root = -constant_of(first.difference) * terms[0].coefficient;  // the coefficient is 1 or -1
      Interval allowed{root, root};
      if (first.kind == Comparison::Kind::NonNegative) {
        allowed = terms[0].coefficient > 0 ? Interval{root, Interval::no_high} : Interval{Interval::no_low, root};
      }
      narrow(symbol, intersection(symbol.range, allowed), 1);
      return true;
    }
    std::vector<Condition> all = knowledge_.conditions_on(symbol);
    all.push_back(condition);
    const std::optional<Solutions> solutions = solve(symbol, all);
    if (!solutions || solutions->runs.empty()) return false;
    if (solutions->hull() == symbol.range && solutions->spacing() == 1) return false;
    narrow(symbol, solutions->hull(), solutions->spacing());
    pending_.push_back(condition);
    return true;
  }

  /// The symbol takes only `values.low`, `values.low + spacing` and so on.
  void narrow(const Atom& symbol, Interval values, int64_t spacing) {
    const AtomPtr replaced = symbol.shared_from_this();
    if (values.low == values.high) return replace(replaced, values.low);
    if (!fits(Wide{symbol.modulus} * spacing)) spacing = 1;
    const int64_t remainder = floor_remainder(values.low, spacing);
    const AtomPtr original = symbol.original ? symbol.original : replaced;
    const int64_t modulus = symbol.modulus * spacing;
    const int64_t total_remainder = symbol.modulus * remainder + symbol.remainder;
    const Dim stand_in =
        make_stand_in(original, modulus, total_remainder, interval_quotient(values, {spacing, spacing}));
    replace(replaced, spacing * stand_in + remainder);
    knowledge_.replacements[original] = modulus * stand_in + total_remainder;
  }

  bool eliminate_symbol(const Dim& difference) {
    AtomPtr chosen;
    Dim chosen_value;
    for (const Term& term : terms_of(difference)) {
      const AtomPtr& symbol = term.factors[0];
      if (term.factors.size() != 1 || symbol->kind != AtomKind::Symbol || std::abs(term.coefficient) != 1) continue;
      const Dim value = from_atom(symbol) - difference * term.coefficient;
      if (value.is_unknown() || contains(value, *symbol) || !is_good_replacement(*symbol, value)) continue;
      // Made-up symbols sort last, the latest last of all.
      chosen = symbol;
      chosen_value = value;
    }
    if (!chosen) return false;
    replace(chosen, chosen_value);
    if (has_low(chosen->range)) pending_.push_back(ge(chosen_value, chosen->range.low));
    if (has_high(chosen->range)) pending_.push_back(le(chosen_value, chosen->range.high));
    return true;
  }

  /// `min(a, b) >= c` is two inequalities, and so is `a*b >= 1` for sizes.
  bool split_inequality(const Dim& difference) {
    for (const Term& term : terms_of(difference)) {
      const Atom& atom = *term.factors[0];
      if (term.factors.size() != 1 || atom.kind != (term.coefficient > 0 ? AtomKind::Min : AtomKind::Max)) continue;
      const Dim rest = difference - from_term(term);
      for (const Dim& argument : atom.arguments) pending_.push_back(ge(rest + term.coefficient * argument, 0));
      return true;
    }
    const Dim positive = difference + 1;
    for (const AtomPtr& factor : common_factors(positive)) {
      const std::optional<Dim> others = divide_exactly(positive, from_atom(factor));
      if (factor->range.low < 0 || !others || others->is_integer()) continue;
      pending_.push_back(gt(from_atom(factor), 0));
      pending_.push_back(gt(*others, 0));
      return true;
    }
    return false;
  }

  void replace(const AtomPtr& symbol, const Dim& value) {
    knowledge_.replacements[symbol] = value;
    const auto affected = knowledge_.clauses.extract(symbol);
    if (!affected) return;
    for (const auto& clause : affected.mapped()) {
      for (const AtomPtr& other : symbols_of(clause->condition)) {
        const auto found = knowledge_.clauses.find(other);
        if (found != knowledge_.clauses.end()) std::erase(found->second, clause);
      }
      pending_.push_back(clause->condition);
    }
  }

  void store(const Condition& condition) {
    auto clause = std::make_shared<Clause>(Clause{condition, total_size(condition)});
    const Comparison& first = condition.alternatives()[0];
    if (condition.alternatives().size() == 1 && first.kind == Comparison::Kind::Zero) {
      const auto by_weight = [](const Term& a, const Term& b) {
        const Dim left = from_term(a);
        const Dim right = from_term(b);
        return std::pair(!left.is_exact(), size_of(left)) < std::pair(!right.is_exact(), size_of(right));
      };
      const auto terms = terms_of(first.difference);
      clause->pattern = *std::max_element(terms.begin(), terms.end(), by_weight);
      clause->replacement = from_term(*clause->pattern) - first.difference;
    }
    for (const AtomPtr& symbol : symbols_of(condition)) knowledge_.clauses[symbol].push_back(clause);
  }

  Knowledge& knowledge_;
  std::deque<Condition> pending_;
};

}  // namespace

bool add_condition(Knowledge& knowledge, const Condition& condition) { return Learner(knowledge).learn(condition); }

}  // namespace onnxray::algebra
