// Copies and element-wise formulas.

#include <fmt/format.h>

#include "runtime/step.h"

namespace onnxray::webgpu {
namespace {

/// Gives a call of map.wgsl its axes and its function `element`, which sets the result by `body` from `x0`, `x1`, ...
KernelCall& mapping(KernelCall& call, const Sizes& shape, const std::vector<View>& inputs, const View& result,
                    const std::function<As(ElementType)>& seen, const std::string& body) {
  std::vector<Sizes> strides = {result.strides};
  Sizes table = {result.offset};
  std::string reading;
  call.writes("y", result.tensor, seen(result.tensor.type));
  for (size_t i = 0; i < inputs.size(); ++i) {
    call.reads_perhaps_written(fmt::format("input{}", i), inputs[i].tensor, seen(inputs[i].tensor.type));
    reading += fmt::format("let x{0} = input{0}(at[{1}]); ", i, i + 1);
    strides.push_back(inputs[i].strides);
    table.push_back(inputs[i].offset);
  }
  std::vector<Sizes> axes = gpu::merged_axes(shape, strides);
  if (axes.empty()) axes.emplace_back(strides.size() + 1, 1);
  for (const Sizes& axis : axes) table.insert(table.end(), axis.begin(), axis.end());
  const int64_t columns = axes[0][0];
  return call.repeats(std::ssize(strides))
      .code(fmt::format("fn element(at: array<i32, REPEATS>) {{ {}{} }}\n", reading, body))
      .fields({{"starts", table}, {"rank", axes.size()}})
      .over_spans(columns == 0 ? 0 : element_count(shape) / columns, columns);
}

}  // namespace

KernelCall copying(KernelCall call, const Sizes& shape, const View& from, const View& to) {
  const ElementType type = to.tensor.type;
  const bool is_real = is_floating(type) || is_floating(from.tensor.type);
  const As as = from.tensor.type == type ? As::Bits : (is_real ? As::Real : As::Whole);
  Walk walk(shape, {from.strides, to.strides});
  const Walk::Axis columns = walk.take_last();
  return call.reads("x", from.tensor, as)
      .writes("y", to.tensor, as)
      .fields({{"walk", walk.table()},
               {"x_start", from.offset},
               {"y_start", to.offset},
               {"x_step", columns.strides[0]},
               {"y_step", columns.strides[1]}})
      .over_spans(walk.count(), columns.size);
}

void StepRecorder::copy(const Sizes& shape, const View& from, const View& to) {
  launch(copying(kernel("copy.wgsl"), shape, from, to));
}

void StepRecorder::remap(const Operand& x, const Sizes& table, const Operand& y, const Operand& filler) {
  launch(kernel("remap.wgsl")
             .reads("x", x, As::Bits)
             .reads("filler", filler, As::Bits)
             .writes("y", y, As::Bits)
             .fields({{"axes", table}, {"rank", y.rank()}})
             .over_spans(ops::count_of(y.shape, 0, y.rank() - 1), y.shape.back()));
}

void StepRecorder::map(const std::vector<std::string>& formulas, const std::vector<Operand>& inputs,
                       const Operand& result) {
  KernelCall call = kernel("map.wgsl");
  std::vector<std::string> names;
  std::vector<View> tensors;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!gpu::reads_operand(formulas, i)) {
      names.emplace_back();
    } else if (const std::optional<float> number = number_in(inputs[i])) {
      call.fields({{fmt::format("number{}", i), *number}});
      names.push_back(fmt::format("u.number{}", i));
    } else {
      names.push_back(fmt::format("x{}", tensors.size()));
      tensors.push_back(View::stretched(inputs[i].size() == 1 ? inputs[i].reshaped({}) : inputs[i], result.rank()));
    }
  }
  std::string body;
  for (const std::string& formula : formulas) {
    body += fmt::format("let t{} = {}; ", names.size(), gpu::with_operands(formula, names, "f32"));
    names.push_back(fmt::format("t{}", names.size()));
  }
  if (gpu::divides_integers(formulas)) call.fault(std::string(gpu::zero_divisor));
  launch(mapping(
      call, result.shape, tensors, View::of(result), [](ElementType type) { return natural_for(type); },
      body + "set_y(at[0], " + names.back() + ");"));
}

void StepRecorder::compute(const Sizes& shape, const View& to, const gpu::Formula& formula) {
  KernelCall call = kernel("map.wgsl");
  call.function("formula(a: f32, b: f32, p: f32) -> f32", formula.text).fields({{"p", formula.p}});
  launch(mapping(
      call, shape, {formula.a, formula.b}, to, [](ElementType) { return As::Real; },
      "set_y(at[0], formula(x0, x1, u.p));"));
}

}  // namespace onnxray::webgpu
