#include "rewrite/assumptions.h"

#include <fmt/format.h>

#include <algorithm>

#include "onnxray/rewrite.h"

namespace onnxray {
namespace {

constexpr std::string_view assumes_key = "onnxray.assumes";
constexpr std::string_view prepared_key = "onnxray.prepared_for";
constexpr std::string_view conjunction = " and ";

std::vector<std::string> conditions_under(const Model& model, std::string_view key) {
  const std::string_view text = model.graph().metadata().find(key).value_or("");
  std::vector<std::string> conditions;
  bool in_name = false;
  for (size_t start = 0, at = 0; at <= text.size(); ++at) {
    const std::string_view rest = text.substr(at);
    if (rest.starts_with('{') || rest.starts_with('}')) in_name = rest.starts_with('{');
    if (!rest.empty() && (in_name || !rest.starts_with(conjunction))) continue;
    if (at > start) conditions.emplace_back(text.substr(start, at - start));
    start = at + conjunction.size();
  }
  return conditions;
}

void add_conditions(Model& model, std::string_view key, const std::vector<std::string>& added) {
  if (added.empty()) return;
  std::vector<std::string> all = conditions_under(model, key);
  for (const std::string& condition : added) {
    if (std::ranges::count(all, condition) == 0) all.push_back(condition);
  }
  model.graph().metadata().set(key, fmt::to_string(fmt::join(all, conjunction)));
}

}  // namespace

std::vector<std::string> prepared_assumptions(const Model& model) { return conditions_under(model, prepared_key); }

void detail::record_prepared_assumptions(Model& model, const std::vector<std::string>& conditions) {
  add_conditions(model, prepared_key, conditions);
  restate_prepared_assumptions(model);
}

void detail::restate_prepared_assumptions(Model& model) {
  add_conditions(model, assumes_key, prepared_assumptions(model));
}

}  // namespace onnxray
