#include "assumptions/input_value.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "onnxray/diagnostics.h"

namespace onnxray::detail {
namespace {

bool holds_numbers(ElementType type) { return type == ElementType::Bool || is_integer(type) || is_floating(type); }

/// The last free axis takes the elements, unless `stated` has a shape that fits.
std::optional<Sizes> fitting_sizes(const Tensor& stated, const std::optional<Shape>& shape) {
  if (!shape) return stated.shape() == Sizes{1} ? Sizes() : stated.shape();
  const auto fits = [](const Dim& dim, int64_t size) { return !dim.is_integer() || dim == size; };
  if (std::ranges::equal(*shape, stated.shape(), fits)) return stated.shape();
  Sizes sizes;
  for (const Dim& dim : *shape) sizes.push_back(dim.is_integer() ? dim.integer() : 1);
  const auto free = std::find_if_not(shape->rbegin(), shape->rend(), std::mem_fn(&Dim::is_integer));
  if (const int64_t fixed = element_count(sizes); free != shape->rend() && fixed != 0)
    sizes[shape->rend() - free - 1] = stated.size() / fixed;
  return element_count(sizes) == stated.size() ? std::optional(sizes) : std::nullopt;
}

}  // namespace

Tensor as_input_value(const Tensor& stated, const Type& type) {
  const auto refusal = [&](const std::string& given) {
    return Error(fmt::format("it is {}, so its value cannot be {}", printable(type.to_string()), given));
  };
  const ElementType from = stated.element_type();
  const ElementType to = type.element_type;
  if (!type.is_tensor() || !holds_numbers(to) || !holds_numbers(from)) throw refusal("fixed");
  if (from == ElementType::Bool && to != ElementType::Bool) throw refusal("true or false");
  const std::optional<Sizes> sizes = fitting_sizes(stated, type.shape);
  if (!sizes) throw refusal(fmt::format("a list of {}", stated.size()));

  Tensor value(to, *sizes);
  is_floating(from) ? value.assign(stated.to_vector<double>()) : value.assign(stated.to_vector<int64_t>());
  const std::vector<double> wanted = stated.to_vector<double>();
  const std::vector<double> got = value.to_vector<double>();
  for (size_t i = 0; i < wanted.size(); ++i) {
    const bool is_rounded = is_floating(to) && std::abs(wanted[i]) <= largest_of(to);
    if (got[i] != wanted[i] && !is_rounded) throw refusal(fmt::to_string(wanted[i]));
  }
  return value;
}

}  // namespace onnxray::detail
