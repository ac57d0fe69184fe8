#include "onnxray/registry.h"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "graph/store.h"
#include "onnxray/node_context.h"
#include "registry/state.h"

namespace onnxray {
namespace {

using detail::canonical_domain;

std::optional<std::string> exclusion_by(const Operator* definition, const Node& node) {
  if (definition == nullptr || !definition->excludes) return std::nullopt;
  return definition->excludes(NodeContext(node, *definition));
}

/// Whether one of `later` takes the place of `definition` in all its opsets.
bool is_replaced(const Operator& definition, std::span<const Operator* const> later) {
  return std::any_of(later.begin(), later.end(), [&](const Operator* other) {
    return other->domain == definition.domain && other->opsets.contains(definition.opsets.first) &&
           other->opsets.contains(definition.opsets.last);
  });
}

}  // namespace

Registry::Registry() : state_(std::make_unique<State>()) {}
Registry::Registry(Registry&& other) noexcept = default;
Registry& Registry::operator=(Registry&& other) noexcept = default;
Registry::~Registry() = default;

Registry Registry::clone() const {
  Registry copy;
  *copy.state_ = *state_;
  copy.state_->operators_by_name.clear();
  for (const Operator& definition : copy.state_->operators) {
    copy.state_->operators_by_name[definition.name].push_back(&definition);
  }
  return copy;
}

uint32_t Registry::State::new_edition() {
  static std::atomic<uint32_t> last = 0;
  return ++last;
}

Error Registry::State::clash(std::string_view what, std::string_view owner) const {
  return Error(fmt::format("{} is defined by both {} and {}", what, in_quotes(owner), in_quotes(current_plugin)));
}

OperatorBuilder Registry::op(std::string_view domain, std::string_view name, OpsetRange opsets) {
  if (const auto found = state_->operators_by_name.find(name); found != state_->operators_by_name.end()) {
    for (const Operator* other : found->second) {
      const bool overlaps = other->opsets.first <= opsets.last && opsets.first <= other->opsets.last;
      if (overlaps && other->domain == canonical_domain(domain)) {
        throw state_->clash("the operator " + other->key(), other->plugin)
            .with_note("to replace it on purpose, use Registry::replace_op, or `replace: true` in an operator file");
      }
    }
  }
  const OperatorBuilder builder = replace_op(domain, name, opsets);
  state_->give_attached_traits(state_->operators.back());
  return builder;
}

OperatorBuilder Registry::replace_op(std::string_view domain, std::string_view name, OpsetRange opsets) {
  state_->edition = State::new_edition();
  Operator& definition = state_->operators.emplace_back();
  definition.position = state_->operators.size() - 1;
  definition.domain = canonical_domain(domain);
  definition.name = name;
  definition.opsets = opsets;
  definition.plugin = state_->current_plugin;
  state_->operators_by_name[definition.name].push_back(&definition);
  return OperatorBuilder(definition);
}

std::vector<OperatorBuilder> Registry::own_definitions(std::string_view domain, std::string_view name) {
  std::vector<OperatorBuilder> builders;
  const auto found = state_->operators_by_name.find(name);
  if (found == state_->operators_by_name.end()) return builders;
  for (const Operator* definition : found->second) {
    if (definition->domain == canonical_domain(domain) && definition->plugin == state_->current_plugin)
      builders.emplace_back(const_cast<Operator&>(*definition));
  }
  return builders;
}

void Registry::set_newest_opset(std::string_view domain, int version) {
  state_->edition = State::new_edition();
  domain = canonical_domain(domain);
  std::erase_if(state_->newest_opsets, [&](const State::NewestOpset& stated) {
    return stated.domain == domain && stated.plugin == state_->current_plugin;
  });
  state_->newest_opsets.push_back({state_->current_plugin, std::string(domain), version});
}

AnalysisBuilder Registry::analysis(std::string_view name) {
  if (const Analysis* other = find_analysis(name))
    throw state_->clash("the analysis " + in_quotes(name), other->plugin);
  if (const Rewrite* other = find_rewrite(name)) throw state_->clash("the pass " + in_quotes(name), other->plugin);
  Analysis& definition = state_->analyses.emplace_back();
  definition.name = name;
  definition.plugin = state_->current_plugin;
  return AnalysisBuilder(definition);
}

const Operator* Registry::State::find_in_range(std::string_view domain, std::string_view name, int opset) const {
  const auto found = operators_by_name.find(name);
  if (found == operators_by_name.end()) return nullptr;
  domain = canonical_domain(domain);
  for (auto next = found->second.rbegin(); next != found->second.rend(); ++next) {
    if ((*next)->opsets.contains(opset) && (*next)->domain == domain) return *next;
  }
  return nullptr;
}

std::optional<int> Registry::State::known_only_to(const Operator& definition, int opset) const {
  for (const NewestOpset& newest : newest_opsets) {
    if (newest.version < opset && newest.domain == definition.domain && newest.plugin == definition.plugin)
      return newest.version;
  }
  return std::nullopt;
}

// A new opset may change what an operator computes and leave its signature alone.
const Operator* Registry::find_operator(std::string_view domain, std::string_view name, int opset) const {
  const Operator* definition = state_->find_in_range(domain, name, opset);
  return definition == nullptr || state_->known_only_to(*definition, opset) ? nullptr : definition;
}

const Operator* Registry::find_operator(const Node& node) const {
  std::atomic<uint64_t>& remembered = detail::fields(node).op->resolved;
  uint64_t resolved = remembered.load(std::memory_order_relaxed);
  if (resolved >> 32U != state_->edition) {
    const Operator* found = find_operator(node.domain(), node.op_type(), node.opset());
    resolved = uint64_t{state_->edition} << 32U | (found != nullptr ? found->position + 1 : 0);
    remembered.store(resolved, std::memory_order_relaxed);
  }
  const auto& functions = detail::fields(node.graph()).store->functions;
  if (static_cast<uint32_t>(resolved) == 0 || (functions && functions->find(node) != nullptr)) return nullptr;
  const Operator* definition = &state_->operators[static_cast<uint32_t>(resolved) - 1];
  return definition->excludes && exclusion_by(definition, node) ? nullptr : definition;
}

std::optional<std::string> Registry::exclusion(const Node& node) const {
  const Operator* definition = state_->find_in_range(node.domain(), node.op_type(), node.opset());
  if (definition == nullptr) return std::nullopt;
  if (const std::optional<int> newest = state_->known_only_to(*definition, node.opset()))
    return fmt::format("opset {}, which is newer than {}, the last that is known", node.opset(), *newest);
  return exclusion_by(definition, node);
}

std::optional<int> Registry::newest_opset(std::string_view domain) const {
  std::optional<int> oldest;
  for (const State::NewestOpset& newest : state_->newest_opsets) {
    if (newest.domain == canonical_domain(domain)) oldest = std::min(newest.version, oldest.value_or(newest.version));
  }
  return oldest;
}

bool Registry::has_shape_rule(std::string_view domain, std::string_view name) const {
  const auto found = state_->operators_by_name.find(name);
  return found != state_->operators_by_name.end() &&
         std::any_of(found->second.begin(), found->second.end(), [&](const Operator* definition) {
           return definition->domain == canonical_domain(domain) && definition->shape;
         });
}

std::vector<const Operator*> Registry::operators() const {
  std::vector<const Operator*> result;
  for (const auto& [name, definitions] : state_->operators_by_name) {
    for (size_t i = 0; i < definitions.size(); ++i) {
      if (!is_replaced(*definitions[i], std::span(definitions).subspan(i + 1))) result.push_back(definitions[i]);
    }
  }
  std::stable_sort(result.begin(), result.end(), [](const Operator* a, const Operator* b) {
    return std::tie(a->domain, a->name, a->opsets.first) < std::tie(b->domain, b->name, b->opsets.first);
  });
  return result;
}

std::vector<std::string> Registry::operator_keys() const {
  std::vector<std::string> keys;
  for (const Operator& definition : state_->operators) keys.push_back(definition.key());
  std::sort(keys.begin(), keys.end());
  keys.erase(std::unique(keys.begin(), keys.end()), keys.end());
  return keys;
}

const Analysis* Registry::find_analysis(std::string_view name) const {
  for (const Analysis& definition : state_->analyses) {
    if (definition.name == name) return &definition;
  }
  return nullptr;
}

std::vector<const Analysis*> Registry::analyses() const {
  std::vector<const Analysis*> result;
  for (const Analysis& definition : state_->analyses) result.push_back(&definition);
  std::sort(result.begin(), result.end(), [](const Analysis* a, const Analysis* b) { return a->name < b->name; });
  return result;
}

const std::vector<PluginInfo>& Registry::plugins() const { return state_->plugins; }
const std::vector<Diagnostic>& Registry::warnings() const { return state_->warnings; }

}  // namespace onnxray
