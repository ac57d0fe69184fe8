// Operators that read or write where indices say: the Gather and Scatter families, and Compress.

#include <algorithm>
#include <utility>

#include "onnxray/opkit/choice.h"
#include "operators.h"

namespace onnxray::gpu {
namespace {

Blocks slices_at(const Operand& data, size_t axis, const Operand& indices) {
  const ops::AxisSplit split(data.shape, axis);
  return {indices, {split.outer, indices.size()}, {split.length * split.inner, 0},
          {0, 1},  {split.length, split.inner},   split.inner};
}

Blocks single_elements(const Recorder& step) {
  const Sizes shape = step.input(0).shape;
  const Operand indices = step.input(1);
  const size_t axis = step.own_axis(shape.size());
  Sizes strides = ops::strides_of(shape);
  const int64_t stride = std::exchange(strides[axis], 0);
  return {indices, indices.shape, strides, ops::strides_of(indices.shape), {shape[axis], stride}, 1};
}

Blocks blocks_by_tuples(const Recorder& step, size_t batch_axes) {
  const Sizes shape = step.input(0).shape;
  const Operand indices = step.input(1);
  if (!std::equal(shape.begin(), shape.begin() + batch_axes, indices.shape.begin()))
    step.fail("the data and the indices differ on their batch axes");
  const Sizes strides = ops::strides_of(shape);
  const int64_t width = indices.shape.back();
  Sizes limits;
  for (size_t axis = batch_axes; axis < batch_axes + width; ++axis)
    limits.insert(limits.end(), {shape[axis], strides[axis]});
  const int64_t tuples = ops::count_of(indices.shape, batch_axes, indices.rank() - 1);
  return {indices,
          {ops::count_of(shape, 0, batch_axes), tuples},
          {ops::count_of(shape, batch_axes, shape.size()), 0},
          {tuples * width, width},
          limits,
          ops::count_of(shape, batch_axes + width, shape.size())};
}

void gather_blocks(Recorder& step, const Blocks& blocks) { step.gather(step.input(0), blocks, step.output(0)); }

size_t reduction_number(const NodeContext& node) {
  return ops::choice_of(node, "reduction", {"none", "add", "mul", "max", "min"});
}

void scatter_blocks(Recorder& step, const Blocks& blocks, size_t ordered_axis, bool may_race) {
  constexpr std::array on_reals = {"", "a + b", "a * b", "choose(a < b, b, a)", "choose(b < a, b, a)"};
  constexpr std::array on_integers = {"", "plus(a, b)", "times(a, b)", "larger(a, b)", "smaller(a, b)"};
  constexpr std::array on_truths = {"", "a | b", "a & b", "a | b", "a & b"};
  const Operand y = step.output(0);
  const auto& combined = y.type == ElementType::Bool ? on_truths : is_floating(y.type) ? on_reals : on_integers;
  step.copy_all(step.input(0), y);
  step.scatter(step.input(2), blocks, ordered_axis, may_race, combined[reduction_number(step)], y);
}

void record_gather(Recorder& step) {
  const Operand data = step.input(0);
  gather_blocks(step, slices_at(data, step.own_axis(data.rank()), step.input(1)));
}

void record_compress(Recorder& step) {
  Operand data = step.input(0);
  if (!step.has_attribute("axis")) data.shape = {data.size()};
  const size_t axis = step.axis(step.attribute<int64_t>("axis", 0), data.rank());
  const Sizes condition = step.known(1).to_vector<int64_t>();
  Sizes chosen;
  for (int64_t index = 0; index < std::min<int64_t>(std::ssize(condition), data.shape[axis]); ++index) {
    if (condition[index] != 0) chosen.push_back(index);
  }
  gather_blocks(step, slices_at(data, axis, step.upload(Tensor::of({std::ssize(chosen)}, chosen))));
}

void record_scatter_elements(Recorder& step) {
  scatter_blocks(step, single_elements(step), step.own_axis(step.input(0).rank()), false);
}

/// Without a reduction the tuples must differ.
void record_scatter_nd(Recorder& step) { scatter_blocks(step, blocks_by_tuples(step, 0), 1, true); }

Refusal refuse_reduction_of_others(const Query& node) {
  const ElementType type = node.input_type(0).element_type;
  if (node.attribute<std::string>("reduction", "") == "mean") return "its reduction is mean, which is not supported";
  if (reduction_number(node) == 0 || is_among(type, Types::Computable)) return {};
  return "it has a reduction, and the device does not compute in " + std::string(name_of(type));
}

}  // namespace

std::string Blocks::fault() const {
  if (limits.size() != 2) return "an index is out of range for its axis";
  return "an index is out of range for an axis of size " + std::to_string(limits[0]);
}

void add_indexed(Implementations& table) {
  const auto add = [&](std::string_view name, void (*record)(Recorder&), Positions host_inputs = {}) {
    table.add("", name, {.record = record, .types = Types::Movable, .host_inputs = host_inputs});
  };
  add("Gather", record_gather);
  add("GatherElements", [](Recorder& step) { gather_blocks(step, single_elements(step)); });
  add("GatherND",
      [](Recorder& step) { gather_blocks(step, blocks_by_tuples(step, step.attribute<int64_t>("batch_dims", 0))); });
  add("Compress", record_compress, {1});
  for (const std::string_view name : {"Scatter", "ScatterElements", "ScatterND"}) {
    table.add("", name,
              {.record = name == "ScatterND" ? record_scatter_nd : record_scatter_elements,
               .types = Types::Movable,
               .refuses = refuse_reduction_of_others,
               .conditions = "no mean, and no reduction of doubles or 8-bit floats"});
  }
}

}  // namespace onnxray::gpu
