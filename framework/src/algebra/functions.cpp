// The normal forms of floor division, min, max and broadcast.

#include <numeric>

#include "algebra/polynomial.h"
#include "onnxray/diagnostics.h"

namespace onnxray {
namespace algebra {
namespace {

/// Simplifying compares each argument with each other.
constexpr size_t max_arguments = 8;

Dim quotient_atom(const Dim& dividend, const Dim& divisor) {
  return make_atom(AtomKind::FloorDiv, {dividend, divisor}, interval_quotient(range_of(dividend), range_of(divisor)));
}

/// (p // a + q) // c is (p + a*q) // (a*c), and -(p // a) is (a - 1 - p) // a.
std::optional<Dim> merge_nested_division(const Dim& dividend, int64_t divisor) {
  for (const Term& term : terms_of(dividend)) {
    const Atom& inner = *term.factors[0];
    if (term.factors.size() != 1 || std::abs(term.coefficient) != 1 || inner.kind != AtomKind::FloorDiv) continue;
    const Dim& by = inner.arguments[1];
    if (!by.is_integer()) continue;
    const Dim own = term.coefficient == 1 ? inner.arguments[0] : by - 1 - inner.arguments[0];
    const Dim merged = floor_div(own + by * (dividend - from_term(term)), by * divisor);
    if (!merged.is_unknown()) return merged;
  }
  return std::nullopt;
}

/// What stays under the division has a positive leading coefficient, no coefficient that the divisor divides,
/// no divisor in common with it, and a constant from 0 to below it.
Dim divide_by_positive(const Dim& dividend, int64_t divisor) {
  if (divisor == 1) return dividend;
  Terms whole;
  Terms rest;
  int64_t common = divisor;
  for (const Term& term : terms_of(dividend)) {
    if (term.coefficient % divisor == 0) {
      whole.push_back({term.coefficient / divisor, term.factors});
    } else {
      rest.push_back(term);
      common = std::gcd(common, term.coefficient);
    }
  }
  Dim outside = from_terms(std::move(whole), floor_quotient(constant_of(dividend), divisor));
  if (rest.empty()) return outside;

  const bool negative = rest[0].coefficient < 0;
  const int64_t constant = floor_remainder(constant_of(dividend), divisor) / common;
  divisor /= common;
  for (Term& term : rest) term.coefficient /= negative ? -common : common;
  const Dim inside = from_terms(std::move(rest), negative ? divisor - 1 - constant : constant);
  std::optional<Dim> quotient = merge_nested_division(inside, divisor);
  if (!quotient) quotient = quotient_atom(inside, divisor);
  return negative ? outside - *quotient : outside + *quotient;
}

/// Cancels common factors, which are not 0 wherever the quotient is defined.
Dim divide_by_expression(Dim dividend, Dim divisor) {
  const int64_t content = std::gcd(coefficient_gcd(divisor), constant_of(divisor));
  const Dim primitive = divide_exactly(divisor, content).value_or(Dim::unknown());
  if (const std::optional<Dim> multiple = divide_exactly(dividend, primitive)) return floor_div(*multiple, content);

  Factors factors = common_factors(divisor);
  std::vector<Dim> candidates{std::gcd(content, dividend.is_integer() && !fits(dividend.integer())
                                                    ? 1
                                                    : std::gcd(coefficient_gcd(dividend), constant_of(dividend)))};
  for (AtomPtr& factor : factors) candidates.push_back(from_atom(std::move(factor)));
  for (const Dim& candidate : candidates) {
    const std::optional<Dim> above = divide_exactly(dividend, candidate);
    const std::optional<Dim> below = divide_exactly(divisor, candidate);
    if (above && below) {
      dividend = *above;
      divisor = *below;
    }
  }
  return divisor.is_integer() ? floor_div(dividend, divisor) : quotient_atom(dividend, divisor);
}

/// The arguments of nested atoms of `kind`, sorted and each once.
std::vector<Dim> flatten_arguments(AtomKind kind, const std::vector<Dim>& arguments) {
  std::vector<Dim> flat;
  for (const Dim& argument : arguments) {
    const Atom* atom = as_atom(argument);
    if (atom != nullptr && atom->kind == kind) {
      flat.insert(flat.end(), atom->arguments.begin(), atom->arguments.end());
    } else {
      flat.push_back(argument);
    }
  }
  std::sort(flat.begin(), flat.end(), [](const Dim& a, const Dim& b) { return compare(a, b) < 0; });
  flat.erase(std::unique(flat.begin(), flat.end()), flat.end());
  return flat;
}

bool plainly_at_most(const Dim& a, const Dim& b) {
  if (a.is_integer() && b.is_integer()) return a.integer() <= b.integer();
  if (has_high(range_of(a)) && range_of(a).high <= range_of(b).low) return true;
  return !a.is_integer() && !b.is_integer() && range_of(b - a).low >= 0;
}

Dim extremum(AtomKind kind, const std::vector<Dim>& arguments) {
  const auto beats = [&](const Dim& a, const Dim& b) {
    return kind == AtomKind::Min ? plainly_at_most(a, b) : plainly_at_most(b, a);
  };
  std::vector<Dim> kept;
  for (const Dim& next : flatten_arguments(kind, arguments)) {
    if (std::ranges::any_of(kept, [&](const Dim& other) { return beats(other, next); })) continue;
    std::erase_if(kept, [&](const Dim& other) { return beats(next, other); });
    kept.push_back(next);
  }
  if (kept.size() == 1) return kept[0];
  if (kept.size() > max_arguments) return Dim::unknown();
  Interval range = range_of(kept[0]);
  for (const Dim& argument : kept) {
    const Interval own = range_of(argument);
    range = kind == AtomKind::Min ? Interval{std::min(range.low, own.low), std::min(range.high, own.high)}
                                  : Interval{std::max(range.low, own.low), std::max(range.high, own.high)};
  }
  return make_atom(kind, std::move(kept), range);
}

Dim broadcast_all(const std::vector<Dim>& arguments) {
  std::vector<Dim> kept = flatten_arguments(AtomKind::Broadcast, arguments);
  std::erase(kept, Dim(1));
  if (kept.empty()) return 1;
  const Dim* never_one = nullptr;
  Interval range = range_of(kept[0]);
  int64_t highest_low = range.low;
  for (const Dim& argument : kept) {
    const Interval own = range_of(argument);
    if (!own.contains(1) && (never_one == nullptr || size_of(argument) < size_of(*never_one))) never_one = &argument;
    range = hull(range, own);
    highest_low = std::max(highest_low, own.low);
  }
  if (never_one != nullptr) return *never_one;
  if (kept.size() == 1) return kept[0];
  if (kept.size() > max_arguments) return Dim::unknown();
  if (range.low >= 1) range.low = highest_low;
  return make_atom(AtomKind::Broadcast, std::move(kept), range);
}

}  // namespace

Dim apply(AtomKind kind, std::vector<Dim> arguments) {
  if (std::ranges::any_of(arguments, &Dim::is_unknown)) return Dim::unknown();
  switch (kind) {
    case AtomKind::FloorDiv: return arguments[1] == 0 ? Dim::unknown() : floor_div(arguments[0], arguments[1]);
    case AtomKind::Broadcast: return broadcast_all(arguments);
    default: return extremum(kind, arguments);
  }
}

}  // namespace algebra

Dim floor_div(const Dim& a, const Dim& b) {
  if (b == 0) throw Error("division by zero");
  if (a.is_unknown() || b.is_unknown()) return Dim::unknown();
  if (!b.is_integer()) return algebra::divide_by_expression(a, b);
  if (a.is_integer()) return algebra::from_terms({}, algebra::floor_quotient<algebra::Wide>(a.integer(), b.integer()));
  return b.integer() > 0 ? algebra::divide_by_positive(a, b.integer()) : floor_div(-a, -b);
}

Dim ceil_div(const Dim& a, const Dim& b) {
  if (!b.is_integer() && algebra::range_of(b).low >= 0) {
    if (std::optional<Dim> exact = algebra::divide_exactly(a, b)) return *exact;
    return floor_div(a + b - 1, b);
  }
  return -floor_div(-a, b);
}

Dim mod(const Dim& a, const Dim& b) { return a - b * floor_div(a, b); }

Dim min(const Dim& a, const Dim& b) {
  if (a.is_integer() && b.is_integer()) return std::min(a.integer(), b.integer());
  return algebra::apply(algebra::AtomKind::Min, {a, b});
}

Dim max(const Dim& a, const Dim& b) {
  if (a.is_integer() && b.is_integer()) return std::max(a.integer(), b.integer());
  return algebra::apply(algebra::AtomKind::Max, {a, b});
}

Dim broadcast(const Dim& a, const Dim& b) {
  if (a == 1) return b;
  if (b == 1 || a == b) return a;
  return algebra::apply(algebra::AtomKind::Broadcast, {a, b});
}

}  // namespace onnxray
