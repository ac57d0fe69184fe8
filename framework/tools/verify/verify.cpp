#include <fmt/format.h>

#include <filesystem>

#include "onnxray/input_folder.h"
#include "onnxray/results/memory_plan.h"
#include "onnxray/tools/compare.h"
#include "trials/trials.h"
#include "verify/dependence_check.h"
#include "verify/verifier.h"

namespace onnxray::tools {
namespace {

/// Inputs outside those assumptions make no claim false, so they may be run.
Model without_annotated_assumptions(const Model& model) {
  Model plain = model.clone();
  record_annotated_assumptions(plain, {});
  return plain;
}

SessionOptions with_settings(SessionOptions options, const AnalysisSettings& settings) {
  options.analysis = settings;
  return options;
}

class VerifiedRuns {
 public:
  VerifiedRuns(const Registry& registry, const Model& model, const Pipeline& pipeline, const TrialOptions& trials)
      : trials_(trials),
        graph_(model.graph()),
        session_(registry, without_annotated_assumptions(model), with_settings(trials.session, pipeline.settings)),
        analyses_(pipeline.analyze(registry, model)),
        verifier_(analyses_, annotated(analyses_)),
        dependence_(analyses_, session_) {}

  Verification run_all(const std::string& model_path) {
    const Inputs& given = trials_.inputs;
    const bool is_complete = !lacks_inputs(graph_, given);
    if (is_complete && !given.empty() && !attempt(given)) throw refusal_.value();
    const size_t made =
        run_trials(graph_, analyses_.get<Shapes>(),
                   {is_complete ? Inputs() : given, trials_.seed, trials_.runs, verifier_.assumptions().dims},
                   [&](const Inputs& inputs) { return attempt(inputs, true); });
    if (!is_complete && verifier_.has_met_source_kernels()) try_long_axes();
    if (runs_.empty() && !model_path.empty()) run_recorded_inputs(model_path);
    if (runs_.empty()) throw refusal_of_all_trials(refusal_);
    if (made < trials_.runs) {
      analyses_.warn(
          {"", "fewer runs were made than asked for, as the model refused random data", {refusal_.value().what()}});
    }
    const Findings& found = verifier_.findings();
    return {found.faults, static_cast<const ClaimCounts&>(found), runs_, analyses_.warnings()};
  }

 private:
  static Model annotated(const Analyses& analyses) {
    Model model = analyses.model().clone();
    Analyses again(analyses.registry(), model, analyses.settings());
    for (const Analyses::Named& result : analyses.results()) again.get(result.name);
    again.annotate(model);
    return model;
  }

  /// A kernel's faults in vectors, tiles and work-groups show only at sizes past those.
  void try_long_axes() {
    constexpr size_t most_axes = 4;
    constexpr int64_t largest_arena = int64_t{1} << 20;
    const auto& dims = analyses_.get<Shapes>().inference().input_dims();
    for (const auto& [name, range] : std::span(dims).first(std::min(dims.size(), most_axes))) {
      for (const int64_t size : {4099, 259, 19}) {
        if (size <= range.low || size > range.high) continue;
        try {
          AnalysisSettings settings = analyses_.settings();
          settings.dims[name] = {size, std::min(2 * size, range.high)};
          Analyses longer(analyses_.registry(), analyses_.model(), settings);
          const Inputs inputs = random_inputs(longer, trials_.seed, trials_.inputs);
          for (const auto& [input, datum] : inputs) {
            if (datum.kind() == Datum::Kind::Tensor) settings.shapes[input] = datum.tensor().shape();
          }
          Analyses bound(analyses_.registry(), analyses_.model(), settings);
          if (bound.get<MemoryPlan>().arena_bytes <= largest_arena && attempt(inputs, true)) break;
        } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the model does not take such sizes
        }
      }
    }
  }

  /// Two sizes for one name pass if the model can run with them.
  void check_inputs(const Inputs& inputs) const {
    try {
      session_.check_inputs(inputs);
    } catch (const Error&) {
      static_cast<void>(session_.run(inputs));
    }
  }

  /// Returns whether the model accepted the inputs.
  bool attempt(const Inputs& inputs, bool made_up = false) {
    std::vector<Datum> arranged;
    for (const Value* input : graph_.inputs()) {
      const auto found = inputs.find(input->name());
      arranged.push_back(found == inputs.end() ? Datum() : found->second);
    }
    std::optional<std::vector<Datum>> expected;
    try {
      check_inputs(inputs);
      expected = verifier_.run(arranged, made_up, trials_.observer);
    } catch (const Error& error) {
      if (!refusal_) refusal_ = error;
      return false;
    }
    runs_.push_back(describe_inputs(graph_, inputs));
    if (expected && verifier_.findings().faults.empty()) check_session(inputs, *expected);
    if (verifier_.findings().faults.empty() && verifier_.is_deterministic())
      dependence_.check(inputs, verifier_.findings());
    return true;
  }

  /// The session rests on the memory plan and on the proved values of shape arithmetic, so this checks those.
  void check_session(const Inputs& inputs, const std::vector<Datum>& expected) {
    const double tolerance = session_.backend() == "reference" ? 1e-6 : usual_tolerance(trials_.session.precision);
    try {
      const Outputs outputs = session_.run(inputs);
      for (size_t i = 0; verifier_.is_deterministic() && i < outputs.size(); ++i) {
        if (const std::optional<std::string> how = difference(outputs[i], expected[i], tolerance)) {
          throw Error("output " + in_quotes(graph_.outputs()[i]->name()), *how);
        }
      }
    } catch (const Error& error) {
      verifier_.findings().add(
          error.with_note("on the backend " + in_quotes(session_.backend()) + ", unlike node by node").diagnostic());
    }
  }

  /// ONNX's own convention for the data that goes with a model.
  void run_recorded_inputs(const std::filesystem::path& model_path) {
    std::error_code absent;
    for (int number = 0;; ++number) {
      const std::filesystem::path data = model_path.parent_path() / fmt::format("test_data_set_{}", number);
      if (!std::filesystem::is_directory(data, absent)) return;
      if (attempt(read_input_folder(data.string(), graph_))) runs_.back() += ", from " + printable(data.string());
    }
  }

  const TrialOptions& trials_;
  const Graph& graph_;
  Session session_;
  Analyses analyses_;
  Verifier verifier_;
  DependenceCheck dependence_;
  std::vector<std::string> runs_;
  std::optional<Error> refusal_;
};

}  // namespace

Verification verify(const Registry& registry, const Model& model, const Pipeline& pipeline, const TrialOptions& trials,
                    const std::string& model_path) {
  return VerifiedRuns(registry, model, pipeline, trials).run_all(model_path);
}

}  // namespace onnxray::tools
