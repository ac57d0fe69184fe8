// What the commands do, apart from printing.

#include <nanobind/stl/tuple.h>

#include "bindings.h"
#include "onnxray/rewrite/float16.h"
#include "onnxray/tools/compare.h"
#include "onnxray/tools/data.h"
#include "onnxray/tools/diagram.h"
#include "onnxray/tools/diff.h"
#include "onnxray/tools/fit.h"
#include "onnxray/tools/verify.h"
#include "onnxray/tools/why.h"

namespace onnxray::python {
namespace {

using namespace tools;

DiffOptions diff_options(const TrialOptions& trials, double tolerance) {
  return {trials.inputs, trials.seed, tolerance, trials.session.analysis};
}

auto fields_of(const Agreement& agreement) {
  return std::tuple(agreement.difference, agreement.runs, agreement.values);
}

/// Python's arrays may be written to, so they share no memory.
Inputs owned(Inputs inputs) {
  for (auto& [name, datum] : inputs) datum = datum.clone();
  return inputs;
}

void bind_checks(nb::module_& module) {
  const auto run_verify = [](const Registry& registry, const Model& model, const Pipeline& pipeline,
                             const TrialOptions& trials, const std::string& path) {
    const auto [faults, counts, runs, warnings] = verify(registry, model, pipeline, trials, path);
    return std::tuple(
        faults,
        std::tuple(counts.shapes, counts.constants, counts.releases, counts.reuses, counts.kernels, counts.dependences),
        runs, warnings);
  };
  const auto models = [](const Registry& registry, const Model& changed, const Model& original,
                         const TrialOptions& trials, double tolerance) {
    return fields_of(compare_models(registry, changed, original, trials, tolerance));
  };
  const auto sessions = [](const Session& session, const Session& baseline, const Inputs& inputs, double tolerance) {
    return fields_of(compare_sessions(session, baseline, inputs, tolerance));
  };
  const auto diff = [](const Registry& registry, const Model& a, const Model& b, const TrialOptions& trials,
                       double tolerance) {
    const Json found = [&] {
      const Interruptible without_gil;
      return diff_models(registry, a, b, diff_options(trials, tolerance)).to_json(b);
    }();
    return json_object(found);
  };
  nb::class_<TrialOptions>(module, "TrialOptions").def(nb::init<Inputs, uint64_t, size_t, SessionOptions>());
  module.def("verify", run_verify, WithoutGil());
  module.def("compare_models", models, WithoutGil());
  module.def("compare_sessions", sessions, WithoutGil());
  module.def("diff", diff);
  module.def("difference", difference);
  module.def("float16_error", [](const Model& model) {
    return std::string(model.graph().metadata().find(float16::error_key).value_or(""));
  });
  module.def("give_float16_samples", [](Registry& registry, std::vector<Inputs> runs) {
    for (Inputs& inputs : runs) inputs = owned(std::move(inputs));
    float16::give_samples(registry, std::move(runs));
  });
}

void bind_explanations(nb::module_& module) {
  const auto explain = [](Analyses& analyses, const std::string& name) {
    nb::list all;
    for (const auto& [chain, gaps] : explain_shapes(analyses, name)) {
      nb::list steps;
      for (const Link& link : chain) {
        const Node* node = link.value->producer();
        steps.append(nb::make_tuple(link.value->name(), plain_type(analyses.get<Shapes>().type(*link.value)),
                                    node != nullptr ? to_python(node->place()) : nb::none(),
                                    link.same_as != nullptr ? to_python(link.same_as->name()) : nb::none()));
      }
      nb::list unknown;
      for (const auto& [what, place, reason, remedy] : gaps)
        unknown.append(nb::make_tuple(what, place, reason, remedy));
      all.append(nb::make_tuple(steps, unknown));
    }
    return all;
  };
  const auto fit = [](const Registry& registry, const Model& model, Pipeline& pipeline, const std::string& dim,
                      const std::string& budget) {
    const Fit found = find_fit(registry, model, pipeline.settings, dim, parse_byte_count(budget));
    pipeline.settings = found.settings;
    return std::tuple(found.size, found.next_size, found.next_bytes);
  };
  const auto draw = [](const Analyses& analyses, const std::string& format, bool fold) {
    return draw_graph(analyses, format, fold);
  };
  const auto report = [](const Registry& registry, const Model& model, const Pipeline& pipeline,
                         const std::string& title, const Model* against, const TrialOptions* trials, double tolerance) {
    std::optional<ModelDiff> diff;
    if (against != nullptr) diff = diff_models(registry, *against, model, diff_options(*trials, tolerance));
    Report made = make_report(registry, model, pipeline, title, diff ? &*diff : nullptr);
    return std::pair(std::move(made.html), std::move(made.warnings));
  };
  module.def("explain", explain);
  module.def("fit", fit, WithoutGil());
  module.def("draw", draw, WithoutGil());
  module.def("report", report, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg().none(),
             nb::arg(), WithoutGil());
  module.def("write_file", [](const std::string& path, const std::string& text) { write_file(path, text); });
}

void bind_data(nb::module_& module) {
  const auto open = [](const Model& model, const std::string& path, const DataOptions& options,
                       const Pipeline& pipeline) { return DataReader(model, path, options, pipeline.settings); };
  const auto read_one = [](DataReader& reader, const std::string& input, const std::string& source) {
    return reader.read(input, source).clone();
  };
  const auto read_all = [](DataReader& reader, const std::string& source) {
    std::optional<Inputs> inputs = reader.read_all(source);
    if (!inputs) throw Error(source, "nothing says which input this is for; give the sources in a dict, by name");
    return owned(std::move(*inputs));
  };
  const auto random = [](Analyses& analyses, uint64_t seed, const Inputs& given) {
    return owned(random_inputs(analyses, seed, given));
  };
  nb::class_<DataOptions>(module, "DataOptions")
      .def(nb::init<std::string, std::vector<double>, std::vector<double>, std::string, std::optional<int64_t>>());
  nb::class_<DataReader>(module, "DataReader")
      .def_static("open", open, nb::keep_alive<0, 1>())
      .def("read", read_one, WithoutGil())
      .def("read_all", read_all, WithoutGil())
      .def("warnings", &DataReader::warnings);
  module.def("random_inputs", random, WithoutGil());
  module.def("read_labels", read_labels);
}

}  // namespace

void bind_tools(nb::module_& module) {
  bind_checks(module);
  bind_explanations(module);
  bind_data(module);
}

}  // namespace onnxray::python
