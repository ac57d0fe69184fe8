#include "algebra/univariate.h"

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "algebra/effort.h"

namespace onnxray::algebra {
namespace {

constexpr int64_t max_sweep_period = 2048;

struct Line {
  Wide slope = 0;
  Wide offset = 0;

  [[nodiscard]] Wide at(int64_t step) const { return slope * step + offset; }
  bool operator==(const Line&) const = default;
};

/// `line` holds from step `first` until the next piece.
struct Piece {
  int64_t first;
  Line line;
};
using Pieces = std::vector<Piece>;

/// The steps on which two piecewise functions are both linear.
struct Overlap {
  Interval steps;
  Line a;
  Line b;
};

/// Calls `visit(first step, sign)` for each stretch of `steps` on which `line` has one sign.
template <class Visit> void for_each_sign(const Line& line, Interval steps, Visit visit) {
  const auto sign_at = [&](int64_t step) { return line.at(step) > 0 ? 1 : line.at(step) < 0 ? -1 : 0; };
  visit(steps.low, sign_at(steps.low));
  if (line.slope == 0) return;
  const Wide root = floor_quotient(-line.offset, line.slope);
  for (const Wide step : {root, root + 1}) {
    if (step > steps.low && step <= steps.high) visit(static_cast<int64_t>(step), sign_at(static_cast<int64_t>(step)));
  }
}

/// Expressions as functions of the step, where the symbol is `start + period * step`.
class ResidueClass {
 public:
  ResidueClass(int64_t start, int64_t period, int64_t last_step) : start_(start), period_(period), last_(last_step) {}

  /// 1 if all went well; otherwise a factor for the period that would help, or 0 if none is known.
  [[nodiscard]] int64_t wanted_factor() const { return wanted_factor_; }

  Pieces of(const Dim& dim) {
    steps_left_ -= std::ssize(terms_of(dim));
    Pieces sum{{0, {0, constant_of(dim)}}};
    for (const Term& term : terms_of(dim)) {
      Pieces part = of(*term.factors[0]);
      for (size_t i = 1; i < term.factors.size(); ++i) part = multiply(part, of(*term.factors[i]));
      Pieces next;
      for_each_overlap(sum, part, [&](const Overlap& on) {
        append(next, on.steps.low,
               {on.a.slope + term.coefficient * on.b.slope, on.a.offset + term.coefficient * on.b.offset});
      });
      sum = std::move(next);
    }
    return sum;
  }

  /// 1 where it holds, otherwise 0.
  Pieces of(const Condition& condition) {
    Pieces any{{0, {0, condition.is_true() ? 1 : 0}}};
    for (const Comparison& comparison : condition.alternatives()) {
      Pieces next;
      for_each_overlap(any, of(comparison.difference), [&](const Overlap& on) {
        for_each_sign(on.b, on.steps, [&](int64_t first, int sign) {
          const bool holds = comparison.kind == Comparison::Kind::NonNegative
                                 ? sign >= 0
                                 : (sign == 0) == (comparison.kind == Comparison::Kind::Zero);
          append(next, first, {0, holds ? 1 : on.a.offset});
        });
      });
      any = std::move(next);
    }
    return any;
  }

  Pieces multiply(const Pieces& a, const Pieces& b) {
    Pieces result;
    for_each_overlap(a, b, [&](const Overlap& on) {
      if (on.a.slope != 0 && on.b.slope != 0) want(0);
      append(result, on.steps.low, {on.a.slope * on.b.offset + on.b.slope * on.a.offset, on.a.offset * on.b.offset});
    });
    return result;
  }

  template <class Visit> void for_each_overlap(const Pieces& a, const Pieces& b, Visit visit) const {
    const auto last_of = [&](const Pieces& pieces, size_t i) {
      return i + 1 < pieces.size() ? pieces[i + 1].first - 1 : last_;
    };
    for (size_t i = 0, j = 0; i < a.size() && j < b.size();) {
      const Interval steps{std::max(a[i].first, b[j].first), std::min(last_of(a, i), last_of(b, j))};
      visit(Overlap{steps, a[i].line, b[j].line});
      i += last_of(a, i) == steps.high ? 1 : 0;
      j += last_of(b, j) == steps.high ? 1 : 0;
    }
  }

 private:
  Pieces of(const Atom& atom) {
    if (atom.kind == AtomKind::Symbol) return {{0, {last_ == 0 ? 0 : period_, start_}}};
    Pieces result = of(atom.arguments[0]);
    for (size_t i = 1; i < atom.arguments.size(); ++i) {
      Pieces next;
      for_each_overlap(result, of(atom.arguments[i]), [&](const Overlap& on) { combine(atom.kind, on, next); });
      result = std::move(next);
    }
    return result;
  }

