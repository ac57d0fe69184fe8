// What a Recorder makes of other kernels.

#include <algorithm>
#include <map>

#include "onnxray/gpu/formulas.h"
#include "onnxray/gpu/recorder.h"
#include "onnxray/opkit/padding.h"

namespace onnxray::gpu {

void Recorder::permute(const Operand& from, const std::vector<size_t>& order, const Operand& to) {
  const Sizes own = ops::strides_of(from.shape);
  Sizes shape;
  View source{from};
  for (const size_t axis : order) {
    shape.push_back(from.shape[axis]);
    source.strides.push_back(own[axis]);
  }
  const View target = View::of(to.reshaped(shape));
  const bool keeps_last = order.empty() || order.back() + 1 == order.size();
  keeps_last ? copy(shape, source, target) : copy_permuted(shape, source, target);
}

Operand Recorder::permuted(const Operand& from, const std::vector<size_t>& order) {
  if (std::ranges::is_sorted(order)) return from;
  Sizes shape;
  std::vector<size_t> long_axes;
  for (const size_t axis : order) {
    shape.push_back(from.shape[axis]);
    if (shape.back() != 1) long_axes.push_back(axis);
  }
  const bool moves = !std::ranges::is_sorted(long_axes);
  Operand result = moves ? scratch(from.type, shape) : from.reshaped(shape);
  permute(moves ? from : from.reshaped(Sizes(from.rank())), order, result);
  return result;
}

void Recorder::pad(const Sizes& sizes, View from, const Sizes& before, const Operand& value, const Operand& to) {
  View target = View::of(to);
  Sizes kept(before.size());
  for (size_t axis = 0; axis < before.size(); ++axis) {
    const ops::KeptPart part(sizes[axis], to.shape[axis], before[axis]);
    kept[axis] = part.count;
    from.offset += part.from * from.strides[axis];
    target.offset += part.to * target.strides[axis];
  }
  fill(kept != to.shape ? to : to.reshaped({0}), value);
  copy(kept, from, target);
}

namespace {

Operand padded_images(Recorder& step, const Staging& staging, const Operand& x, ElementType type) {
  const auto& [original, images, channels, height, width, is_last, tall, wide, top, left] = staging;
  const int64_t place = is_last ? channels : 1;
  const Sizes shape = {images, tall, wide, channels};
  // Other sizes may need the kernel.
  const Operand staged = step.scratch(type, staging.is_ready() ? Sizes(4) : shape);
  const View from{x, {channels * height * width, width * place, place, is_last ? 1 : height * width}};
  step.pad({images, height, width, channels}, from, {0, top, left, 0}, step.scalar(x.type, 0), staged);
  return staging.is_ready() ? x.reshaped(shape) : staged;
}

}  // namespace

Operand Recorder::stage(const Staging& staging) { return padded_images(*this, staging, staging.x, staging.x.type); }

Operand Recorder::stage_bytes(const Staging& staging, int64_t /*groups*/, const Operand& zero) {
  const Operand centered = scratch(ElementType::Int32, staging.x.shape);
  map({zero ? "minus($0, $1)" : "$0"}, {staging.x, zero.reshaped({})}, centered);
  return padded_images(*this, staging, centered, centered.type);
}

void Recorder::normalize_layers(const LayerNorm& norm) {
  const ops::AxisSplit lines = lines_over(norm.x.shape, norm.axis, norm.x.rank());
  Operand x = norm.x;
  if (norm.skip || norm.bias) {
    const int64_t period = norm.skip && x.size() > 0 ? norm.skip.size() / lines.length : 1;
    const Sizes shape = {lines.outer / period, period, lines.length};
    x = scratch(ElementType::Float, x.shape);
    map({std::string("$0") + (norm.skip ? " + $1" : "") + (norm.bias ? " + $2" : "")},
        {norm.x.reshaped(shape), norm.skip.reshaped({period, lines.length}), norm.bias.reshaped({lines.length})},
        x.reshaped(shape));
  }
  if (norm.sum) copy_all(x, norm.sum);

  Moments own;
  if (norm.centered) {
    own = moments(x, lines);
  } else {
    own.variance = scratch(ElementType::Float, {lines.outer});
    fold(x, lines, {0, "a + b", "x * x", "x / length"}, own.variance);
  }
  if (norm.mean) norm.centered ? copy_all(own.mean, norm.mean) : clear(norm.mean);
  map({"1.0f / sqrt($0 + " + float_literal(norm.epsilon) + ")"}, {own.variance}, own.variance);
  if (norm.inverse_deviation) copy_all(own.variance, norm.inverse_deviation);
  if (!norm.y) return;
  Sizes kept = x.shape;
  std::fill(kept.begin() + static_cast<std::ptrdiff_t>(norm.axis), kept.end(), 1);
  map({std::string(norm.centered ? "($0 - $1) * $2" : "$0 * $2") + (norm.scale ? " * $3" : "") +
       (norm.shift ? " + $4" : "")},
      {x, own.mean.reshaped(kept), own.variance.reshaped(kept), norm.scale, norm.shift}, norm.y);
}

Sizes Product::starts() const {
  Sizes all;
  ops::for_each_index(batch, [&](const Sizes& index) {
    for (const Matrices* own : {&a, &b, &c}) all.push_back(own->offset + ops::offset_of(index, own->batch_strides));
  });
  return all;
}

void Recorder::multiply(const Product& product, Epilogue epilogue, const ResultStrides& addend,
                        const std::optional<Quantization>& quantization) {
  const auto& [rows, columns, depth, a, b, c, batch, alpha] = product;
  RightFactors factors{b.tensor, columns, depth, b.row_stride, b.column_stride, {}};
  factors.quantization = quantization;
  Tiling tiling{.left = a.tensor,
                .width = rows,
                .place_stride = a.row_stride,
                .run = depth,
                .element_stride = a.column_stride,
                .result = c.tensor,
                .result_strides = {0, c.row_stride, c.column_stride},
                .addend_strides = addend};
  std::map<int64_t, int64_t> factor_at;
  const Sizes starts = product.starts();
  for (size_t i = 0; i < starts.size(); i += 3) {
    const auto [entry, is_new] = factor_at.try_emplace(starts[i + 1], factors.starts.size());
    if (is_new) factors.starts.push_back(starts[i + 1]);
    tiling.batch.push_back({starts[i], entry->second, starts[i + 2]});
  }
  epilogue.alpha *= alpha;
  multiply_tiles(tiling, factors, epilogue);
}

}  // namespace onnxray::gpu
