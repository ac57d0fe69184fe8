// Costs, parts of a model, and the values inside a run.

#include <nanobind/stl/tuple.h>

#include "bindings.h"
#include "onnxray/pipeline.h"
#include "onnxray/results/cost.h"
#include "onnxray/tools/watch.h"

namespace onnxray::python {

void bind_parts(nb::module_& module) {
  const auto extract = [](const Registry& registry, const Model& model, Pipeline pipeline,
                          const std::vector<std::string>& from, const std::vector<std::string>& to) {
    if (!from.empty()) pipeline.boundary.from = from;
    if (!to.empty()) pipeline.boundary.to = to;
    Pipeline::Extracted part = pipeline.extract(registry, model);
    std::vector<std::tuple<std::string, Diagnostic>> failures;
    failures.reserve(part.failures.size());
    for (const auto& [requirement, cause] : part.failures) failures.emplace_back(requirement, cause);
    return std::tuple(std::move(part.model), std::move(part.warnings), std::move(failures));
  };
  const auto show = [](const Registry& registry, const Model& model, const Inputs& inputs,
                       const std::vector<std::string>& names, const SessionOptions& options) {
    std::vector<Datum> values;
    for (const NamedDatum& value : tools::show_values(registry, model, inputs, names, options))
      values.push_back(value.datum);
    return values;
  };
  const auto first_non_finite = [](const Registry& registry, const Model& model, const Inputs& inputs, bool infinities,
                                   const SessionOptions& options) {
    const tools::Unwanted unwanted = infinities ? tools::Unwanted::NanOrInfinity : tools::Unwanted::Nan;
    return tools::first_non_finite(registry, model, inputs, unwanted, options);
  };
  module.def("cost", [](Analyses& analyses) { return json_object(analyses.get<Cost>().json()); });
  module.def("extract", extract, WithoutGil());
  module.def("show_values", show, WithoutGil());
  module.def("first_non_finite", first_non_finite, WithoutGil());
}

}  // namespace onnxray::python
