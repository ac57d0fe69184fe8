#pragma once

#include <algorithm>
#include <numeric>

#include "onnxray/opkit/indexing.h"
#include "steps.h"

namespace onnxray::ops::microsoft {

/// Converts between a node's images and the [batch, channels, sizes...] that rules and kernels work on.
/// Images have at least two axes.
class ImageLayout {
 public:
  explicit ImageLayout(bool channels_last) : channels_last_(channels_last) {}

  template <class Size> [[nodiscard]] std::vector<Size> planar(const std::vector<Size>& shape) const {
    return permuted(shape, axes(shape.size(), true));
  }
  [[nodiscard]] Tensor planar(const Tensor& image) const {
    return channels_last_ ? transposed(image, axes(image.rank(), true)) : image;
  }

  [[nodiscard]] Shape stored(const Shape& planar_shape) const {
    return permuted(planar_shape, axes(planar_shape.size(), false));
  }
  /// The elements of a planar image in the node's order.
  [[nodiscard]] std::vector<double> stored(const std::vector<double>& values, const Sizes& planar_shape) const {
    if (!channels_last_) return values;
    return transposed(Tensor::borrow<double>(planar_shape, values), axes(planar_shape.size(), false))
        .to_vector<double>();
  }

 private:
  [[nodiscard]] std::vector<size_t> axes(size_t rank, bool to_planar) const {
    std::vector<size_t> order(rank);
    std::iota(order.begin(), order.end(), 0);
    if (channels_last_) std::rotate(order.begin() + 1, to_planar ? order.end() - 1 : order.begin() + 2, order.end());
    return order;
  }

  bool channels_last_;
};

}  // namespace onnxray::ops::microsoft
