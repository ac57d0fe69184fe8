// The functions that conditions may call.

#include <algorithm>
#include <array>
#include <set>

#include "onnxray/flow/walk.h"
#include "onnxray/rewrite/matching.h"
#include "rewrite/evaluator.h"

namespace onnxray::detail {
namespace {

using Arguments = const ProvedItems&;

template <class Range> Proved list_from(const Range& range) {
  return Proved::list(ProvedItems(range.begin(), range.end()));
}

/// Calls `function` if the first argument is a value.
template <Proved (*function)(Evaluator&, const Value&)> Proved on_value(Evaluator& evaluator, Arguments arguments) {
  const auto* value = arguments[0].as<const Value*>();
  return value != nullptr ? function(evaluator, **value) : arguments[0].unproved();
}

/// The same for a test that fails for what is absent.
template <Proved (*test)(Evaluator&, const Value&)> Proved test_value(Evaluator& evaluator, Arguments arguments) {
  return arguments[0].as<Absent>() != nullptr ? false : on_value<test>(evaluator, arguments);
}

template <Proved (*function)(Evaluator&, const ProvedItems&)>
Proved on_list(Evaluator& evaluator, Arguments arguments) {
  const ProvedItems* items = arguments[0].items();
  return items != nullptr && evaluator.spend(items->size()) ? function(evaluator, *items) : arguments[0].unproved();
}

const Shape* known_shape(Evaluator& evaluator, const Value& value) {
  const Type& type = evaluator.known(value).type;
  return type.is_tensor() && type.shape ? &*type.shape : nullptr;
}

Proved rank_function(Evaluator& evaluator, const Value& value) {
  const Shape* shape = known_shape(evaluator, value);
  return shape != nullptr ? Dim(std::ssize(*shape)) : Proved();
}

Proved shape_function(Evaluator& evaluator, const Value& value) {
  const Shape* shape = known_shape(evaluator, value);
  return shape != nullptr ? list_from(*shape) : Proved();
}

Proved size_function(Evaluator& evaluator, const Value& value) {
  const Shape* shape = known_shape(evaluator, value);
  return shape != nullptr ? product(*shape) : Proved();
}

Proved type_function(Evaluator& evaluator, const Value& value) {
  const std::optional<std::string> name = type_name(evaluator.known(value).type);
  return name ? *name : Proved();
}

Proved elements_up_to(int64_t most, Evaluator& evaluator, const Value& value) {
  const Inferred& known = evaluator.known(value);
  const ElementType type = known.type.is_tensor() ? known.type.element_type : ElementType::Unknown;
  const bool is_whole = is_integer(type) || type == ElementType::Bool;
  const TensorPtr content = is_whole || is_floating(type) ? evaluator.content(value) : nullptr;
  const bool suits = content && content->size() <= most && evaluator.spend(content->size());
  ProvedItems items;
  if (const Tensor* tensor = suits ? rewrites::try_load(content) : nullptr) {
    if (is_whole) {
      for (const int64_t integer : tensor->to_vector<int64_t>()) items.emplace_back(Dim(integer));
    } else {
      for (const double real : tensor->to_vector<double>())
        items.push_back(type == ElementType::Double ? Proved(real) : Proved(static_cast<float>(real)));
    }
    return Proved::list(std::move(items));
  }
  if (!is_whole || known.elements.empty()) return {};
  for (const Fraction& element : known.elements) {
    if (element.is_unknown() || element.denominator != 1) return {};
    items.emplace_back(element.numerator);
  }
  return Proved::list(std::move(items));
}

Proved elements_function(Evaluator& evaluator, const Value& value) { return elements_up_to(1 << 20, evaluator, value); }
Proved value_function(Evaluator& evaluator, const Value& value) { return evaluator.value_of(value); }
Proved is_constant_function(Evaluator& evaluator, const Value& value) { return evaluator.is_constant(value); }
Proved is_input_function(Evaluator& /*evaluator*/, const Value& value) { return is_model_input(value); }
Proved is_output_function(Evaluator& /*evaluator*/, const Value& value) { return value.is_output(); }

Proved is_absent_function(Evaluator& /*evaluator*/, Arguments arguments) {
  return arguments[0].as<Unproved>() != nullptr ? arguments[0] : arguments[0].as<Absent>() != nullptr;
}

Proved is_fixed_function(Evaluator& /*evaluator*/, Arguments arguments) {
  Junction all(false);
  for (const Proved& size : arguments[0].items() != nullptr ? *arguments[0].items() : arguments)
    all.add(size.integer() ? Proved(true) : size.unproved());
  return all.result();
}

Proved producer_function(Evaluator& /*evaluator*/, const Value& value) {
  return value.producer() != nullptr ? Proved(value.producer()) : Absent();
}

Proved readers_function(Evaluator& evaluator, const Value& value) {
  if (!evaluator.spend(value.uses().size())) return {};
  std::vector<const Node*> readers;
  for (const Use& use : value.uses()) readers.push_back(use.node);
  std::ranges::sort(readers, {}, &Node::id);
  readers.erase(std::unique(readers.begin(), readers.end()), readers.end());
  return list_from(readers);
}

Proved op_function(Evaluator& /*evaluator*/, Arguments arguments) {
  const auto* node = arguments[0].as<const Node*>();
  if (node == nullptr) return arguments[0].as<Absent>() != nullptr ? Proved(std::string("none")) : Proved();
  return (*node)->domain().empty() ? (*node)->op_type() : (*node)->domain() + "." + (*node)->op_type();
}

Proved attribute_function(Evaluator& evaluator, Arguments arguments) {
  const auto* node = arguments[0].as<const Node*>();
  const auto* name = arguments[1].as<std::string>();
  return node != nullptr && name != nullptr ? attribute_or_default(evaluator.registry(), **node, *name) : Proved();
}

template <bool decisive> Proved junction_function(Evaluator& /*evaluator*/, const ProvedItems& items) {
  Junction junction(decisive);
  for (const Proved& item : items) junction.add(item);
  return junction.result();
}

Proved len_function(Evaluator& /*evaluator*/, Arguments arguments) {
  return arguments[0].items() != nullptr ? Proved(Dim(std::ssize(*arguments[0].items()))) : arguments[0].unproved();
}

Proved product_function(Evaluator& /*evaluator*/, const ProvedItems& items) {
  Dim result = 1;
  for (const Proved& item : items) {
    if (item.as<Dim>() == nullptr) return item.unproved();
    result *= *item.as<Dim>();
  }
  return result;
}

template <Dim (*choose)(const Dim&, const Dim&)>
Proved extreme_function(Evaluator& /*evaluator*/, Arguments arguments) {
  for (const Proved& argument : arguments) {
    if (argument.as<Dim>() == nullptr) return argument.unproved();
  }
  return choose(*arguments[0].as<Dim>(), *arguments[1].as<Dim>());
}

Proved range_function(Evaluator& evaluator, Arguments arguments) {
  constexpr int64_t longest = 1 << 20;
  const std::optional<int64_t> count = arguments[0].integer();
  if (!count || *count > longest || !evaluator.spend(std::max<int64_t>(*count, 0))) return arguments[0].unproved();
  ProvedItems items;
  for (int64_t i = 0; i < *count; ++i) items.emplace_back(Dim(i));
  return Proved::list(std::move(items));
}

/// Of integers, or of lists of them.
Proved is_distinct_function(Evaluator& evaluator, const ProvedItems& items) {
  std::set<Sizes> seen;
  for (const Proved& item : items) {
    Sizes key;
    for (const Proved& part : item.items() != nullptr ? std::span(*item.items()) : std::span(&item, 1)) {
      if (!part.integer() || !evaluator.spend(1)) return part.unproved();
      key.push_back(*part.integer());
    }
    if (!seen.insert(std::move(key)).second) return false;
  }
  return true;
}

}  // namespace

Proved Evaluator::value_of(const Value& value) {
  const Shape* shape = known_shape(*this, value);
  if (shape == nullptr) return {};
  const bool is_number = is_floating(known(value).type.element_type) ? product(*shape) == 1 : shape->empty();
  if (!is_number && shape->size() != 1) return {};
  Proved elements = elements_up_to(Inferred::max_elements, *this, value);
  return is_number && elements.items() != nullptr ? elements.items()->front() : elements;
}

Proved attribute_or_default(const Registry& registry, const Node& node, std::string_view name) {
  if (const Attribute* own = node.find_attribute(name)) return Proved::of(own->value);
  for (const int opset : {node.opset(), registry.newest_opset(node.domain()).value_or(node.opset())}) {
    const Operator* definition = registry.find_operator(node.domain(), node.op_type(), opset);
    if (definition == nullptr) continue;
    const auto declared = std::ranges::find(definition->attributes, name, &Attribute::name);
    if (declared != definition->attributes.end()) return Proved::of(declared->value);
  }
  return Absent();
}

std::span<const ConditionFunction> condition_functions() {
  using enum ConditionFunction::Takes;
  static constexpr auto functions = std::to_array<ConditionFunction>({
      {"rank", Value, 1, on_value<rank_function>},
      {"shape", Value, 1, on_value<shape_function>},
      {"size", Value, 1, on_value<size_function>},
      {"type", Value, 1, on_value<type_function>},
      {"value", Value, 1, on_value<value_function>},
      {"elements", Value, 1, on_value<elements_function>},
      {"is_constant", Value, 1, test_value<is_constant_function>},
      {"is_input", Value, 1, test_value<is_input_function>},
      {"is_output", Value, 1, test_value<is_output_function>},
      {"is_absent", ValueOrAttribute, 1, is_absent_function},
      {"is_fixed", Other, 1, is_fixed_function},
      {"producer", Value, 1, on_value<producer_function>},
      {"readers", Value, 1, on_value<readers_function>},
      {"op", Other, 1, op_function},
      {"attribute", Other, 2, attribute_function},
      {"all", Other, 1, on_list<junction_function<false>>},
      {"any", Other, 1, on_list<junction_function<true>>},
      {"len", Other, 1, len_function},
      {"product", Other, 1, on_list<product_function>},
      {"is_distinct", Other, 1, on_list<is_distinct_function>},
      {"min", Other, 2, extreme_function<min>},
      {"max", Other, 2, extreme_function<max>},
      {"range", Other, 1, range_function},
  });
  return functions;
}

}  // namespace onnxray::detail
