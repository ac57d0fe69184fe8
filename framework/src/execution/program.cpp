// Sorting the values of a program into types and stages.

#include "onnxray/execution/program.h"

#include <algorithm>

#include "onnxray/flow/walk.h"

namespace onnxray::execution {
namespace {

/// What makes two types, or two proved contents, alike.
struct DimsKey {
  ElementType element_type;
  size_t rank;
  std::vector<Dim> dims;

  bool operator==(const DimsKey&) const = default;
};

struct DimsKeyHash {
  size_t operator()(const DimsKey& key) const {
    size_t hash = static_cast<size_t>(key.element_type) + 31 * key.rank;
    for (const Dim& dim : key.dims) hash = hash * 1000003 + dim.hash();
    return hash;
  }
};

using DimsIndex = std::unordered_map<DimsKey, uint32_t, DimsKeyHash>;

/// Inference tells of a node in a body at the call in the model itself.
const Node& outermost_call(const Node& node) {
  const Node* call = node.graph().model().caller();
  return call != nullptr ? outermost_call(*call) : node;
}

}  // namespace

Program::Program(const Registry& registry, Model model, AnalysisSettings settings)
    : model_(std::move(model)),
      analyses_(registry, model_, std::move(settings)),
      shapes_(analyses_.get<Shapes>()),
      input_sizes_(model_.graph(), shapes_),
      interpreter_(registry, model_, &shapes_),
      type_indices_(index_types()),
      stages_(registry, model_,
              {.is_pure = [&](const Node& node) { return is_pure(node); },
               .knows_shape = [&](const Node& node, size_t input) { return has_exact_type(*node.input(input)); },
               .proved = [&](const Value& value) { return proved_stage(value); }}),
      stages_if_shapes_were_known_(registry, model_,
                                   {.is_pure = [&](const Node& node) { return is_pure(node); },
                                    .knows_shape = [](const Node&, size_t) { return true; },
                                    .proved = [&](const Value& value) { return stages_[value]; }}),
      graphs_{&model_.graph()} {
  for (size_t next = 0; next < graphs_.size(); ++next) {  // NOLINT(modernize-loop-convert): the list grows
    for (const Node* node : steps(*graphs_[next])) {
      if (!interpreter_.is_compound(*node)) continue;
      std::ranges::copy_if(regions_of(*node), back_inserter(graphs_),
                           [&](const Graph* region) { return shapes_.inference().may_run(*region); });
    }
  }
}

ValueMap<uint32_t> Program::index_types() {
  ValueMap<uint32_t> indices(model_);
  DimsIndex known;
  for (const Graph* graph : all_graphs(model_)) {
    for_each_defined(*graph, [&](const Value& value) {
      const Type& type = shapes_.type(value);
      uint32_t& index = indices[value] = types_.size();
      const bool has_shape = type.is_tensor() && type.shape && type.element_type != ElementType::Unknown;
      if (has_shape) index = known.try_emplace({type.element_type, 0, *type.shape}, index).first->second;
      if (index < types_.size()) return;
      const auto is_decided = [&](const Dim& dim) { return input_sizes_.decide(dim); };
      types_.push_back({&type, has_shape && std::ranges::all_of(*type.shape, is_decided)});
    });
  }
  return indices;
}

bool Program::is_pure(const Node& node) const {
  const Operator* definition = interpreter_.definition(node);
  return definition != nullptr && definition->kernel && !interpreter_.is_compound(node) &&
         definition->is_deterministic(node);
}

bool Program::checks_data(const Node& node) const { return shapes_.inference().checks_data(outermost_call(node)); }

Stage Program::proved_stage(const Value& value) const {
  if (checks_data(*value.producer())) return Stage::Data;
  const Inferred& inferred = shapes_[value];
  if (inferred.content && inferred.type.is_tensor()) return Stage::Constant;
  const ElementType element_type = inferred.type.element_type;
  if (inferred.elements.empty() || !has_exact_type(value) ||
      !(element_type == ElementType::Int64 || element_type == ElementType::Int32 ||
        element_type == ElementType::Bool)) {
    return Stage::Data;
  }
  const bool decided = std::ranges::all_of(inferred.elements, [&](const Fraction& element) {
    return element.denominator == 1 && !element.rounded && input_sizes_.decide(element.numerator);
  });
  return decided ? Stage::Sized : Stage::Data;
}

std::vector<const Node*> Program::steps(const Graph& graph) const {
  std::vector<const Node*> steps;
  std::ranges::copy_if(graph.nodes(), back_inserter(steps), [&](const Node* n) { return stages_[*n] == Stage::Data; });
  return steps;
}

bool Program::is_hosts_job(const Node& node) const {
  return stages_if_shapes_were_known_[node] != Stage::Data || model_.find_function(node) != nullptr ||
         registry().find_trait<MovesTensors>(node) != nullptr;
}

Program::Recipe Program::sized_recipe(std::span<const Value* const> values, std::vector<size_t>& positions) const {
  std::vector<const Value*> targets;
  DimsIndex proved;
  for (const Value* value : values) {
    value = source_of(value);
    size_t& position = positions.emplace_back(targets.size());
    if (is_proved(*value)) {
      const Inferred& inferred = shapes_[*value];
      DimsKey key{inferred.type.element_type, inferred.type.shape.value().size(), *inferred.type.shape};
      for (const Fraction& element : inferred.elements) key.dims.push_back(element.numerator);
      position = proved.try_emplace(std::move(key), position).first->second;
    }
    if (position == targets.size()) targets.push_back(value);
  }
  return recipe(std::move(targets), [&](const Value& value) { return stage(value) == Stage::Constant; });
}

std::vector<Type> Program::types_at(const Bindings& sizes) const {
  std::vector<Type> types;
  types.reserve(types_.size());
  for (const TypeEntry& entry : types_) {
    Type& type = types.emplace_back(*entry.type);
    if (!type.shape) continue;
    for (Dim& dim : *type.shape) {
      if (const std::optional<int64_t> size = dim.evaluate(sizes)) dim = *size;
    }
  }
  return types;
}

}  // namespace onnxray::execution
