#pragma once

// Exact answers about expressions in one symbol.
//
// On each residue class of a suitable period, such an expression is piecewise linear: the divisions come out even,
// and min, max and broadcast only add breakpoints. So a finite sweep covers infinitely many sizes. Each function
// gives nothing if the symbol has no lower limit, the expression is not of that form, or the period is too long.

#include "algebra/polynomial.h"

namespace onnxray::algebra {

/// Values of a symbol: from each run, `low`, `low + period` and so on up to `high`.
struct Solutions {
  int64_t period = 1;
  std::vector<Interval> runs;

  [[nodiscard]] Interval hull() const;
  /// The largest number that divides the distance of any two values; 0 if there is one value.
  [[nodiscard]] int64_t spacing() const;
};

/// The only symbol in `condition`, or null.
const Atom* sole_symbol(const Condition& condition);

/// The values of `symbol` that meet all of `conditions`.
std::optional<Solutions> solve(const Atom& symbol, std::span<const Condition> conditions);
/// The least and the greatest value of `dim` where `given` holds.
std::optional<Interval> exact_range(const Dim& dim, std::span<const Condition> given);
/// Whether `condition` holds always, never or sometimes where `given` holds.
std::optional<Truth> exact_truth(const Condition& condition, std::span<const Condition> given);
/// A smaller expression that equals `dim` where `given` holds, or `dim`.
Dim shortest_equal(const Dim& dim, std::span<const Condition> given);

}  // namespace onnxray::algebra
