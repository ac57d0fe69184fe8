#include "onnxray/execution/input_sizes.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace onnxray::execution {
namespace {

bool is_as_analyzed(const Tensor& tensor, const Type& type, const Bindings& sizes) {
  if (type.kind == Type::Kind::Optional) return !type.inner || is_as_analyzed(tensor, *type.inner, sizes);
  if (!type.is_tensor() || !type.shape || type.element_type != tensor.element_type()) return false;
  return std::ranges::equal(*type.shape, tensor.shape(),
                            [&](const Dim& dim, int64_t size) { return dim.evaluate(sizes) == size; });
}

}  // namespace

InputSizes::InputSizes(const Graph& graph, const Shapes& shapes)
    : graph_(&graph),
      shapes_(&shapes),
      limits_(shapes.inference().assumptions().limits),
      requirements_(shapes.inference().requirements()) {
  for (size_t input = 0; input < graph.inputs().size(); ++input) {
    const Type& type = shapes.type(*graph.inputs()[input]);
    const Type& tensor = type.kind == Type::Kind::Optional && type.inner ? *type.inner : type;
    for (size_t axis = 0; tensor.is_tensor() && tensor.shape && axis < tensor.shape->size(); ++axis) {
      const Dim& dim = (*tensor.shape)[axis];
      if (!dim.is_symbol()) continue;
      sources_.push_back({dim.to_string(), input, axis, Facts().bounds(dim)});
      if (type.is_tensor()) always_given_.insert(dim.to_string());
    }
  }
}

bool InputSizes::decide(const Dim& dim) const {
  if (dim.is_integer()) return true;
  if (dim.is_unknown()) return false;
  return std::ranges::all_of(dim.symbols(),
                             [&](const Dim& symbol) { return always_given_.contains(symbol.to_string()); });
}

std::optional<Bindings> InputSizes::bind(std::span<const Datum> inputs) const {
  Bindings sizes;
  for (const auto& [name, input, axis, assumed] : sources_) {
    if (inputs[input].kind() != Datum::Kind::Tensor) continue;
    const Sizes& shape = inputs[input].tensor().shape();
    if (axis >= shape.size() || !assumed.contains(shape[axis])) return std::nullopt;
    if (sizes.emplace(name, shape[axis]).first->second != shape[axis]) return std::nullopt;
  }
  for (const Condition& limit : limits_) {
    if (limit.evaluate(sizes) == false) return std::nullopt;
  }
  check(requirements_, sizes);
  for (size_t i = 0; i < inputs.size(); ++i) {
    const bool is_tensor = inputs[i].kind() == Datum::Kind::Tensor;
    if (is_tensor && !is_as_analyzed(inputs[i].tensor(), shapes_->type(*graph_->inputs()[i]), sizes))
      return std::nullopt;
  }
  return sizes;
}

void InputSizes::check(std::span<const Requirement> requirements, const Bindings& sizes) const {
  for (const Requirement& requirement : requirements) {
    if (requirement.condition.evaluate(sizes) == false) throw broken(requirement, sizes);
  }
}

Error InputSizes::broken(const Requirement& requirement, const Bindings& sizes) const {
  Diagnostic diagnostic{requirement.node->place(), fmt::format("the input sizes must meet {}: {}",
                                                               requirement.condition.to_string(), requirement.reason)};
  std::set<std::string> names;
  for (const Comparison& comparison : requirement.condition.alternatives()) {
    for (const Dim& symbol : comparison.difference.symbols()) names.insert(symbol.to_string());
  }
  for (const std::string& name : names) {
    const auto source = std::ranges::find(sources_, name, &Source::name);
    if (source == sources_.end() || !sizes.contains(name)) continue;
    diagnostic.notes.push_back(fmt::format("{} is {}, from axis {} of input {}", name, sizes.at(name), source->axis,
                                           in_quotes(graph_->inputs()[source->input]->name())));
  }
  return Error(std::move(diagnostic));
}

}  // namespace onnxray::execution
