#include "data/picture.h"

#include <fmt/format.h>
#include <stb/stb_image.h>
#include <stb/stb_image_resize.h>

#include <algorithm>
#include <array>
#include <climits>

#include "data/orientation.h"
#include "data/readers.h"
#include "onnxray/buffer_length.h"
#include "onnxray/diagnostics.h"
#include "onnxray/tensor.h"

namespace onnxray::tools {
namespace {

bool is_webp(std::string_view file) {
  return file.starts_with("RIFF") && file.size() > 12 && file.substr(8, 4) == "WEBP";
}

/// A header of a few bytes can claim any size.
void check_pixel_count(PictureSize size) {
  constexpr int64_t most_pixels = int64_t{1} << 28;
  if (element_count(Sizes{size.height, size.width}) > most_pixels) {
    throw Error(fmt::format("an image may have at most {} pixels", most_pixels));
  }
}

/// stb 2.27 writes past its memory for a Huffman table with over 256 codes, so this meets each one that stb would.
void check_huffman_tables(std::string_view jpeg) {
  const auto byte = [&](size_t at) -> size_t { return at < jpeg.size() ? static_cast<uint8_t>(jpeg[at]) : 0; };
  constexpr size_t huffman_tables = 0xC4;
  constexpr size_t end_of_image = 0xD9;
  for (size_t at = 2; (at = jpeg.find('\xFF', at)) != std::string_view::npos && byte(++at) != end_of_image;) {
    const size_t marker = byte(at);
    const bool has_length = marker != 0 && marker != 0xFF && (marker < 0xD0 || marker > 0xD8);
    if (!has_length) continue;
    const size_t end = at + 1 + 256 * byte(at + 1) + byte(at + 2);
    // A table is its number, how many codes there are of each length from 1 to 16, and their values.
    for (size_t table = at + 3; marker == huffman_tables && table < end;) {
      size_t codes = 0;
      for (size_t length = 1; length <= 16; ++length) codes += byte(table + length);
      if (codes > 256) throw Error("the image cannot be decoded: it is damaged");
      table += 17 + codes;
    }
    at = end;
  }
}

template <class Level> Picture upright_picture(const Level* rgba, PictureSize stored, Orientation orientation) {
  const auto [transposed, rows_reversed, columns_reversed] = orientation;
  Picture picture{.size = transposed ? PictureSize{stored.width, stored.height} : stored,
                  .white = std::numeric_limits<Level>::max()};
  picture.levels.resize(4 * stored.height * stored.width);
  uint16_t* next = picture.levels.data();
  for (int64_t y = 0; y < picture.size.height; ++y) {
    for (int64_t x = 0; x < picture.size.width; ++x) {
      int64_t row = transposed ? x : y;
      int64_t column = transposed ? y : x;
      if (rows_reversed) row = stored.height - 1 - row;
      if (columns_reversed) column = stored.width - 1 - column;
      const Level* pixel = rgba + 4 * (row * stored.width + column);
      if (pixel[3] != picture.white) picture.is_opaque = false;
      if (pixel[0] != pixel[1] || pixel[1] != pixel[2]) picture.is_grey = false;
      next = std::copy_n(pixel, 4, next);
    }
  }
  return picture;
}

template <class Level>
Picture picture_by_stb(std::string_view file, Level* (*load)(const stbi_uc*, int, int*, int*, int*, int)) {
  const auto* bytes = reinterpret_cast<const stbi_uc*>(file.data());
  const int length = static_cast<int>(std::min<size_t>(file.size(), INT_MAX));
  int width = 0;
  int height = 0;
  int stored = 0;
  if (stbi_info_from_memory(bytes, length, &width, &height, &stored) != 0) check_pixel_count({height, width});
  const std::unique_ptr<Level, void (*)(void*)> rgba(load(bytes, length, &width, &height, &stored, 4), stbi_image_free);
  if (!rgba) {
    const char* reason = stbi_failure_reason();
    throw Error(
        fmt::format("the image cannot be decoded: {}", reason != nullptr && *reason != 0 ? reason : "it is damaged"));
  }
  return upright_picture(rgba.get(), {height, width}, orientation_of(file));
}

}  // namespace

bool Picture::is_in(std::string_view file) {
  return file.starts_with("\x89PNG") || file.starts_with("\xFF\xD8\xFF") || is_webp(file);
}

Picture Picture::decode(std::string_view file) {
  if (is_webp(file)) {
    const formats::WebpImage image = library_readers().decode_webp(file);
    return upright_picture(image.rgba.data(), {image.height, image.width}, orientation_in_exif(image.exif));
  }
  if (file.starts_with("\xFF\xD8")) check_huffman_tables(file);
  const bool is_deep = stbi_is_16_bit_from_memory(reinterpret_cast<const stbi_uc*>(file.data()),
                                                  static_cast<int>(std::min<size_t>(file.size(), INT_MAX))) != 0;
  return is_deep ? picture_by_stb(file, stbi_load_16_from_memory) : picture_by_stb(file, stbi_load_from_memory);
}

void Picture::keep_channels(int64_t count) {
  if (count == channels) return;
  const auto varies = [&](size_t channel) {
    for (size_t at = channel; at < levels.size(); at += 4) {
      if (levels[at] != levels[channel]) return true;
    }
    return false;
  };
  if (!varies(0) && !varies(1) && !varies(2) && varies(3)) {
    throw Error("only the transparency of this image shows anything, and the model takes none")
        .with_note("put it on the background that the model was trained with");
  }
  size_t kept = 0;
  for (size_t pixel = 0; pixel < levels.size(); pixel += 4) {
    const auto [red, green, blue] = std::array{levels[pixel], levels[pixel + 1], levels[pixel + 2]};
    if (count == 1) {
      levels[kept++] = static_cast<uint16_t>((299 * red + 587 * green + 114 * blue + 500) / 1000);
    } else {
      for (const uint16_t level : {red, green, blue}) levels[kept++] = level;
    }
  }
  levels.resize(kept);
  channels = count;
}

void Picture::resize(PictureSize wanted, Filter filter) {
  if (wanted == size) return;
  check_pixel_count(wanted);
  std::vector<uint16_t> resized(buffer_length(wanted.height * wanted.width * channels));
  if (stbir_resize_uint16_generic(levels.data(), static_cast<int>(size.width), static_cast<int>(size.height), 0,
                                  resized.data(), static_cast<int>(wanted.width), static_cast<int>(wanted.height), 0,
                                  static_cast<int>(channels), STBIR_ALPHA_CHANNEL_NONE, 0, STBIR_EDGE_CLAMP,
                                  filter == Filter::Cubic ? STBIR_FILTER_CATMULLROM : STBIR_FILTER_TRIANGLE,
                                  STBIR_COLORSPACE_LINEAR, nullptr) == 0) {
    throw Error("not enough memory to resize the image");
  }
  for (uint16_t& level : resized) level = std::min(level, white);
  levels = std::move(resized);
  size = wanted;
}

void Picture::crop(PictureSize wanted) {
  const int64_t top = (size.height - wanted.height) / 2;
  const int64_t left = (size.width - wanted.width) / 2;
  std::vector<uint16_t> kept;
  for (int64_t row = top; row < top + wanted.height; ++row) {
    const auto start = levels.begin() + (row * size.width + left) * channels;
    kept.insert(kept.end(), start, start + wanted.width * channels);
  }
  levels = std::move(kept);
  size = wanted;
}

}  // namespace onnxray::tools
