// Looks for sizes that meet the facts and make an expression negative. Most questions that cannot be proved are
// false for small sizes, and trying some is far cheaper than a search that fails.

#include <array>

#include "algebra/knowledge.h"

namespace onnxray::algebra {
namespace {

constexpr size_t tried_points = 24;
constexpr size_t most_related_clauses = 24;

/// The symbol's value at one of the tried points: its least at the first, and a scattered one at the others.
int64_t trial_value(const Atom& symbol, size_t position, size_t point) {
  static constexpr std::array<int64_t, 8> offsets = {0, 0, 1, 2, 3, 7, 40, 1000};
  const uint64_t scattered =
      ((position + 1) * 0x9E3779B97F4A7C15ULL ^ point * 0xC2B2AE3D27D4EB4FULL) * 0xD6E8FEB86659FD93ULL;
  const int64_t offset = point == 0 ? 0 : offsets.at(scattered >> 61U);
  const Wide base = has_low(symbol.range) ? symbol.range.low : std::min<Wide>(symbol.range.high, 0) - 3;
  return static_cast<int64_t>(std::clamp<Wide>(base + offset, symbol.range.low, symbol.range.high));
}

}  // namespace

bool Prover::has_negative_witness(const Dim& dim) {
  if (!spend(dim)) return false;
  std::vector<AtomPtr> symbols;
  collect_symbols(dim, symbols);
  std::vector<const Clause*> related;
  for (size_t i = 0; i < symbols.size(); ++i) {
    for (const auto& clause : knowledge_->clauses_of(*symbols[i])) {
      if (std::ranges::find(related, clause.get()) != related.end()) continue;
      if (related.size() == most_related_clauses || !spend_on(clause->size)) return false;
      related.push_back(clause.get());
      for (const Comparison& one : clause->condition.alternatives()) collect_symbols(one.difference, symbols);
    }
  }
  size_t point = 0;
  const std::function<std::optional<int64_t>(const Atom&)> at_point = [&](const Atom& symbol) {
    const auto found = std::ranges::find_if(symbols, [&](const AtomPtr& other) { return same(*other, symbol); });
    return trial_value(symbol, found - symbols.begin(), point);
  };
  const auto holds = [&](const Comparison& one) {
    const std::optional<int64_t> value = value_of(one.difference, at_point);
    if (!value) return false;
    return one.kind == Comparison::Kind::NonNegative ? *value >= 0
                                                     : (*value == 0) == (one.kind == Comparison::Kind::Zero);
  };
  const auto is_met = [&](const Clause* clause) {
    return std::ranges::any_of(clause->condition.alternatives(), holds);
  };
  for (; point < tried_points; ++point) {
    if (value_of(dim, at_point).value_or(0) >= 0) continue;
    if (std::ranges::all_of(related, is_met)) return true;
    if (!effort().spend(std::ssize(related))) break;
  }
  return false;
}

}  // namespace onnxray::algebra