  void combine(AtomKind kind, const Overlap& on, Pieces& result) {
    if (kind == AtomKind::FloorDiv) return append(result, on.steps.low, quotient(on.a, on.b));
    const Line pivot = kind == AtomKind::Broadcast ? Line{0, 1} : on.b;
    for_each_sign({on.a.slope - pivot.slope, on.a.offset - pivot.offset}, on.steps, [&](int64_t first, int sign) {
      const bool take_first = kind == AtomKind::Min ? sign < 0 : kind == AtomKind::Max ? sign > 0 : sign != 0;
      append(result, first, take_first ? on.a : on.b);
    });
  }

  Line quotient(const Line& dividend, const Line& divisor) {
    if (divisor.slope != 0 || divisor.offset == 0) {
      want(0);
      return {};
    }
    const auto by = static_cast<int64_t>(divisor.offset);
    want(std::abs(by) / std::gcd(static_cast<int64_t>(dividend.slope), by));
    return {dividend.slope / by, floor_quotient(dividend.offset, divisor.offset)};
  }

  void append(Pieces& pieces, int64_t first, Line line) {
    if (!fits(line.slope) || !fits(line.offset)) {
      want(0);
      line = {};
    }
    if (pieces.empty() || pieces.back().line != line) pieces.push_back({first, line});
  }

  void want(int64_t factor) {
    if (wanted_factor_ == 1) wanted_factor_ = factor;
  }

