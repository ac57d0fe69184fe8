#include "onnx/tensor/rules.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace onnxray::ops::tensors {
namespace {

/// Integers that are in the tensor unless it is empty: all that are known, or the extremes.
std::vector<Dim> integers_in(const Operand& operand) {
  std::vector<Dim> found = operand.inferred().occurring;
  for (const Fraction& element : operand.inferred().elements) {
    if (!element.is_unknown()) found.push_back(element.numerator);
  }
  if (const std::optional<Sizes> known = operand.known_integers(); known && !known->empty()) {
    const auto [lowest, highest] = std::ranges::minmax(*known);
    found = {lowest, highest};
  }
  return found;
}

/// Where it is not known which of `axes` an integer in the index tuples addresses, it must fit one of them.
void require_tuples_within(ShapeContext& node, std::span<const Dim> axes) {
  // ONNX Runtime does not look at the indices into empty data.
  const Condition unused = is_empty(node.input(1).shape()) || is_empty(node.input(0).shape());
  if (std::ranges::all_of(axes, &Dim::is_integer) && node.input(1).content() != nullptr) return;
  const std::vector<std::vector<Dim>>& columns = node.input(1).inferred().columns;
  for (size_t i = 0; columns.size() == axes.size() && i < axes.size(); ++i) {
    for (const Dim& index : columns[i]) {
      node.require(lt(index, axes[i]) || unused, "the indices must lie within the data");
      node.require(ge(index, -axes[i]) || unused, "the indices must lie within the data");
    }
  }
  for (const Dim& index : integers_in(node.input(1))) {
    Condition below_end = unused;
    Condition above_start = unused;
    for (const Dim& size : axes) {
      below_end |= lt(index, size);
      above_start |= ge(index, -size);
    }
    node.require(below_end, "the indices must lie within the data");
    node.require(above_start, "the indices must lie within the data");
  }
}

}  // namespace

Dim least(const ShapeContext& node, const Dim& a, const Dim& b) {
  if (node.proves(le(a, b))) return a;
  return node.proves(le(b, a)) ? b : min(a, b);
}

Dim greatest(const ShapeContext& node, const Dim& a, const Dim& b) {
  if (node.proves(ge(a, b))) return a;
  return node.proves(ge(b, a)) ? b : max(a, b);
}

Shape as_dims(const Sizes& sizes) { return {sizes.begin(), sizes.end()}; }

Shape unknown_sizes(ShapeContext& node, size_t rank, const std::string& reason) {
  Shape shape(rank);
  for (Dim& size : shape) size = node.unknown_size(reason);
  return shape;
}

std::vector<size_t> first_axes(size_t count) {
  std::vector<size_t> axes(count);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

std::optional<size_t> list_length(const Operand& list) {
  if (!list.has_rank()) return std::nullopt;
  const Dim count = list.element_count();
  if (!count.is_integer()) return std::nullopt;
  if (count.integer() > Inferred::max_elements && list.content() == nullptr) return std::nullopt;
  return count.integer();
}

std::vector<Dim> whole_numbers(ShapeContext& node, const Operand& numbers) {
  if (!is_floating(numbers.element_type())) return numbers.integers();
  if (const Tensor* content = numbers.content()) return as_dims(content->to_vector<int64_t>());
  const std::optional<size_t> count = list_length(numbers);
  if (!count) node.give_up("the length of a list of sizes is unknown");
  const std::vector<Fraction> known = numbers.fractions().value_or(std::vector<Fraction>(*count));
  std::vector<Dim> whole;
  for (const Fraction& number : known) {
    const bool usable = !number.is_unknown() && node.proves(ge(number.numerator, 0));
    whole.push_back(usable ? floor_div(number.numerator, number.denominator) : node.data_dependent());
  }
  return whole;
}

void require_index_type(const ShapeContext& node, size_t input) {
  const ElementType type = node.input(input).element_type();
  if (type != ElementType::Int64 && type != ElementType::Int32 && type != ElementType::Unknown) {
    node.fail(fmt::format("input {} must be int32 or int64, not {}", input, name_of(type)));
  }
}

void keeps_all_elements(ShapeContext& node) {
  const std::vector<Dim>& occurring = node.input(0).inferred().occurring;
  if (!occurring.empty()) node.output(0).occurring = occurring;
}

void require_indices_within(ShapeContext& node, const Operand& indices, const Dim& size) {
  if (!indices.has_rank()) return;
  const Condition unused = is_empty(indices.shape());
  if (unused.is_true()) return;
  for (const Dim& index : integers_in(indices)) {
    if (index.is_integer() && size.is_integer() && unused.is_false()) {
      if (index.integer() >= -size.integer() && index.integer() < size.integer()) continue;
      node.fail(fmt::format("index {} is out of range for an axis of size {}", index.integer(), size.integer()));
    }
    node.require(lt(index, size) || unused, "the indices must lie within the data");
    node.require(ge(index, -size) || unused, "the indices must lie within the data");
  }
  node.require(ge(size, 1) || unused, "an axis that is indexed must not be empty");
}

const Shape& require_element_indices(ShapeContext& node) {
  require_index_type(node, 1);
  const size_t rank = node.input(node.input(1).has_rank() ? 1 : 0).rank();
  const Operand data = node.input(0).with_rank(rank);
  const Operand indices = node.input(1).with_rank(rank);
  const size_t axis = node.axis(node.attribute<int64_t>("axis"), rank);
  for (size_t other = 0; other < rank; ++other) {
    if (other != axis) node.require(le(indices[other], data[other]), "the indices must not be larger than the data");
  }
  require_indices_within(node, indices, data[axis]);
  return indices.shape();
}

Shape addressed_shape(ShapeContext& node, int64_t batch_axes) {
  require_index_type(node, 1);
  const Shape& data = node.input(0).with_min_rank(1).shape();
  const Shape& indices = node.input(1).with_min_rank(1).shape();
  if (batch_axes < 0 || batch_axes >= std::min(std::ssize(data), std::ssize(indices))) {
    node.fail(fmt::format("batch_dims is {}, but must be from 0 to below the inputs' ranks", batch_axes));
  }
  node.require(le(indices.back(), std::ssize(data) - batch_axes), "an index must not have more axes than the data");
  const Dim length = node.facts().simplify(indices.back());
  if (!length.is_integer()) node.give_up("the rank depends on the indices' last size, " + length.to_string());
  require_tuples_within(node, std::span(data).subspan(batch_axes, length.integer()));
  Shape shape(indices.begin(), indices.end() - 1);
  shape.insert(shape.end(), data.begin() + batch_axes + length.integer(), data.end());
  return shape;
}

}  // namespace onnxray::ops::tensors
