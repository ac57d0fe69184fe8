// Tuned steps for the nodes inside subgraphs. They work on the interpreter's tensors, behind the shape rule.

#include <algorithm>
#include <unordered_map>

#include "cpu/runtime/engine.h"
#include "onnxray/execution/concrete.h"

namespace onnxray::cpu {
namespace {

std::optional<std::vector<Datum>> run_nested(const Step& step, const Team& team, const NodeContext& node,
                                             std::span<const Datum> operands) {
  std::vector<Slot> frame(1);
  std::vector<uint32_t> inputs(operands.size());
  for (size_t i = 0; i < operands.size(); ++i) {
    if (!node.has_input(i)) continue;
    if (operands[i].tensor().size() == 0) return std::nullopt;
    inputs[i] = frame.size();
    frame.push_back(slot_of(operands[i].tensor()));
  }
  const std::vector<Type> types = output_types(node.node(), node.definition(), operands);
  std::vector<Datum> results(node.output_count());
  std::vector<uint32_t> outputs(results.size());
  for (size_t i = 0; i < results.size(); ++i) {
    if (!node.has_output(i)) continue;
    std::optional<Sizes> shape = execution::extents_of(types[i]);
    if (!shape || element_count(*shape) == 0) return std::nullopt;
    results[i] = Tensor(types[i].element_type, std::move(*shape));
    outputs[i] = frame.size();
    frame.push_back(slot_of(results[i].tensor()));
  }
  step({frame.data(), inputs, outputs, team});
  return results;
}

}  // namespace

execution::Shortcut make_nested_steps(const Workshop& workshop, const StepTable& table) {
  const execution::Program& program = workshop.program;
  std::unordered_map<const Node*, Step> steps;
  for (const Graph* graph : program.model().graphs()) {
    if (graph->parent() == nullptr) continue;
    for (const Node* node : graph->nodes()) {
      const auto* maker = find_maker(program, table, *node);
      // A node in a branch that never runs may be malformed, and then inference has given up on it.
      if (maker == nullptr || program.shapes().inference().loss(*node) != nullptr) continue;
      StepBuilder builder(workshop, *node, *program.interpreter().definition(*node));
      try {
        if (Step step = (*maker)(builder)) steps.emplace(node, std::move(step));
      } catch (const Error&) {  // the reference kernel says so, if the node ever runs
        continue;
      }
    }
  }
  return
      [steps = std::move(steps), &program, &team = workshop.team](const Node& node, std::span<const Datum> operands) {
        const auto found = steps.find(&node);
        return found == steps.end()
                   ? std::nullopt
                   : run_nested(found->second, team, {node, *program.interpreter().definition(node)}, operands);
      };
}

}  // namespace onnxray::cpu
