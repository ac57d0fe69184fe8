// Numeric and symbolic limits of normal expressions.

#include "algebra/knowledge.h"
#include "algebra/univariate.h"

namespace onnxray::algebra {
namespace {

/// Each size that depends on data may be limited by an earlier one.
constexpr int max_bound_depth = 64;

Dim end_of(Interval range, bool upper) {
  if (upper ? !has_high(range) : !has_low(range)) return Dim::unknown();
  return upper ? range.high : range.low;
}

Dim tighter(const Dim& a, const Dim& b) { return a.is_unknown() ? b : b.is_unknown() ? a : min(a, b); }

}  // namespace

Interval Prover::grouped_range(const Dim& dim) {
  Interval sum{0, 0};
  for (const Dim& part : univariate_parts(dim)) {
    Interval range = range_of(part);
    const Atom* symbol = sole_symbol(part);
    if (symbol != nullptr && size_of(part) > 1) {
      const auto [known, is_new] = univariate_ranges_.try_emplace(part);
      if (is_new) known->second = exact_range(part, knowledge_->conditions_on(*symbol)).value_or(range);
      range = known->second;
    }
    sum = interval_sum(sum, range);
  }
  return sum;
}

Interval Prover::bounds(const Dim& dim) {
  if (dim.is_integer() || dim.is_unknown()) return range_of(dim);
  Interval range = grouped_range(dim);
  if (!dim.is_exact()) {
    const Dim limit = exact_bound(dim, true);
    if (!limit.is_unknown()) range.high = std::min(range.high, grouped_range(limit).high);
  }
  for (const int64_t low : {0, 1}) {
    if (range.low < low && nonnegative(dim - low)) range.low = low;
  }
  return range;
}

Dim Prover::exact_bound(const Dim& dim, bool upper, int depth) {
  if (dim.is_exact() || dim.is_unknown()) return dim;
  if (depth == 0) fuel_ = 4 * max_bound_depth;
  if (depth > max_bound_depth || --fuel_ < 0) return end_of(range_of(dim), upper);
  Dim sum = constant_of(dim);
  for (const Term& term : terms_of(dim)) {
    const bool monotone =
        std::ranges::all_of(term.factors, [](const AtomPtr& factor) { return factor->range.low >= 0; });
    Dim part = term.coefficient;
    for (const AtomPtr& factor : term.factors)
      part *= exact_atom_bound(factor, upper == (term.coefficient > 0), depth + 1);
    const bool exact = std::ranges::all_of(term.factors, [](const AtomPtr& factor) { return factor->exact; });
    sum += monotone || exact || term.factors.size() == 1 ? part : end_of(range_of(from_term(term)), upper);
  }
  return sum;
}

Dim Prover::exact_atom_bound(const AtomPtr& atom, bool upper, int depth) {
  if (atom->exact) return from_atom(atom);
  Dim best = end_of(atom->range, upper);
  if (!upper) return best;
  if (atom->kind == AtomKind::Symbol) {
    for (const auto& clause : knowledge_->clauses_of(*atom)) {
      const auto& alternatives = clause->condition.alternatives();
      if (alternatives.size() != 1 || alternatives[0].kind != Comparison::Kind::NonNegative) continue;
      const Split limit(alternatives[0].difference, atom);
      if (!limit.cofactor.is_integer() || limit.cofactor.integer() >= 0 || contains(limit.rest, *atom)) continue;
      best = tighter(best, floor_div(exact_bound(limit.rest, true, depth), -limit.cofactor));
    }
    return best;
  }
  std::vector<Dim> limits;
  for (const Dim& argument : atom->arguments) limits.push_back(exact_bound(argument, true, depth));
  if (atom->kind == AtomKind::Min) {
    for (const Dim& limit : limits) best = tighter(best, limit);
    return best;
  }
  if (atom->kind != AtomKind::FloorDiv) return tighter(best, apply(AtomKind::Max, std::move(limits)));
  const Dim& divisor = atom->arguments[1];
  if (divisor.is_exact() && range_of(divisor).low > 0) return tighter(best, floor_div(limits[0], divisor));
  return range_of(divisor).low >= 0 ? tighter(best, max(limits[0], 0)) : best;
}

}  // namespace onnxray::algebra
