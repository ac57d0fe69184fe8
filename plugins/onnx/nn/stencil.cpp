#include "onnx/nn/stencil.h"

#include <algorithm>
#include <cmath>

#include "onnxray/opkit/resize.h"

namespace onnxray::ops::nn {
namespace {

/// The element that stands at `index`, or -1 for a zero.
int64_t element_at(int64_t index, int64_t size, Outside outside) {
  if (index >= 0 && index < size) return index;
  if (outside == Outside::Zeros || size == 0) return -1;
  if (outside == Outside::Border || size == 1) return std::clamp<int64_t>(index, 0, size - 1);
  const int64_t repeated_ends = outside == Outside::MirroredAtEdges ? 1 : 0;
  const int64_t period = 2 * (size - 1 + repeated_ends);
  const int64_t phase = (index % period + period) % period;
  return phase < size ? phase : period - repeated_ends - phase;
}

}  // namespace

void Stencil::add_axis(int64_t size, double position, Interpolation interpolation, Outside outside) {
  constexpr double far = 0x1p50;
  position = std::fmin(std::fmax(position, -far), far);
  if (interpolation == Interpolation::Nearest) position = std::rint(position);
  const bool cubic = interpolation == Interpolation::Cubic;
  const int64_t reach = cubic ? 2 : 1;
  const auto below = static_cast<int64_t>(std::floor(position));
  std::vector<Tap> taps;
  for (int64_t index = below + 1 - reach; index <= below + reach; ++index) {
    const double distance = std::fabs(position - static_cast<double>(index));
    const double weight = cubic ? cubic_weight(distance, -0.75) : 1 - distance;
    const int64_t element = element_at(index, size, outside);
    if (element < 0 || weight == 0) continue;
    for (const Tap& tap : taps_) taps.push_back({tap.offset * size + element, tap.weight * weight});
  }
  // Taps that padding puts on one element are merged, so there are never more than the image has elements.
  std::sort(taps.begin(), taps.end(), [](const Tap& a, const Tap& b) { return a.offset < b.offset; });
  taps_.clear();
  for (const Tap& tap : taps) {
    if (taps_.empty() || taps_.back().offset != tap.offset) taps_.push_back({tap.offset, 0});
    taps_.back().weight += tap.weight;
  }
}

double Stencil::read(const double* image) const {
  double sum = 0;
  for (const Tap& tap : taps_) sum += tap.weight * image[tap.offset];
  return sum;
}

}  // namespace onnxray::ops::nn
