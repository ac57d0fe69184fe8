#pragma once

// Windows over channels-last images. One of a single spatial axis is an image of one row.

#include "cpu/operators/product.h"
#include "onnxray/opkit/window.h"

namespace onnxray::cpu {

struct Geometry {
  /// `window` has one or two axes.
  Geometry(const ops::Window& window, int64_t images, int64_t channels);

  [[nodiscard]] int64_t places() const { return images * down.places * across.places; }
  /// Of the input.
  [[nodiscard]] int64_t elements() const { return images * down.image * across.image * channels; }

  ops::WindowAxis down;
  ops::WindowAxis across;
  int64_t images;
  int64_t channels;  ///< of the input
};

/// The sizes between the first axis and the last.
inline Sizes inner_sizes(const Slot& image) { return {image.shape.begin() + 1, image.shape.end() - 1}; }

/// Of a node's input 0 and output 0, for weights of this shape.
Geometry convolution_geometry(const NodeContext& node, const Call& call, const Sizes& weights);

/// An image as the left factor of a convolution. It makes a copy only if the image needs padding.
class ImageRows {
 public:
  /// A pixel has `groups` runs of `group_bytes`, each of which is filled up to whole words.
  /// The padding and the filling are bytes of `zero`; and then all bytes are xor-ed with `flip`.
  ImageRows(const ThreadPool& pool, const Geometry& geometry, const std::byte* image, int64_t groups,
            int64_t group_bytes, uint8_t zero = 0, uint8_t flip = 0);
  ImageRows(const ImageRows&) = delete;
  ImageRows& operator=(const ImageRows&) = delete;

  [[nodiscard]] const Rows& rows() const { return rows_; }

 private:
  std::shared_ptr<std::byte> padded_;
  Sizes taps_;
  Rows rows_ = {};
};

/// Runs `job` over all places, each with the taps that lie in the image. The image, the result and the addend are the
/// whole ones. `weights` has all channels for each tap. A sum is divided by the number of those taps, or of the ones
/// inside the padding.
void slide_stencil(const ThreadPool& pool, const Geometry& geometry, Stencil job, const float* weights,
                   bool counts_padding, const Activation& activation = {});

}  // namespace onnxray::cpu
