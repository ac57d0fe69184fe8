#include "onnxray/session.h"

#include <fmt/format.h>

#include "execution/parts.h"
#include "onnxray/lookup.h"
#include "onnxray/model_files.h"
#include "onnxray/rewrite/editing.h"
#include "pipeline/option_checks.h"
#include "session/input_check.h"
#include "support/exceptions.h"

namespace onnxray {
namespace {

SessionOptions options_for_backend(SessionOptions options, const Backend& backend) {
  if (options.threads < 0) throw Error(fmt::format("a session cannot have {} threads", options.threads));
  options.backend = backend.name;
  try {
    options.backend_options = complete_options(backend.options, options.backend_options);
  } catch (const Error& error) {
    throw error.at("backend " + in_quotes(backend.name));
  }
  return options;
}

void keep_only_outputs(Model& model, const std::vector<std::string>& wanted) {
  Graph& graph = model.graph();
  while (!graph.outputs().empty()) graph.remove_output(graph.outputs().size() - 1);
  for (const std::string& name : wanted) {
    const Value& value = main_value_named(model, name);
    if (std::ranges::count(graph.outputs(), &value) == 0) graph.add_output(value);
  }
  if (rewrites::refers_to_its_graph(model)) return;
  for (const Node* node : std::vector(graph.nodes().rbegin(), graph.nodes().rend())) {
    if (!node->is_removed()) rewrites::remove_if_dead(model, node);
  }
}

Model rewritten(const Registry& registry, Model model, const SessionOptions& options) {
  if (!options.outputs.empty()) keep_only_outputs(model, options.outputs);
  if (!options.rewrites.empty()) rewrite_model(registry, model, options.rewrites, options.analysis);
  return model;
}

Model ready_to_keep(Model model, bool maps_files) {
  maps_files ? check_files(model) : own_files(model);
  return model;
}

std::unique_ptr<Executable> load_executable(const Backend& backend, BackendContext& context) {
  if (!backend.load && !(backend.takes && backend.compile))
    throw Error("the backend " + in_quotes(backend.name) + " needs `load`, or both `takes` and `compile`");
  try {
    return backend.load ? backend.load(context) : execution::load_in_parts(backend, context);
  } catch (...) {
    throw current_error();
  }
}

}  // namespace

const Datum& Outputs::operator[](size_t index) const {
  if (index >= items_.size()) throw Error(fmt::format("there is no output {}; the model has {}", index, items_.size()));
  return items_[index].datum;
}

const Datum& Outputs::operator[](std::string_view name) const {
  for (const NamedDatum& item : items_) {
    if (item.name == name) return item.datum;
  }
  std::vector<std::string> names;
  names.reserve(items_.size());
  for (const NamedDatum& item : items_) names.push_back(item.name);
  throw Error("the model has no output " + in_quotes(name) + did_you_mean(name, names));
}

struct Session::State {
  State(const Registry& hosts, Model given, SessionOptions options)
      : registry(hosts.clone()),
        model(rewritten(registry, ready_to_keep(std::move(given), options.map_files), options)),
        backend(registry.load_backend(options.backend)),
        context(registry, model, options_for_backend(std::move(options), backend), false),
        input_check(model.graph(), context.options().analysis),
        executable(load_executable(backend, context)) {
    if (!context.refusals().empty()) throw refusal_error(backend.name, context.refusals());
    if (!executable) throw Error("the backend " + in_quotes(backend.name) + " did not load the model");
  }

  Registry registry;
  Model model;
  const Backend& backend;
  BackendContext context;
  InputCheck input_check;
  std::unique_ptr<Executable> executable;
};

Session::Session(const Registry& registry, Model model, SessionOptions options)
    : state_(std::make_unique<State>(registry, std::move(model), std::move(options))) {}
Session::Session(Session&& other) noexcept = default;
Session& Session::operator=(Session&& other) noexcept = default;
Session::~Session() = default;

Session Session::from_path(const std::string& path, SessionOptions options) {
  return {Registry::standard(), Model::load(path), std::move(options)};
}

Session Session::from_bytes(std::string_view bytes, SessionOptions options) {
  return {Registry::standard(), Model::from_bytes(bytes), std::move(options)};
}

Session::Verdict Session::check(const Registry& registry, const Model& model, SessionOptions options) {
  if (!options.rewrites.empty() || !options.outputs.empty()) {
    const Model changed = rewritten(registry, model.clone(), options);
    options.rewrites.clear();
    options.outputs.clear();
    return check(registry, changed, std::move(options));
  }
  Registry extended = registry.clone();
  const Backend& backend = extended.load_backend(options.backend);
  BackendContext context(extended, model, options_for_backend(std::move(options), backend), true);
  load_executable(backend, context);
  return {backend.name, context.refusals(), context.warnings()};
}

Outputs Session::run(const Inputs& inputs, RunObserver* observer) const { return run_keeping(inputs, observer, {}); }

Outputs Session::run_keeping(const Inputs& inputs, RunObserver* observer, std::span<const KeptValue> kept) const {
  const std::vector<Datum> arranged = state_->input_check.arrange(inputs);
  std::vector<Datum> results;
  try {
    results = state_->executable->run_keeping(arranged, observer, kept);
  } catch (const Error& error) {
    // Exporters give one name to sizes that need not agree, so a clash counts only if the run fails.
    const std::optional<Error> clash = state_->input_check.find_clash(arranged);
    if (!clash) throw;
    const Diagnostic& cause = error.diagnostic();
    throw clash->with_note(Diagnostic{cause.place, cause.message}.to_string());
  }
  const auto outputs = state_->model.graph().outputs();
  if (results.size() != outputs.size()) {
    throw Error(
        fmt::format("the backend {} gave {} outputs for {}", in_quotes(backend()), results.size(), outputs.size()));
  }
  std::vector<NamedDatum> named;
  named.reserve(results.size());
  for (size_t i = 0; i < results.size(); ++i) named.push_back({outputs[i]->name(), std::move(results[i])});
  return Outputs(std::move(named));
}

void Session::check_inputs(const Inputs& inputs) const {
  const InputCheck& check = state_->input_check;
  if (const std::optional<Error> clash = check.find_clash(check.arrange(inputs))) throw Error(*clash);
}

const Model& Session::model() const { return state_->model; }
const Registry& Session::registry() const { return state_->registry; }
const std::string& Session::backend() const { return state_->backend.name; }
std::vector<Diagnostic> Session::warnings() const { return state_->context.warnings(); }

std::optional<Footprint> estimate_footprint(const Registry& registry, const Model& model, SessionOptions options) {
  Registry extended = registry.clone();
  const Backend& backend = extended.load_backend(options.backend);
  if (!backend.footprint) return std::nullopt;
  try {
    return backend.footprint(BackendContext(extended, model, options_for_backend(std::move(options), backend), true));
  } catch (...) {
    throw current_error();
  }
}

}  // namespace onnxray
