// The cosine windows and MelWeightMatrix.

#include <cmath>
#include <numbers>

#include "onnx/signal/groups.h"
#include "onnxray/buffer_length.h"

namespace onnxray::ops::signals {
namespace {

/// `constant - first * cos(angle) + second * cos(2 * angle)`, over one turn of the angle.
struct CosineWindow {
  const char* name;
  double constant;
  double first;
  double second;
  OpsetRange opsets = {17};
};
constexpr CosineWindow cosine_windows[] = {
    {"HannWindow", 0.5, 0.5, 0},
    {"HammingWindow", 25.0 / 46, 21.0 / 46, 0, {17, 28}},
    {"BlackmanWindow", 0.42, 0.5, 0.08},
};

ElementType output_datatype(const NodeContext& node) {
  return element_type_from_number(node.attribute<int64_t>("output_datatype"));
}

void infer_window(ShapeContext& node) { node.set_output(0, output_datatype(node), {node.input(0).integer()}); }

void run_window(KernelContext& node, const CosineWindow& window) {
  Tensor y = node.output(0);
  const auto period = static_cast<double>(y.size() - (node.flag("periodic") ? 0 : 1));
  std::vector<double> weights(y.size());
  for (size_t i = 0; i < weights.size(); ++i) {
    const double angle = 2 * std::numbers::pi * static_cast<double>(i) / period;
    weights[i] = window.constant - window.first * std::cos(angle) + window.second * std::cos(2 * angle);
  }
  y.assign(weights);
}

void infer_mel_weight_matrix(ShapeContext& node) {
  const Dim length = node.input(1).integer();
  node.require(ge(length, 0), "dft_length must not be negative");
  node.set_output(0, output_datatype(node), {floor_div(length, 2) + 1, node.input(0).integer()});
}

/// The frequency bins of `count` points that are evenly spaced on the mel scale, from the lower edge on.
Sizes mel_points(const KernelContext& node, int64_t count, int64_t bins) {
  const auto mel = [&](size_t input) { return 2595 * std::log10(1 + node.input(input).item<double>() / 700); };
  const double lowest = mel(3);
  const double step = (mel(4) - lowest) / static_cast<double>(count);
  Sizes points(buffer_length(count));
  for (int64_t i = 0; i < count; ++i) {
    const double hertz = 700 * (std::pow(10, (lowest + static_cast<double>(i) * step) / 2595) - 1);
    const double bin = std::floor((node.input(1).item<double>() + 1) * hertz / node.input(2).item<double>());
    if (!(bin >= 0 && bin < static_cast<double>(bins) && step >= 0)) {
      node.fail("the edges must be in order, and from 0 to half the sample rate");
    }
    points[i] = static_cast<int64_t>(bin);
  }
  return points;
}

void run_mel_weight_matrix(KernelContext& node) {
  Tensor y = node.output(0);
  if (y.size() == 0) return;
  const int64_t bands = y.shape()[1];
  const Sizes points = mel_points(node, bands + 2, y.shape()[0]);
  std::vector<double> weights(y.size());
  for (int64_t band = 0; band < bands; ++band) {
    const int64_t peak = points[band + 1];
    for (int64_t bin = points[band]; bin < points[band + 2]; ++bin) {
      const int64_t foot = points[bin < peak ? band : band + 2];
      weights[bin * bands + band] = static_cast<double>(bin - foot) / static_cast<double>(peak - foot);
    }
    weights[peak * bands + band] = 1;
  }
  y.assign(weights);
}

}  // namespace

void register_filters(Registry& registry) {
  const auto filter = [&](std::string_view name, OpsetRange opsets) {
    return registry.op("", name, opsets).outputs(1).attribute("output_datatype", 1).deterministic();
  };
  const auto define_window = [&](std::string_view name, OpsetRange opsets) {
    return filter(name, opsets).inputs(1).attribute("periodic", 1).size_inputs({0}).shape(infer_window);
  };
  for (const CosineWindow& window : cosine_windows)
    define_window(window.name, window.opsets).kernel([&window](KernelContext& node) { run_window(node, window); });
  define_window("HammingWindow", {29})
      .attribute("alpha", 0.54F)
      .attribute("beta", 0.46F)
      .kernel([](KernelContext& node) {
        run_window(node, {"HammingWindow", node.attribute<float>("alpha"), node.attribute<float>("beta"), 0});
      });
  filter("MelWeightMatrix", {17})
      .inputs(5)
      .size_inputs({0, 1})
      .shape(infer_mel_weight_matrix)
      .kernel(run_mel_weight_matrix);
}

}  // namespace onnxray::ops::signals
