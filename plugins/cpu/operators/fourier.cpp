// STFT of a real signal, as the product of its frames with the windowed waves.

#include <cmath>
#include <numbers>

#include "cpu/operators/operators.h"
#include "cpu/operators/product.h"
#include "onnxray/buffer_length.h"

namespace onnxray::cpu {
namespace {

StepFunction make_stft(StepBuilder& node) {
  constexpr int64_t longest_frame = 2048;  // beyond it, the reference's fast transform is quicker
  const bool is_real = node.rank(0) == 2 || node.shape(0)[2] == 1;
  if (node.type(0) != ElementType::Float || !is_real || !node.is_constant(node.has_input(2) ? 2 : 3) ||
      !node.may_approximate())
    return {};
  const int64_t frame = node.has_input(2) ? std::ssize(node.constant<float>(2)) : node.constant<int64_t>(3).at(0);
  if (frame < 1 || frame > longest_frame) return {};
  const std::vector<double> window =
      node.has_input(2) ? node.constant<double>(2) : std::vector<double>(buffer_length(frame), 1);
  const int64_t bins = node.flag("onesided") ? frame / 2 + 1 : frame;
  std::vector<double> circle;  // the real and the imaginary part of each root of unity
  for (int64_t turn = 0; turn < frame; ++turn) {
    const double angle = -2 * std::numbers::pi * static_cast<double>(turn) / static_cast<double>(frame);
    circle.insert(circle.end(), {std::cos(angle), 2 * turn % frame == 0 ? 0 : std::sin(angle)});
  }
  std::vector<float> waves;
  for (int64_t sample = 0; sample < frame; ++sample) {
    for (int64_t part = 0; part < 2 * bins; ++part)
      waves.push_back(static_cast<float>(window[sample] * circle[sample * (part / 2) % frame * 2 + part % 2]));
  }
  return
      [panels = pack_matrix(node.resources(), Weights(Tensor::of({frame, 2 * bins}, waves)), false)](const Call& call) {
        const Slot& y = call.output();
        const int64_t length = call.input(0).shape[1];
        Rows frames = Rows::of(call.input(0).data, y.shape[1], panels.lines,
                               std::min(length, tensor_of(call.input(1)).item<int64_t>()));
        frames.count *= y.shape[0];
        frames.image_step = 4 * length;
        multiply(call.pool, frames, panels, {y.as(), panels.columns});
      };
}

}  // namespace

void add_fourier(StepMakers& table) { table["ai.onnx:STFT"] = make_stft; }

}  // namespace onnxray::cpu
