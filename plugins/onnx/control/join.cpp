#include "join.h"

#include <fmt/format.h>

#include <algorithm>

#include "onnxray/rewrite/matching.h"

namespace onnxray::ops::control {
namespace {

Type join_types(const NodeContext& node, const Type& first, const Type& second, const JoinNumbers& numbers) {
  if (first.kind == Type::Kind::Unknown || second.kind == Type::Kind::Unknown) {
    // Both have one type in a valid model.
    const Type& known = first.kind == Type::Kind::Unknown ? second : first;
    return known.is_tensor() ? Type::tensor(known.element_type) : Type{};
  }
  const bool typed = first.element_type != ElementType::Unknown && second.element_type != ElementType::Unknown;
  if (first.kind != second.kind || (typed && first.element_type != second.element_type)) {
    node.fail(
        fmt::format("a value cannot be both {} and {}", printable(first.to_string()), printable(second.to_string())));
  }
  Type type{first.kind, first.element_type != ElementType::Unknown ? first.element_type : second.element_type};
  if (first.inner && second.inner) {
    type.inner = std::make_shared<const Type>(join_types(node, *first.inner, *second.inner, numbers));
  }
  if (first.shape && second.shape && first.shape->size() == second.shape->size()) {
    type.shape.emplace();
    for (size_t axis = 0; axis < first.shape->size(); ++axis) {
      type.shape->push_back(numbers((*first.shape)[axis], (*second.shape)[axis], true));
    }
  }
  return type;
}

/// Null if it is large, or its file is absent.
const Tensor* small_content(const Inferred& value) {
  return value.content && value.content->size() <= Inferred::max_elements ? rewrites::try_load(value.content) : nullptr;
}

bool have_one_content(const Inferred& first, const Inferred& second) {
  if (first.content == second.content) return true;
  const Tensor* a = small_content(first);
  const Tensor* b = small_content(second);
  return a != nullptr && b != nullptr && a->element_type() != ElementType::String && a->shape() == b->shape() &&
         std::ranges::equal(a->bytes(), b->bytes());
}

/// Empty unless it is a small tensor of signed integers or bools.
std::vector<Fraction> integer_elements(const Inferred& value) {
  const ElementType type = value.type.element_type;
  if (type != ElementType::Bool && !(is_integer(type) && is_signed(type))) return {};
  const Tensor* tensor = small_content(value);
  if (tensor == nullptr) return value.elements;
  std::vector<Fraction> elements;
  for (const int64_t number : tensor->to_vector<int64_t>()) elements.push_back({number});
  return elements;
}

Inferred as_optional(const Inferred& value) {
  if (value.type.kind == Type::Kind::Optional || value.type.kind == Type::Kind::Unknown) return value;
  return {.type = Type::optional(value.type), .length = 1, .items = {value}};
}

}  // namespace

Inferred join(const NodeContext& node, const Inferred& first, const Inferred& second, const JoinNumbers& numbers) {
  const auto is_optional = [](const Inferred& value) { return value.type.kind == Type::Kind::Optional; };
  if (is_optional(first) != is_optional(second) && first.type.kind != Type::Kind::Unknown &&
      second.type.kind != Type::Kind::Unknown) {
    return join(node, as_optional(first), as_optional(second), numbers);
  }
  const bool is_container = first.type.inner && first.type.kind == second.type.kind;
  Inferred joint;
  // An empty container has no items whose shapes would count.
  if (is_container && (first.length == 0 || second.length == 0)) {
    joint.type = first.length == 0 ? second.type : first.type;
  } else {
    joint.type = join_types(node, first.type, second.type, numbers);
  }
  if (is_container) {
    joint.length = numbers(first.length, second.length, true);
    for (size_t i = 0; first.items.size() == second.items.size() && i < first.items.size(); ++i) {
      joint.items.push_back(join(node, first.items[i], second.items[i], numbers));
    }
  } else if (first.content && have_one_content(first, second)) {
    joint.content = first.content;
  } else if (first.type.shape == second.type.shape) {
    const std::vector<Fraction> a = integer_elements(first);
    const std::vector<Fraction> b = integer_elements(second);
    for (size_t i = 0; a.size() == b.size() && i < a.size(); ++i) {
      joint.elements.push_back({numbers(a[i].numerator, b[i].numerator, false)});
    }
    if (std::ranges::all_of(joint.elements, &Fraction::is_unknown)) joint.elements.clear();
  }
  return joint;
}

Type common_type(const ShapeContext& node, const Type& first, const Type& second) {
  return join_types(node, first, second, [&](const Dim& a, const Dim& b, bool) {
    return a == b || node.proves(eq(a, b)) ? a : Dim::unknown();
  });
}

Type without_local_sizes(const ShapeContext& node, Type type) {
  if (type.inner) type.inner = std::make_shared<const Type>(without_local_sizes(node, *type.inner));
  if (!type.shape) return type;
  for (Dim& dim : *type.shape) {
    if (node.is_local(dim)) dim = Dim::unknown();
  }
  return type;
}

void require_outputs(const NodeContext& node, const Graph& graph, size_t count) {
  if (graph.outputs().size() == count) return;
  node.fail(fmt::format("its graph {} must have {} outputs, but has {}", in_quotes(graph.name()), count,
                        graph.outputs().size()));
}

}  // namespace onnxray::ops::control
