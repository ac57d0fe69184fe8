#include "onnxray/tools/fit.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>

#include "cost/quantity.h"
#include "onnxray/results/memory_plan.h"
#include "onnxray/results/shapes.h"
#include "onnxray/tools/describe.h"

namespace onnxray::tools {
namespace {

/// The bytes in a unit such as `kb`, `mib` or `g`.
std::optional<long double> bytes_per_unit(std::string_view unit) {
  if (unit.empty() || unit == "b") return 1;
  const size_t power = std::string_view("kmgtp").find(unit[0]);
  const std::string_view rest = unit.substr(1);
  if (power == std::string_view::npos || !(rest.empty() || rest == "b" || rest == "ib")) return {};
  long double bytes = 1;
  for (size_t i = 0; i <= power; ++i) bytes *= rest == "b" ? 1000 : 1024;
  return bytes;
}

/// The sizes of one dimension that the model may accept.
class AcceptedSizes {
 public:
  AcceptedSizes(Analyses& symbolic, const std::string& dim) : dim_(dim) {
    const auto& shapes = symbolic.get<Shapes>();
    for (const auto& [name, stated] : shapes.inference().input_dims()) {
      if (stated.low == stated.high) bound_[name] = stated.low;
    }
    std::vector<std::string> names;
    for (const InputSignature::Axis& axis : shapes.inference().inputs().axes()) {
      names.push_back(axis.name);
      if (axis.name != dim && axis.own_name != dim) continue;
      const Interval proved = shapes.facts(symbolic.model().graph()).bounds(Dim::symbol(axis.name, axis.range));
      range_ = {std::max(axis.range.low, proved.low), std::min({axis.range.high, proved.high, largest_size})};
      dim_ = axis.name;
      requirements_ = shapes.inference().requirements();
      return;
    }
    for (const MemoryPlan::OpenSize& size : symbolic.get<MemoryPlan>().open_sizes) names.push_back(size.name);
    depends_on_data_ = true;
    const DimRanges& stated = shapes.inference().inputs().inner_dims();
    if (stated.contains(dim)) {
      range_ = {stated.at(dim).low, std::min(stated.at(dim).high, largest_size)};
    } else if (std::ranges::count(names, dim) == 0) {
      throw Error("no input has a dimension " + in_quotes(dim) + did_you_mean(dim, names));
    }
  }

  [[nodiscard]] const Interval& range() const { return range_; }
  /// What to state for a plan at `size`. Of a size that depends on data, only a bound can be stated.
  [[nodiscard]] Interval statement(int64_t size) const { return {depends_on_data_ ? range_.low : size, size}; }

  /// The first size from `from` to `to`, upward or downward, that breaks no requirement.
  [[nodiscard]] std::optional<int64_t> first(int64_t from, int64_t to) const {
    Bindings sizes = bound_;
    const auto is_broken = [&](const Requirement& required) { return required.condition.evaluate(sizes) == false; };
    for (int64_t distance = 0; distance <= std::min(std::abs(to - from), widest_gap); ++distance) {
      sizes[dim_] = from <= to ? from + distance : from - distance;
      if (std::none_of(requirements_.begin(), requirements_.end(), is_broken)) return sizes[dim_];
    }
    return {};
  }

 private:
  static constexpr int64_t largest_size = int64_t{1} << 60;
  static constexpr int64_t widest_gap = 1 << 16;

  std::string dim_;
  Interval range_ = {0, largest_size};
  bool depends_on_data_ = false;
  Bindings bound_;
  std::vector<Requirement> requirements_;
};

/// The refusal to compare a budget with a total that lacks some tensors.
struct IncompleteTotal : Error {
  using Error::Error;
};

int64_t complete_total(const Registry& registry, const Model& model, AnalysisSettings settings) {
  Analyses analyses(registry, model, std::move(settings));
  const auto& plan = analyses.get<MemoryPlan>();
  if (plan.is_complete()) return plan.total_bytes();
  throw IncompleteTotal("no size is sure to fit, as the total leaves out " + plan.left_out.front());
}

}  // namespace

int64_t parse_byte_count(std::string_view text) {
  auto [number, unit] = Quantity(text);
  boost::to_lower(unit);
  const long double bytes = number * bytes_per_unit(unit).value_or(0);
  if (!bytes_per_unit(unit) || !(bytes >= 0 && bytes <= 0x1p60L)) {
    throw Error("a budget is a size such as 4096, 512MiB or 1.5GB, not " + in_quotes(text));
  }
  return static_cast<int64_t>(bytes + 1e-6L);  // 0.3 kB is 300 bytes, however the product rounds
}

Fit find_fit(const Registry& registry, const Model& model, const AnalysisSettings& settings, const std::string& dim,
             int64_t budget) {
  Analyses symbolic(registry, model, settings);
  const AcceptedSizes accepted(symbolic, dim);
  const auto settings_at = [&](int64_t size) {
    AnalysisSettings bound = settings;
    bound.dims[dim] = accepted.statement(size);
    bound.options[std::string(MemoryPlan::name)]["largest_bound"] = Interval::no_high;
    return bound;
  };
  const auto [low, high] = accepted.range();
  // Empty tensors fit anywhere, and say nothing of what has no bound.
  const int64_t start = std::max(low, std::min<int64_t>(high, 1));
  const std::optional<int64_t> smallest = low <= high ? accepted.first(start, high) : std::nullopt;
  if (!smallest) throw Error("the model accepts no size of " + in_quotes(dim));
  if (const int64_t least = complete_total(registry, model, settings_at(*smallest)); least > budget) {
    throw Error(fmt::format("nothing fits in {}: {} = {} takes {} already", format_bytes(budget), dim, *smallest,
                            format_bytes(least)));
  }

  // Doubles the size until one is too large, then halves the gap, so the answer and the next size are both tried.
  Fit fit{*smallest};
  for (int64_t limit = high; fit.size < limit;) {
    const int64_t aim = fit.next_size ? fit.size + (limit - fit.size + 1) / 2 : std::min(limit, 2 * fit.size + 1);
    std::optional<int64_t> size = accepted.first(aim, limit);
    if (!size) size = accepted.first(aim, fit.size);
    if (!size || *size == fit.size) break;
    std::optional<int64_t> bytes;
    try {
      bytes = complete_total(registry, model, settings_at(*size));
    } catch (const IncompleteTotal&) {
      throw;
    } catch (const Error&) {  // too large to count, or refused for a reason that no requirement states
      bytes.reset();
    }
    if (bytes && *bytes <= budget) {
      fit.size = *size;
    } else {
      fit = {fit.size, size, bytes};
      limit = *size - 1;
    }
  }
  fit.settings = settings_at(fit.size);
  return fit;
}

}  // namespace onnxray::tools
