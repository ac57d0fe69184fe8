// DFT and STFT. The last axis of a signal has size 1 for real samples and 2 for complex ones.

#include <algorithm>

#include "onnx/signal/fourier.h"
#include "onnx/signal/groups.h"
#include "onnxray/opkit/indexing.h"

namespace onnxray::ops::signals {
namespace {

void require_real_or_complex(ShapeContext& node, const Dim& parts) {
  node.require(eq(parts, 1) || eq(parts, 2), "the last axis must have size 1 or 2");
}

/// The samples of a signal with `parts` numbers for each.
Samples samples_of(const Tensor& signal, int64_t parts) {
  const std::vector<double> numbers = signal.to_vector<double>();
  Samples samples(numbers.size() / parts);
  for (size_t i = 0; i < samples.size(); ++i) samples[i] = {numbers[i * parts], parts == 2 ? numbers[2 * i + 1] : 0};
  return samples;
}

void store_samples(const Samples& samples, Tensor signal) {
  std::vector<double> numbers;
  numbers.reserve(signal.size());
  for (const std::complex<double>& sample : samples) {
    numbers.push_back(sample.real());
    if (signal.shape().back() == 2) numbers.push_back(sample.imag());
  }
  signal.assign(numbers);
}

/// `given` is the input that names the axis from opset 20 on, or null.
size_t dft_axis(const NodeContext& node, const Tensor* given, size_t rank) {
  const int64_t fallback = node.opset() < 20 ? node.attribute<int64_t>("axis") : -2;
  const size_t axis = node.axis(given != nullptr ? given->item<int64_t>() : fallback, rank);
  if (axis == rank - 1) node.fail("the last axis holds real and imaginary parts, and cannot be transformed");
  return axis;
}

void infer_dft(ShapeContext& node) {
  const bool gives_real = node.flag("onesided") && node.flag("inverse");
  const bool gives_half = node.flag("onesided") && !node.flag("inverse");
  Shape shape = node.input(0).with_min_rank(2).shape();
  require_real_or_complex(node, shape.back());
  shape.back() = gives_real ? 1 : 2;

  const Tensor* given_axis = node.has_input(2) ? node.input(2).content() : nullptr;
  if (node.has_input(2) && given_axis == nullptr) {
    if (node.has_input(1) || node.flag("onesided")) {
      std::generate(shape.begin(), shape.end() - 1, [&] { return node.unknown_size("the axis is not known"); });
    }
    return node.set_shape(0, std::move(shape));
  }
  Dim& size = shape[dft_axis(node, given_axis, shape.size())];
  const Dim length = node.has_input(1) ? node.input(1).integer() : gives_real ? 2 * (size - 1) : size;
  if (node.has_input(1) || gives_real) node.require(ge(length, 1), "the transform's length must be positive");
  size = gives_half ? floor_div(length, 2) + 1 : length;
  node.set_shape(0, std::move(shape));
}

void run_dft(KernelContext& node) {
  const Tensor& x = node.input(0);
  const Tensor y = node.output(0);
  if (y.size() == 0) return;
  const size_t axis = dft_axis(node, node.has_input(2) ? &node.input(2) : nullptr, x.rank());
  const AxisSplit from(Sizes(x.shape().begin(), x.shape().end() - 1), axis);
  const AxisSplit to(Sizes(y.shape().begin(), y.shape().end() - 1), axis);
  const bool inverse = node.flag("inverse");
  const bool mirrors = inverse && node.flag("onesided");
  const int64_t length = node.has_input(1) ? node.input(1).item<int64_t>() : mirrors ? to.length : from.length;
  if (length == 0) node.fail("an empty signal has no spectrum");

  const Fourier fourier(length);
  const Samples input = samples_of(x, x.shape().back());
  Samples output(y.size() / y.shape().back());
  for (int64_t outer = 0; outer < from.outer; ++outer) {
    for (int64_t inner = 0; inner < from.inner; ++inner) {
      Samples line(length);
      for (int64_t i = 0; i < std::min(length, from.length); ++i) line[i] = input[from.offset(outer, i, inner)];
      for (int64_t i = length / 2 + 1; i < length && mirrors; ++i) line[i] = std::conj(line[length - i]);
      inverse ? fourier.inverse(line) : fourier.forward(line);
      for (int64_t i = 0; i < to.length; ++i) output[to.offset(outer, i, inner)] = line[i];
    }
  }
  store_samples(output, y);
}

void infer_stft(ShapeContext& node) {
  // Exporters also write a real signal without its last axis.
  const Operand signal = node.input(0);
  const bool ranked = signal.has_rank();
  if (ranked && signal.rank() != 2) require_real_or_complex(node, signal.with_rank(3)[2]);
  const auto size = [&](int64_t axis) {
    return ranked ? signal[axis] : node.unknown_size("the signal's rank is unknown");
  };
  const Dim samples = size(1);

  Dim frame = node.has_input(3) ? node.input(3).integer() : samples;
  if (node.has_input(2)) {
    const Dim& window = node.input(2).with_rank(1)[0];
    frame = node.has_input(3) ? node.require_equal(frame, window, "frame_length and the window's length") : window;
  }
  const Dim step = node.input(1).integer();
  node.require(ge(step, 1), "frame_step must be positive");
  node.require(ge(frame, 1), "a frame must not be empty");
  node.require(le(frame, samples), "a frame must fit the signal");
  const Dim bins = node.flag("onesided") ? floor_div(frame, 2) + 1 : frame;
  node.set_shape(0, {size(0), floor_div(samples - frame, step) + 1, bins, 2});
}

void run_stft(KernelContext& node) {
  const Tensor& signal = node.input(0);
  const Tensor y = node.output(0);
  if (y.size() == 0) return;
  const int64_t length = signal.shape()[1];
  const auto step = node.input(1).item<int64_t>();
  const std::vector<double> window =
      node.has_input(2) ? node.input(2).to_vector<double>()
                        : std::vector<double>(node.has_input(3) ? node.input(3).item<int64_t>() : length, 1);
  const Fourier fourier(window.size());
  const Samples input = samples_of(signal, signal.rank() == 3 ? signal.shape()[2] : 1);
  Samples output;
  Samples line(window.size());
  for (int64_t batch = 0; batch < y.shape()[0]; ++batch) {
    for (int64_t frame = 0; frame < y.shape()[1]; ++frame) {
      for (size_t i = 0; i < line.size(); ++i) line[i] = input[batch * length + frame * step + i] * window[i];
      fourier.forward(line);
      output.insert(output.end(), line.begin(), line.begin() + y.shape()[2]);
    }
  }
  store_samples(output, y);
}

}  // namespace

void register_transforms(Registry& registry) {
  const auto transform = [&](std::string_view name, OpsetRange opsets) {
    return registry.op("", name, opsets).outputs(1).typed_like(0).deterministic();
  };
  const auto dft = [&](OpsetRange opsets) {
    return transform("DFT", opsets)
        .attribute("inverse", 0)
        .attribute("onesided", 0)
        .size_inputs({1})
        .shape(infer_dft)
        .kernel(run_dft);
  };
  dft({17, 19}).inputs(1, 2).attribute("axis", 1);
  dft({20}).inputs(1, 3).axes_inputs({2});
  transform("STFT", {17}).inputs(2, 4).attribute("onesided", 1).size_inputs({1, 3}).shape(infer_stft).kernel(run_stft);
}

}  // namespace onnxray::ops::signals
