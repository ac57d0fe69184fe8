// Working out the values of a Program that are not Data.

#include <algorithm>
#include <unordered_set>

#include "onnxray/execution/concrete.h"
#include "onnxray/execution/program.h"
#include "onnxray/flow/walk.h"

namespace onnxray::execution {

/// The argument of the call, for an input of its body that is not Data.
const Value* Program::source_of(const Value* value) const {
  if (value == nullptr || !value->is_input() || value->initializer() || stage(*value) == Stage::Data) return value;
  const auto ports = value->graph().inputs();
  return source_of(arguments_of(*owner_of(value->graph())).at(std::ranges::find(ports, value) - ports.begin()));
}

Program::Recipe Program::recipe(std::vector<const Value*> targets,
                                const std::function<bool(const Value&)>& at_hand) const {
  Recipe made{std::move(targets)};
  std::unordered_set<const Node*> seen;
  for (std::vector<const Value*> pending = made.targets; !pending.empty();) {
    const Value* value = source_of(pending.back());
    pending.pop_back();
    if (value == nullptr || stage(*value) == Stage::Data || is_proved(*value) || at_hand(*value)) continue;
    const Node* node = value->producer();
    if (!seen.insert(node).second) continue;
    made.nodes.push_back(node);
    pending.insert(pending.end(), node->inputs().begin(), node->inputs().end());
  }
  std::ranges::sort(made.nodes, {}, [](const Node* node) { return std::pair(depth_of(node->graph()), node->index()); });
  return made;
}

std::vector<Datum> Program::evaluate(const Recipe& recipe, std::span<const Type> types,
                                     const std::function<Datum(const Value&)>& fetch) const {
  std::unordered_map<const Value*, size_t> readers;
  for (const Node* node : recipe.nodes) {
    for (const Value* input : node->inputs()) ++readers[source_of(input)];
  }
  std::unordered_map<const Value*, Datum> made;
  for (const Value* target : recipe.targets) ++readers[target];
  const auto take = [&](const Value* value) -> Datum {
    if (value == nullptr) return {};
    value = source_of(value);
    if (stage(*value) == Stage::Data) {  // only its shape is read
      const Type& type = types[type_index(*value)];
      return Tensor(type.element_type, extents_of(type).value_or(Sizes()));
    }
    const auto found = made.find(value);
    if (found == made.end()) return fetch(*value);
    Datum datum = found->second;
    if (--readers[value] == 0) made.erase(found);
    return datum;
  };
  const auto take_all = [&](std::span<const Value* const> values) {
    std::vector<Datum> data(values.size());
    std::transform(values.begin(), values.end(), data.begin(), take);
    return data;
  };

  for (const Node* node : recipe.nodes) {
    std::vector<Datum> outputs = interpreter_.compute(*node, take_all(node->inputs()));
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (node->output(i) != nullptr && readers.contains(node->output(i)))
        made[node->output(i)] = std::move(outputs[i]);
    }
  }
  return take_all(recipe.targets);
}

Datum Program::proved_content(const Value& value, const Bindings& sizes) const {
  if (value.initializer()) return value.initializer()->load();
  const Inferred& inferred = shapes_[value];
  if (inferred.content) return inferred.content->load();
  const auto number = [&](const Dim& dim) {
    if (const std::optional<int64_t> size = dim.evaluate(sizes)) return *size;
    throw Error(value.producer()->place(), dim.to_string() + " overflows or divides by zero at these input sizes");
  };
  Sizes shape;
  for (const Dim& dim : inferred.type.shape.value_or(Shape())) shape.push_back(number(dim));
  std::vector<int64_t> elements;
  elements.reserve(inferred.elements.size());
  for (const Fraction& element : inferred.elements) elements.push_back(number(element.numerator));
  Tensor tensor(inferred.type.element_type, std::move(shape));
  tensor.assign(elements);
  return tensor;
}

Datum Program::evaluate_constant(const Value& value) const {
  const auto is_kept = [&](const Value& part) { return constants_.contains(&part); };
  const auto fetch = [&](const Value& part) { return is_kept(part) ? constants_.at(&part) : proved_content(part, {}); };
  if (stage(value) != Stage::Constant) throw Error("the value " + in_quotes(value.name()) + " is no constant");
  const Value* source = source_of(&value);
  return is_proved(*source) ? fetch(*source) : evaluate(recipe({source}, is_kept), {}, fetch).front();
}

const Datum& Program::constant(const Value& value) const {
  const std::lock_guard guard(constants_lock_);
  const auto found = constants_.find(&value);
  return found != constants_.end() ? found->second : constants_.emplace(&value, evaluate_constant(value)).first->second;
}

Datum Program::compute_constant(const Value& value) const {
  const std::lock_guard guard(constants_lock_);
  return evaluate_constant(value);
}

std::vector<Datum> Program::sized_values(const Recipe& recipe, const Bindings& sizes,
                                         std::span<const Type> types) const {
  return evaluate(recipe, types, [&](const Value& value) {
    return stage(value) == Stage::Constant ? constant(value) : proved_content(value, sizes);
  });
}

}  // namespace onnxray::execution
