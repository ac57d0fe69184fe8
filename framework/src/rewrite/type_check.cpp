#include "rewrite/type_check.h"

#include <fmt/core.h>

#include <algorithm>

#include "graph/store.h"
#include "onnxray/flow/walk.h"
#include "onnxray/rewrite/matching.h"

namespace onnxray::detail {

TypeCheck::TypeCheck(const Registry& registry, const Model& model, const ShapeInference& shapes)
    : registry_(registry), model_(model) {
  for (const Graph* graph : model.graphs()) {
    for (const Node* node : graph->nodes()) {
      if (attribute_fault(*node)) excused_.insert(node);
      if (!shapes.may_run(*graph)) continue;
      for_each_present(node->outputs(), [&](const Value& value) { types_.emplace_back(&value, shapes.type(value)); });
    }
  }
  const std::vector<Requirement> requirements = shapes.requirements();
  for (const int64_t size : {64, 6, 1}) {
    Bindings sample;
    for (const auto& [name, range] : shapes.input_dims()) sample[name] = std::clamp(size, range.low, range.high);
    if (std::ranges::all_of(requirements,
                            [&](const Requirement& one) { return one.condition.evaluate(sample) == true; }))
      samples_.push_back(std::move(sample));
  }
}

std::optional<std::string> TypeCheck::attribute_fault(const Node& node) const {
  const Operator* definition = registry_.find_operator(node);
  if (definition == nullptr || !rewrites::is_standard(*definition)) return std::nullopt;
  for (const Attribute& given : node.attributes()) {
    const auto declared = std::ranges::find(definition->attributes, given.name, &Attribute::name);
    if (declared == definition->attributes.end()) {
      std::vector<std::string> names;
      for (const Attribute& other : definition->attributes) names.push_back(other.name);
      return "its operator has no attribute " + in_quotes(given.name) + did_you_mean(given.name, names);
    }
    if (given.value.index() == 0 || (declared->value.index() != 0 && declared->value.index() != given.value.index()))
      return "its attribute " + in_quotes(given.name) + " is of another type than the operator's";
  }
  return std::nullopt;
}

// Two spellings of one size may be past the prover, so it takes a size at which they differ.
bool TypeCheck::are_unlike(const Type& before, const Type& after, bool has_samples) const {
  if (before.kind == Type::Kind::Unknown || after.kind == Type::Kind::Unknown) return false;
  if (before.kind != after.kind ||
      (before.element_type != after.element_type && before.element_type != ElementType::Unknown &&
       after.element_type != ElementType::Unknown)) {
    return true;
  }
  if (before.inner && after.inner) return are_unlike(*before.inner, *after.inner, has_samples);
  return before.shape && after.shape &&
         !std::ranges::equal(*before.shape, *after.shape, [&](const Dim& a, const Dim& b) {
           if (a.is_integer() && b.is_integer()) return a == b;
           return !has_samples || !a.is_exact() || !b.is_exact() ||
                  std::ranges::none_of(samples_, [&](const Bindings& sizes) {
                    return a.evaluate(sizes) && b.evaluate(sizes) && a.evaluate(sizes) != b.evaluate(sizes);
                  });
         });
}

void TypeCheck::operator()(const ShapeInference& shapes) const {
  for (const Graph* graph : model_.graphs()) {
    for (const Node* node : graph->nodes()) {
      if (const auto fault = attribute_fault(*node); fault && !excused_.contains(node))
        throw Error(node->place(), *fault);
    }
  }
  for (const auto& [value, type] : types_) {
    if (fields(*value).removed || value->producer() == nullptr || !shapes.may_run(value->graph())) continue;
    if (!are_unlike(type, shapes.type(*value), &value->graph() == &model_.graph())) continue;
    throw Error(value->producer()->place(), fmt::format("{} was {}, and is now {}", in_quotes(value->name()),
                                                        type.to_string(), shapes.type(*value).to_string()));
  }
}

}  // namespace onnxray::detail
