// Finding misspelt operators and attributes in a profile.

#include <algorithm>

#include "targets/profile.h"

namespace onnxray::tools::targets {
namespace {

constexpr const char* hint = "`check_names: false` lets a profile name what onnxray does not know";

void check_attributes(const Expression& expression, const std::vector<std::string>& attributes, const Form& form) {
  for (const std::string& name : expression.content->attribute_names) {
    if (std::ranges::count(attributes, name) != 0) continue;
    std::vector<std::string> known = attributes;
    known.insert(known.end(), {"inputs", "outputs", "opset"});
    for (const Definition& definition : form.definitions) known.push_back(definition.name);
    throw Error({expression.place, "there is no attribute " + in_quotes(name) + did_you_mean(name, known), {hint}});
  }
}

}  // namespace

void check_names(const Profile& profile, const Registry& registry) {
  if (std::ranges::none_of(profile.operators, [](const auto& listed) { return listed.second->checks_names; })) return;
  std::map<OperatorName, std::vector<std::string>> attributes_of;
  for (const Operator* definition : registry.operators()) {
    std::vector<std::string>& attributes = attributes_of[{definition->domain, definition->name}];
    for (const Attribute& attribute : definition->attributes) attributes.push_back(attribute.name);
  }
  std::set<const Entry*> checked;
  for (const auto& [listed, entry] : profile.operators) {
    if (!entry->checks_names || !checked.insert(entry.get()).second) continue;
    std::vector<std::string> attributes;
    bool knows_all = true;
    for (const OperatorName& op : entry->operators.content) {
      if (const auto found = attributes_of.find(op); found != attributes_of.end()) {
        attributes.insert(attributes.end(), found->second.begin(), found->second.end());
        continue;
      }
      knows_all = false;
      // Only the plugin that states a domain's newest opset claims to know all of it.
      if (!registry.newest_opset(op.domain)) continue;
      std::vector<std::string> known;
      known.reserve(attributes_of.size());
      for (const auto& [other, others_attributes] : attributes_of) known.push_back(other.to_string());
      const std::string name = op.to_string();
      throw Error(
          {entry->operators.place, "there is no operator " + in_quotes(name) + did_you_mean(name, known), {hint}});
    }
    if (!knows_all) continue;
    for (const Form& form : entry->forms) {
      for (const Definition& definition : form.definitions) check_attributes(definition.expression, attributes, form);
      for (const Expression& condition : form.conditions) check_attributes(condition, attributes, form);
    }
  }
}

}  // namespace onnxray::tools::targets
