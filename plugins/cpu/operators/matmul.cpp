// Products of floats: with weights that are packed once, and with a right factor that is packed in each run.

#include <algorithm>

#include "cpu/operators/loops.h"
#include "cpu/operators/operators.h"
#include "cpu/operators/product.h"

namespace onnxray::cpu {
namespace {

StepFunction make_linear(StepBuilder& node) {
  return [panels = pack_matrix(node.resources(), node.take(1), node.flag("transposed")),
          activation = Activation(node)](const Call& call) {
    const Slot& x = call.input(0);
    multiply(call.pool, Rows::of(x.data, x.size / panels.lines, panels.lines, panels.lines), panels,
             {call.output().as(), panels.columns, call.input(2).as(), call.input(3).as(), activation});
  };
}

void multiply_batches(const Call& call) {
  const Slot& a = call.input(0);
  const Slot& b = call.input(1);
  const Slot& y = call.output();
  const auto batch_of = [](const Slot& x) { return x.shape.first(x.shape.size() - 2); };
  const int64_t depth = a.shape.back();
  const int64_t columns = b.shape.back();
  // With one right factor, all rows on the left are one matrix.
  const bool is_shared = b.size == depth * columns;
  const int64_t rows = is_shared ? a.size / depth : y.shape[y.shape.size() - 2];
  const Loops batches = is_shared ? Loops() : Loops(batch_of(y), {batch_of(a), batch_of(b)});
  const bool shares_batches = batches.rounds() >= call.pool.threads();
  const ThreadPool inner = shares_batches ? call.pool.alone() : call.pool;
  (shares_batches ? call.pool : call.pool.alone())
      .split(batches.rounds(), (rows / 8 + 1) * depth * columns, [&](int64_t begin, int64_t end) {
        Panels panels(call.kernels(), 1, depth, columns);
        const auto scratch = call.pool.scratch<std::byte>(panels.bytes());
        panels.data = scratch.get();
        batches.walk(begin, end, [&](int64_t round, const Offsets& at) {
          inner.split(panels.per_group(), depth * panels.most_columns, [&](int64_t first, int64_t last) {
            for (int64_t index = first; index < last; ++index) {
              pack_panel(call.kernels(), panels[index], depth, b.as() + at[1] * depth * columns, columns, false);
            }
          });
          multiply(inner, Rows::of(a.as() + at[0] * rows * depth, rows, depth, depth), panels,
                   {y.as() + round * rows * columns, columns});
        });
      });
}

StepFunction make_matmul(StepBuilder& node) {
  return node.is_plain_float() && node.rank(0) >= 2 && node.rank(1) >= 2 ? multiply_batches : StepFunction();
}

}  // namespace

void add_matmul(StepMakers& table) {
  table["onnxray.fused:Linear"] = make_linear;
  table["ai.onnx:MatMul"] = make_matmul;
}

}  // namespace onnxray::cpu
