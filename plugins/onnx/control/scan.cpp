// Scan. In opset 8 every tensor has a batch axis in front, and the first input gives each batch entry's length.

#include <fmt/format.h>

#include <algorithm>

#include "control.h"
#include "iteration.h"
#include "join.h"
#include "onnxray/cost_context.h"
#include "onnxray/opkit/indexing.h"
#include "stacking.h"

namespace onnxray::ops::control {
namespace {

struct ScanLayout {
  explicit ScanLayout(const NodeContext& node) : body(node.subgraph("body")), first(node.opset() < 9 ? 1 : 0) {
    const auto scanned = node.attribute<int64_t>("num_scan_inputs");
    const size_t given = std::max(node.input_count(), first) - first;
    if (scanned < 1 || scanned > static_cast<int64_t>(given))
      node.fail("num_scan_inputs must be from 1 to the number of inputs");
    states = given - scanned;
    if (node.output_count() < states) node.fail("there must be an output for each state");
    require_outputs(node, body, node.output_count());
    const auto list = [&](std::string_view name, size_t count) {
      Sizes numbers = node.attribute(name, Sizes(count));
      if (numbers.size() != count)
        node.fail(fmt::format("{} must have {} entries, but has {}", name, count, numbers.size()));
      return numbers;
    };
    input_axes = list("scan_input_axes", scanned);
    input_backward = list(is_batched() ? "directions" : "scan_input_directions", scanned);
    output_axes = list("scan_output_axes", node.output_count() - states);
    output_backward = list("scan_output_directions", node.output_count() - states);
  }

  [[nodiscard]] bool is_batched() const { return first == 1; }

