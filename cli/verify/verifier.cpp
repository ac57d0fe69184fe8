#include "verify/verifier.h"

#include "verify/kernel_check.h"

namespace onnxray::cli {
namespace {

/// The position of its claims.
constexpr size_t the_file = 0;

bool overwrites_inputs(const AnalysisSettings& settings) {
  const auto options = settings.options.find("inplace");
  if (options == settings.options.end()) return false;
  const auto option = options->second.find("overwrite_inputs");
  return option != options->second.end() && option->second == OptionValue(true);
}

/// Notes whether a node inside a function may give other outputs in another run.
class RandomnessWatcher final : public RunObserver {
 public:
  RandomnessWatcher(const Registry& registry, bool& is_deterministic)
      : registry_(registry), is_deterministic_(is_deterministic) {}

  void start(const Node& node) override {
    const Operator* definition = registry_.find_operator(node);
    if (definition != nullptr && !definition->is_deterministic(node)) is_deterministic_ = false;
  }

 private:
  const Registry& registry_;
  bool& is_deterministic_;
};

}  // namespace

Verifier::Verifier(Analyses& analyses, const Model& annotated)
    : registry_(analyses.registry()),
      model_(analyses.model()),
      shapes_(analyses.get<Shapes>()),
      interpreter_(registry_, model_, &shapes_),
      input_sizes_(model_.graph(), shapes_),
      may_overwrite_inputs_(overwrites_inputs(analyses.settings())) {
  claims_.emplace_back(model_, "the file", findings_.faults);
  claims_.emplace_back(annotated, "the analysis", findings_.faults);
  for (const Claims& claims : claims_) value_checks_.emplace_back(model_, claims, findings_);
}

std::optional<std::vector<Datum>> Verifier::run(const std::vector<Datum>& inputs, bool made_up, RunObserver* observer) {
  std::vector<Datum> complete = inputs;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const TensorPtr& fallback = model_.graph().inputs()[i]->initializer();
    if (inputs[i].kind() == Datum::Kind::None && fallback) complete[i] = fallback->load();
  }
  sizes_ = input_sizes_.bind(complete).value_or(Bindings());
  authors_.clear();
  for (size_t author = 0; author < claims_.size(); ++author) {
    if (value_checks_[author].begin_run(complete)) authors_.push_back(author);
  }
  observer_ = observer;
  is_made_up_ = made_up;
  if (observer != nullptr) observer->begin(model_.graph().nodes().size());

  // Claims are about runs that succeed, so what a run that fails has shown is void.
  const Findings before = findings_;
  fatal_.reset();
  try {
    return run_graph(model_.graph(), std::move(complete), {});
  } catch (const Error&) {
    findings_ = before;
    if (!fatal_) throw;
    findings_.add(*fatal_);
    return std::nullopt;
  }
}

bool Verifier::depends_on_data(const Value& value) const {
  const std::optional<Shape>& shape = shapes_.type(value).shape;
  // Only a rank that is known to vary is not written.
  if (!shape) return shapes_.inference().declaration(value).shape.has_value();
  return !std::all_of(shape->begin(), shape->end(), [&](const Dim& dim) { return input_sizes_.decide(dim); });
}

void Verifier::check_value(const Value& value, const Datum& datum) {
  for (const size_t author : authors_) {
    std::optional<Diagnostic> fault = value_checks_[author].check(value, datum);
    if (!fault) continue;
    const bool is_interface = author == the_file && value.is_output() && value.graph().parent() == nullptr;
    if (is_made_up_ && is_interface && depends_on_data(value)) throw Error(std::move(*fault));
    findings_.add(std::move(*fault));
  }
}

std::vector<Datum> Verifier::run_node(const Node& node, std::span<const Datum> operands) {
  RandomnessWatcher watcher(registry_, is_deterministic_);
  watcher.start(node);
  if (!interpreter_.is_compound(node)) return run_checked_kernel(interpreter_, node, operands, findings_);
  const auto run_subgraph = [&](const Graph& graph, std::vector<Datum> arguments) {
    Frame captured;
    for (size_t i = node.inputs().size(); i < operands.size(); ++i)
      captured[interpreter_.operands(node)[i]] = operands[i];
    // Other tools let a name that first appears in a subgraph stand for another size in each iteration.
    Bindings outer_sizes = value_checks_[the_file].sizes();
    std::vector<Datum> results = run_graph(graph, std::move(arguments), std::move(captured));
    value_checks_[the_file].sizes() = std::move(outer_sizes);
    return results;
  };
  std::vector<Datum> outputs =
      interpreter_.compute(node, operands, {.observer = &watcher, .sizes = &sizes_, .run_subgraph = run_subgraph});
  for (Datum& output : outputs) output = output.clone();
  return outputs;
}

std::vector<Datum> Verifier::run_graph(const Graph& graph, std::vector<Datum> inputs, Frame frame) try {
  if (inputs.size() > graph.inputs().size())
    throw Error("the graph " + in_quotes(graph.name()) + " has too few inputs");
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (graph.parent() != nullptr) check_value(*graph.inputs()[i], inputs[i]);
    frame[graph.inputs()[i]] = std::move(inputs[i]);
  }
  std::vector<LifetimeCheck> lifetimes;
  for (const size_t author : authors_) lifetimes.emplace_back(graph, claims_[author], findings_, may_overwrite_inputs_);
  const auto read = [&](std::span<const Value* const> values, const Node* reader) {
    for (const LifetimeCheck& lifetime : lifetimes) lifetime.check_reads(values, reader);
    return execution::read_values(frame, values);
  };

  for (const Node* node : graph.nodes()) {
    const std::vector<Datum> operands = read(interpreter_.operands(*node), node);
    if (observer_ != nullptr) observer_->start(*node);
    const std::vector<Datum> outputs = run_node(*node, operands);
    if (observer_ != nullptr) observer_->finish(*node);
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (node->output(i) == nullptr) continue;
      check_value(*node->output(i), outputs[i]);
      frame[node->output(i)] = outputs[i];
    }
    for (LifetimeCheck& lifetime : lifetimes) {
      for (const Value* released : lifetime.after(*node, interpreter_.definition(*node), operands, outputs)) {
        const auto entry = frame.extract(released);
        if (entry && released->producer() != nullptr) poison(entry.mapped());
      }
    }
  }
  return read(graph.outputs(), nullptr);
} catch (const FalseClaim& fault) {  // noted here, since the kernel of an outer node may throw it on as another Error
  if (!fatal_) fatal_ = fault.diagnostic();
  throw;
} catch (const execution::Disagreement& fault) {
  if (!fatal_) fatal_ = fault.diagnostic();
  throw;
}

}  // namespace onnxray::cli
