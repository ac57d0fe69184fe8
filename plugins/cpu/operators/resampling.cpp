// Resize and Pad, which give each axis another length.

#include <algorithm>
#include <cstring>

#include "cpu/operators/loops.h"
#include "cpu/operators/operators.h"
#include "onnxray/opkit/padding.h"
#include "onnxray/opkit/resize.h"

namespace onnxray::cpu {
namespace {

/// One axis of a Resize, in a tensor of [outer, length, inner].
struct ResizePass {
  int64_t outer;
  int64_t from;
  int64_t to;
  int64_t inner;
  ops::ResizeTaps taps;

  void copy(const ThreadPool& pool, int64_t width, const std::byte* x, std::byte* y) const {
    const int64_t bytes = inner * width;
    Loops lines;
    lines.wrap(outer, {from * bytes});
    share_loops(pool, lines, to, inner, [&](int64_t line, const Offsets& at, int64_t first, int64_t count) {
      const auto pick = [&, indices = taps.indices.data(), source = x + at[0]](auto size) {
        std::byte* target = y + line * to * size;
        for (int64_t i = first; i < first + count; ++i)
          std::memcpy(target + i * size, source + indices[i] * size, size);
      };
      bytes == 4 ? pick(std::integral_constant<int64_t, 4>()) : pick(bytes);
    });
  }

  void filter(const ThreadPool& pool, const float* x, float* y) const {
    const std::vector<float> weights(taps.weights.begin(), taps.weights.end());
    Loops lines;
    lines.wrap(outer, {from * inner});
    share_loops(pool, lines, to, inner * taps.width,
                [&](int64_t line, const Offsets& at, int64_t first, int64_t count) {
                  pool.kernels().interpolate(x + at[0], &taps.indices[first * taps.width], &weights[first * taps.width],
                                             taps.width, count, inner, y + (line * to + first) * inner);
                });
  }
};

std::vector<ResizePass> resize_passes(const NodeContext& node, const ops::ResizeMode& mode, const Call& call) {
  std::array<Tensor, 4> given;
  const auto operand = [&](size_t input) {
    return is_given(call.input(input)) ? &(given[input] = tensor_of(call.input(input))) : nullptr;
  };
  Sizes shape(call.input(0).shape.begin(), call.input(0).shape.end());
  const auto geometry = ops::resize_geometry(node, shape, {call.output().shape.begin(), call.output().shape.end()},
                                             operand(ops::resize_roi_input), operand(ops::resize_scales_input(node)),
                                             operand(ops::resize_sizes_input));
  std::vector<ResizePass> passes;
  // Axes that shrink go first, so that nothing on the way is larger than the input or the output.
  for (const bool shrinking : {true, false}) {
    for (size_t axis = geometry.size(); axis-- > 0;) {
      const ops::ResizeAxis& own = geometry[axis];
      if (own.is_unchanged() || (own.output < own.input) != shrinking) continue;
      passes.push_back({element_count(std::span(shape).first(axis)),
                        own.input,
                        own.output,
                        element_count(std::span(shape).subspan(axis + 1)),
                        {mode, own}});
      shape[axis] = own.output;
    }
  }
  return passes;
}

StepFunction make_resize(StepBuilder& node) {
  const ops::ResizeMode mode(node);
  const bool copies = mode.filter == ops::ResizeMode::Filter::Nearest;
  if (mode.coordinates == ops::ResizeMode::Coordinates::Crop ||
      !(copies || (node.type(0) == ElementType::Float && node.may_approximate()))) {
    return {};
  }
  node.accept_empty_inputs();
  bool is_settled = true;  // by the sizes alone
  for (const Value* input : node.node().inputs().subspan(1))
    is_settled = is_settled && (input == nullptr || node.resources().program.stage(*input) != Stage::Data);
  return [=, own = NodeContext(node), width = bit_width(node.type(0)) / 8](const Call& call) {
    const auto make = [&] { return resize_passes(own, mode, call); };
    const auto passes =
        is_settled ? call.for_these_sizes(make) : std::make_shared<const std::vector<ResizePass>>(make());
    if (passes->empty()) std::memcpy(call.output().data, call.input(0).data, call.output().size * width);
    std::shared_ptr<std::byte> made;
    for (const ResizePass& pass : *passes) {
      const std::shared_ptr<std::byte> read = std::move(made);
      if (&pass != &passes->back()) made = call.pool.scratch<std::byte>(pass.outer * pass.to * pass.inner * width);
      const std::byte* x = read ? read.get() : call.input(0).data;
      std::byte* y = made ? made.get() : call.output().data;
      copies ? pass.copy(call.pool, width, x, y)
             : pass.filter(call.pool, reinterpret_cast<const float*>(x), reinterpret_cast<float*>(y));
    }
  };
}

struct Padder {
  const Call& call;
  ops::PadMode mode;
  int64_t width;
  const void* filler;
  std::vector<ops::KeptPart> kept = {};  ///< up to the last axis that changes

