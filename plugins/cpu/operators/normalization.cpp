// Operators that sum over rows: normalizations and Softmax.

#include <algorithm>

#include "cpu/operators/activation.h"
#include "cpu/operators/loops.h"
#include "cpu/operators/operators.h"

namespace onnxray::cpu {
namespace {

/// Calls `body(offset, length)` for each row that the axes from `axis` on make up.
template <class Body> void for_each_row(const Call& call, size_t axis, const Body& body) {
  const int64_t length = call.input(0).count(axis);
  call.pool.split(call.input(0).count(0, axis), 4 * length, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) body(row * length, length);
  });
}

StepFunction make_layer_norm(StepBuilder& node, bool centers) {
  if (!node.is_plain_float() || !node.may_approximate()) return {};
  const size_t axis = node.axis(node.attribute<int64_t>("axis"), node.rank(0));
  const Shape normalized(node.shape(0).begin() + static_cast<ptrdiff_t>(axis), node.shape(0).end());
  for (const size_t input : {1, 2}) {
    if (node.has_input(input) && node.shape(input) != normalized) return {};
  }
  return [=, epsilon = node.attribute<float>("epsilon")](const Call& call) {
    const Normalization how{call.input(1).as(), call.input(2).as(), epsilon, centers};
    for_each_row(call, axis, [&](int64_t at, int64_t length) {
      call.kernels().normalize(call.input(0).as() + at, how, call.output().as() + at, length);
    });
  };
}

StepFunction make_instance_norm(StepBuilder& node) {
  if (!node.is_plain_float() || node.rank(0) < 3 || !node.may_approximate()) return {};
  return [epsilon = node.attribute<float>("epsilon")](const Call& call) {
    for_each_row(call, 2, [&](int64_t at, int64_t length) {
      const int64_t channel = at / length % call.input(0).shape[1];
      float* y = call.output().as() + at;
      call.kernels().normalize(call.input(0).as() + at, {nullptr, nullptr, epsilon, true}, y, length);
      call.kernels().scale_shift(y, {call.input(1).as() + channel, 0, 0}, {call.input(2).as() + channel}, y, 1, length);
    });
  };
}

StepFunction make_scale_shift(StepBuilder& node) {
  const size_t axis = node.axis(node.attribute<int64_t>("axis"), node.rank(0));
  return [axis, activation = Activation(node)](const Call& call) {
    const Slot& x = call.input(0);
    const int64_t channels = x.shape[axis];
    const int64_t inner = x.count(axis + 1, x.shape.size());
    // A row has all channels, or else one plane of one.
    const int64_t length = inner == 1 ? channels : inner;
    call.pool.split(x.size / length, 2 * length, [&](int64_t begin, int64_t end) {
      for (int64_t row = begin, rows = 0; row < end; row += rows) {
        const int64_t channel = inner == 1 ? 0 : row % channels;
        rows = inner == 1 ? end - row : std::min(end - row, channels - channel);
        float* y = call.output().as() + row * length;
        call.kernels().scale_shift(x.as() + row * length,
                                   {call.input(1).as() + channel, inner == 1 ? 0 : 1, inner == 1 ? 1 : 0},
                                   activation.finish(call.input(2).as() + channel, nullptr), y, rows, length);
        activation.complete(call.kernels(), y, rows * length);
      }
    });
  };
}

/// Along an axis that is not the last, the rows are gathered by a transposition.
void softmax_across(const Call& call, size_t axis) {
  const Slot& x = call.input(0);
  const int64_t length = x.shape[axis];
  const int64_t inner = x.count(axis + 1);
  constexpr int64_t band = 64;
  const int64_t bands = blocks_of(inner, band);
  call.pool.split(x.count(0, axis) * bands, 8 * band * length, [&](int64_t begin, int64_t end) {
    const auto scratch = call.pool.scratch<float>(std::min(band, inner) * length);
    float* rows = scratch.get();
    for (int64_t task = begin; task < end; ++task) {
      const int64_t at = task / bands * length * inner + task % bands * band;
      const int64_t count = std::min(band, inner - task % bands * band);
      call.kernels().transpose(x.as() + at, inner, length, count, rows, length);
      for (int64_t row = 0; row < count; ++row)
        call.kernels().softmax(rows + row * length, 1, nullptr, rows + row * length, length, true);
      call.kernels().transpose(rows, length, count, length, call.output().as() + at, inner);
    }
  });
}

StepFunction make_softmax(StepBuilder& node) {
  constexpr int first_opset_with_one_axis = 13;
  const auto rank = static_cast<int64_t>(node.rank(0));
  if (!node.is_plain_float() || rank == 0 || node.attribute<int64_t>("axis") >= rank || !node.may_approximate())
    return {};
  const size_t axis = node.axis(node.attribute<int64_t>("axis"), rank);
  // Subnormal weights would slow a product down many times, and add nothing to its sums.
  const Value& result = *node.node().output(0);
  const bool keeps_subnormals = result.is_output() || std::ranges::any_of(result.uses(), [](const Use& use) {
                                  return use.node->op_type() != "MatMul";
                                });
  return [axis, keeps_subnormals, flattens = node.opset() < first_opset_with_one_axis](const Call& call) {
    if (!flattens && call.input(0).count(axis + 1) > 1) return softmax_across(call, axis);
    for_each_row(call, axis, [&](int64_t at, int64_t length) {
      call.kernels().softmax(call.input(0).as() + at, 1, nullptr, call.output().as() + at, length, keeps_subnormals);
    });
  };
}

}  // namespace

void add_normalization(StepMakers& table) {
  table["ai.onnx:LayerNormalization"] = [](StepBuilder& node) { return make_layer_norm(node, true); };
  table["ai.onnx:RMSNormalization"] =
      table["ai.onnx:SimplifiedLayerNormalization"] = [](StepBuilder& node) { return make_layer_norm(node, false); };
  table["ai.onnx:InstanceNormalization"] = make_instance_norm;
  table["onnxray.fused:ScaleShift"] = make_scale_shift;
  table["ai.onnx:Softmax"] = make_softmax;
}

}  // namespace onnxray::cpu