  const Graph& body;
  size_t first;  ///< the position of the first state among the inputs
  size_t states = 0;
  Sizes input_axes;
  Sizes input_backward;
  Sizes output_axes;
  Sizes output_backward;
};

/// Takes `axis` out of `value`, and requires that it has the size `common`.
void peel_axis(ShapeContext& node, Inferred& value, int64_t axis, Dim& common, std::string_view what) {
  value = {Type::tensor(value.type.element_type, value.type.shape)};
  if (!value.type.shape) return;
  Shape& shape = *value.type.shape;
  const auto position = shape.begin() + static_cast<ptrdiff_t>(node.axis(axis, shape.size()));
  common = node.require_equal(common, *position, what);
  shape.erase(position);
}

void infer_scan(ShapeContext& node) {
  const ScanLayout scan(node);
  SubgraphEntry entry;
  Dim batch = Dim::unknown();
  Dim trips = Dim::unknown();
  for (size_t i = 0; i < scan.states + scan.input_axes.size(); ++i) {
    Inferred& value = entry.inputs.emplace_back(node.input(scan.first + i).inferred());
    if (scan.is_batched()) peel_axis(node, value, 0, batch, "the batch sizes");
    if (i >= scan.states)
      peel_axis(node, value, scan.input_axes[i - scan.states], trips, "the scanned inputs' lengths");
  }
  if (trips.is_unknown()) trips = node.unknown_size("the scanned inputs' ranks are unknown");
  entry.given = gt(trips, 0);
  const bool may_stop_early = scan.is_batched() && (node.has_input(0) || !node.proves(gt(batch, 0)));
  entry.certain = node.proves(entry.given) && !may_stop_early;
  const Iteration loop(node, scan.body, std::move(entry), 0, scan.states);
  if (!loop.can_run() && !may_stop_early) node.require(eq(trips, 0), "the body cannot run");

  // ONNX Runtime refuses to scan nothing, so no other sizes have to be allowed for.
  const auto same_size = [](size_t /*axis*/, const Dim& size) { return size; };
  for (size_t i = 0; i < node.output_count(); ++i) {
    Inferred value = i < scan.states
                         ? loop.final_value(i, may_stop_early ? node.data_dependent(trips) : trips)
                         : Inferred{loop.stacked_type(i, trips, scan.output_axes[i - scan.states], same_size)};
    if (scan.is_batched()) value = {value.type};
    if (scan.is_batched() && value.type.shape) value.type.shape->insert(value.type.shape->begin(), batch);
    node.set_output(i, std::move(value));
  }
}

/// Scans the first `length` slices. Returns the final states, then the stacked outputs, filled with zeros to `padded`.
std::vector<Tensor> scan_once(KernelContext& node, const ScanLayout& scan, const std::vector<Tensor>& inputs,
                              int64_t length, int64_t padded) {
  std::vector<Datum> arguments(inputs.begin(), inputs.end());
  std::vector<std::vector<Tensor>> stacks(scan.output_axes.size());
  for (int64_t step = 0; step < length; ++step) {
    for (size_t i = 0; i < scan.input_axes.size(); ++i) {
      const Tensor& whole = inputs[scan.states + i];
      const size_t axis = node.axis(scan.input_axes[i], whole.rank());
      const int64_t position = scan.input_backward[i] != 0 ? length - 1 - step : step;
      arguments[scan.states + i] = without_axis(part_of(whole, axis, position, 1), axis);
    }
    const std::vector<Datum> results = node.run_subgraph(scan.body, arguments);
    std::copy_n(results.begin(), scan.states, arguments.begin());
    for (size_t i = 0; i < stacks.size(); ++i) stacks[i].push_back(results[scan.states + i].tensor());
  }
  std::vector<Tensor> outputs;
  for (size_t i = 0; i < scan.states; ++i) outputs.push_back(arguments[i].tensor());
  for (size_t i = 0; i < stacks.size(); ++i) {
    if (scan.output_backward[i] != 0) std::reverse(stacks[i].begin(), stacks[i].end());
    if (length > 0) stacks[i].resize(padded, Tensor(stacks[i][0].element_type(), stacks[i][0].shape()));
    const size_t output = scan.states + i;
    outputs.push_back(stack_iterations(node, stacks[i], scan.output_axes[i], output, *scan.body.outputs()[output]));
  }
  return outputs;
}

std::vector<Tensor> scan_batches(KernelContext& node, const ScanLayout& scan, const std::vector<Tensor>& inputs) {
  const int64_t batch = inputs.back().shape()[0];
  const int64_t longest = inputs.back().shape()[1];
  const Sizes lengths = node.has_input(0) ? node.input(0).to_vector<int64_t>() : Sizes(batch, longest);
  const auto is_valid = [&](int64_t length) { return length >= 1 && length <= longest; };
  if (batch == 0 || std::ssize(lengths) != batch || !std::ranges::all_of(lengths, is_valid)) {
    node.fail(fmt::format("the batch must not be empty, and each entry needs a length from 1 to {}", longest));
  }
  std::vector<std::vector<Tensor>> parts(node.output_count());
  for (int64_t entry = 0; entry < batch; ++entry) {
    std::vector<Tensor> own;
    own.reserve(inputs.size());
    for (const Tensor& input : inputs) own.push_back(without_axis(part_of(input, 0, entry, 1), 0));
    const std::vector<Tensor> results = scan_once(node, scan, own, lengths[entry], longest);
    for (size_t i = 0; i < parts.size(); ++i) parts[i].push_back(with_axis(results[i], 0));
  }
  std::vector<Tensor> outputs;
  outputs.reserve(parts.size());
  for (const std::vector<Tensor>& entries : parts) outputs.push_back(concatenate(node, entries, 0));
  return outputs;
}

void run_scan(KernelContext& node) {
  const ScanLayout scan(node);
  std::vector<Tensor> inputs;
  for (size_t i = scan.first; i < node.input_count(); ++i) inputs.push_back(node.input(i));
  const int64_t length = inputs.back().shape()[node.axis(scan.input_axes.back(), inputs.back().rank())];
  const std::vector<Tensor> outputs =
      scan.is_batched() ? scan_batches(node, scan, inputs) : scan_once(node, scan, inputs, length, length);
  for (size_t i = 0; i < outputs.size(); ++i) node.set_output(i, outputs[i]);
}

void count_scan_cost(CostContext& node) {
  const ScanLayout scan(node);
  const size_t last = node.input_count() - 1;
  const Dim trips = scan.is_batched() ? node.input_size(last, 0) * node.input_size(last, 1)
                                      : node.input_size(last, scan.input_axes.back());
  node.runs({&scan.body, scan.is_batched() && node.has_input(0) ? 0 : trips, trips});
  node.bytes_moved(0);
}

Border scan_border(const NodeContext& node) {
  const ScanLayout scan(node);
  Border border{.conditions = {scan.is_batched() ? node.node().input(0) : nullptr},
                .counted = {node.node().inputs().back()}};
  for (size_t i = scan.first; i < node.input_count(); ++i) {
    border.forwarded.push_back({node.node().input(i), at_or_null(scan.body.inputs(), i - scan.first)});
  }
  for (size_t i = 0; i < node.output_count(); ++i) {
    border.forwarded.push_back({scan.body.outputs()[i], node.node().output(i)});
    if (i >= scan.states) continue;
    border.forwarded.push_back({scan.body.outputs()[i], at_or_null(scan.body.inputs(), i)});
    border.forwarded.push_back({node.node().input(scan.first + i), node.node().output(i)});
  }
  return border;
}

}  // namespace

void register_scan(Registry& registry) {
  const auto scan = [&](OpsetRange opsets) {
    return registry.op("", "Scan", opsets)
        .outputs(1, Operator::many)
        .attributes({"body", "num_scan_inputs"})
        .deterministic()
        .with<MovesTensors>({})
        .with<Costs>(count_scan_cost)
        .border(scan_border)
        .shape(infer_scan)
        .kernel(run_scan);
  };
  scan({8, 8}).inputs(0, Operator::many).attributes({"directions"});
  scan({9})
      .inputs(1, Operator::many)
      .attributes({"scan_input_axes", "scan_input_directions", "scan_output_axes", "scan_output_directions"});
}

}  // namespace onnxray::ops::control
