// Computing results on request.

#include <fmt/format.h>

#include <algorithm>

#include "onnxray/analysis.h"
#include "onnxray/model_files.h"
#include "onnxray/stop.h"
#include "pipeline/availability.h"
#include "support/exceptions.h"

namespace onnxray {

struct Analyses::State {
  const Registry* registry;
  const Model* model;
  AnalysisSettings settings;
  std::vector<Named> results = {};
  std::vector<std::unique_ptr<AnalysisResult>> owned = {};
  std::vector<Diagnostic> warnings = {};
  /// The analyses that are under way, each asked for by the one before it.
  std::vector<std::string_view> running = {};

  State(const Registry& registry, const Model& model, AnalysisSettings settings)
      : registry(&registry), model(&model), settings(std::move(settings)) {}
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State() {
    while (!owned.empty()) owned.pop_back();  // a result may refer to earlier ones
  }

  std::unique_ptr<AnalysisResult> compute(Analyses& analyses, const Analysis& definition) {
    check_stop();
    if (std::find(running.begin(), running.end(), definition.name) != running.end()) {
      throw Error(fmt::format("analyses depend on each other: {} -> {}", fmt::join(running, " -> "), definition.name));
    }
    running.emplace_back(definition.name);
    try {
      for (const std::string& need : definition.needs) analyses.get(need);
      AnalysisContext context(analyses, definition);
      std::unique_ptr<AnalysisResult> result = definition.run ? definition.run(context) : nullptr;
      if (!result) throw Error("it gave no result");
      running.pop_back();
      return result;
    } catch (...) {
      running.pop_back();
      throw current_error().at("analysis " + in_quotes(definition.name));
    }
  }
};

Analyses::Analyses(const Registry& registry, const Model& model, AnalysisSettings settings)
    : state_(std::make_unique<State>(registry, model, std::move(settings))) {
  for (const auto& [pass, options] : state_->settings.options) require_known_pass(registry, pass);
}

Analyses::Analyses(Analyses&& other) noexcept = default;
Analyses& Analyses::operator=(Analyses&& other) noexcept = default;
Analyses::~Analyses() = default;

const Registry& Analyses::registry() const { return *state_->registry; }
const Model& Analyses::model() const { return *state_->model; }
const AnalysisSettings& Analyses::settings() const { return state_->settings; }
const std::vector<Analyses::Named>& Analyses::results() const { return state_->results; }
const std::vector<Diagnostic>& Analyses::warnings() const { return state_->warnings; }
void Analyses::warn(Diagnostic warning) { state_->warnings.push_back(std::move(warning)); }

const AnalysisResult* Analyses::find(std::string_view name) {
  for (const Named& known : state_->results) {
    if (known.name == name) return known.result;
  }
  if (!why_unavailable(registry(), name).empty()) return nullptr;
  std::unique_ptr<AnalysisResult> result = state_->compute(*this, *registry().find_analysis(name));
  check_files(model());  // or the result may rest on the weights of two models
  state_->owned.push_back(std::move(result));
  state_->results.push_back({std::string(name), state_->owned.back().get()});
  return state_->owned.back().get();
}

const AnalysisResult& Analyses::get(std::string_view name) {
  if (const AnalysisResult* result = find(name)) return *result;
  throw Error(why_unavailable(registry(), name));
}

void Analyses::annotate(Model& model) const {
  if (&model.graph() != &state_->model->graph()) throw Error("only the model that was analyzed can be annotated");
  erase_annotations(registry(), model);
  for (const auto& [name, result] : state_->results) {
    try {
      result->annotate(model);
    } catch (...) {
      throw current_error().at("analysis " + in_quotes(name));
    }
  }
}

}  // namespace onnxray