  void pad(size_t axis, const std::byte* x, std::byte* y) const {
    const ops::KeptPart& part = kept[axis];
    const int64_t length = call.output().shape[axis];
    const int64_t from_bytes = call.input(0).count(axis + 1) * width;
    const int64_t bytes = call.output().count(axis + 1) * width;
    if (axis + 1 == kept.size()) {
      std::memcpy(y + part.to * bytes, x + part.from * bytes, part.count * bytes);
    } else {
      for (int64_t i = 0; i < part.count; ++i)
        pad(axis + 1, x + (part.from + i) * from_bytes, y + (part.to + i) * bytes);
    }
    for (const auto& [first, end] : {std::pair{int64_t{0}, part.to}, {part.to + part.count, length}}) {
      if (mode == ops::PadMode::Constant)
        call.kernels().repeat(filler, 0, width, y + first * bytes, 1, (end - first) * bytes / width);
      for (int64_t i = first; i < end && mode != ops::PadMode::Constant; ++i)
        std::memcpy(y + i * bytes, y + (part.source(mode, i) - part.from + part.to) * bytes, bytes);
    }
  }
};

StepFunction make_pad(StepBuilder& node) {
  const int64_t width = bit_width(node.type(0)) / 8;
  const bool has_attributes = !node.has_input(1);
  if (node.opset() < 2 || node.rank(0) == 0 || !number_of(node.type(0)) ||
      (has_attributes && node.type(0) != ElementType::Float) || (node.has_input(2) && product(node.shape(2)) != 1)) {
    return {};
  }
  const std::array<float, 2> stated = {has_attributes ? node.attribute<float>("value") : 0, 0};
  return [=, own = NodeContext(node), mode = ops::pad_mode_of(node)](const Call& call) {
    const Slot& x = call.input(0);
    const Sizes pads = has_attributes ? own.attribute<Sizes>("pads") : tensor_of(call.input(1)).to_vector<int64_t>();
    Sizes before = pads;
    if (is_given(call.input(3))) {
      before.assign(x.shape.size(), 0);
      for (size_t i = 0; const size_t axis : own.axes(tensor_of(call.input(3)).to_vector<int64_t>(), x.shape.size()))
        before[axis] = pads[i++];
    }
    Padder padder{call, mode, width,
                  is_given(call.input(2)) ? static_cast<const void*>(call.input(2).data) : stated.data()};
    size_t axes = x.shape.size();
    while (axes > 1 && before[axes - 1] == 0 && x.shape[axes - 1] == call.output().shape[axes - 1]) --axes;
    for (size_t axis = 0; axis < axes; ++axis)
      padder.kept.emplace_back(x.shape[axis], call.output().shape[axis], before[axis]);
    padder.pad(0, x.data, call.output().data);
  };
}

}  // namespace

void add_resampling(StepMakers& table) {
  table["ai.onnx:Resize"] = table["ai.onnx:Upsample"] = make_resize;
  table["ai.onnx:Pad"] = make_pad;
}

}  // namespace onnxray::cpu
