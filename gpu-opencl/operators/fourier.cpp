// DFT and STFT, by Stockham's algorithm with a pass for each prime factor of the length.

#include <cmath>
#include <numbers>

#include "operators/operators.h"
#include "operators/strided.h"

namespace onnxray::opencl {
namespace {

/// Complex floats, [outer, inner, length, 2], which start as zeros.
View blank_signals(StepRecorder& step, int64_t outer, int64_t inner, int64_t length) {
  const Operand signals = step.scratch(ElementType::Float, {outer, inner, length, 2});
  step.clear(signals);
  return View::of(signals);
}

/// The spectra of such signals, without a factor for the inverse. They are overwritten.
View transformed(StepRecorder& step, Operand signals, bool inverse) {
  const int64_t length = signals.shape[2];
  std::vector<float> roots;
  for (int64_t index = 0; index < length; ++index) {
    const double angle =
        (inverse ? 2 : -2) * std::numbers::pi * static_cast<double>(index) / static_cast<double>(length);
    roots.insert(roots.end(), {static_cast<float>(std::cos(angle)), static_cast<float>(std::sin(angle))});
  }
  const Operand table = step.upload(Tensor::of({length, 2}, roots));
  Operand other = step.scratch(ElementType::Float, signals.shape);
  for (int64_t done = 1, radix = 2; done < length; done *= radix) {
    while (length / done % radix != 0) ++radix;
    KernelCall pass = step.kernel("fourier.cl", "fourier_pass");
    pass.arguments({signals, other, table, signals.size() / 2, length, done, radix});
    for (KernelCall& range : pass.in_ranges(radix)) range.over_elements({signals.size() / 2});
    std::swap(signals, other);
  }
  return View::of(signals);
}

/// A signal as [outer, inner, samples along the axis, parts].
View along_signal_axis(const Operand& signal, const ops::AxisSplit& split) {
  const int64_t parts = signal.shape.back();
  return {signal, {split.length * split.inner * parts, parts, split.inner * parts, 1}};
}

void record_dft(StepRecorder& step) {
  const Operand x = step.input(0);
  const Operand y = step.output(0);
  const int64_t stated = step.has_input(2)   ? step.known(2).item<int64_t>()
                         : step.opset() < 20 ? step.attribute<int64_t>("axis")
                                             : -2;
  const size_t axis = step.axis(stated, x.rank());
  const ops::AxisSplit from({x.shape.begin(), x.shape.end() - 1}, axis);
  const ops::AxisSplit to({y.shape.begin(), y.shape.end() - 1}, axis);
  const bool inverse = step.flag("inverse");
  const bool mirrors = inverse && step.flag("onesided");
  const int64_t length = step.has_input(1) ? step.known(1).item<int64_t>() : mirrors ? to.length : from.length;
  if (length == 0) step.fail("an empty signal has no spectrum");

  const View signals = blank_signals(step, from.outer, from.inner, length);
  const int64_t taken = std::min(from.length, mirrors ? length / 2 + 1 : length);
  step.copy({from.outer, from.inner, taken, x.shape.back()}, along_signal_axis(x, from), signals);
  if (mirrors) {
    // In the real part of the result, a bin's conjugate adds as much as the bin itself.
    const View paired{signals.tensor, signals.strides, 2};
    step.compute({from.outer, from.inner, (length - 1) / 2, 2}, paired, {"a * p", paired, {}, 2});
  }
  step.compute({to.outer, to.inner, to.length, y.shape.back()}, along_signal_axis(y, to),
               {"a * p", transformed(step, signals.tensor, inverse), {}, inverse ? 1 / static_cast<float>(length) : 1});
}

void record_stft(StepRecorder& step) {
  const Operand x = step.input(0);
  const Operand y = step.output(0);
  const Operand window = step.input(2);
  const int64_t length = window ? window.size() : step.has_input(3) ? step.known(3).item<int64_t>() : x.shape[1];
  const int64_t parts = x.rank() == 3 ? x.shape[2] : 1;
  const int64_t hop = y.shape[1] > 1 ? step.known(1).item<int64_t>() : 0;
  const Sizes shape = {y.shape[0], y.shape[1], length, parts};
  const View frames{x, {x.shape[1] * parts, hop * parts, parts, 1}};
  const View signals = blank_signals(step, shape[0], shape[1], length);
  window ? step.compute(shape, signals, {"a * b", frames, {window, {0, 0, 1, 0}}}) : step.copy(shape, frames, signals);
  step.copy(y.shape, transformed(step, signals.tensor, false), View::of(y));
}

}  // namespace

void add_fourier(Implementations& table) {
  table.add("", "DFT", {.record = with_own_kernels(record_dft), .host_inputs = {1, 2}});
  table.add("", "STFT", {.record = with_own_kernels(record_stft), .host_inputs = {1, 3}});
}

}  // namespace onnxray::opencl
