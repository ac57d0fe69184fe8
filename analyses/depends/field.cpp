#include "depends/field.h"

#include <algorithm>
#include <array>
#include <numeric>

namespace onnxray::analyses {

std::optional<Dependence::Field> field_of(const Dependence::Claim& claim, SizeKnowledge& sizes) {
  // Nearly all periods divide this number, so the ends there give the slope.
  constexpr int64_t far = int64_t{4096} * 81 * 125 * 49 * 11 * 13;
  constexpr int64_t longest_period = 8192;
  constexpr int64_t farthest = int64_t{1} << 60;
  const Dim& index = sizes.index();
  const std::string name = index.to_string();
  const std::array ends = {claim.first, claim.last};
  const auto at = [&](const Dim& end, int64_t position) {
    return std::clamp(end.evaluate({{name, position}}).value_or(farthest), -farthest, farthest);
  };
  for (const Dim& end : ends) {
    if (end.symbols() != std::vector{index} || std::abs(at(end, 0)) == farthest || at(end, far) == farthest)
      return std::nullopt;
  }
  const int64_t rise = at(claim.last, far) - at(claim.last, 0);
  if (rise <= 0) return std::nullopt;

  const int64_t least = far / std::gcd(far, rise);
  for (int64_t period = least; period <= longest_period; period += least) {
    const int64_t step = at(claim.last, period) - at(claim.last, 0);
    const auto seems_to_repeat = [&](const Dim& end) {
      for (int64_t position = 0; position <= period; ++position) {
        if (at(end, position + period) - at(end, position) != step) return false;
      }
      return true;
    };
    if (far % period != 0 || step != rise / (far / period) || !std::ranges::all_of(ends, seems_to_repeat)) continue;
    const auto repeats = [&](const Dim& end) {
      const Dim next = sizes.at(end, index + period) - step;
      const Graph& graph = claim.output->graph();
      return sizes.is_at_most(graph, end, next) && sizes.is_at_most(graph, next, end);
    };
    if (step <= 0 || !std::ranges::all_of(ends, repeats)) return std::nullopt;

    Dependence::Field field{0, step, period, 0, 0};
    const auto whole_steps = [&](int64_t count) { return (std::max<int64_t>(count, 0) + step - 1) / step * step; };
    for (int64_t position = 0; position < period; ++position) {
      const int64_t first = at(claim.first, position);
      const int64_t last = at(claim.last, position);
      field.size = std::max(field.size, last - first + 1);
      field.before = std::max(field.before, whole_steps(-first));
      field.after = std::max(field.after, whole_steps(last + 1 - step));
    }
    return field;
  }
  return std::nullopt;
}

}  // namespace onnxray::analyses
