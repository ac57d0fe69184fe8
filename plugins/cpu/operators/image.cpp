#include "cpu/operators/image.h"

#include <algorithm>
#include <cstring>

#include "cpu/operators/loops.h"

namespace onnxray::cpu {
namespace {

/// How much of the padded image the windows reach.
int64_t reach(const ops::WindowAxis& axis) {
  return (axis.places - 1) * axis.stride + (axis.taps - 1) * axis.dilation + 1;
}

/// The taps of a window that lie in the image, and how many lie in the image or its padding.
struct TapRange {
  TapRange(const ops::WindowAxis& axis, int64_t place)
      : first(axis.taps_before(place, 0)),
        end(axis.taps_before(place, axis.image)),
        padded(axis.taps_before(place, axis.image + axis.pad_end)) {}
  bool operator==(const TapRange&) const = default;

  int64_t first;
  int64_t end;
  int64_t padded;
};

/// Neighbouring places with the same taps.
struct Stretch {
  int64_t first;
  int64_t count;
  TapRange taps;
};

std::vector<Stretch> stretches_of(const ops::WindowAxis& axis) {
  std::vector<Stretch> stretches;
  for (int64_t place = 0; place < axis.places; ++place) {
    const TapRange taps(axis, place);
    if (stretches.empty() || stretches.back().taps != taps) stretches.push_back({place, 0, taps});
    ++stretches.back().count;
  }
  return stretches;
}

}  // namespace

Geometry::Geometry(const ops::Window& window, int64_t images, int64_t channels)
    : down(window.size() == 2 ? window[0] : ops::WindowAxis{1, 1, 1, 1, 1, 0, 0}),
      across(window.back()),
      images(images),
      channels(channels) {}

Geometry convolution_geometry(const NodeContext& node, const Call& call, const Sizes& weights) {
  const Slot& x = call.input(0);
  return {ops::convolution_window(node, inner_sizes(x), ops::spatial(weights), inner_sizes(call.output())), x.shape[0],
          x.shape.back()};
}

ImageRows::ImageRows(const ThreadPool& pool, const Geometry& geometry, const std::byte* image, int64_t groups,
                     int64_t group_bytes, uint8_t zero, uint8_t flip) {
  const ops::WindowAxis& down = geometry.down;
  const ops::WindowAxis& across = geometry.across;
  const int64_t group_step = round_up(group_bytes, 4);
  const int64_t pixel = groups * group_step;
  int64_t height = down.image;
  int64_t width = across.image;
  if (down.pad_begin > 0 || across.pad_begin > 0 || reach(down) > height || reach(across) > width ||
      group_step != group_bytes || flip != 0) {
    height = reach(down);
    width = reach(across);
    padded_ = pool.scratch<std::byte>(element_count(Sizes{geometry.images, height, width, pixel}));
    const int64_t before = std::min(across.pad_begin, width);
    const int64_t inside = std::min(across.image, width - before);
    pool.split(geometry.images * height, width * pixel / 2, [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row) {
        std::byte* to = padded_.get() + row * width * pixel;
        const int64_t y = row % height - down.pad_begin;
        const bool has_pixels = y >= 0 && y < down.image && inside > 0;
        const std::byte* from =
            has_pixels ? image + (row / height * down.image + y) * across.image * groups * group_bytes : nullptr;
        if (has_pixels && group_step == group_bytes) {
          std::memset(to, zero, before * pixel);
          std::memcpy(to + before * pixel, from, inside * pixel);
          std::memset(to + (before + inside) * pixel, zero, (width - before - inside) * pixel);
        } else {
          std::memset(to, zero, width * pixel);
          if (has_pixels) copy_rows(from, group_bytes, to + before * pixel, group_step, inside * groups, group_bytes);
        }
        if (flip != 0) std::transform(to, to + width * pixel, to, [flip](std::byte b) { return b ^ std::byte{flip}; });
      }
    });
    image = padded_.get();
  }
  // Where the taps of a row of the kernel follow each other in memory, they are one.
  const int64_t merged = groups == 1 && across.dilation == 1 ? across.taps : 1;
  for (int64_t y = 0; y < down.taps; ++y) {
    for (int64_t x = 0; x < across.taps; x += merged)
      taps_.push_back((y * down.dilation * width + x * across.dilation) * pixel);
  }
  rows_ = {.data = image,
           .count = geometry.places(),
           .depth = merged * group_step / 4,
           .taps = taps_,
           .width = across.places,
           .x_step = across.stride * pixel,
           .height = down.places,
           .y_step = down.stride * width * pixel,
           .image_step = height * width * pixel,
           .group_step = group_step};
}

void slide_stencil(const ThreadPool& pool, const Geometry& geometry, Stencil job, const float* weights,
                   bool counts_padding, const Activation& activation) {
  const ops::WindowAxis& down = geometry.down;
  const ops::WindowAxis& across = geometry.across;
  const int64_t channels = geometry.channels;
  const std::vector<Stretch> stretches = stretches_of(across);
  const int64_t most_taps = std::min(down.taps, down.image) * std::min(across.taps, across.image);
  job.channels = job.result_step = channels;
  job.image_step = across.stride * channels;
  pool.split(geometry.images * down.places, across.places * channels * most_taps / 2, [&](int64_t begin, int64_t end) {
    Sizes taps(most_taps);
    std::vector<const float*> tap_weights(most_taps);
    Stencil part = job;
    part.taps = taps.data();
    part.weights = tap_weights.data();
    for (int64_t row = begin; row < end; ++row) {
      const int64_t place = row % down.places;
      const TapRange rows(down, place);
      part.image = shifted(job.image, row / down.places * down.image * across.image * channels);
      for (const Stretch& stretch : stretches) {
        part.tap_count = 0;
        for (int64_t y = rows.first; y < rows.end; ++y) {
          for (int64_t x = stretch.taps.first; x < stretch.taps.end; ++x) {
            tap_weights[part.tap_count] = shifted(weights, (y * across.taps + x) * channels);
            taps[part.tap_count++] = (down.index(place, y) * across.image + across.index(stretch.first, x)) * channels;
          }
        }
        const int64_t at = (row * across.places + stretch.first) * channels;
        part.result = job.result + at;
        part.finish.addend = shifted(job.finish.addend, at);
        part.pixels = stretch.count;
        part.divisor = static_cast<float>(
            std::max<int64_t>(counts_padding ? rows.padded * stretch.taps.padded : part.tap_count, 1));
        if (part.tap_count == 0 && job.kind == Stencil::Kind::Largest) {
          std::fill_n(part.result, part.pixels * channels, std::numeric_limits<float>::lowest());
        } else {
          pool.kernels().stencil(part);
        }
      }
      activation.complete(pool.kernels(), job.result + row * across.places * channels, across.places * channels);
    }
  });
}

}  // namespace onnxray::cpu
