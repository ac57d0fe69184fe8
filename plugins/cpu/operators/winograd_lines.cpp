// A convolution along one axis by F(4, 4). The kernel is cut into chunks of 4 taps. As tiles lie 4 pixels apart too,
// each of the 7 products is again a convolution: over tiles, with a tap for each chunk.

#include <algorithm>
#include <array>
#include <atomic>

#include "cpu/operators/winograd.h"

namespace onnxray::cpu {
namespace {

/// The images as lines of pixels. With a dilation, so many tiles are interleaved.
struct Lines {
  explicit Lines(const Geometry& geometry) {
    const bool goes_down = geometry.down.taps > 1;
    const ops::WindowAxis& axis = goes_down ? geometry.down : geometry.across;
    const int64_t unit = goes_down ? geometry.across.image : 1;
    count = geometry.images * (goes_down ? 1 : geometry.down.image);
    pixels = axis.image * unit;
    places = axis.places * unit;
    dilation = axis.dilation * unit;
    padding = axis.pad_begin * unit;
    taps = axis.taps;
    chunks = blocks_of(taps, winograd_step);
    tiles = places / (winograd_step * dilation) * dilation + std::min(dilation, places % (winograd_step * dilation));
  }

  [[nodiscard]] int64_t first_place(int64_t tile) const {
    return tile / dilation * dilation * winograd_step + tile % dilation;
  }

  int64_t count;
  int64_t pixels;
  int64_t places;
  int64_t dilation;
  int64_t padding;
  int64_t taps;
  int64_t chunks;
  int64_t tiles;  ///< in a line
};

class LinePass {
 public:
  LinePass(const Lines& lines, const float* image, const Panels& panels, const Destination& destination,
           int64_t most_tiles)
      : lines_(lines),
        image_(image),
        panels_(panels),
        destination_(destination),
        channels_(panels.lines / lines.chunks),
        // The tiles of each chunk follow those of the one before, or overlap them.
        chunk_step_(std::min(lines.dilation, most_tiles)),
        input_stride_(point_stride(most_tiles + (lines.chunks - 1) * chunk_step_, channels_)),
        output_stride_(point_stride(most_tiles, panels.columns)),
        zeros_(channels_) {
    for (int64_t chunk = 0; chunk < lines.chunks; ++chunk) taps_.push_back(4 * chunk * chunk_step_ * channels_);
  }

  [[nodiscard]] int64_t scratch_size() const { return line_points * (input_stride_ + output_stride_); }

  void run(const ThreadPool& pool, int64_t line, int64_t first, int64_t count, float* scratch) const {
    float* outputs = scratch + line_points * input_stride_;
    for (int64_t chunk = 0, done = 0; chunk < lines_.chunks; ++chunk) {
      for (int64_t row = std::max(done, chunk * chunk_step_); row < chunk * chunk_step_ + count; done = ++row) {
        const int64_t tile = first + row + chunk * (lines_.dilation - chunk_step_);
        pool.kernels().line_input(pixels_read(line, tile).data(), channels_, scratch + row * channels_, input_stride_);
      }
    }
    for (int64_t point = 0; point < line_points; ++point) {
      Rows rows = Rows::of(scratch + point * input_stride_, count, channels_, channels_);
      rows.taps = taps_;
      Panels own = panels_;
      own.groups = 1;
      own.data += point * own.bytes();
      multiply(pool, rows, own, {outputs + point * output_stride_, own.columns});
    }
    const Finish finish = destination_.activation.finish(destination_.bias, destination_.addend);
    for (int64_t tile = 0; tile < count; ++tile) {
      std::array<int64_t, winograd_step> offsets;
      for (int64_t place = lines_.first_place(first + tile); int64_t & offset : offsets) {
        offset = place < lines_.places ? (line * lines_.places + place) * destination_.stride : -1;
        place += lines_.dilation;
      }
      pool.kernels().line_output(outputs + tile * panels_.columns, output_stride_, panels_.columns, destination_.data,
                                 offsets.data(), finish);
      for (const int64_t offset : offsets) {
        if (offset >= 0) destination_.activation.complete(pool.kernels(), destination_.data + offset, panels_.columns);
      }
    }
  }

