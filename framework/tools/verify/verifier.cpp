#include "verify/verifier.h"

#include "verify/kernel_check.h"

namespace onnxray::tools {
namespace {

/// The position of its claims.
constexpr size_t the_file = 0;

bool overwrites_inputs(const AnalysisSettings& settings) {
  const auto options = settings.options.find("inplace");
  if (options == settings.options.end()) return false;
  const auto option = options->second.find("overwrite_inputs");
  return option != options->second.end() && option->second == OptionValue(true);
}

}  // namespace

Verifier::Verifier(Analyses& analyses, const Model& annotated)
    : registry_(analyses.registry()),
      model_(analyses.model()),
      shapes_(analyses.get<Shapes>()),
      interpreter_(registry_, model_, &shapes_),
      input_sizes_(model_.graph(), shapes_),
      may_overwrite_inputs_(overwrites_inputs(analyses.settings())),
      source_kernels_(analyses) {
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
  graph_runs_.clear();
  is_made_up_ = made_up;
  if (observer != nullptr) observer->begin(model_.graph().nodes().size());

  // Claims are about runs that succeed, so what a run that fails has shown is void.
  const Findings before = findings_;
  fatal_.reset();
  try {
    return interpreter_.run(std::move(complete), {.observer = observer, .sizes = &sizes_, .supervisor = this});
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

std::vector<Datum> Verifier::run_graph(const Graph& graph, std::span<const Datum> inputs, const Proceed& proceed) {
  if (&graph.model() != &model_) return proceed();
  // Other tools let a name that first appears in a subgraph stand for another size in each iteration.
  Bindings outer_sizes = value_checks_[the_file].sizes();
  for (size_t i = 0; graph.parent() != nullptr && i < inputs.size(); ++i) check_value(*graph.inputs()[i], inputs[i]);
  std::vector<LifetimeCheck> lifetimes;
  for (const size_t author : authors_) lifetimes.emplace_back(graph, claims_[author], findings_, may_overwrite_inputs_);
  graph_runs_.push_back({std::move(lifetimes)});
  return noting_faults([&] {
    std::vector<Datum> outputs = proceed();
    for (const LifetimeCheck& lifetime : graph_runs_.back().lifetimes) lifetime.check_reads(graph.outputs(), nullptr);
    graph_runs_.pop_back();
    value_checks_[the_file].sizes() = std::move(outer_sizes);
    return outputs;
  });
}

std::vector<Datum> Verifier::run_node(const Node& node, std::span<const Datum> operands, const Proceed& proceed) {
  return noting_faults([&] {
    const bool has_claims = &node.graph().model() == &model_;
    for (const LifetimeCheck& lifetime : graph_runs_.back().lifetimes) {
      if (has_claims) lifetime.check_reads(interpreter_.operands(node), &node);
    }
    const Operator* definition = interpreter_.definition(node);
    if (definition != nullptr && !definition->is_deterministic(node)) is_deterministic_ = false;
    const bool is_compound = interpreter_.is_compound(node);
    std::vector<Datum> outputs = is_compound ? proceed() : run_checked_kernel(interpreter_, node, operands, findings_);
    for (size_t i = 0; is_compound && i < outputs.size(); ++i) outputs[i] = outputs[i].clone();
    if (!is_compound) source_kernels_.check(node, operands, outputs, findings_);
    if (has_claims) check_claims(node, operands, outputs);
    return outputs;
  });
}

void Verifier::check_claims(const Node& node, std::span<const Datum> operands, std::span<const Datum> outputs) {
  auto& [lifetimes, unreleased] = graph_runs_.back();
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (node.output(i) == nullptr) continue;
    check_value(*node.output(i), outputs[i]);
    unreleased[node.output(i)] = outputs[i];
  }
  for (LifetimeCheck& lifetime : lifetimes) {
    for (const Value* released : lifetime.after(node, interpreter_.definition(node), operands, outputs)) {
      if (const auto entry = unreleased.extract(released)) poison(entry.mapped());
    }
  }
}

// A fault is noted where it arises, since the kernel of an outer node may throw it on as another Error.
std::vector<Datum> Verifier::noting_faults(const Proceed& step) try { return step(); } catch (const FalseClaim& fault) {
  if (!fatal_) fatal_ = fault.diagnostic();
  throw;
} catch (const execution::Disagreement& fault) {
  if (!fatal_) fatal_ = fault.diagnostic();
  throw;
}

}  // namespace onnxray::tools
