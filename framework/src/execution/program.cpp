// Sorting the values of the main graph into stages.

#include "onnxray/execution/program.h"

#include <algorithm>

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

}  // namespace

Program::Program(const Registry& registry, Model model, AnalysisSettings settings)
    : model_(std::move(model)),
      analyses_(registry, model_, std::move(settings)),
      shapes_(analyses_.get<Shapes>()),
      input_sizes_(model_.graph(), shapes_),
      interpreter_(registry, model_, &shapes_),
      values_(model_) {
  index_types();
  for (const Value* weight : model_.graph().initializers()) {
    if (!weight->is_fixed_initializer()) continue;
    values_[*weight].stage = Stage::Constant;
    values_[*weight].is_proved = true;
  }
  for (const Node* node : model_.graph().nodes()) classify(*node);
  index_sized_values();
}

void Program::index_types() {
  DimsIndex known;
  const auto enter = [&](std::span<const Value* const> values) {
    for (const Value* value : values) {
      if (value == nullptr) continue;
      const Type& type = shapes_.type(*value);
      uint32_t& index = values_[*value].type = types_.size();
      const bool has_shape = type.is_tensor() && type.shape && type.element_type != ElementType::Unknown;
      if (has_shape) index = known.try_emplace({type.element_type, 0, *type.shape}, index).first->second;
      if (index < types_.size()) continue;
      types_.push_back({&type, has_shape && std::all_of(type.shape->begin(), type.shape->end(),
                                                        [&](const Dim& dim) { return input_sizes_.decide(dim); })});
    }
  };
  enter(model_.graph().inputs());
  enter(model_.graph().initializers());
  for (const Node* node : model_.graph().nodes()) enter(node->outputs());
}

Stage Program::proved_stage(const Value& value) const {
  const Inferred& inferred = shapes_[value];
  if (inferred.content && inferred.type.is_tensor()) return Stage::Constant;
  const ElementType element_type = inferred.type.element_type;
  if (inferred.elements.empty() || !has_exact_type(value) ||
      !(element_type == ElementType::Int64 || element_type == ElementType::Int32 ||
        element_type == ElementType::Bool)) {
    return Stage::Data;
  }
  const bool decided = std::all_of(inferred.elements.begin(), inferred.elements.end(), [&](const Fraction& element) {
    return element.denominator == 1 && !element.rounded && input_sizes_.decide(element.numerator);
  });
  return decided ? Stage::Sized : Stage::Data;
}

bool Program::stands_in(const Node& node, size_t input) const {
  const Value& value = *node.input(input);
  return stage(value) == Stage::Data && has_exact_type(value) &&
         interpreter_.definition(node)->shape_only_inputs.contains(input);
}

void Program::classify(const Node& node) {
  const Operator* definition = interpreter_.definition(node);
  const bool is_plain = definition != nullptr && definition->kernel && !interpreter_.is_compound(node);
  Stage computed = is_plain && definition->is_deterministic(node) ? Stage::Constant : Stage::Data;
  for (size_t i = 0; computed != Stage::Data && i < node.inputs().size(); ++i) {
    if (node.input(i) != nullptr)
      computed = std::max(computed, stands_in(node, i) ? Stage::Sized : stage(*node.input(i)));
  }

  bool is_step = false;
  for (const Value* output : node.outputs()) {
    if (output == nullptr) continue;
    const Stage proved = shapes_.inference().checks_data(node) ? Stage::Data : proved_stage(*output);
    values_[*output].stage = std::min(proved, computed);
    values_[*output].is_proved = proved != Stage::Data && proved <= computed;
    is_step = is_step || stage(*output) == Stage::Data;
  }
  if (!is_step) return;
  steps_.push_back(&node);
  for (const Value* output : node.outputs()) {
    if (output != nullptr) values_[*output] = {.type = values_[*output].type};
  }
}

void Program::index_sized_values() {
  std::vector<const Value*> targets;
  DimsIndex proved;
  const auto enter = [&](std::span<const Value* const> values) {
    for (const Value* value : values) {
      if (value == nullptr || stage(*value) != Stage::Sized || sized_index(*value) < targets.size()) continue;
      uint32_t& index = values_[*value].sized = targets.size();
      if (values_[*value].is_proved) {
        const Inferred& inferred = shapes_[*value];
        DimsKey key{inferred.type.element_type, inferred.type.shape->size(), *inferred.type.shape};
        for (const Fraction& element : inferred.elements) key.dims.push_back(element.numerator);
        index = proved.try_emplace(std::move(key), index).first->second;
      }
      if (index == targets.size()) targets.push_back(value);
    }
  };
  for (const Node* step : steps_) enter(interpreter_.operands(*step));
  enter(model_.graph().outputs());
  sized_recipe_ = recipe(std::move(targets), [&](const Value& value) { return stage(value) == Stage::Constant; });
}

std::vector<Type> Program::types_at(const Bindings& sizes) const {
  std::vector<Type> types;
  types.reserve(types_.size());
  for (const TypeEntry& entry : types_) {
    Type& type = types.emplace_back(*entry.type);
    if (!type.shape) continue;
    for (Dim& dim : *type.shape) {
      const std::optional<int64_t> size = dim.evaluate(sizes);
      if (entry.is_exact && size.value_or(-1) < 0) {
        throw Error("the input sizes leave no valid tensor of " + entry.type->to_string());
      }
      if (size) dim = *size;
    }
  }
  return types;
}

}  // namespace onnxray::execution
