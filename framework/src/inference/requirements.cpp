#include "inference/requirements.h"

#include "algebra/univariate.h"

namespace onnxray::inference {
namespace {

using algebra::Solutions;

/// Checking each against all others takes quadratic time.
constexpr size_t most_compared = 64;
/// Long ones take the prover seconds, and seldom imply another.
constexpr size_t most_characters_compared = 3000;
constexpr size_t most_residue_runs = 3;

/// Which remainders by the shortest period the solutions have.
std::vector<bool> remainders_of(const Solutions& solutions) {
  std::vector<bool> allowed(solutions.period);
  for (const Interval& run : solutions.runs) allowed[algebra::floor_remainder(run.low, solutions.period)] = true;
  for (size_t period = 1; period < allowed.size(); ++period) {
    const auto shifted = allowed.begin() + static_cast<ptrdiff_t>(period);
    if (allowed.size() % period == 0 && std::equal(shifted, allowed.end(), allowed.begin())) allowed.resize(period);
  }
  return allowed;
}

/// As `height % 32 == 0 or height % 32 >= 29`; true if that takes too many words.
Condition remainder_condition(const Dim& size, const Solutions& solutions) {
  const std::vector<bool> allowed = remainders_of(solutions);
  const auto period = static_cast<int64_t>(allowed.size());
  const Dim remainder = mod(size, period);
  if (std::ranges::count(allowed, false) == 1 && period > 2) {
    return ne(remainder, std::find(allowed.begin(), allowed.end(), false) - allowed.begin());
  }
  Condition any(false);
  for (int64_t first = 0, last = 0; first < period; first = last + 1) {
    for (last = first; last + 1 < period && allowed[last + 1] == allowed[first];) ++last;
    if (!allowed[first]) continue;
    any |= first == last        ? eq(remainder, first)
           : first == 0         ? le(remainder, last)
           : last == period - 1 ? ge(remainder, first)
                                : le(mod(size - first, period), last - first);
  }
  return any.alternatives().size() > most_residue_runs ? Condition(true) : any;
}

/// Plain conditions that all the solutions meet.
std::vector<Condition> plain_conditions(const Dim& size, const Solutions& solutions) {
  const Interval hull = solutions.hull();
  if (algebra::is_single(hull)) return {eq(size, hull.low)};
  if (algebra::has_high(hull) && hull.high - hull.low == solutions.spacing() && solutions.spacing() > 1) {
    return {eq(size, hull.low) || eq(size, hull.high)};
  }
  std::vector<Condition> plain = {ge(size, hull.low), remainder_condition(size, solutions)};
  if (algebra::has_high(hull)) plain.push_back(le(size, hull.high));
  if (solutions.spacing() > 1) plain.push_back(eq(mod(size, solutions.spacing()), hull.low % solutions.spacing()));
  return plain;
}

/// Restates the demands on one symbol. Each new condition is put down to the demand that completes it.
void add_plain_forms(const algebra::Atom& symbol, const std::vector<const Requirement*>& demands,
                     std::vector<Requirement>& result) {
  std::vector<Condition> conditions;
  conditions.reserve(demands.size());
  for (const Requirement* demand : demands) conditions.push_back(demand->condition);
  const std::optional<Solutions> solutions = algebra::solve(symbol, conditions);
  if (!solutions || solutions->runs.empty()) return;
  for (const Condition& plain : plain_conditions(algebra::from_atom(symbol.shared_from_this()), *solutions)) {
    if (algebra::sole_symbol(plain) == nullptr) continue;
    size_t count = 1;
    while (count < demands.size() && algebra::exact_truth(plain, std::span(conditions).first(count)) != Truth::Yes)
      ++count;
    result.push_back({plain, demands[count - 1]->node, demands[count - 1]->reason});
  }
}

/// As `n >= 1 or n == 0`: where one alternative fails, another holds.
bool always_holds(const Condition& condition) {
  std::vector<Dim> non_negative;  // for each alternative that says so of an expression
  for (const auto& [kind, difference] : condition.alternatives()) {
    if (kind == Comparison::Kind::NonNegative) non_negative.push_back(difference);
    if (kind == Comparison::Kind::Zero && ge(difference, 0).is_true()) non_negative.push_back(-difference);
  }
  return std::ranges::any_of(non_negative, [&](const Dim& a) {
    return std::ranges::any_of(non_negative, [&](const Dim& b) { return ge(a + b, -1).is_true(); });
  });
}

bool is_implied(const std::vector<Requirement>& all, size_t index) {
  const Condition& wanted = all[index].condition;
  const algebra::Atom* symbol = algebra::sole_symbol(wanted);
  std::vector<Condition> others;
  std::vector<Condition> on_symbol;
  for (size_t i = 0; i < all.size(); ++i) {
    if (i == index) continue;
    others.push_back(all[i].condition);
    const algebra::Atom* own = algebra::sole_symbol(others.back());
    if (symbol != nullptr && own != nullptr && algebra::same(*symbol, *own)) on_symbol.push_back(others.back());
  }
  if (symbol != nullptr && algebra::exact_truth(wanted, on_symbol) == Truth::Yes) return true;
  Facts facts;
  for (const Condition& other : others) facts.learn(other);
  return facts.proves(wanted);
}

}  // namespace

std::vector<Requirement> simplified_requirements(const std::vector<Requirement>& demands) {
  std::vector<Requirement> result = demands;
  std::erase_if(result, [](const Requirement& one) { return always_holds(one.condition); });
  std::map<std::string, std::vector<const Requirement*>> by_symbol;
  for (const Requirement& demand : demands) {
    const algebra::Atom* symbol = algebra::sole_symbol(demand.condition);
    if (symbol != nullptr) by_symbol[symbol->name].push_back(&demand);
  }
  for (const auto& [name, own] : by_symbol) {
    if (own.size() > most_compared) continue;
    add_plain_forms(*algebra::sole_symbol(own[0]->condition), own, result);
  }

  // The longest go first, so that of two that say the same, the plainer stays.
  size_t characters = 0;
  if (result.size() <= most_compared) {
    std::multimap<size_t, Requirement> by_length;
    for (Requirement& one : result)
      characters += by_length.emplace(one.condition.to_string().size(), std::move(one))->first;
    std::ranges::transform(by_length, result.begin(), [](auto& entry) { return std::move(entry.second); });
  }
  const bool are_compared = result.size() <= most_compared && characters <= most_characters_compared;
  for (size_t i = are_compared ? result.size() : 0; i-- > 0;) {
    if (is_implied(result, i)) result.erase(result.begin() + static_cast<ptrdiff_t>(i));
  }
  std::ranges::stable_sort(result, {}, [](const Requirement& one) { return one.node->id(); });
  return result;
}

}  // namespace onnxray::inference
