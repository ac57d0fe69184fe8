#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "onnxray/diagnostics.h"
#include "onnxray/execution/concrete.h"
#include "onnxray/tools/compare.h"
#include "onnxray/tools/data.h"

namespace onnxray::tools {
namespace {

constexpr double beyond_measure = std::numeric_limits<double>::infinity();

double gap(double ours, double theirs) {
  if (ours == theirs || (std::isnan(ours) && std::isnan(theirs))) return 0;
  return std::isfinite(ours) && std::isfinite(theirs) ? std::abs(ours - theirs) : beyond_measure;
}

double largest_finite(const std::vector<double>& numbers) {
  double largest = 0;
  for (const double number : numbers) largest = std::isfinite(number) ? std::max(largest, std::abs(number)) : largest;
  return largest;
}

double float_error(const Tensor& got, const Tensor& expected) {
  const std::vector<double> ours = got.to_vector<double>();
  const std::vector<double> theirs = expected.to_vector<double>();
  double error = 0;
  for (size_t i = 0; i < ours.size(); ++i) error = std::max(error, gap(ours[i], theirs[i]));
  return error == 0 ? 0 : error / largest_finite(theirs);
}

std::optional<std::string> float_difference(const Tensor& got, const Tensor& expected, double tolerance) {
  const std::vector<double> ours = got.to_vector<double>();
  const std::vector<double> theirs = expected.to_vector<double>();
  const double rounding = tolerance == 0 ? 0 : std::ldexp(4.0, -significand_bits(got.element_type()));
  const double allowed = std::max(tolerance, rounding) * largest_finite(theirs);
  size_t count = 0;
  size_t first = 0;
  for (size_t i = 0; i < ours.size(); ++i) {
    if (gap(ours[i], theirs[i]) <= allowed) continue;
    if (count++ == 0) first = i;
  }
  if (count == 0) return std::nullopt;
  return fmt::format("{} of {} elements differ; element {} is {:g}, not {:g}", count, ours.size(), first, ours[first],
                     theirs[first]);
}

std::optional<std::string> tensor_difference(const Tensor& got, const Tensor& expected, double tolerance) {
  if (got.element_type() != ElementType::String && std::ranges::equal(got.bytes(), expected.bytes()))
    return std::nullopt;
  if (is_floating(got.element_type())) return float_difference(got, expected, tolerance);
  const std::vector<std::string> ours = element_texts(got);
  const std::vector<std::string> theirs = element_texts(expected);
  const auto [our, their] = std::mismatch(ours.begin(), ours.end(), theirs.begin());
  if (our == ours.end()) return std::nullopt;
  return fmt::format("element {} is {}, not {}", our - ours.begin(), printable(*our), printable(*their));
}

}  // namespace

std::optional<std::string> difference(const Datum& got, const Datum& expected, double tolerance) {
  if (execution::describe(got) != execution::describe(expected)) {
    return fmt::format("it is {}, not {}", execution::describe(got), execution::describe(expected));
  }
  if (got.kind() == Datum::Kind::Tensor) return tensor_difference(got.tensor(), expected.tensor(), tolerance);
  if (got.kind() == Datum::Kind::Map) {
    const std::optional<std::string> keys = difference(got.keys(), expected.keys(), 0);
    return keys ? keys : difference(got.values(), expected.values(), tolerance);
  }
  for (size_t i = 0; got.kind() == Datum::Kind::Sequence && i < got.items().size(); ++i) {
    if (const auto found = difference(got.items()[i], expected.items()[i], tolerance)) {
      return fmt::format("in item {}, {}", i, *found);
    }
  }
  return std::nullopt;
}

double largest_error(const Datum& got, const Datum& expected) {
  if (execution::describe(got) != execution::describe(expected)) return beyond_measure;
  if (got.kind() == Datum::Kind::Tensor)
    return is_floating(got.tensor().element_type()) ? float_error(got.tensor(), expected.tensor()) : 0;
  if (got.kind() == Datum::Kind::Map) return largest_error(got.values(), expected.values());
  double error = 0;
  for (size_t i = 0; got.kind() == Datum::Kind::Sequence && i < got.items().size(); ++i)
    error = std::max(error, largest_error(got.items()[i], expected.items()[i]));
  return error;
}

}  // namespace onnxray::tools
