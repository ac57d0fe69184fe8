// Operators that only move elements, of any width.

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <numeric>

#include "cpu/operators/loops.h"
#include "cpu/operators/operators.h"

namespace onnxray::cpu {
namespace {

using PerAxis = std::array<int64_t, most_axes>;

int64_t element_width(const StepBuilder& node) { return bit_width(node.type(0)) / 8; }

PerAxis dense_strides(const Slot& x) {
  PerAxis strides = {};
  for (size_t axis = 0; axis < x.shape.size(); ++axis) strides[axis] = x.count(axis + 1);
  return strides;
}

StepFunction make_transpose(StepBuilder& node) {
  Sizes reversed(node.rank(0));
  std::iota(reversed.rbegin(), reversed.rend(), 0);
  const Sizes listed = node.attribute<Sizes>("perm", reversed);
  if (listed.size() != reversed.size()) return {};
  return [order = node.axes(listed, listed.size()), width = element_width(node)](const Call& call) {
    const Slot& x = call.input(0);
    const PerAxis strides = dense_strides(x);
    Loops loops;
    for (auto axis = order.rbegin(); axis != order.rend(); ++axis) loops.wrap(x.shape[*axis], {strides[*axis]});
    copy_strided(call.pool, loops, width, x.data, call.output().data);
  };
}

StepFunction make_expand(StepBuilder& node) {
  return [width = element_width(node)](const Call& call) {
    const Slot& y = call.output();
    copy_strided(call.pool, Loops(y.shape, {call.input(0).shape}), width, call.input(0).data, y.data);
  };
}

StepFunction make_slice(StepBuilder& node) {
  for (size_t input = 1; input < 5; ++input) {
    if (node.has_input(input) ? node.type(input) != ElementType::Int64 : input == 1) return {};
  }
  return [width = element_width(node)](const Call& call) {
    const Slot& x = call.input(0);
    const Slot& y = call.output();
    PerAxis strides = dense_strides(x);
    int64_t start = 0;
    for (int64_t i = 0; i < call.input(1).size; ++i) {
      int64_t axis = call.input(3).size > 0 ? call.input(3).as<int64_t>()[i] : i;
      if (axis < 0) axis += std::ssize(x.shape);
      const int64_t first = call.input(1).as<int64_t>()[i];
      start += std::clamp<int64_t>(first < 0 ? first + x.shape[axis] : first, 0, x.shape[axis] - 1) * strides[axis];
      if (call.input(4).size > 0 && y.shape[axis] > 1) strides[axis] *= call.input(4).as<int64_t>()[i];
    }
    Loops loops;
    for (size_t axis = y.shape.size(); axis-- > 0;) loops.wrap(y.shape[axis], {strides[axis]});
    copy_strided(call.pool, loops, width, x.data + start * width, y.data);
  };
}

/// Copies between a tensor and its parts along `axis`.
void move_parts(const Call& call, const Slot& whole, std::span<const uint32_t> parts, size_t axis, int64_t width,
                bool joins) {
  const int64_t rows = whole.count(0, axis);
  const auto pitch_of = [&](const Slot& slot) { return (slot.pitch != 0 ? slot.pitch : slot.count(axis)) * width; };
  const int64_t row_bytes = pitch_of(whole);
  const int64_t in_place = whole.pitch != 0 ? call.frame[parts[0]].count(axis) : 0;
  call.pool.split(rows, (whole.count(axis) - in_place) * width / 2, [&](int64_t begin, int64_t end) {
    std::byte* place = whole.data + begin * row_bytes + in_place * width;
    for (const uint32_t slot : parts.subspan(whole.pitch != 0 ? 1 : 0)) {
      const Slot& part = call.frame[slot];
      if (part.size == 0) continue;
      const int64_t bytes = part.count(axis) * width;
      if (joins) {
        copy_rows(part.data + begin * pitch_of(part), pitch_of(part), place, row_bytes, end - begin, bytes);
      } else {
        copy_rows(place, row_bytes, part.data + begin * bytes, bytes, end - begin, bytes);
      }
      place += bytes;
    }
  });
}

StepFunction make_concat(StepBuilder& node) {
  node.accept_empty_inputs();
  const size_t axis = node.axis(node.attribute<int64_t>("axis", 1), node.output_shape().size());
  node.reads_cache({0, axis, 0});
  return [axis, width = element_width(node)](const Call& call) {
    for (size_t input = 0; input < call.inputs.size(); ++input) {
      const Slot& part = call.input(input);
      if (part.size == 0 && part.shape[axis] > 0 && call.output().size > 0)
        throw Error(fmt::format("input {} is empty, and leaves a gap", input));
    }
    move_parts(call, call.output(), call.inputs, axis, width, true);
  };
}

StepFunction make_split(StepBuilder& node) {
  if (std::ranges::count(node.node().outputs(), nullptr) != 0) return {};
  const size_t axis = node.axis(node.attribute<int64_t>("axis", 0), node.rank(0));
  return [axis, width = element_width(node)](const Call& call) {
    move_parts(call, call.input(0), call.outputs, axis, width, false);
  };
}

template <class Index> void gather_slices(const Call& call, const Slot& x, size_t axis, int64_t width) {
  const std::span<const Index> indices(call.input(1).as<Index>(), call.input(1).size);
  const int64_t size = x.shape[axis];
  for (const int64_t index : indices) {
    if (index < -size || index >= size)
      throw Error(fmt::format("the index {} is outside an axis of size {}", index, size));
  }
  const int64_t bytes = x.count(axis + 1) * width;
  Loops outer;
  outer.wrap(x.count(0, axis), {size * bytes});
  share_loops(call.pool, outer, std::ssize(indices), bytes / 2 + 2,
              [&](int64_t round, const Offsets& at, int64_t first, int64_t count) {
                const auto copy = [&, from = x.data + at[0]](auto length) {
                  std::byte* to = call.output().data + (round * std::ssize(indices) + first) * length;
                  for (const int64_t index : indices.subspan(first, count)) {
                    std::memcpy(std::exchange(to, to + length), from + (index < 0 ? index + size : index) * length,
                                length);
                  }
                };
                bytes == 4 ? copy(std::integral_constant<int64_t, 4>()) : copy(bytes);
              });
}

/// Fixed columns of the last axis, as in a shuffle of channels.
StepFunction make_column_gather(StepBuilder& node) {
  const Dim& size = node.shape(0).back();
  if (!size.is_integer() || size.integer() < node.resources().pool.kernels().lanes || size.integer() > INT32_MAX)
    return {};
  const int64_t columns = size.integer();
  std::vector<int32_t> indices;
  for (const int64_t index : node.constant<int64_t>(1)) {
    if (index < -columns || index >= columns) return {};
    indices.push_back(static_cast<int32_t>(index < 0 ? index + columns : index));
  }
  return [=](const Call& call) {
    // A size that depends on data is proved only for runs that succeed.
    if (call.input(0).shape.back() != columns) throw execution::UnplannedShape("its input has an unforeseen shape");
    constexpr int64_t cached_rows = 128;
    const int64_t count = std::ssize(indices);
    call.pool.split(call.input(0).size / columns, 2 * count, [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; row += cached_rows) {
        call.kernels().pick_columns(call.input(0).as() + row * columns, columns, std::min(cached_rows, end - row),
                                    indices.data(), count, call.output().as() + row * count);
      }
    });
  };
}

StepFunction make_gather(StepBuilder& node) {
  const size_t axis = node.axis(node.attribute<int64_t>("axis", 0), node.rank(0));
  const auto gather = node.type(1) == ElementType::Int64 ? gather_slices<int64_t> : gather_slices<int32_t>;
  const int64_t width = element_width(node);
  if (width == 4 && axis + 1 == node.rank(0) && node.is_constant(1)) {
    if (StepFunction step = make_column_gather(node)) return step;
  }
  if (!node.is_constant(0) || product(node.shape(0)) == 0) {
    return [=](const Call& call) { gather(call, call.input(0), axis, width); };
  }
  // A table stays in its file, and only the rows that are asked for come into memory.
  return [=, table = node.take(0)](const Call& call) {
    gather(call, {const_cast<std::byte*>(table.data()), table.shape()}, axis, width);
  };
}

}  // namespace

void add_movement(StepMakers& table) {
  table["ai.onnx:Concat"] = make_concat;
  table["ai.onnx:Expand"] = make_expand;
  table["ai.onnx:Gather"] = make_gather;
  table["ai.onnx:Slice"] = make_slice;
  table["ai.onnx:Split"] = make_split;
  table["ai.onnx:Transpose"] = table["onnxray.fused:Transpose"] = make_transpose;
}

}  // namespace onnxray::cpu
