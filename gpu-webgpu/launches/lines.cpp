// Work on each line along one axis of a tensor.

#include <fmt/format.h>

#include <cmath>

#include "runtime/step.h"

namespace onnxray::webgpu {
namespace {

std::string neutral_of(const gpu::Fold& fold, ElementType type) {
  if (is_floating(type)) return gpu::float_literal(fold.neutral);
  if (!std::isinf(fold.neutral)) return fmt::format("whole({})", static_cast<int>(fold.neutral));
  const int bits = type == ElementType::Bool ? 1 : bit_width(type) - (is_signed(type) ? 1 : 0);
  const uint64_t highest = ~uint64_t{0} >> (64 - bits);
  const uint64_t limit = fold.neutral > 0 ? highest : (is_signed(type) ? ~highest : 0);
  return fmt::format("Whole({}u, {}u)", limit & 0xFFFFFFFF, limit >> 32);
}

KernelCall& along(KernelCall& call, const Operand& x, const ops::AxisSplit& lines) {
  const As as = natural_for(x.type, true);
  return call.reads("x", x, as)
      .code("alias Number = " + spelled(as, x.type) + ";\n")
      .fields({{"length", lines.length}, {"inner", lines.inner}});
}

}  // namespace

// A line is cut into parts, whose results are a shorter line, until one number is left. That keeps loops short,
// rounding errors small, and all of a GPU busy.
void StepRecorder::fold_around(const Operand& x, const Operand& centers, const ops::AxisSplit& lines,
                               const gpu::Fold& fold, const Operand& y) {
  const bool is_real = is_floating(x.type);
  const ElementType between =
      is_real ? ElementType::Float : (x.type == ElementType::UInt64 ? x.type : ElementType::Int64);
  const int64_t longest = context_.traits().is_cpu ? 1024 : 32;
  const auto stage = [&](const Operand& from, int64_t length, int64_t parts, const Operand& to, bool maps,
                         bool finishes) {
    KernelCall call = kernel("fold.wgsl");
    ops::AxisSplit own = lines;
    own.length = length;
    launch(along(call, from, own)
               .reads("centers", centers)
               .writes("y", to, natural_for(to.type, true))
               .function("neutral() -> Number", neutral_of(fold, x.type))
               .function("combined(a: Number, b: Number) -> Number", fold.combine)
               .function("centered(x: Number, center: f32) -> Number", centers ? "x - center" : "x")
               .function("mapped(x: Number, p: f32) -> Number", fold.map)
               .function("finished(x: Number, length: Number, p: f32) -> Number", fold.finish)
               .function("counted(n: i32) -> Number", is_real ? "f32(n)" : "whole(n)")
               .fields({{"parts", parts},
                        {"maps", maps},
                        {"finishes", finishes},
                        {"p", fold.p},
                        {"count", std::max<int64_t>(lines.length, 1)}})
               .over(lines.outer * parts * lines.inner));
  };
  Operand from = x;
  int64_t length = lines.length;
  bool is_first = true;
  // With other types, a single stage would be one more kernel to compile.
  for (; length > longest || (is_first && y.type != between); is_first = false) {
    const int64_t parts = std::max<int64_t>(parts_of(length, longest), 1);
    const Operand partial = scratch(between, {lines.outer, parts, lines.inner});
    stage(std::exchange(from, partial), std::exchange(length, parts), parts, partial, is_first, false);
  }
  stage(from, length, 1, y, is_first, true);
  // Longer lines have stages in between.
  if (x.type != between || y.type != between) stage(scratch(between, {0}), 0, 0, scratch(between, {0}), false, false);
}

void StepRecorder::fold(const Operand& x, const ops::AxisSplit& lines, const gpu::Fold& fold, const Operand& y) {
  fold_around(x, {}, lines, fold, y);
}

void StepRecorder::softmax(const Operand& x, const ops::AxisSplit& lines, gpu::SoftmaxKind kind, const Operand& y) {
  const Sizes shape = {lines.outer, lines.length, lines.inner};
  const Operand peaks = scratch(ElementType::Float, {lines.outer, 1, lines.inner});
  const Operand totals = scratch(ElementType::Float, peaks.shape);
  const bool is_plain = kind == gpu::SoftmaxKind::Plain;
  fold(x, lines, gpu::fold_of("ReduceMax", x.type), peaks);
  fold_around(x, peaks, lines, {0, "a + b", "exp(x)", is_plain ? "x" : "log(x)"}, totals);
  map({is_plain ? "exp($0 - $1) / $2" : "$0 - $1 - $2"}, {x.reshaped(shape), peaks, totals}, y.reshaped(shape));
}

gpu::Moments StepRecorder::moments(const Operand& x, const ops::AxisSplit& lines) {
  gpu::Moments found{scratch(ElementType::Float, {lines.outer}), scratch(ElementType::Float, {lines.outer})};
  fold(x, lines, gpu::fold_of("ReduceMean", x.type), found.mean);
  fold_around(x, found.mean, lines, {0, "a + b", "x * x", "x / length"}, found.variance);
  return found;
}

void StepRecorder::find_extremes(const Operand& x, const ops::AxisSplit& lines, bool largest, bool last,
                                 const Operand& y) {
  const bool is_real = is_floating(x.type);
  KernelCall call = kernel("extremes.wgsl");
  along(call, x, lines)
      .writes("y", y, As::Index)
      .function("is_below(a: Number, b: Number) -> bool", is_real ? "a < b" : "is_less(a, b)")
      .function("is_level(a: Number, b: Number) -> bool", is_real ? "a == b" : "is_equal(a, b)")
      .fields({{"largest", largest}, {"last", last}})
      .over(lines.outer * lines.inner);
  launch_in_ranges(call, lines.length);
}

void StepRecorder::accumulate(const Operand& x, const ops::AxisSplit& lines, gpu::Accumulation how, const Operand& y) {
  const bool is_real = is_floating(x.type);
  // A running total of reals is the sum and what its rounding has lost.
  const std::string_view on_reals = how.multiplies ? "bitcast<Whole>(vec2(as_float(total.x) * x, 0.0))"
                                                   : "bitcast<Whole>(compensated_sum(bitcast<vec2<f32>>(total), x))";
  const std::string_view one = is_real ? "Whole(0x3F800000u, 0u)" : "whole(1)";
  KernelCall call = kernel("accumulate.wgsl");
  along(call, x, lines)
      .writes("y", y, natural_for(y.type, true))
      .writes("carried", scratch(ElementType::Int64, {lines.outer, lines.inner}), As::Bits)
      .function("start() -> Whole", how.multiplies ? one : "Whole()")
      .function("next(total: Whole, x: Number) -> Whole",
                is_real ? on_reals : (how.multiplies ? "times(total, x)" : "plus(total, x)"))
      .function("shown(total: Whole) -> Number", is_real ? "as_float(total.x)" : "total")
      .fields({{"reverse", how.reverse}, {"exclusive", how.exclusive}})
      .over(lines.outer * lines.inner);
  launch_in_ranges(call, lines.length);
}

}  // namespace onnxray::webgpu
