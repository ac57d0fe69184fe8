// Rewrites expressions and conditions with what has been learnt.

#include "algebra/knowledge.h"
#include "algebra/univariate.h"

namespace onnxray::algebra {
namespace {

/// Past this, an expression is left as it is, which is sound.
constexpr int max_rewrite_depth = 100;

/// A linear function of symbols cannot be written shorter.
bool may_shorten(const Dim& dim) { return size_of(dim) - (constant_of(dim) != 0 ? 1 : 0) > terms_of(dim).size(); }

/// `min(a, b) == a` is `a <= b`, and `broadcast(a, b) == a` is `b == a or b == 1`.
std::optional<Condition> as_choice_of_argument(const Dim& difference) {
  for (const Term& term : terms_of(difference)) {
    const AtomPtr& atom = term.factors[0];
    if (term.factors.size() != 1 || atom->arguments.size() != 2 || atom->kind == AtomKind::FloorDiv) continue;
    const Dim rest = difference - from_term(term);
    for (size_t chosen = 0; chosen < 2; ++chosen) {
      const Dim& a = atom->arguments[chosen];
      const Dim& b = atom->arguments[1 - chosen];
      if (rest + term.coefficient * a != 0) continue;
      return atom->kind == AtomKind::Min ? le(a, b) : atom->kind == AtomKind::Max ? ge(a, b) : eq(b, a) || eq(b, 1);
    }
  }
  return std::nullopt;
}

/// `min(a, b) >= c` needs both, so if one holds it says only the other. `max(a, b) >= c` needs either.
template <class Holds> std::optional<Condition> as_condition_on_arguments(const Dim& difference, Holds holds) {
  if (terms_of(difference).size() != 1) return std::nullopt;
  const Term& term = terms_of(difference)[0];
  const Atom& atom = *term.factors[0];
  if (term.factors.size() != 1 || (atom.kind != AtomKind::Min && atom.kind != AtomKind::Max)) return std::nullopt;
  const bool needs_all = (atom.kind == AtomKind::Min) == (term.coefficient > 0);
  Condition open(false);
  size_t open_count = 0;
  for (const Dim& argument : atom.arguments) {
    const Dim part = term.coefficient * argument + constant_of(difference);
    if (needs_all && holds(part)) continue;
    open |= ge(part, 0);
    ++open_count;
  }
  return !needs_all || open_count == 1 ? std::optional(open) : std::nullopt;
}

}  // namespace

Dim Prover::normal(const Dim& dim) {
  if (dim.is_integer() || dim.is_unknown() || depth_ > max_rewrite_depth) return dim;
  if (const auto known = normal_forms_.find(dim); known != normal_forms_.end()) return known->second;
  if (size_of(dim) > always_normal_size && is_starved()) return dim;
  ++depth_;
  const Atom* atom = as_atom(dim);
  Dim result = atom != nullptr ? normal_atom(atom->shared_from_this())
                               : map_atoms(dim, [&](const AtomPtr& factor) { return normal(from_atom(factor)); });
  if (!result.is_unknown() && spend(result)) result = shorten_univariate_parts(apply_equations(result));
  --depth_;
  if (result.is_unknown()) result = dim;
  normal_forms_.emplace(dim, result);
  return result;
}

Dim Prover::normal_atom(const AtomPtr& atom) {
  if (atom->kind == AtomKind::Symbol) {
    const auto found = knowledge_->replacements.find(atom);
    return found == knowledge_->replacements.end() ? from_atom(atom) : normal(found->second);
  }
  std::vector<Dim> arguments;
  for (const Dim& argument : atom->arguments) arguments.push_back(normal(argument));
  if (atom->kind != AtomKind::FloorDiv)
    return apply(atom->kind, without_idle_arguments(atom->kind, std::move(arguments)));
  if (!arguments[1].is_integer() && nonnegative(arguments[0]) && nonnegative(arguments[1] - arguments[0] - 1)) return 0;
  return apply(atom->kind, std::move(arguments));
}

std::vector<Dim> Prover::without_idle_arguments(AtomKind kind, std::vector<Dim> arguments) {
  const auto yields_to = [&](const Dim& idle, const Dim& other) {
    if (kind != AtomKind::Broadcast) return nonnegative(kind == AtomKind::Min ? idle - other : other - idle);
    return normal(eq(idle, other) || eq(idle, 1)).is_true() ||
           (size_of(other) <= size_of(idle) && normal(ne(other, 1)).is_true());
  };
  for (size_t i = arguments.size(); i-- > 0;) {
    const auto prevails = [&](const Dim& other) {
      return &other != &arguments[i] && !is_starved() && yields_to(arguments[i], other);
    };
    if (std::ranges::any_of(arguments, prevails)) arguments.erase(arguments.begin() + static_cast<ptrdiff_t>(i));
  }
  return arguments;
}

Dim Prover::apply_equations(const Dim& dim) {
  for (const Term& term : terms_of(dim)) {
    for (const AtomPtr& factor : term.factors) {
      for (const auto& clause : knowledge_->clauses_of(*factor->symbol)) {
        const std::optional<Term> times = clause->pattern ? divide(term, *clause->pattern) : std::nullopt;
        if (!times) continue;
        const Dim rewritten = dim - from_term(term) + from_term(*times) * clause->replacement;
        if (!rewritten.is_unknown() && size_of(rewritten) < size_of(dim)) return normal(rewritten);
      }
    }
  }
  return dim;
}

Dim Prover::shorten_univariate_parts(const Dim& dim) {
  if (!may_shorten(dim)) return dim;
  Dim sum;
  for (const Dim& part : univariate_parts(dim)) {
    const Atom* symbol = sole_symbol(part);
    sum += symbol != nullptr && may_shorten(part) ? shortest_equal(part, knowledge_->conditions_on(*symbol)) : part;
  }
  return sum;
}

Condition Prover::restated(const Comparison& comparison) {
  const Dim& difference = comparison.difference;
  if (comparison.kind == Comparison::Kind::NonZero) {
    if (nonnegative(difference)) return gt(difference, 0);
    if (nonnegative(-difference)) return lt(difference, 0);
  } else if (comparison.kind == Comparison::Kind::NonNegative) {
    const auto holds = [&](const Dim& part) { return nonnegative(part); };
    if (std::optional<Condition> plain = as_condition_on_arguments(difference, holds)) return *plain;
  } else {
    const Atom* atom = terms_of(difference).size() == 1 ? terms_of(difference)[0].factors[0].get() : nullptr;
    if (atom != nullptr && (atom->kind == AtomKind::Min || atom->kind == AtomKind::Max) &&
        atom->range == Interval{0, 1}) {
      // An indicator is at an end of its range.
      if (nonnegative(difference)) return le(difference, 0);
      if (nonnegative(-difference)) return ge(difference, 0);
    }
    if (std::optional<Condition> choice = as_choice_of_argument(difference)) return *choice;
    const Factors factors = common_factors(difference);
    if (!factors.empty() && as_atom(difference) == nullptr) {
      Condition any(false);
      for (const AtomPtr& factor : factors) any |= eq(from_atom(factor), 0);
      return any || eq(divide_exactly(difference, from_term({1, factors})).value_or(Dim::unknown()), 0);
    }
  }
  return Condition(comparison);
}

Condition Prover::normal(const Condition& condition) {
  if (condition.is_true() || depth_ > max_rewrite_depth) return condition;
  Condition open(false);
  for (const Comparison& alternative : condition.alternatives()) {
    Condition rewritten({alternative.kind, normal(alternative.difference)});
    if (rewritten.is_true()) return rewritten;
    if (rewritten.is_false()) continue;
    if (is_starved()) {
      open |= rewritten;
      continue;
    }
    const Truth truth = decide(rewritten.alternatives()[0]);
    if (truth == Truth::Yes) return Condition(true);
    if (truth == Truth::No) continue;
    const Condition simpler = alternative.difference.is_unknown() ? rewritten : restated(rewritten.alternatives()[0]);
    ++depth_;
    open |= alternative.difference.is_unknown() || simpler == rewritten ? rewritten : normal(simpler);
    --depth_;
  }
  const Truth truth = open.alternatives().size() > 1 && !is_starved() ? decide_jointly(open) : Truth::Unknown;
  return truth == Truth::Unknown ? open : Condition(truth == Truth::Yes);
}

}  // namespace onnxray::algebra
