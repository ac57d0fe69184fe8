// Traits that plugins define, and attach to any operator.

#include <fmt/core.h>

#include "registry/state.h"

namespace onnxray {

const void* Operator::find_trait(std::string_view trait, std::string_view type, int opset) const {
  for (auto entry = traits.rbegin(); entry != traits.rend(); ++entry) {
    if (entry->name != trait || !entry->opsets.contains(opset)) continue;
    if (entry->type == type) return entry->value.get();
    throw Error(fmt::format("two traits of unlike types are named {}", in_quotes(trait)));
  }
  return nullptr;
}

void Registry::attach_trait(std::string_view domain, std::string_view name, TraitEntry trait) {
  if (domain == "ai.onnx") domain = "";
  trait.attachment = ++state_->attachment_count;
  if (const auto found = state_->operators_by_name.find(name); found != state_->operators_by_name.end()) {
    for (const Operator* definition : found->second) {
      if (definition->domain == domain) const_cast<Operator*>(definition)->traits.push_back(trait);
    }
  }
  state_->attachments.emplace(name, State::Attachment{std::string(domain), std::move(trait)});
}

void Registry::State::give_attached_traits(Operator& definition) const {
  for (auto [each, end] = attachments.equal_range(definition.name); each != end; ++each) {
    if (each->second.domain == definition.domain) definition.traits.push_back(each->second.trait);
  }
}

void Registry::State::keep_attachments(size_t count) {
  const auto is_newer = [&](const TraitEntry& trait) { return trait.attachment > count; };
  std::erase_if(attachments, [&](const auto& each) { return is_newer(each.second.trait); });
  for (Operator& definition : operators) std::erase_if(definition.traits, is_newer);
}

}  // namespace onnxray
