// How far the converted model is from the original on the samples.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "float16/steps.h"

namespace onnxray::float16 {
namespace {

constexpr double beyond_measure = std::numeric_limits<double>::infinity();

/// The largest difference, as a share of the largest finite value that was expected.
double error_of(const Datum& got, const Datum& expected) {
  if (got.kind() != expected.kind()) return beyond_measure;
  double error = 0;
  if (got.kind() == Datum::Kind::Map) return error_of(got.values(), expected.values());
  if (got.kind() == Datum::Kind::Sequence) {
    if (got.length() != expected.length()) return beyond_measure;
    for (size_t i = 0; i < got.length(); ++i) error = std::max(error, error_of(got.item(i), expected.item(i)));
  }
  if (got.kind() != Datum::Kind::Tensor) return error;
  if (got.tensor().shape() != expected.tensor().shape()) return beyond_measure;
  // Other types lie behind a step, so they can change only where the user has allowed that.
  if (!is_floating(got.tensor().element_type())) return 0;
  const std::vector<float> numbers = got.tensor().to_vector<float>();
  const std::vector<float> wanted = expected.tensor().to_vector<float>();
  double scale = 0;
  for (size_t i = 0; i < numbers.size(); ++i) {
    if (std::isfinite(wanted[i])) scale = std::max<double>(scale, std::abs(wanted[i]));
    if (numbers[i] == wanted[i] || (std::isnan(numbers[i]) && std::isnan(wanted[i]))) continue;
    if (!std::isfinite(numbers[i]) || !std::isfinite(wanted[i])) return beyond_measure;
    error = std::max(error, std::abs(static_cast<double>(numbers[i]) - wanted[i]));
  }
  return error == 0 ? 0 : error / scale;
}

}  // namespace

double measure_error(const Registry& registry, const Model& converted, const Model& original,
                     const std::vector<Inputs>& samples, double tolerance) {
  // The reference backend rounds each value to its type, where a tuned one may compute in float32 throughout.
  const Session after(registry, converted.clone(), {.backend = "reference", .backend_options = {{"analyze", false}}});
  const Session before(registry, original.clone(), {.backend = "reference", .backend_options = {{"analyze", false}}});
  const auto outputs = original.graph().outputs();
  std::vector<double> errors(outputs.size());
  for (const Inputs& sample : samples) {
    const Outputs expected = before.run(sample);
    const Outputs got = after.run(sample);
    for (size_t i = 0; i < errors.size(); ++i) errors[i] = std::max(errors[i], error_of(got[i], expected[i]));
  }
  Diagnostic refusal{"",
                     fmt::format("in float16, the error on the data is more than the tolerance of {:g}", tolerance)};
  double largest = 0;
  for (size_t i = 0; i < errors.size(); ++i) {
    largest = std::max(largest, errors[i]);
    if (errors[i] <= tolerance) continue;
    refusal.notes.push_back(fmt::format("output {} {}", in_quotes(outputs[i]->name()),
                                        std::isinf(errors[i])
                                            ? "has another shape, or is not finite where it was"
                                            : fmt::format("is off by {:.2g} of its largest value", errors[i])));
  }
  if (!refusal.notes.empty()) throw Error(refusal);
  return largest;
}

}  // namespace onnxray::float16
