#include "operators/lines.h"

#include <algorithm>
#include <bit>

namespace onnxray::opencl {

ops::AxisSplit lines_over(const Sizes& shape, size_t first, size_t end) {
  return {{ops::count_of(shape, 0, first), ops::count_of(shape, first, end), ops::count_of(shape, end, shape.size())},
          1};
}

int64_t lanes_per_line(const StepRecorder& step) {
  if (step.device().is_cpu) return 1;
  return static_cast<int64_t>(std::bit_floor(std::min<uint64_t>(step.device().largest_group, 64)));
}

void over_lines(const StepRecorder& step, KernelCall& call, const ops::AxisSplit& lines, bool whole_lines) {
  constexpr int64_t short_line = 16;
  const bool is_cpu = step.device().is_cpu;
  const bool across = whole_lines || lines.inner != 1 || (!is_cpu && lines.length <= short_line);
  const int64_t width = is_cpu ? 16 : 1;
  const int64_t lanes = across ? 1 : lanes_per_line(step);
  call.define("ACROSS", across ? 1 : 0).define("WIDTH", width).define("LANES", lanes);
  call.arguments({lines.outer, lines.length, lines.inner});
  const int64_t count = lines.outer * ((lines.inner + width - 1) / width);
  if (is_cpu) return call.over_tasks({count});
  across ? call.over_elements({count}) : call.over_groups({count * lanes}, {lanes});
}

void fold_lines(StepRecorder& step, const Operand& x, const ops::AxisSplit& lines, const Fold& fold, const Operand& y) {
  const auto prepared = [&](std::string_view entry, const Operand& from, const Operand& to, std::string_view map,
                            std::string_view finish) {
    KernelCall call = step.kernel("reductions.cl", entry);
    call.type("X", from.type).type("Y", to.type).define("NEUTRAL", fold.neutral).define("COMBINE(a, b)", fold.combine);
    call.define("MAP(x)", map).define("FINISH(x)", finish).arguments({from, to});
    return call;
  };
  if (!is_floating(x.type)) {
    return prepared("fold_integers", x, y, fold.map, fold.finish)
        .define("WHOLE", x.type == ElementType::UInt64 ? "ulong" : "long")
        .arguments({y.size(), lines.length, lines.inner})
        .over_elements({y.size()});
  }

  // Long lines are folded in parts, which keeps rounding errors small and all of the device busy.
  constexpr int64_t longest = 4096;
  Operand from = x;
  for (int64_t length = lines.length;;) {
    const int64_t parts = length <= longest ? 1 : (length + longest - 1) / longest;
    const Operand to = parts == 1 ? y : step.scratch(ElementType::Float, {lines.outer, parts, lines.inner});
    KernelCall call =
        prepared("fold_floats", from, to, length == lines.length ? fold.map : "x", parts == 1 ? fold.finish : "x");
    call.arguments({fold.p, static_cast<float>(std::max<int64_t>(lines.length, 1)), length, parts});
    over_lines(step, call, {{lines.outer * parts, std::min(length, longest), lines.inner}, 1});
    if (parts == 1) return;
    from = to;
    length = parts;
  }
}

void softmax_lines(StepRecorder& step, const Operand& x, const ops::AxisSplit& lines, SoftmaxKind kind,
                   const Operand& y) {
  over_lines(step,
             step.kernel("softmax.cl", "softmax")
                 .type("X", x.type)
                 .type("Y", y.type)
                 .define("LOGARITHM", kind == SoftmaxKind::Logarithm ? 1 : 0)
                 .arguments({x, y}),
             lines);
}

std::vector<size_t> chosen_last(const std::vector<bool>& chosen) {
  std::vector<size_t> order;
  for (const bool wanted : {false, true}) {
    for (size_t axis = 0; axis < chosen.size(); ++axis) {
      if (chosen[axis] == wanted) order.push_back(axis);
    }
  }
  return order;
}

}  // namespace onnxray::opencl
