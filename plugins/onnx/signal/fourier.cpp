#include "onnx/signal/fourier.h"

#include <bit>
#include <numbers>

namespace onnxray::ops::signals {
namespace {

/// The point `part / whole` of the way round the unit circle, clockwise.
std::complex<double> turn(size_t part, size_t whole) {
  return std::polar(1.0, -2 * std::numbers::pi * static_cast<double>(part) / static_cast<double>(whole));
}

}  // namespace

Fourier::Fourier(size_t length) {
  const size_t padded = std::has_single_bit(length) ? length : std::bit_ceil(2 * length);
  roots_.resize(padded / 2);
  for (size_t i = 0; i < roots_.size(); ++i) roots_[i] = turn(i, padded);
  if (padded == length) return;
  chirp_spectrum_.resize(padded);
  for (size_t i = 0, square = 0; i < length; square = (square + 2 * i + 1) % (2 * length), ++i) {
    chirp_.push_back(turn(square, 2 * length));
    chirp_spectrum_[i] = chirp_spectrum_[(padded - i) % padded] = std::conj(chirp_[i]);
  }
  transform_power_of_two(chirp_spectrum_);
}

void Fourier::transform_power_of_two(Samples& samples) const {
  const size_t count = samples.size();
  for (size_t i = 1, reversed = 0; i < count; ++i) {
    for (size_t bit = count / 2; ((reversed ^= bit) & bit) == 0;) bit /= 2;
    if (i < reversed) std::swap(samples[i], samples[reversed]);
  }
  for (size_t half = 1; half < count; half *= 2) {
    const size_t step = count / (2 * half);
    for (size_t start = 0; start < count; start += 2 * half) {
      for (size_t i = 0; i < half; ++i) {
        const std::complex<double> odd = samples[start + half + i] * roots_[i * step];
        samples[start + half + i] = samples[start + i] - odd;
        samples[start + i] += odd;
      }
    }
  }
}

void Fourier::forward(Samples& samples) const {
  if (chirp_.empty()) return transform_power_of_two(samples);
  const size_t padded = chirp_spectrum_.size();
  Samples product(padded);
  for (size_t i = 0; i < samples.size(); ++i) product[i] = samples[i] * chirp_[i];
  transform_power_of_two(product);
  for (size_t i = 0; i < padded; ++i) product[i] = std::conj(product[i] * chirp_spectrum_[i]);
  transform_power_of_two(product);
  for (size_t i = 0; i < samples.size(); ++i)
    samples[i] = std::conj(product[i]) * chirp_[i] / static_cast<double>(padded);
}

void Fourier::inverse(Samples& samples) const {
  for (std::complex<double>& sample : samples) sample = std::conj(sample);
  forward(samples);
  for (std::complex<double>& sample : samples) sample = std::conj(sample) / static_cast<double>(samples.size());
}

}  // namespace onnxray::ops::signals
