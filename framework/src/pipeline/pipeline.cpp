#include "onnxray/pipeline.h"

#include <algorithm>
#include <charconv>

#include "pipeline/availability.h"

namespace onnxray {
namespace {

std::optional<int64_t> parse_dim_bound(std::string_view text, std::optional<int64_t> if_empty) {
  const size_t first = text.find_first_not_of(' ');
  if (first == std::string_view::npos) return if_empty;
  const char* end = text.data() + text.find_last_not_of(' ') + 1;
  int64_t size = 0;
  const auto [stop, failure] = std::from_chars(text.data() + first, end, size);
  if (failure != std::errc() || stop != end || size < 0) return std::nullopt;
  return size;
}

}  // namespace

Interval parse_dim_range(std::string_view text) {
  const size_t colon = text.find(':');
  const bool is_range = colon != std::string_view::npos;
  const auto low = is_range ? parse_dim_bound(text.substr(0, colon), 1) : parse_dim_bound(text, std::nullopt);
  const auto high = is_range ? parse_dim_bound(text.substr(colon + 1), Interval::no_high) : low;
  if (!low || !high) throw Error(in_quotes(text) + " is neither a size, as 128, nor a range, as 1:512 or 0:");
  if (*low > *high) throw Error("the range " + in_quotes(text) + " is empty");
  return {*low, *high};
}

Analyses Pipeline::analyze(const Registry& registry, const Model& model) const {
  Analyses analyses(registry, model, settings);
  if (passes) {
    for (const std::string& name : *passes) {
      if (registry.find_rewrite(name) == nullptr) analyses.get(name);
    }
    const auto is_rewrite = [&](const std::string& name) { return registry.find_rewrite(name) != nullptr; };
    if (std::ranges::any_of(*passes, is_rewrite)) analyses.warn({"", "only `prepare` runs the pipeline's rewrites"});
    return analyses;
  }
  for (const std::string_view name : standard_passes) {
    if (analyses.find(name) != nullptr) continue;
    analyses.warn({"", why_unavailable(registry, name) + "; going on without it"});
  }
  return analyses;
}

}  // namespace onnxray
