#include "inference/memo.h"

#include <algorithm>

#include "inference/inferrer.h"

namespace onnxray::inference {

size_t Memo::Hash::operator()(const Inferred& value) const {
  size_t hash = std::hash<TensorPtr>()(value.content) + static_cast<size_t>(value.type.element_type);
  const auto add = [&](const Dim& dim) { hash = detail::scrambled(hash + dim.hash() + 1); };
  std::ranges::for_each(value.type.shape.value(), add);
  std::ranges::for_each(value.elements, add, &Fraction::numerator);
  std::ranges::for_each(value.occurring, add);
  return hash;
}

bool Memo::Equal::operator()(const Inferred& a, const Inferred& b) const {
  const auto parts = [](const Inferred& of) {
    return std::tie(of.type.element_type, of.type.shape, of.content, of.elements, of.occurring, of.has_ends,
                    of.is_all_ones);
  };
  return parts(a) == parts(b);
}

bool Memo::can_share(const Inferred& value) {
  const Type& type = value.type;
  if (!type.is_tensor() || !type.shape || !value.columns.empty() || !value.length.is_unknown()) return false;
  if (!value.elements.empty()) return std::ranges::none_of(value.elements, &Fraction::is_unknown);
  const int64_t count = known_count(type);
  return value.content || is_floating(type.element_type) || count <= 0 || count > Inferred::max_elements;
}

const Memo::Shared& Memo::share(Inferred value, uint32_t version) {
  const auto [entry, is_new] = values_.insert({std::move(value), nullptr, version});
  if (is_new) entry->simplest = &*entry;
  return *entry;
}

const Memo::Shared& Memo::simplest(const Shared& value, const Facts& facts, uint32_t version) {
  if (std::exchange(value.version, version) != version && !value.content) {
    Inferred copy = *value.simplest;
    if (simplify(facts, copy)) value.simplest = &share(std::move(copy), version);
  }
  return *value.simplest;
}

bool Memo::ask(const Node& node, const Operator& definition, std::span<const RuleCall::Input> inputs) {
  constexpr size_t longest_attribute = 256;
  const auto add = [&](const auto& part) { question_.append(reinterpret_cast<const char*>(&part), sizeof part); };
  question_.clear();
  add(std::array{reinterpret_cast<uintptr_t>(&definition), static_cast<uintptr_t>(node.opset()), inputs.size(),
                 node.outputs().size()});
  for (const RuleCall::Input& input : inputs) add(reinterpret_cast<uintptr_t>(input.value));
  for (const Value* output : node.outputs()) question_ += output != nullptr ? '+' : '-';
  for (const std::string_view source : detail::fields(node).attribute_sources) {
    if (source.empty() || source.size() > longest_attribute) return false;
    add(source.size());
    question_ += source;
  }
  return !node.has_subgraphs();
}

const Memo::Result* Memo::answer(uint32_t version) const {
  const auto found = results_.find(question_);
  return found != results_.end() && (found->second.is_final || found->second.version == version) ? &found->second
                                                                                                 : nullptr;
}

void Memo::remember(Result result) {
  constexpr size_t most_results = 16384;
  if (results_.size() == most_results) results_.clear();
  results_.insert_or_assign(question_, std::move(result));
}

}  // namespace onnxray::inference
