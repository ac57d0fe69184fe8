// If, Loop, Scan and SequenceMap. The host reads only conditions and counts.

#include "runtime/control_flow.h"

#include <fmt/format.h>

#include <algorithm>

#include "onnxray/stop.h"
#include "runtime/containers.h"
#include "runtime/run.h"

namespace onnxray::opencl {
namespace {

using Helds = std::vector<Held>;

/// The results of all iterations along a new axis. Without any, the analysis or the body tells the other sizes.
Held stack_iterations(Run& run, const NodeContext& node, Helds parts, int64_t axis, size_t output, const Value& inner) {
  if (!node.has_output(output)) return {};
  if (!parts.empty()) return stack_tensors(run, node, std::move(parts), axis);
  const Type proved = run.proved_type(*node.node().output(output));
  const Type& declared = inner.declared_type();
  const ElementType type = proved.element_type != ElementType::Unknown ? proved.element_type : declared.element_type;
  if (type == ElementType::Unknown) node.fail(fmt::format("output {} has no type, as the body does not run", output));
  Sizes sizes;
  for (const Dim& dim : proved.shape.value_or(declared.shape.value_or(Shape()))) {
    sizes.push_back(std::max<int64_t>(dim.evaluate({}).value_or(0), 0));
  }
  if (!proved.shape) sizes.insert(sizes.begin() + static_cast<ptrdiff_t>(node.axis(axis, sizes.size() + 1)), 0);
  sizes[node.axis(axis, sizes.size())] = 0;
  return Held::of(Tensor(type, sizes));
}

Helds steer_if(Run& run, const NodeContext& node, Helds inputs) {
  return run.subgraph(node.subgraph(run.integer(inputs.at(0)) != 0 ? "then_branch" : "else_branch"), {});
}

Helds steer_loop(Run& run, const NodeContext& node, Helds state) {
  const Graph& body = node.subgraph("body");
  state.resize(std::max<size_t>(state.size(), 2));
  const size_t carried = state.size() - 2;
  if (body.inputs().size() != state.size() || body.outputs().size() <= carried)
    node.fail("the body does not fit the node");
  const auto counter_shape = [&](size_t input, size_t rank) {
    const std::optional<Shape>& declared = body.inputs()[input]->declared_type().shape;
    return Sizes(declared ? declared->size() : rank, 1);
  };
  const int64_t limit = node.has_input(0) ? run.integer(state[0]) : Interval::no_high;
  bool again = !node.has_input(1) || run.integer(state[1]) != 0;
  state[1] = Held::of(Tensor::of<bool>(counter_shape(1, state[1].shape.size()), {true}));
  // As in the shape rule, a condition that is not read keeps its first shape.
  const size_t first_handed = body.inputs()[1]->is_used() ? 0 : 1;
  std::vector<Helds> stacks(body.outputs().size() - 1 - carried);
  for (int64_t number = 0; number < limit && again; ++number) {
    check_stop();
    state[0] = Held::of(Tensor::of<int64_t>(counter_shape(0, 0), {number}));
    Helds results = run.subgraph(body, state);
    again = run.integer(results[0]) != 0;
    for (size_t i = first_handed; i <= carried; ++i) state[i + 1] = std::move(results[i]);
    for (size_t i = 0; i < stacks.size(); ++i) stacks[i].push_back(std::move(results[1 + carried + i]));
  }
  Helds outputs(state.begin() + 2, state.end());
  for (Helds& parts : stacks) {
    outputs.push_back(
        stack_iterations(run, node, std::move(parts), 0, outputs.size(), *body.outputs()[outputs.size() + 1]));
  }
  return outputs;
}

Helds steer_scan(Run& run, const NodeContext& node, Helds inputs) {
  const Graph& body = node.subgraph("body");
  const auto scanned = static_cast<size_t>(node.attribute<int64_t>("num_scan_inputs"));
  if (scanned == 0 || scanned > inputs.size() || body.outputs().size() + scanned < inputs.size()) {
    node.fail("num_scan_inputs does not fit the node and its body");
  }
  const size_t states = inputs.size() - scanned;
  const auto entry = [&](std::string_view name, size_t index) {
    const auto numbers = node.attribute(name, Sizes());
    return index < numbers.size() ? numbers[index] : 0;
  };
  std::vector<size_t> axes;
  for (size_t i = 0; i < scanned; ++i) {
    const Sizes& shape = inputs[states + i].shape;
    axes.push_back(node.axis(entry("scan_input_axes", i), shape.size()));
    if (shape[axes[i]] != inputs[states].shape[axes[0]]) node.fail("the scanned inputs differ in length");
  }
  const int64_t length = inputs[states].shape[axes[0]];
  Helds arguments = inputs;
  std::vector<Helds> stacks(body.outputs().size() - states);
  for (int64_t step = 0; step < length; ++step) {
    for (size_t i = 0; i < scanned; ++i) {
      const int64_t position = entry("scan_input_directions", i) != 0 ? length - 1 - step : step;
      arguments[states + i] = without_axis(run.slice(inputs[states + i], axes[i], position, 1), axes[i]);
    }
    Helds results = run.subgraph(body, arguments);
    std::copy_n(results.begin(), states, arguments.begin());
    for (size_t i = 0; i < stacks.size(); ++i) stacks[i].push_back(std::move(results[states + i]));
  }
  arguments.resize(states);
  for (size_t i = 0; i < stacks.size(); ++i) {
    if (entry("scan_output_directions", i) != 0) std::reverse(stacks[i].begin(), stacks[i].end());
    arguments.push_back(stack_iterations(run, node, std::move(stacks[i]), entry("scan_output_axes", i), states + i,
                                         *body.outputs()[states + i]));
  }
  return arguments;
}

Helds steer_sequence_map(Run& run, const NodeContext& node, Helds inputs) {
  const size_t length = items_of(node, inputs.at(0)).size();
  Helds outputs(node.output_count(), Held::sequence({}));
  for (const Held& input : inputs) {
    if (input.kind == Datum::Kind::Sequence && input.items.size() != length)
      node.fail("the sequences differ in length");
  }
  for (size_t position = 0; position < length; ++position) {
    Helds arguments;
    for (const Held& input : inputs)
      arguments.push_back(input.kind == Datum::Kind::Sequence ? input.items[position] : input);
    Helds results = run.subgraph(node.subgraph("body"), std::move(arguments));
    for (size_t i = 0; i < std::min(outputs.size(), results.size()); ++i)
      outputs[i].items.push_back(std::move(results[i]));
  }
  return outputs;
}

}  // namespace

Routine find_routine(std::string_view domain, std::string_view name, int opset) {
  constexpr int first_scan_without_batches = 9;
  if (!domain.empty()) return nullptr;
  if (name == "If") return steer_if;
  if (name == "Loop") return steer_loop;
  if (name == "Scan") return opset >= first_scan_without_batches ? steer_scan : nullptr;
  return name == "SequenceMap" ? steer_sequence_map : find_container_routine(name);
}

}  // namespace onnxray::opencl
