#include "onnxray/pattern.h"
#include "yaml/pipeline_sections.h"

namespace onnxray::yaml {
namespace {

void define_rule(const std::string& name, const Part& rule, Registry& registry) {
  rule.allow_keys({"match", "where", "replace", "exact"});
  const Part match = rule.required("match");
  const Part replacement = rule.required("replace");
  // Each text is first tried alone, so that a mistake has its own line.
  at_line_of(match, [&] { Pattern(match.text()).check(registry); });
  at_line_of(replacement, [&] { Pattern(match.text(), replacement.text()).check(registry); });
  if (replacement.text().empty()) replacement.fail("the replacement is empty");
  for (const Part& condition : rule.items("where"))
    at_line_of(condition, [&] { Pattern(match.text()).where(condition.text()); });
  if (registry.find_rewrite(name) != nullptr || registry.find_analysis(name) != nullptr)
    rule.fail("there is a pass " + in_quotes(name) + " already");

  PatternBuilder builder = registry.pattern(name, match.text(), replacement.text());
  for (const Part& condition : rule.items("where")) builder.where(condition.text());
  if (const std::optional<Part> exact = rule.find("exact"); exact && exact->boolean()) builder.exact();
}

}  // namespace

std::vector<std::string> define_rules(const Part& section, Registry& registry) {
  if (section.is_list()) section.fail("each rule stands under its name, as `my_rule: {match: ..., replace: ...}`");
  std::vector<std::string> names;
  for (const auto& [name, rule] : section.entries()) define_rule(names.emplace_back(name), rule, registry);
  return names;
}

}  // namespace onnxray::yaml
