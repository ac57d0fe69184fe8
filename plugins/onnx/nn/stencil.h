#pragma once

#include <cstdint>
#include <vector>

namespace onnxray::ops::nn {

enum class Interpolation { Linear, Nearest, Cubic };

/// What lies outside an image.
enum class Outside { Zeros, Border, MirroredAtEdges, MirroredAtCenters };

/// The elements of an image that make its value at one point, with their weights.
class Stencil {
 public:
  struct Tap {
    int64_t offset;
    double weight;
  };

  /// Takes the point's position on the next axis, which has `size` elements. Any position is safe, NaN too.
  void add_axis(int64_t size, double position, Interpolation interpolation = Interpolation::Linear,
                Outside outside = Outside::Zeros);

  [[nodiscard]] const std::vector<Tap>& taps() const { return taps_; }
  [[nodiscard]] double read(const double* image) const;

 private:
  std::vector<Tap> taps_ = {{0, 1}};
};

}  // namespace onnxray::ops::nn
