#include "onnxray/opkit/normalization.h"

#include <algorithm>
#include <cmath>

#include "onnxray/buffer_length.h"
#include "onnxray/opkit/indexing.h"

namespace onnxray::ops {
namespace {

/// Calls `visit(offset, index on the axis)` for each element.
template <class Visit> void for_each_along(const Sizes& shape, size_t axis, Visit visit) {
  if (element_count(shape) == 0) return;
  const AxisSplit split(shape, axis);
  int64_t offset = 0;
  for (int64_t before = 0; before < split.outer; ++before) {
    for (int64_t along = 0; along < split.length; ++along) {
      for (int64_t after = 0; after < split.inner; ++after) visit(offset++, along);
    }
  }
}

Moments normalize_blocks(std::vector<double>& x, const Sizes& shape, size_t axis, double epsilon, bool centered) {
  const Sizes rows = {count_of(shape, 0, axis), count_of(shape, axis, shape.size())};
  Moments moments = moments_along(x, rows, 0, centered);
  standardize(x, rows, 0, moments, epsilon);
  return moments;
}

/// Shifts the line so that its largest element is 0, and returns the sum of the exponentials.
double shift_to_peak(std::vector<double>& line) {
  const double peak = *std::max_element(line.begin(), line.end());
  double sum = 0;
  for (double& x : line) sum += std::exp(x -= peak);
  return sum;
}

}  // namespace

bool uses_batch_moments(const NodeContext& node) {
  if (node.opset() >= 14) return node.flag("training_mode");
  if (node.opset() < 7) return !node.flag("is_test");
  return node.has_output(1) || node.has_output(2) || node.has_output(3) || node.has_output(4);
}

std::vector<double> Moments::inverse_deviation(double epsilon) const {
  std::vector<double> result = variance;
  for (double& element : result) element = 1 / std::sqrt(element + epsilon);
  return result;
}

Moments moments_along(const std::vector<double>& x, const Sizes& shape, size_t axis, bool centered) {
  Moments moments{std::vector<double>(buffer_length(shape[axis])), std::vector<double>(buffer_length(shape[axis]))};
  const double count = static_cast<double>(x.size()) / static_cast<double>(shape[axis]);
  if (centered) for_each_along(shape, axis, [&](int64_t at, int64_t set) { moments.mean[set] += x[at]; });
  for (double& mean : moments.mean) mean /= count;
  for_each_along(shape, axis, [&](int64_t at, int64_t set) {
    moments.variance[set] += (x[at] - moments.mean[set]) * (x[at] - moments.mean[set]);
  });
  for (double& variance : moments.variance) variance /= count;
  return moments;
}

void standardize(std::vector<double>& x, const Sizes& shape, size_t axis, const Moments& moments, double epsilon) {
  const std::vector<double> factors = moments.inverse_deviation(epsilon);
  for_each_along(shape, axis, [&](int64_t at, int64_t set) { x[at] = (x[at] - moments.mean[set]) * factors[set]; });
}

Moments normalize_layers(std::vector<double>& x, const Sizes& shape, size_t axis, double epsilon) {
  return normalize_blocks(x, shape, axis, epsilon, true);
}

Moments normalize_rms(std::vector<double>& x, const Sizes& shape, size_t axis, double epsilon) {
  return normalize_blocks(x, shape, axis, epsilon, false);
}

void normalize_groups(std::vector<double>& x, const Sizes& shape, int64_t groups, double epsilon) {
  if (x.empty()) return;
  normalize_layers(x, {shape[0], groups, count_of(shape, 1, shape.size()) / groups}, 2, epsilon);
}

void scale_and_shift(std::vector<double>& x, const Sizes& shape, const Tensor& scale, const Tensor* bias) {
  const auto factors = broadcast_to(scale, shape).to_vector<double>();
  for (size_t at = 0; at < x.size(); ++at) x[at] *= factors[at];
  if (bias == nullptr) return;
  const auto terms = broadcast_to(*bias, shape).to_vector<double>();
  for (size_t at = 0; at < x.size(); ++at) x[at] += terms[at];
}

void scale_and_shift_along(std::vector<double>& x, const Sizes& shape, size_t axis, const Tensor& scale,
                           const Tensor* bias) {
  const auto factors = scale.to_vector<double>();
  const auto terms = bias != nullptr ? bias->to_vector<double>() : std::vector<double>(factors.size());
  for_each_along(shape, axis, [&](int64_t at, int64_t set) { x[at] = x[at] * factors[set] + terms[set]; });
}

void softmax_along(std::vector<double>& x, const Sizes& shape, size_t axis) {
  change_lines(x, shape, axis, [](std::vector<double>& line) {
    const double sum = shift_to_peak(line);
    for (double& element : line) element = std::exp(element) / sum;
  });
}

void log_softmax_along(std::vector<double>& x, const Sizes& shape, size_t axis) {
  change_lines(x, shape, axis, [](std::vector<double>& line) {
    const double log_sum = std::log(shift_to_peak(line));
    for (double& element : line) element -= log_sum;
  });
}

}  // namespace onnxray::ops
