#include "onnx/math/elements.h"

#include <algorithm>

#include "onnxray/opkit/indexing.h"

namespace onnxray::ops::math {
namespace {

template <class Rule> void map_occurring(ShapeContext& node, size_t input, Rule rule) {
  if (!is_integer(node.input(input).element_type()) || !is_integer(node.output(0).type.element_type)) return;
  for (const Dim& number : node.input(input).inferred().occurring) {
    const Fraction result = rule(Fraction{number});
    if (!result.is_unknown()) node.output(0).occurring.push_back(result.numerator);
  }
}

constexpr size_t most_pairs = 8;

/// Whether broadcasting pairs each element of one tensor with each of the other, as it does a row and a column.
bool meet_in_all_pairs(const Shape& a, const Shape& b) {
  for (size_t back = 1; back <= std::min(a.size(), b.size()); ++back) {
    if (a[a.size() - back] != 1 && b[b.size() - back] != 1) return false;
  }
  return true;
}

}  // namespace

std::optional<Sizes> small_sizes(const Shape& shape) {
  int64_t count = 1;
  for (const Dim& dim : shape) {
    if (!dim.is_integer() || dim.integer() < 1 || dim.integer() > Inferred::max_elements / count) return std::nullopt;
    count *= dim.integer();
  }
  Sizes sizes;
  for (const Dim& dim : shape) sizes.push_back(dim.integer());
  return sizes;
}

std::optional<Sizes> followed_sizes(ShapeContext& node) {
  for (size_t index = 0; index < node.input_count(); ++index) {
    if (!node.has_input(index) || node.input(index).inferred().elements.empty()) continue;
    const Type& type = node.output(0).type;
    return type.shape && type.element_type != ElementType::Unknown ? small_sizes(*type.shape) : std::nullopt;
  }
  return std::nullopt;
}

std::vector<Fraction> elements_of(const Operand& input, const Sizes& sizes) {
  const std::optional<Sizes> own_sizes = input.has_rank() ? small_sizes(input.shape()) : std::nullopt;
  std::optional<std::vector<Fraction>> own = own_sizes ? input.fractions() : std::nullopt;
  if (!own) return std::vector<Fraction>(element_count(sizes));
  if (std::ssize(*own) == element_count(sizes)) return std::move(*own);
  if (own->size() == 1) return std::vector<Fraction>(element_count(sizes), own->front());
  std::vector<Fraction> stretched;
  for (const int64_t offset : strided_offsets(sizes, broadcast_strides(*own_sizes, sizes.size())))
    stretched.push_back((*own)[offset]);
  return stretched;
}

void set_elements(ShapeContext& node, std::vector<Fraction> elements) {
  if (!std::ranges::all_of(elements, &Fraction::is_unknown)) node.output(0).elements = std::move(elements);
}

void follow_elements(ShapeContext& node, ElementMath::Unary rule) {
  const ElementMath math(node, node.output(0).type.element_type);
  map_occurring(node, 0, [&](const Fraction& x) { return (math.*rule)(x); });
  node.output(0).has_ends = node.input(0).inferred().has_ends && node.output(0).occurring.size() == 2;
  const std::optional<Sizes> sizes = followed_sizes(node);
  if (!sizes) return;
  std::vector<Fraction> elements = elements_of(node.input(0), *sizes);
  for (Fraction& element : elements) element = (math.*rule)(element);
  set_elements(node, std::move(elements));
}

void follow_elements(ShapeContext& node, ElementMath::Binary rule) {
  const std::optional<Sizes> sizes = followed_sizes(node);
  if (!sizes) return;
  const ElementMath math(node, node.output(0).type.element_type);
  std::vector<Fraction> elements = elements_of(node.input(0), *sizes);
  for (size_t input = 1; input < node.input_count(); ++input) {
    const std::vector<Fraction> others = elements_of(node.input(input), *sizes);
    for (size_t index = 0; index < elements.size(); ++index)
      elements[index] = (math.*rule)(elements[index], others[index]);
  }
  set_elements(node, std::move(elements));
}

void follow_occurring(ShapeContext& node, ElementMath::Binary rule) {
  if (node.input_count() != 2) return;
  const ElementMath math(node, node.output(0).type.element_type);
  for (const size_t side : {0, 1}) {
    const Operand other = node.input(1 - side);
    if (node.input(side).inferred().occurring.empty() || other.element_count() != 1) continue;
    const Fraction scalar = elements_of(other, {})[0];
    map_occurring(node, side,
                  [&](const Fraction& x) { return side == 0 ? (math.*rule)(x, scalar) : (math.*rule)(scalar, x); });
    node.output(0).has_ends = node.input(side).inferred().has_ends && node.output(0).occurring.size() == 2 &&
                              node.input(1 - side).inferred().occurring.empty();
  }
  const std::vector<Dim>& left = node.input(0).inferred().occurring;
  const std::vector<Dim>& right = node.input(1).inferred().occurring;
  const size_t pairs = left.size() * right.size();
  if (pairs == 0 || pairs > most_pairs || !node.output(0).occurring.empty()) return;
  if (!meet_in_all_pairs(node.input(0).shape(), node.input(1).shape())) return;
  for (const Dim& y : right) map_occurring(node, 0, [&](const Fraction& x) { return (math.*rule)(x, Fraction{y}); });
}

}  // namespace onnxray::ops::math
