// SequenceMap.

#include "containers.h"
#include "control.h"
#include "join.h"
#include "onnxray/cost_context.h"

namespace onnxray::ops::control {
namespace {

void infer_sequence_map(ShapeContext& node) {
  const Graph& body = node.subgraph("body");
  require_outputs(node, body, node.output_count());
  Dim length = sequence_input(node, 0).length;
  SubgraphEntry entry{.repeats = true};
  for (size_t i = 0; i < node.input_count(); ++i) {
    const Inferred& input = node.input(i).inferred();
    const bool mapped = input.type.kind == Type::Kind::Sequence;
    if (mapped) length = node.require_equal(length, input.length, "the sequences' lengths");
    entry.inputs.push_back(mapped ? Inferred{item_type(input)} : input);
  }
  entry.certain = node.proves(gt(length, 0));
  const SubgraphExit exit = node.infer_subgraph(body, std::move(entry));
  if (!exit.facts) node.require(eq(length, 0), "the body cannot run");
  for (size_t i = 0; i < node.output_count(); ++i) {
    const Type item = without_local_sizes(node, exit.outputs[i].type);
    if (item.inner) node.fail("the body's outputs must be tensors");
    node.set_output(i, Inferred{.type = Type::sequence(item), .length = length});
  }
}

void run_sequence_map(KernelContext& node) {
  std::vector<std::vector<Datum>> outputs(node.output_count());
  for (size_t position = 0; position < node.input_datum(0).items().size(); ++position) {
    std::vector<Datum> arguments;
    for (size_t i = 0; i < node.input_count(); ++i) {
      const Datum& input = node.input_datum(i);
      arguments.push_back(input.kind() == Datum::Kind::Sequence ? input.items().at(position) : input);
    }
    std::vector<Datum> results = node.run_subgraph(node.subgraph("body"), std::move(arguments));
    for (size_t i = 0; i < outputs.size(); ++i) outputs[i].push_back(std::move(results[i]));
  }
  for (size_t i = 0; i < outputs.size(); ++i) node.set_output(i, Datum::sequence(std::move(outputs[i])));
}

void count_sequence_map_cost(CostContext& node) {
  node.runs({&node.subgraph("body"), node.input(0).length, node.input(0).length});
  node.bytes_moved(0);
}

Border sequence_map_border(const NodeContext& node) {
  const Graph& body = node.subgraph("body");
  Border border{.counted = {node.node().input(0)}};
  for (size_t i = 0; i < node.input_count(); ++i)
    border.forwarded.push_back({node.node().input(i), at_or_null(body.inputs(), i)});
  for (size_t i = 0; i < node.output_count(); ++i)
    border.forwarded.push_back({at_or_null(body.outputs(), i), node.node().output(i)});
  return border;
}

}  // namespace

void register_sequence_map(Registry& registry) {
  registry.op("", "SequenceMap", {17})
      .inputs(1, Operator::many)
      .outputs(1, Operator::many)
      .attributes({"body"})
      .deterministic()
      .with<MovesTensors>({})
      .with<Costs>(count_sequence_map_cost)
      .border(sequence_map_border)
      .shape(infer_sequence_map)
      .kernel(run_sequence_map);
}

}  // namespace onnxray::ops::control
