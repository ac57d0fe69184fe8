#include "steps.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "onnxray/opkit/indexing.h"

namespace onnxray::ops::microsoft {

void require_fit(ShapeContext& node, size_t input, const Shape& shape, std::string_view name) {
  if (!node.has_input(input)) return;
  const Shape& own = node.input(input).with_rank(shape.size()).shape();
  if (own != shape) node.require_equal(own, shape, fmt::format("the shape of {} and the one that is needed", name));
}

void require_count(ShapeContext& node, size_t input, const Dim& count, std::string_view name) {
  if (!node.has_input(input) || !node.input(input).has_rank()) return;
  const Dim own = node.input(input).element_count();
  if (own != count) node.require_equal(own, count, fmt::format("the size of {} and the one that is needed", name));
}

void require_rows(ShapeContext& node, size_t indices, const Dim& rows, const Condition& idle) {
  if (!node.has_input(indices)) return;
  for (const Dim& index : node.input(indices).inferred().occurring) {
    node.require(idle || lt(index, rows), "the table must have a row for each index");
  }
}

void require_type(const ShapeContext& node, size_t input, std::initializer_list<ElementType> types) {
  if (!node.has_input(input)) return;
  const ElementType own = node.input(input).element_type();
  if (own == ElementType::Unknown || std::find(types.begin(), types.end(), own) != types.end()) return;
  std::vector<std::string_view> names;
  for (const ElementType type : types) names.push_back(name_of(type));
  node.fail(fmt::format("input {} is {}; it must be {}", input, name_of(own), fmt::join(names, " or ")));
}

int64_t count_attribute(const NodeContext& node, std::string_view name) {
  constexpr int64_t limit = int64_t{1} << 30;
  const int64_t count = node.attribute<int64_t>(name);
  if (count < 1 || count > limit) node.fail(fmt::format("{} is {}; it must be from 1 to {}", name, count, limit));
  return count;
}

void add_repeated(std::vector<double>& values, const KernelContext& node, size_t input) {
  if (!node.has_input(input) || values.empty()) return;
  const auto terms = node.input(input).to_vector<double>();
  if (terms.empty()) node.fail(fmt::format("input {} is empty", input));
  for (size_t at = 0; at < values.size(); ++at) values[at] += terms[at % terms.size()];
}

void quantize_rounding_last(KernelContext& node, std::vector<double> values, size_t scale) {
  const auto step = node.input(scale).item<double>();
  const double zero = node.has_input(scale + 1) ? node.input(scale + 1).item<double>() : 0;
  for (double& value : values) value = value / step + zero;
  quantize(std::move(values), Tensor::of<float>({}, {1}), nullptr, node.output(0));
}

}  // namespace onnxray::ops::microsoft
