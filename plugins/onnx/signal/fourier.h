#pragma once

#include <complex>
#include <vector>

namespace onnxray::ops::signals {

using Samples = std::vector<std::complex<double>>;

/// The discrete Fourier transform of one length, in n log n steps. A length that is no power of two is written as a
/// convolution with a chirp, which transforms of a power of two compute (Bluestein's algorithm).
class Fourier {
 public:
  explicit Fourier(size_t length);

  /// Both take and give `length` samples.
  void forward(Samples& samples) const;
  void inverse(Samples& samples) const;

 private:
  void transform_power_of_two(Samples& samples) const;

  Samples roots_;
  Samples chirp_;  ///< empty if the length is a power of two
  Samples chirp_spectrum_;
};

}  // namespace onnxray::ops::signals
