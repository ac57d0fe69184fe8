#include <algorithm>

#include "operators/operators.h"

namespace onnxray::opencl {
namespace {

void record_trilu(StepRecorder& step) {
  const Operand x = step.input(0);
  const int64_t rows = x.shape[x.rank() - 2];
  const int64_t columns = x.shape.back();
  const int64_t diagonal = step.has_input(1) ? step.known(1).item<int64_t>() : 0;
  step.kernel("trilu.cl", "trilu")
      .bits("T", x.type)
      .arguments({x, step.output(0), x.size(), rows, columns, std::clamp(diagonal, -rows, columns), step.flag("upper")})
      .over_elements({x.size()});
}

}  // namespace

void add_trilu(Implementations& table) {
  table.add("", "Trilu",
            {.record = with_own_kernels(record_trilu), .types = Types::Movable, .host_inputs = {1}, .in_place = true});
}

}  // namespace onnxray::opencl
