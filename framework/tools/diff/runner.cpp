#include "diff/runner.h"

#include "onnxray/flow/walk.h"

namespace onnxray::tools {
namespace {

class MainGraphSupervisor final : public execution::Supervisor {
 public:
  MainGraphSupervisor(const Graph& graph, const ModelRunner::Watch& watch, ModelRunner::Progress& progress)
      : graph_(graph), watch_(watch), progress_(progress) {}

  std::vector<Datum> run_graph(const Graph& graph, std::span<const Datum> inputs, const Proceed& proceed) override {
    const bool is_iteration = graph.parent() != nullptr && !inputs.empty();
    if (is_iteration && ++progress_.work > progress_.most_work) throw ModelRunner::Endless();
    return proceed();
  }
  std::vector<Datum> run_node(const Node& node, std::span<const Datum> /*operands*/, const Proceed& proceed) override {
    const bool is_watched = &node.graph() == &graph_;
    if (is_watched) progress_.running = &node;
    std::vector<Datum> outputs = proceed();
    for (const Datum& output : outputs) {
      if (output.kind() == Datum::Kind::Tensor)
        progress_.work += byte_size(output.tensor().element_type(), output.tensor().size()) / 1024;
    }
    if (!is_watched) return outputs;
    progress_.running = nullptr;
    if (watch_) for_each_present(node.outputs(), [&](const Value& one) { watch_(one, outputs[one.output_index()]); });
    return outputs;
  }

 private:
  const Graph& graph_;
  const ModelRunner::Watch& watch_;
  ModelRunner::Progress& progress_;
};

/// Only a loop that never runs needs them.
const Shapes* shapes_for_loops(Analyses& analyses) {
  try {
    return all_graphs(analyses.model()).size() > 1 ? &analyses.get<Shapes>() : nullptr;
  } catch (const Error&) {
    return nullptr;  // the run will fail, at the node
  }
}

}  // namespace

ModelRunner::ModelRunner(const Registry& registry, const Model& model, const AnalysisSettings& settings,
                         RunObserver* observer)
    : graph_(model.graph()),
      analyses_(registry, model, settings),
      interpreter_(registry, model, shapes_for_loops(analyses_)),
      check_(graph_, settings),
      observer_(observer) {}

std::vector<Diagnostic> ModelRunner::refusals() const {
  std::vector<Diagnostic> found;
  for (const Node* node : graph_.nodes()) interpreter_.check(*node, found);
  return found;
}

std::map<const Value*, Datum> ModelRunner::run(const Inputs& inputs, const Watch& watch, int64_t most_work) {
  progress_ = {most_work};
  MainGraphSupervisor supervisor(graph_, watch, progress_);
  if (observer_ != nullptr) observer_->begin(graph_.nodes().size());
  std::vector<Datum> data =
      interpreter_.run(check_.arrange(inputs), {.observer = observer_, .supervisor = &supervisor});
  std::map<const Value*, Datum> outputs;
  for (size_t index = 0; index < data.size(); ++index) outputs[graph_.outputs()[index]] = std::move(data[index]);
  return outputs;
}

Datum converted(const Datum& datum, ElementType type) {
  if (datum.kind() != Datum::Kind::Tensor) return datum;
  const Tensor& tensor = datum.tensor();
  if (tensor.element_type() == type || largest_of(type) == 0 || largest_of(tensor.element_type()) == 0) return datum;
  Tensor result(type, tensor.shape());
  if (is_floating(tensor.element_type())) {
    result.assign(tensor.to_vector<double>());
  } else {
    result.assign(tensor.to_vector<int64_t>());
  }
  return result;
}

}  // namespace onnxray::tools
