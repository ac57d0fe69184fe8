// How far the converted model is from the original on the samples.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "float16/steps.h"
#include "onnxray/tools/compare.h"

namespace onnxray::float16 {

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
    // Other types than floats lie behind a discontinuity, so they can change only where the user has allowed that.
    for (size_t i = 0; i < errors.size(); ++i)
      errors[i] = std::max(errors[i], tools::largest_error(got[i], expected[i]));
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
