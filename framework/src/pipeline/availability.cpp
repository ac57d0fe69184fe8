#include "pipeline/availability.h"

#include <fmt/format.h>

#include <algorithm>

#include "onnxray/rewrite.h"

namespace onnxray {

std::string why_unavailable(const Registry& registry, std::string_view analysis) {
  std::vector<std::string_view> wanted = {analysis};
  for (size_t i = 0; i < wanted.size(); ++i) {
    const Analysis* definition = registry.find_analysis(wanted[i]);
    if (definition == nullptr) {
      const std::string who = i == 0 ? "" : fmt::format(" needs {}, which", in_quotes(wanted[i]));
      return fmt::format("the analysis {}{} is not installed", in_quotes(analysis), who);
    }
    for (const std::string& need : definition->needs) {
      if (std::find(wanted.begin(), wanted.end(), need) == wanted.end()) wanted.emplace_back(need);
    }
  }
  return {};
}

void require_known_pass(const Registry& registry, const std::string& name) {
  const bool is_standard = std::ranges::count(standard_passes, name) != 0;
  if (is_standard || registry.find_analysis(name) != nullptr || registry.find_rewrite(name) != nullptr) return;
  std::vector<std::string> names;
  for (const Analysis* known : registry.analyses()) names.push_back(known->name);
  for (const Rewrite* known : registry.rewrites()) names.push_back(known->name);
  throw Error("unknown pass " + in_quotes(name) + did_you_mean(name, names));
}

}  // namespace onnxray
