#include "onnxray/session.h"

#include <nanobind/stl/tuple.h>

#include "bindings.h"
#include "onnxray/model_files.h"
#include "onnxray/pipeline.h"
#include "onnxray/stream.h"
#include "onnxray/tools/profile.h"
#include "onnxray/tools/target.h"

namespace onnxray::python {
namespace {

SessionOptions session_options(const std::string& backend, int threads, const std::string& device, bool fallback,
                               ElementType precision, const nb::dict& own, const Pipeline& pipeline, bool map_files) {
  return {backend, threads, device, fallback, precision, options_from(own), pipeline.settings, map_files};
}

Session open_session(const Registry& registry, const Model& model, const SessionOptions& options) {
  return {registry, model.clone(), options};
}

std::vector<Diagnostic> refusals_of(const Registry& registry, const Model& model, const SessionOptions& options) {
  return Session::check(registry, model, options).refusals;
}

std::vector<Diagnostic> target_refusals(const tools::Target& target, const Registry& registry, const Model& model,
                                        const Pipeline& pipeline) {
  Analyses analyses(registry, model, pipeline.settings);
  return target.refusals(analyses);
}

std::vector<Datum> run_session(const Session& session, const Inputs& inputs) {
  std::vector<Datum> outputs;
  for (const NamedDatum& output : session.run(inputs)) outputs.push_back(output.datum);
  return outputs;
}

std::vector<std::tuple<std::string, Datum>> run_stream(Stream& stream, const Inputs& inputs) {
  std::vector<std::tuple<std::string, Datum>> outputs;
  for (const NamedDatum& output : stream.run(inputs)) outputs.emplace_back(output.name, output.datum);
  return outputs;
}

auto operator_times(const Session& session, const Inputs& inputs, size_t runs) {
  std::vector<std::tuple<std::string, bool, int64_t, double>> rows;
  for (const auto& [op_type, is_reference, calls, ms] : tools::time_operators(session, inputs, runs))
    rows.emplace_back(op_type, is_reference, calls, ms);
  return rows;
}

}  // namespace

void bind_session(nb::module_& module) {
  module.def("check_files", check_files);
  nb::class_<SessionOptions>(module, "SessionOptions")
      .def_static("of", session_options)
      .def_rw("rewrites", &SessionOptions::rewrites)
      .def_rw("outputs", &SessionOptions::outputs);
  nb::class_<tools::Target>(module, "Target")
      .def_static("load", tools::Target::load)
      .def_static("is_installed", [](const std::string& name) { return tools::Target::is_installed(name); })
      .def("refusals", target_refusals, WithoutGil());
  nb::class_<Session>(module, "Session")
      .def_static("open", open_session, WithoutGil())
      .def_static("check", refusals_of, WithoutGil())
      .def("run", run_session, WithoutGil())
      .def("time_operators", operator_times, WithoutGil())
      .def("backend", &Session::backend)
      .def("warnings", &Session::warnings);
  nb::class_<Stream>(module, "Stream")
      .def(nb::init<const Session&>(), nb::keep_alive<1, 2>())
      .def(nb::init<const Session&, StateLinks>(), nb::keep_alive<1, 2>())
      .def("copy", [](const Stream& stream) { return stream; })
      .def("run", run_stream, WithoutGil())
      .def("links", &Stream::links)
      .def("state", &Stream::state, WithoutGil())
      .def("reset", &Stream::reset);
}

}  // namespace onnxray::python
