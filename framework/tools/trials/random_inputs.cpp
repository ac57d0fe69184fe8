#include "trials/random_inputs.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "onnxray/execution/concrete.h"
#include "trials/size_search.h"

namespace onnxray::tools {
namespace {

/// The symbol that stands for an axis of an input, or its fixed size.
const Dim& input_dim(const Value& input, const Shapes& shapes, size_t axis) {
  return shapes.type(input).shape.value().at(axis);
}

size_t rank_of(const Value& input, const Shapes& shapes) {
  const Type& type = shapes.type(input);
  return type.is_tensor() && type.shape ? type.shape->size() : 0;
}

Bindings sizes_in(const Graph& graph, const Shapes& shapes, const Inputs& given) {
  Bindings sizes;
  for (const auto& [name, datum] : given) {
    const Value* input = graph.find(name);
    if (input == nullptr || datum.kind() != Datum::Kind::Tensor) continue;
    for (size_t axis = 0; axis < std::min(rank_of(*input, shapes), datum.tensor().rank()); ++axis) {
      const Dim dim = input_dim(*input, shapes, axis);
      if (dim.is_symbol()) sizes.emplace(dim.to_string(), datum.tensor().shape()[axis]);
    }
  }
  return sizes;
}

Bindings choose_sizes(const Graph& graph, const Shapes& shapes, const Inputs& given, const RandomChoice& choice) {
  Bindings fixed = sizes_in(graph, shapes, given);
  const Bindings earlier = sizes_in(graph, shapes, choice.earlier);
  std::vector<FreeSize> free;
  for (const Value* input : graph.inputs()) {
    for (size_t axis = 0; lacks_input(*input, given) && axis < rank_of(*input, shapes); ++axis) {
      const Dim dim = input_dim(*input, shapes, axis);
      const std::string name = dim.to_string();
      const bool is_listed = std::any_of(free.begin(), free.end(), [&](const FreeSize& f) { return f.name == name; });
      if (!dim.is_symbol() || fixed.contains(name) || is_listed) continue;
      Interval range = shapes.facts(graph).bounds(dim);
      range.low = std::max<int64_t>(range.low, 0);
      const int64_t least = earlier.contains(name) ? earlier.at(name) + 1 : 0;
      free.push_back({name, range, std::max(least, choice.preferred_size(axis, free.size()))});
    }
  }
  std::vector<Condition> conditions = choice.conditions;
  for (const Requirement& requirement : shapes.inference().requirements()) conditions.push_back(requirement.condition);
  if (std::optional<Bindings> sizes = find_sizes(free, conditions, std::move(fixed), choice.search_steps))
    return std::move(*sizes);
  throw Error("no input sizes were found that meet the model's requirements")
      .with_note("`onnxray analyze` lists them; give sizes with --dim NAME=SIZE");
}

class RandomData {
 public:
  RandomData(const RandomChoice& choice, Bindings sizes)
      : engine_(choice.seed), integers_(choice.integers), sign_(choice.sign), sizes_(std::move(sizes)) {}

  Datum make(const Type& type) {
    const Type inner = type.inner ? *type.inner : Type();
    switch (type.kind) {
      case Type::Kind::Optional: return make(inner);
      case Type::Kind::Sequence: return Datum::sequence({make(inner), make(inner)});
      case Type::Kind::Map: return Datum::map(distinct_keys(type.element_type), tensor(inner.element_type, {2}));
      default: break;
    }
    Sizes shape;
    for (const Dim& dim : type.shape.value_or(Shape{2, 3})) {
      const int64_t size = dim.evaluate(sizes_).value_or(-1);
      shape.push_back(size < 0 ? 2 : size);
    }
    return tensor(type.element_type, std::move(shape));
  }

 private:
  static Tensor distinct_keys(ElementType type) {
    return type == ElementType::String ? Tensor::of<std::string>({2}, {"a", "b"}) : Tensor::of<int64_t>({2}, {0, 1});
  }

  Tensor tensor(ElementType type, Sizes shape) {
    Tensor made(type == ElementType::Unknown ? ElementType::Float : type, std::move(shape));
    if (type == ElementType::Complex64 || type == ElementType::Complex128) return made;
    if (type == ElementType::String) {
      for (std::string& text : made.mutable_data<std::string>()) text = std::to_string(engine_() % 10);
      return made;
    }
    // The standard fixes the engine's numbers, but not those of its distributions.
    const bool is_real = is_floating(made.element_type());
    std::vector<float> elements(made.size());
    for (float& element : elements) {
      element = is_real ? static_cast<float>(engine_() >> 40) * 0x1p-23F - 1
                        : static_cast<float>(integers_.low + engine_() % (integers_.high - integers_.low + 1));
      if (is_real && sign_ != 0) element = std::copysign(element, static_cast<float>(sign_));
    }
    made.assign(elements);
    return made;
  }

  std::mt19937_64 engine_;
  Interval integers_;
  int sign_;
  Bindings sizes_;
};

}  // namespace

bool lacks_input(const Value& input, const Inputs& given) {
  return !given.contains(input.name()) && !input.initializer() && input.declared_type().kind != Type::Kind::Optional;
}

bool lacks_inputs(const Graph& graph, const Inputs& given) {
  return std::any_of(graph.inputs().begin(), graph.inputs().end(),
                     [&](const Value* input) { return lacks_input(*input, given); });
}

Inputs with_random_inputs(const Graph& graph, const Shapes& shapes, Inputs given, const RandomChoice& choice) {
  for (const auto& [name, value] : shapes.inference().inputs().assumptions().values) given.emplace(name, value);
  RandomData random(choice, choose_sizes(graph, shapes, given, choice));
  for (const Value* input : graph.inputs()) {
    if (!lacks_input(*input, given)) continue;
    given[input->name()] = random.make(shapes.type(*input));
  }
  return given;
}

Inputs random_inputs(Analyses& analyses, uint64_t seed, Inputs given) {
  return with_random_inputs(analyses.model().graph(), analyses.get<Shapes>(), std::move(given), {.seed = seed});
}

std::string describe_inputs(const Graph& graph, const Inputs& inputs) {
  constexpr size_t most_shown = 4;
  std::vector<std::string> parts;
  for (const Value* input : graph.inputs()) {
    const auto found = inputs.find(input->name());
    if (found == inputs.end() || parts.size() == most_shown) continue;
    parts.push_back(fmt::format("{}: {}", printable(input->name()), execution::describe(found->second)));
  }
  if (inputs.size() > parts.size()) parts.push_back(fmt::format("and {} more", inputs.size() - parts.size()));
  return parts.empty() ? "no inputs" : fmt::to_string(fmt::join(parts, ", "));
}

}  // namespace onnxray::tools
