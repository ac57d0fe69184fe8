#include "inference/size_limits.h"

#include "algebra/polynomial.h"
#include "algebra/syntax.h"

namespace onnxray::inference {
namespace {

constexpr size_t max_limits = 32;

/// Both are single inequalities.
bool implies(const Condition& stricter, const Condition& limit) {
  return algebra::range_of(limit.alternatives()[0].difference - stricter.alternatives()[0].difference).low >= 0;
}

}  // namespace

bool SizeLimits::breaks_only_when_huge(const Facts& facts, const Condition& limit) const {
  if (limit.alternatives().size() != 1) return false;
  const Dim& slack = limit.alternatives()[0].difference;
  if (!slack.is_exact() || !algebra::can_spell(slack)) return false;
  const std::vector<Dim> symbols = slack.symbols();
  const auto holds_up_to = [&](const auto& most) {
    Facts ordinary = facts;
    const auto bound = [&](const Dim& symbol) {
      return ordinary.learn(le(symbol, std::max(most(symbol), facts.bounds(symbol).low)));
    };
    return std::ranges::all_of(symbols, bound) && ordinary.proves(limit);
  };
  const auto holds_alone = [&](const Dim& large) {
    return std::ranges::count(image_axes_, large) != 0 ||
           holds_up_to([&](const Dim& symbol) { return symbol == large ? ordinary_.alone : 1; });
  };
  return holds_up_to([&](const Dim&) { return symbols.size() <= 2 ? ordinary_.two : ordinary_.many; }) &&
         std::ranges::all_of(symbols, holds_alone);
}

bool SizeLimits::assume_within(const Facts& facts, const Dim& value, Interval range) {
  if (value.is_unknown()) return false;
  std::vector<Condition> wanted;
  for (const Condition& limit : {algebra::has_low(range) ? ge(value, range.low) : Condition(true),
                                 algebra::has_high(range) ? le(value, range.high) : Condition(true)}) {
    if (std::ranges::find(conditions_, limit) != conditions_.end() || facts.proves(limit)) continue;
    const auto is_stricter = [&](const Condition& other) { return implies(other, limit); };
    if (limit.alternatives().size() == 1 && std::ranges::any_of(conditions_, is_stricter)) continue;
    if (conditions_.size() >= max_limits || !breaks_only_when_huge(facts, limit)) return false;
    wanted.push_back(limit);
  }
  for (const Condition& limit : wanted) {
    std::erase_if(conditions_, [&](const Condition& other) { return implies(limit, other); });
    conditions_.push_back(limit);
  }
  return true;
}

}  // namespace onnxray::inference
