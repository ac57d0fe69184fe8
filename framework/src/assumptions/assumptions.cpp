#include "onnxray/assumptions.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "algebra/polynomial.h"
#include "algebra/syntax.h"

namespace onnxray {
namespace {

template <class Real> std::string listed_reals(const std::vector<Real>& reals) {
  std::string text;
  for (const Real real : reals) {
    if (!text.empty()) text += ", ";
    // As -0 it would be read as an integer, which has no sign.
    text += real == 0 && std::signbit(real) ? "-0.0" : fmt::format("{}", real);
  }
  return '[' + text + ']';
}

/// `parse_input_value` reads the same numbers from it.
std::string listed_elements(const Tensor& value) {
  const ElementType type = value.element_type();
  if (type == ElementType::Double) return listed_reals(value.to_vector<double>());
  if (is_floating(type)) return listed_reals(value.to_vector<float>());
  if (type == ElementType::UInt64) return fmt::format("[{}]", fmt::join(value.to_vector<uint64_t>(), ", "));
  return fmt::format("[{}]", fmt::join(value.to_vector<int64_t>(), ", "));
}

}  // namespace

std::vector<std::string> Assumptions::texts() const {
  std::vector<std::string> all;
  for (const auto& [name, range] : dims) {
    const std::string spelled = algebra::spell(Dim::symbol(name));
    if (range.low == range.high) {
      all.push_back(fmt::format("{} == {}", spelled, range.low));
      continue;
    }
    if (range.low > 0) all.push_back(fmt::format("{} >= {}", spelled, range.low));
    if (algebra::has_high(range)) all.push_back(fmt::format("{} <= {}", spelled, range.high));
  }
  for (const auto& [name, value] : values)
    all.push_back(fmt::format("{} == {}", algebra::spell(Dim::symbol(name)), listed_elements(value)));
  for (const Condition& limit : limits) all.push_back(limit.to_string());
  return all;
}

void Assumptions::add(const Assumptions& other) {
  for (const auto& [name, range] : other.dims) {
    Interval& own = dims.try_emplace(name, range).first->second;
    own = algebra::intersection(own, range);
    if (own.low > own.high) throw Error("the ranges of the dimension " + in_quotes(name) + " have no size in common");
  }
  for (const auto& [name, value] : other.values) {
    const Tensor& own = values.try_emplace(name, value).first->second;
    if (own.to_vector<float>() == value.to_vector<float>()) continue;  // one may have been read from text
    throw Error("input " + in_quotes(name),
                fmt::format("it cannot be both {} and {}", listed_elements(own), listed_elements(value)));
  }
  for (const Condition& limit : other.limits) {
    const auto is_same = [&](const Condition& own) { return own.to_string() == limit.to_string(); };
    if (std::ranges::none_of(limits, is_same)) limits.push_back(limit);
  }
  one_size_per_name = one_size_per_name || other.one_size_per_name;
}

}  // namespace onnxray
