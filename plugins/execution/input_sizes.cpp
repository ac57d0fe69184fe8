#include "execution/input_sizes.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "onnxray/rewrite.h"

namespace onnxray::execution {
namespace {

/// The first place of `word` outside the braces that hold a name.
size_t find_outside_names(std::string_view text, std::string_view word) {
  bool in_name = false;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '{' || text[i] == '}') in_name = text[i] == '{';
    if (!in_name && text.substr(i).starts_with(word)) return i;
  }
  return std::string_view::npos;
}

bool is_as_analyzed(const Tensor& tensor, const Type& type, const Bindings& sizes) {
  if (type.kind == Type::Kind::Optional) return !type.inner || is_as_analyzed(tensor, *type.inner, sizes);
  if (!type.is_tensor() || !type.shape || type.element_type != tensor.element_type()) return false;
  // A name that only an optional input has is not bound, but was assumed to be at least 1.
  return std::equal(
      type.shape->begin(), type.shape->end(), tensor.shape().begin(), tensor.shape().end(),
      [&](const Dim& dim, int64_t size) { return dim.evaluate(sizes).value_or(std::max<int64_t>(size, 1)) == size; });
}

/// The size of each name that the inputs' types declare; nothing if one gets two.
std::optional<Bindings> bind_declared_names(const Graph& graph, std::span<const Datum> inputs) {
  Bindings sizes;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Type& type = graph.inputs()[i]->declared_type();
    if (inputs[i].kind() != Datum::Kind::Tensor || !type.shape) continue;
    const Sizes& given = inputs[i].tensor().shape();
    for (size_t axis = 0; axis < std::min(given.size(), type.shape->size()); ++axis) {
      const Dim& dim = (*type.shape)[axis];
      if (dim.is_symbol() && sizes.emplace(dim.to_string(), given[axis]).first->second != given[axis]) return {};
    }
  }
  return sizes;
}

}  // namespace

Condition parse_condition(std::string_view text) {
  using Compare = Condition (*)(const Dim&, const Dim&);
  static constexpr std::array<std::pair<std::string_view, Compare>, 6> comparisons = {
      {{" == ", eq}, {" != ", ne}, {" >= ", ge}, {" <= ", le}, {" > ", gt}, {" < ", lt}}};
  if (const size_t at = find_outside_names(text, " or "); at != std::string_view::npos) {
    return parse_condition(text.substr(0, at)) || parse_condition(text.substr(at + 4));
  }
  const auto any_size = [](const std::string& name) { return Dim::symbol(name); };
  for (const auto& [sign, compare] : comparisons) {
    const size_t at = find_outside_names(text, sign);
    if (at == std::string_view::npos) continue;
    return compare(Dim::parse(text.substr(0, at), any_size), Dim::parse(text.substr(at + sign.size()), any_size));
  }
  throw Error(in_quotes(text) + " is no comparison");
}

void check_prepared_sizes(const Model& model, std::span<const Datum> inputs) {
  const std::vector<std::string> assumed = prepared_assumptions(model);
  if (assumed.empty()) return;
  std::optional<Bindings> sizes = bind_declared_names(model.graph(), inputs);
  if (!sizes) throw Error("the model was prepared on the assumption that a name has one size");
  std::erase_if(*sizes, [](const auto& named) { return named.second == 0; });
  for (const std::string& text : assumed) {
    std::optional<bool> holds;
    try {
      holds = parse_condition(text).evaluate(*sizes);
    } catch (const Error&) {  // a name with a brace
      continue;
    }
    if (holds == false)
      throw Error("the input sizes must meet " + printable(text) + ", for which the model was prepared");
  }
}

InputSizes::InputSizes(const Graph& graph, const Shapes& shapes)
    : graph_(&graph), shapes_(&shapes), requirements_(shapes.inference().requirements()) {
  const auto& named = shapes.inference().input_dims();
  const std::map<std::string, Interval> ranges(named.begin(), named.end());
  const Facts nothing_learnt;
  // Declared names come first: inference may have put one input's symbol in place of another's.
  for (const bool declared : {true, false}) {
    for (size_t input = 0; input < graph.inputs().size(); ++input) {
      const Value& value = *graph.inputs()[input];
      const Type& type = declared ? value.declared_type() : shapes.type(value);
      for (size_t axis = 0; type.is_tensor() && type.shape && axis < type.shape->size(); ++axis) {
        const Dim& dim = (*type.shape)[axis];
        if (!dim.is_symbol()) continue;
        const auto range = ranges.find(dim.to_string());
        if (range != ranges.end()) sources_.try_emplace(range->first, Source{input, axis, range->second});
        if (!declared) sources_.try_emplace(dim.to_string(), Source{input, axis, nothing_learnt.bounds(dim)});
      }
    }
  }
  for (const std::string& text : shapes.inference().assumptions()) {
    try {
      assumptions_.push_back(parse_condition(text));
    } catch (const Error&) {  // a name with a brace; its range is in `sources_`
      continue;
    }
  }
}

bool InputSizes::decide(const Dim& dim) const {
  if (dim.is_integer()) return true;
  if (dim.is_unknown()) return false;
  const std::vector<Dim> symbols = dim.symbols();
  return std::all_of(symbols.begin(), symbols.end(),
                     [&](const Dim& symbol) { return sources_.contains(symbol.to_string()); });
}

std::optional<Bindings> InputSizes::bind(std::span<const Datum> inputs) const {
  Bindings sizes;
  for (const auto& [name, source] : sources_) {
    const Tensor& tensor = inputs[source.input].tensor();
    if (source.axis >= tensor.rank() || !source.assumed.contains(tensor.shape()[source.axis])) return std::nullopt;
    sizes.emplace(name, tensor.shape()[source.axis]);
  }
  for (const Condition& assumption : assumptions_) {
    if (assumption.evaluate(sizes) == false) return std::nullopt;
  }
  if (!bind_declared_names(*graph_, inputs)) return std::nullopt;
  for (const Requirement& requirement : requirements_) {
    if (requirement.condition.evaluate(sizes) == false) throw broken(requirement, sizes);
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    const bool is_tensor = inputs[i].kind() == Datum::Kind::Tensor;
    if (is_tensor && !is_as_analyzed(inputs[i].tensor(), shapes_->type(*graph_->inputs()[i]), sizes))
      return std::nullopt;
  }
  return sizes;
}

Error InputSizes::broken(const Requirement& requirement, const Bindings& sizes) const {
  Diagnostic diagnostic{requirement.node->place(), fmt::format("the input sizes must meet {}: {}",
                                                               requirement.condition.to_string(), requirement.reason)};
  std::set<std::string> names;
  for (const Comparison& comparison : requirement.condition.alternatives()) {
    for (const Dim& symbol : comparison.difference.symbols()) names.insert(symbol.to_string());
  }
  for (const std::string& name : names) {
    const auto source = sources_.find(name);
    if (source == sources_.end()) continue;
    diagnostic.notes.push_back(fmt::format("{} is {}, from axis {} of input {}", name, sizes.at(name),
                                           source->second.axis,
                                           in_quotes(graph_->inputs()[source->second.input]->name())));
  }
  return Error(std::move(diagnostic));
}

}  // namespace onnxray::execution
