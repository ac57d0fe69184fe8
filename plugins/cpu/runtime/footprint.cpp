#include "cpu/runtime/footprint.h"

#include <algorithm>
#include <set>

#include "cpu/runtime/kernel_memory.h"
#include "onnxray/results/memory_plan.h"
#include "onnxray/results/shapes.h"

namespace onnxray::cpu {
namespace {

/// The names of the sizes that depend on data, by the first output of the node that gives them, and their turn there.
using SizesByOrigin = std::map<std::pair<std::string, size_t>, std::string>;

SizesByOrigin sizes_by_origin(const Registry& registry, const Model& model, const AnalysisSettings& settings) {
  Analyses analyses(registry, model, settings);
  const auto& shapes = analyses.get<Shapes>();
  SizesByOrigin sizes;
  std::set<std::string> seen;
  NodeMap<size_t> turns(model);
  const auto enter = [&](const Dim& dim) {
    for (const Dim& symbol : dim.symbols()) {
      const Loss* origin = shapes.inference().origin(symbol);
      const Value* output = origin != nullptr && origin->node != nullptr ? origin->node->output(0) : nullptr;
      if (output != nullptr && &output->graph().model() == &model && seen.insert(symbol.to_string()).second)
        sizes[{output->name(), turns[*origin->node]++}] = symbol.to_string();
    }
  };
  for (const Graph* graph : model.graphs()) {
    for (const Node* node : graph->nodes()) {
      for (const Value* output : node->outputs()) {
        if (output != nullptr) std::ranges::for_each(shapes.type(*output).shape.value_or(Shape()), enter);
      }
    }
  }
  return sizes;
}

/// The session's copies of the graph, and their shapes. Those of a small one are lost in the process's own memory.
int64_t graph_bytes(const Model& model) {
  constexpr int64_t bytes_per_node = 3 << 10;
  constexpr int64_t small_graph = 256;
  int64_t nodes = 0;
  for (const Graph* graph : model.graphs()) nodes += std::ssize(graph->nodes());
  return std::max<int64_t>(nodes - small_graph, 0) * bytes_per_node;
}

}  // namespace

Footprint estimate_session(const BackendContext& context, const StepMakers& table, const ModelRewrite& rewrite) {
  AnalysisSettings settings = context.options().analysis;
  settings.options["shape"]["unknown_operators"] = std::string("warn");
  settings.options[std::string(MemoryPlan::name)]["backend"] = std::string();
  const InputSignature inputs(context.model(), inference_options(settings));
  for (const auto& [name, bound] : inputs.inner_dims()) settings.dims.erase(name);

  // What is stated of the inputs goes into the model, as rewrites may take it from there and rename it.
  Model model = context.model().clone();
  inputs.declare(model);
  record_annotated_assumptions(model, inputs.assumptions());
  AnalysisSettings plain{.options = settings.options};
  plain.options["shape"]["premises"] = std::string("checkable");
  model.graph().fix_initializers();
  rewrite(model, plain);

  plain.options = settings.options;
  if (!inputs.inner_dims().empty()) {  // the names of these sizes count nodes, some of which are gone
    const SizesByOrigin after = sizes_by_origin(context.registry(), model, plain);
    for (const auto& [origin, name] : sizes_by_origin(context.registry(), context.model(), settings)) {
      if (inputs.inner_dims().contains(name) && after.contains(origin))
        plain.dims[after.at(origin)] = inputs.inner_dims().at(name);
    }
  }
  Analyses analyses(context.registry(), model, std::move(plain));
  const auto& plan = analyses.get<MemoryPlan>();
  Footprint footprint = kernel_memory(analyses, table, context.option<bool>("winograd"));
  footprint.weight_bytes += plan.weight_bytes;
  footprint.tensor_bytes += plan.arena_bytes + plan.outside_bytes;
  footprint.scratch_bytes += graph_bytes(context.model());
  footprint.is_complete = plan.is_complete();
  return footprint;
}

}  // namespace onnxray::cpu
