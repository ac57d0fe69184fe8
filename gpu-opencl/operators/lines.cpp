#include "operators/lines.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace onnxray::opencl {

void over_lines(StepRecorder& step, KernelCall& call, const ops::AxisSplit& lines, int64_t joins, bool whole_lines) {
  constexpr int64_t short_line = 16;
  const bool is_cpu = step.device().is_cpu;
  const bool across = whole_lines || lines.inner != 1 || (!is_cpu && lines.length <= short_line);
  const int64_t width = is_cpu ? 16 : 1;
  const auto group = static_cast<int64_t>(std::bit_floor(std::min<uint64_t>(step.device().largest_group, 64)));
  const int64_t count = lines.outer * parts_of(lines.inner, width);

  // Parts also keep rounding errors small, and all of the device busy. Each reads the results of all others.
  const int64_t stride = across ? 1 : (is_cpu ? width : group);
  const auto chunks = static_cast<int64_t>(4 * std::sqrt(parts_of(lines.length, stride)));
  const int64_t part_length = std::clamp<int64_t>(chunks, 1024, most_iterations) * stride;
  const int64_t parts = std::max<int64_t>(parts_of(lines.length, part_length), 1);
  const Operand partials = parts > 1 ? step.scratch(ElementType::Float, {count, joins, parts, width}) : Operand();
  call.define("WIDTH", width)
      .arguments({lines.outer, lines.length, lines.inner, across, part_length, parts, partials, joins});
  for (int64_t phase = 0; phase <= (parts > 1 ? joins : 0); ++phase) {
    const auto with_lanes = [&](int64_t lanes) { return KernelCall(call).define("LANES", lanes).arguments({phase}); };
    with_lanes(1).only_if(is_cpu || across).over_tasks({count, parts});
    if (!is_cpu) with_lanes(group).only_if(!across).over_groups({count * group, parts}, {group});
  }
}

void StepRecorder::fold(const Operand& x, const ops::AxisSplit& lines, const gpu::Fold& fold, const Operand& y) {
  KernelCall call = kernel("reductions.cl", is_floating(x.type) ? "fold_floats" : "fold_integers");
  const auto text = [](std::string_view formula) { return with_operands(formula, {}, "(Chunk)"); };
  std::string neutral = gpu::float_literal(fold.neutral);
  if (!is_floating(x.type))
    neutral = !std::isinf(fold.neutral) ? "(WHOLE)" + neutral : fold.neutral < 0 ? "X_LOWEST" : "X_HIGHEST";
  call.type("X", x.type).type("Y", y.type).define("NEUTRAL", neutral).define("COMBINE(a, b)", text(fold.combine));
  call.define("MAP(x)", text(fold.map)).define("FINISH(x)", text(fold.finish)).arguments({x, y});
  if (is_floating(x.type))
    return over_lines(*this, call.arguments({fold.p, static_cast<float>(std::max<int64_t>(lines.length, 1))}), lines,
                      1);
  call.define("WHOLE", x.type == ElementType::UInt64 ? "ulong" : "long")
      .arguments({scratch(ElementType::Int64, {y.size()}), y.size(), lines.length, lines.inner});
  for (KernelCall& range : call.in_ranges(lines.length)) range.over_elements({y.size()});
}

void StepRecorder::softmax(const Operand& x, const ops::AxisSplit& lines, gpu::SoftmaxKind kind, const Operand& y) {
  over_lines(*this,
             kernel("softmax.cl", "softmax")
                 .type("X", x.type)
                 .type("Y", y.type)
                 .define("LOGARITHM", kind == gpu::SoftmaxKind::Logarithm ? 1 : 0)
                 .arguments({x, y}),
             lines, 2);
}

}  // namespace onnxray::opencl
