#include "plan/fit.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <charconv>

#include "command.h"
#include "onnxray/results/memory_plan.h"
#include "onnxray/results/shapes.h"
#include "output.h"

namespace onnxray::cli {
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
  AcceptedSizes(const Shapes& shapes, const Graph& graph, const std::string& dim) : dim_(dim) {
    std::vector<std::string> names;
    for (const auto& [name, stated] : shapes.inference().input_dims()) {
      names.push_back(name);
      if (stated.low == stated.high) bound_[name] = stated.low;
      if (name != dim) continue;
      const Interval proved = shapes.facts(graph).bounds(Dim::symbol(name, stated));
      range_ = {std::max(stated.low, proved.low), std::min({stated.high, proved.high, largest_size})};
    }
    if (std::find(names.begin(), names.end(), dim) == names.end()) {
      throw Error("--fit", "no input has a dimension " + in_quotes(dim) + did_you_mean(dim, names));
    }
    requirements_ = shapes.inference().requirements();
  }

  [[nodiscard]] const Interval& range() const { return range_; }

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
  Interval range_;
  Bindings bound_;
  std::vector<Requirement> requirements_;
};

struct Demand {
  int64_t bytes;
  size_t dynamic = 0;  ///< the tensors that these bytes leave out
};

Demand demand_at(const Registry& registry, const Model& model, AnalysisSettings settings, const std::string& dim,
                 int64_t size) {
  settings.dims[dim] = {size, size};
  Analyses analyses(registry, model, std::move(settings));
  const auto& plan = analyses.get<MemoryPlan>();
  if (!plan.unbounded.empty()) {
    throw Error("--fit", fmt::format("the memory also grows with {}", fmt::join(plan.unbounded, ", ")))
        .with_note(fmt::format("give a size or a range, as with --dim {}=1", plan.unbounded.front()));
  }
  Demand demand{plan.total_bytes()};
  for (const Node* node : plan.order) {
    demand.dynamic += std::count_if(node->outputs().begin(), node->outputs().end(), [&](const Value* value) {
      return value != nullptr && plan[*value].kind == Placement::Kind::Dynamic;
    });
  }
  return demand;
}

}  // namespace

int64_t parse_byte_count(std::string_view text) {
  long double number = -1;
  const char* end = text.data() + text.size();
  std::string unit(std::from_chars(text.data(), end, number, std::chars_format::fixed).ptr, end);
  std::erase(unit, ' ');
  for (char& c : unit) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  const long double bytes = number * bytes_per_unit(unit).value_or(0);
  if (!bytes_per_unit(unit) || !(bytes >= 0 && bytes <= 0x1p60L)) {
    throw UsageError{"--budget takes a size such as 4096, 512MiB or 1.5GB, not " + in_quotes(text)};
  }
  return static_cast<int64_t>(bytes + 1e-6L);  // 0.3 kB is 300 bytes, however the product rounds
}

Fit find_fit(const Registry& registry, const Model& model, const AnalysisSettings& settings, const std::string& dim,
             int64_t budget) {
  Analyses symbolic(registry, model, settings);
  const AcceptedSizes accepted(symbolic.get<Shapes>(), model.graph(), dim);
  const auto [low, high] = accepted.range();
  const std::optional<int64_t> smallest = low <= high ? accepted.first(low, high) : std::nullopt;
  if (!smallest) throw Error("--fit", "the model accepts no size of " + in_quotes(dim));
  const Demand least = demand_at(registry, model, settings, dim, *smallest);
  if (least.bytes > budget) {
    throw Error(fmt::format("nothing fits in {}: {} = {} takes {} already", format_bytes(budget), dim, *smallest,
                            format_bytes(least.bytes)));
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
      // A tensor that has outgrown the plan's largest bound is no longer counted, but has not gone away.
      const Demand demand = demand_at(registry, model, settings, dim, *size);
      if (demand.dynamic <= least.dynamic) bytes = demand.bytes;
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
  return fit;
}

}  // namespace onnxray::cli