  int64_t start_;
  int64_t period_;
  int64_t last_;
  int64_t wanted_factor_ = 1;
  int64_t& steps_left_ = effort().steps_left;
};

/// Where the conditions hold, and the range of the target there.
struct SweepResult {
  Solutions solutions;
  Interval range{Interval::no_high, Interval::no_low};
};

void record_overlap(SweepResult& result, int64_t start, const Overlap& on) {
  const bool endless = !has_high(on.steps);
  const Line symbol{result.solutions.period, start};
  result.solutions.runs.push_back(
      {as_low(symbol.at(on.steps.low)), endless ? Interval::no_high : as_high(symbol.at(on.steps.high))});
  const Wide far = endless && on.b.slope != 0 ? on.b.slope * (Wide{1} << 63) : on.b.at(on.steps.high);
  const Wide near = on.b.at(on.steps.low);
  result.range = hull(result.range, {as_low(std::min(near, far)), as_high(std::max(near, far))});
}

template <class Target>
std::optional<SweepResult> sweep_anew(const Atom& symbol, std::span<const Condition> given, const Target& target) {
  if (!has_low(symbol.range)) return std::nullopt;
  const Wide count = Wide{symbol.range.high} - symbol.range.low + 1;
  for (Wide period = 1; period <= max_sweep_period;) {
    SweepResult result{{static_cast<int64_t>(period), {}}};
    int64_t factor = 1;
    for (int64_t residue = 0; residue < period && factor == 1; ++residue) {
      if (!effort().spend(1)) return std::nullopt;
      const int64_t start = symbol.range.low + residue;
      const int64_t last_step = has_high(symbol.range) ? as_high((count - 1 - residue) / period) : Interval::no_high;
      ResidueClass steps(start, result.solutions.period, last_step);
      Pieces allowed{{0, {0, 1}}};
      for (const Condition& condition : given) allowed = steps.multiply(allowed, steps.of(condition));
      steps.for_each_overlap(allowed, steps.of(target), [&](const Overlap& on) {
        if (on.a.offset != 0) record_overlap(result, start, on);
      });
      factor = steps.wanted_factor();
    }
    if (factor == 1) return result;
    if (period == count) break;
    // With a class for each value, anything can be evaluated.
    period = factor == 0 ? count : std::min(count, period * factor);
  }
  return std::nullopt;
}

size_t hash_of(const Dim& dim) { return dim.hash(); }
size_t hash_of(const Condition& condition) {
  size_t hash = 0;
  for (const Comparison& comparison : condition.alternatives()) hash = 31 * hash + comparison.difference.hash();
  return hash;
}

/// A model is inferred several times over as it is rewritten and planned, so long sweeps are remembered. They are
/// charged each time, so that no answer depends on what the thread did before.
template <class Target>
std::optional<SweepResult> sweep(const Atom& symbol, std::span<const Condition> given, const Target& target) {
  constexpr int64_t fewest_steps = 64;
  constexpr size_t most_kept = 256;
  struct Kept {
    Interval range;
    std::vector<Condition> given;
    Target target;
    int64_t steps;
    std::optional<SweepResult> result;
  };
  thread_local std::unordered_map<size_t, Kept> kept;
  size_t hash = hash_of(target) + 31 * (symbol.range.low + 31 * static_cast<size_t>(symbol.range.high));
  for (const Condition& condition : given) hash = 31 * hash + hash_of(condition);
  int64_t& steps_left = effort().steps_left;
  if (const auto found = kept.find(hash); found != kept.end()) {
    const Kept& own = found->second;
    if (own.steps < steps_left && own.range == symbol.range && own.target == target &&
        std::ranges::equal(own.given, given)) {
      steps_left -= own.steps;
      return own.result;
    }
  }
  const int64_t steps_before = steps_left;
  std::optional<SweepResult> result = sweep_anew(symbol, given, target);
  if (steps_left > 0 && steps_before - steps_left >= fewest_steps) {
    if (kept.size() == most_kept) kept.clear();
    kept.insert_or_assign(hash,
                          Kept{symbol.range, {given.begin(), given.end()}, target, steps_before - steps_left, result});
  }
  return result;
}

/// The staircase `height*((symbol + shift) // width) + base` that `dim` follows from `start` on, if it seems to.
std::optional<Dim> fit_staircase(const Dim& dim, const Atom& symbol, int64_t start, int64_t length) {
  const auto at = [&](int64_t size) { return value_of(dim, [&](const Atom&) { return size; }); };
  std::vector<std::pair<int64_t, int64_t>> rises;  // where, and to what
  const std::optional<int64_t> base = at(start);
  if (!base) return std::nullopt;
  for (int64_t step = 1; step <= length && rises.size() < 2; ++step) {
    const int64_t size = start + step;
    const std::optional<int64_t> value = at(size);
    if (!value) return std::nullopt;
    if (*value != (rises.empty() ? *base : rises.back().second)) rises.emplace_back(size, *value);
  }
  if (rises.empty()) return *base;
  if (rises.size() < 2) return std::nullopt;
  const Dim steps = floor_div(from_atom(symbol.shared_from_this()) - rises[0].first, rises[1].first - rises[0].first);
  return (Dim(rises[1].second) - rises[0].second) * steps + rises[0].second;
}

}  // namespace

Interval Solutions::hull() const { return std::accumulate(runs.begin(), runs.end(), runs.at(0), algebra::hull); }

int64_t Solutions::spacing() const {
  int64_t gcd = 0;
  for (const Interval& run : runs) {
    const Wide distance = Wide{run.low} - runs[0].low;
    gcd = fits(distance) ? std::gcd(gcd, static_cast<int64_t>(distance)) : 1;
    if (run.high != run.low) gcd = std::gcd(gcd, period);
  }
  return gcd;
}

const Atom* sole_symbol(const Condition& condition) {
  const Atom* symbol = nullptr;
  for (const Comparison& comparison : condition.alternatives()) {
    const Atom* own = sole_symbol(comparison.difference);
    if (own == nullptr || (symbol != nullptr && !same(*symbol, *own))) return nullptr;
    symbol = own;
  }
  return symbol;
}

std::optional<Solutions> solve(const Atom& symbol, std::span<const Condition> conditions) {
  std::optional<SweepResult> result = sweep(symbol, conditions, Dim(0));
  if (!result) return std::nullopt;
  return std::move(result->solutions);
}

std::optional<Interval> exact_range(const Dim& dim, std::span<const Condition> given) {
  const std::optional<SweepResult> result = sweep(*sole_symbol(dim), given, dim);
  if (!result || result->solutions.runs.empty()) return std::nullopt;
  return result->range;
}

std::optional<Truth> exact_truth(const Condition& condition, std::span<const Condition> given) {
  const std::optional<SweepResult> result = sweep(*sole_symbol(condition), given, condition);
  if (!result) return std::nullopt;
  return result->range.low >= 1 ? Truth::Yes : result->range.high <= 0 ? Truth::No : Truth::Unknown;
}

Dim shortest_equal(const Dim& dim, std::span<const Condition> given) {
  const Atom& symbol = *sole_symbol(dim);
  const std::optional<SweepResult> swept = sweep(symbol, given, dim);
  if (!swept || swept->solutions.runs.empty()) return dim;
  if (is_single(swept->range)) return swept->range.low;

  // Guess from the values beyond the last breakpoint, then prove the guess.
  const int64_t length = 2 * swept->solutions.period;
  int64_t start = symbol.range.low;
  for (const Interval& run : swept->solutions.runs) start = std::max(start, run.low);
  start = std::max(symbol.range.low, as_low(std::min(Wide{start}, Wide{symbol.range.high} - length - 1)));
  const std::optional<Dim> tail =
      fit_staircase(dim, symbol, start, std::min(length, as_high(Wide{symbol.range.high} - start)));
  if (!tail) return dim;
  for (const Dim& guess : {*tail, has_low(swept->range) ? max(*tail, swept->range.low) : *tail}) {
    if (guess.is_unknown() || size_of(guess) >= size_of(dim)) continue;
    const Dim error = dim - guess;
    if (sole_symbol(error) != nullptr && exact_range(error, given) == Interval{0, 0}) return guess;
  }
  return dim;
}

}  // namespace onnxray::algebra
