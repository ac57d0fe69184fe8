#include "assumptions/input_value.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "onnxray/diagnostics.h"
#include "tensor/exact_conversion.h"

namespace onnxray::detail {
namespace {

std::optional<Sizes> fitting_sizes(const Tensor& stated, const std::optional<Shape>& shape) {
  if (!shape) return stated.shape() == Sizes{1} ? Sizes() : stated.shape();
  const auto fits = [](const Dim& dim, int64_t size) { return !dim.is_integer() || dim == size; };
  return std::ranges::equal(*shape, stated.shape(), fits) ? stated.shape() : shape_for_list(stated.size(), *shape);
}

}  // namespace

std::optional<Sizes> shape_for_list(int64_t count, const Shape& shape) {
  const auto is_fixed = [](const Dim& dim) { return dim.is_integer() && dim.integer() >= 0; };
  Sizes sizes;
  for (const Dim& dim : shape) sizes.push_back(is_fixed(dim) ? dim.integer() : 1);
  const auto free = std::find_if_not(shape.rbegin(), shape.rend(), is_fixed);
  if (const int64_t fixed = element_count(sizes); free != shape.rend() && fixed != 0)
    sizes[shape.rend() - free - 1] = count / fixed;
  return element_count(sizes) == count ? std::optional(sizes) : std::nullopt;
}

Tensor as_input_value(const Tensor& stated, const Type& type) {
  const auto refusal = [&](const std::string& given) {
    return Error(fmt::format("it is {}, so its value cannot be {}", printable(type.to_string()), given));
  };
  const ElementType from = stated.element_type();
  const ElementType to = type.element_type;
  if (!type.is_tensor() || !holds_real_numbers(to) || !holds_real_numbers(from)) throw refusal("fixed");
  if (from == ElementType::Bool && to != ElementType::Bool) throw refusal("true or false");
  const std::optional<Sizes> sizes = fitting_sizes(stated, type.shape);
  if (!sizes) throw refusal(fmt::format("a list of {}", stated.size()));

  Tensor value(to, *sizes);
  const std::vector<double> reals = stated.to_vector<double>();
  if (std::ranges::any_of(reals, [](double real) { return std::isnan(real); })) throw refusal("nan");
  // A whole number that is stated for a float may be rounded too.
  const auto changed = assign_exactly(value, is_floating(to) ? Tensor::of(stated.shape(), reals) : stated);
  if (changed) throw refusal(fmt::to_string(reals[*changed]));
  return value;
}

}  // namespace onnxray::detail