 private:
  [[nodiscard]] std::array<const float*, line_points> pixels_read(int64_t line, int64_t tile) const {
    std::array<const float*, line_points> pixels;
    for (int64_t at = lines_.first_place(tile) - lines_.padding; const float*& pixel : pixels) {
      pixel = at >= 0 && at < lines_.pixels ? image_ + (line * lines_.pixels + at) * channels_ : zeros_.data();
      at += lines_.dilation;
    }
    return pixels;
  }

  const Lines& lines_;
  const float* image_;
  const Panels& panels_;
  const Destination& destination_;
  int64_t channels_;
  int64_t chunk_step_;
  int64_t input_stride_;
  int64_t output_stride_;
  std::vector<float> zeros_;
  Sizes taps_;
};

/// Given the magnitudes of a line's pixels. `span` has room for all that a tile reads.
bool is_even_tile(const Lines& lines, const float* magnitudes, int64_t tile, std::span<float> span) {
  const int64_t first = lines.first_place(tile);
  Evenness evenness;
  for (int64_t at = first - lines.padding; float& magnitude : span) {
    magnitude = at >= 0 && at < lines.pixels ? magnitudes[at] : 0;
    if (!evenness.add(magnitude)) return false;
    at += lines.dilation;
  }
  for (int64_t i = 0; i < winograd_step && first + i * lines.dilation < lines.places; ++i) {
    if (std::ranges::none_of(span.subspan(i, lines.taps), [&](float own) { return evenness.is_large(own); }))
      return false;
  }
  return true;
}

}  // namespace

bool lines_are_even(const ThreadPool& pool, const Geometry& geometry, const float* magnitudes) {
  const Lines lines(geometry);
  std::atomic<bool> are_even = true;
  pool.split(lines.count * lines.tiles, 8 * lines.taps, [&](int64_t begin, int64_t end) {
    std::vector<float> span((lines.chunks + 1) * winograd_step - 1);
    for (int64_t task = begin; task < end && are_even; ++task) {
      if (!is_even_tile(lines, magnitudes + task / lines.tiles * lines.pixels, task % lines.tiles, span))
        are_even = false;
    }
  });
  return are_even;
}

void transform_line_filters(const Kernels& kernels, const float* direct, int64_t taps, const Panels& panels,
                            int64_t index) {
  const Panels::Panel panel = panels[index];
  const int64_t count = panels.lines / blocks_of(taps, winograd_step) * panel.width;
  for (int64_t tap = 0; tap < taps; tap += winograd_step) {
    kernels.line_filter(direct + tap * count, std::min(winograd_step, taps - tap), count,
                        panel.floats() + tap / winograd_step * count, panels.bytes() / panels.groups / 4);
  }
}

void convolve_lines(const ThreadPool& pool, const Geometry& geometry, const float* image, const Panels& panels,
                    const Destination& destination) {
  const Lines lines(geometry);
  // A block of tiles should stay in the cache, but each block reads all weights.
  int64_t blocks = blocks_of(lines.tiles, panels.bytes() > int64_t{256} << 10 ? 96 : 48);
  const bool shares_blocks = lines.count * lines.tiles >= int64_t{24} * pool.threads();
  if (shares_blocks && lines.count < pool.threads()) blocks = std::min(round_up(blocks, pool.threads()), lines.tiles);
  const int64_t most_tiles = round_up(blocks_of(lines.tiles, blocks), 6);
  blocks = blocks_of(lines.tiles, most_tiles);
  const LinePass pass(lines, image, panels, destination, most_tiles);
  (shares_blocks ? pool : pool.alone())
      .split(lines.count * blocks, most_tiles * panels.bytes() / 32, [&](int64_t begin, int64_t end) {
        const auto scratch = pool.scratch<float>(pass.scratch_size());
        for (int64_t task = begin; task < end; ++task) {
          const int64_t first = task % blocks * most_tiles;
          pass.run(shares_blocks ? pool.alone() : pool, task / blocks, first, std::min(most_tiles, lines.tiles - first),
                   scratch.get());
        }
      });
}

}  // namespace onnxray::cpu
