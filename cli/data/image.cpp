#include "data/image.h"

#include <fmt/format.h>
#include <stb/stb_image.h>
#include <stb/stb_image_resize.h>

#include <algorithm>
#include <climits>

#include "data/orientation.h"
#include "onnxray/diagnostics.h"

namespace onnxray::cli {
namespace {

constexpr int64_t most_pixels = int64_t{1} << 28;

/// 0 for a size that is free.
int64_t fixed_extent(const Dim& dim) { return dim.is_integer() ? std::max<int64_t>(dim.integer(), 0) : 0; }

/// What an input wants of an image.
struct ImageForm {
  ImageForm(const Type& type, ImageOptions::Layout layout) {
    const Shape shape = type.shape.value_or(Shape(4, Dim::unknown()));
    if (!type.is_tensor() || (shape.size() != 3 && shape.size() != 4)) {
      throw Error("an image has 3 axes, or 4 with the batch, but the model takes " + type.to_string());
    }
    const size_t first = shape.size() - 3;
    const auto counts_channels = [](const Dim& dim) { return dim == 1 || dim == 3; };
    channels_last = layout == ImageOptions::Layout::Guess
                        ? !counts_channels(shape[first]) && counts_channels(shape.back())
                        : layout == ImageOptions::Layout::ChannelsLast;
    if (first == 1) batch = std::max<int64_t>(fixed_extent(shape[0]), 1);
    channels = fixed_extent(channels_last ? shape.back() : shape[first]);
    height = fixed_extent(shape[channels_last ? first : first + 1]);
    width = fixed_extent(shape[channels_last ? first + 1 : first + 2]);
    if (channels == 0) channels = 3;
    if (channels != 1 && channels != 3) {
      throw Error("an image has 1 or 3 channels, but the model takes " + type.to_string());
    }
  }

  [[nodiscard]] Sizes shape() const {
    Sizes sizes = channels_last ? Sizes{height, width, channels} : Sizes{channels, height, width};
    if (batch) sizes.insert(sizes.begin(), *batch);
    return sizes;
  }

  bool channels_last;
  std::optional<int64_t> batch;
  int64_t channels;
  int64_t height;
  int64_t width;
};

struct Picture {
  int height;
  int width;
  int channels;
  std::vector<stbi_uc> levels = {};  ///< row by row, with the channels of a pixel together
  bool is_opaque = true;
};

void check_pixel_count(int64_t height, int64_t width) {
  if (element_count(Sizes{height, width}) > most_pixels) {
    throw Error(fmt::format("an image may have at most {} pixels", most_pixels));
  }
}

/// `channels` is 1 or 3.
Picture upright_picture(std::string_view bytes, int channels) {
  const auto* file = reinterpret_cast<const stbi_uc*>(bytes.data());
  const int length = static_cast<int>(std::min<size_t>(bytes.size(), INT_MAX));
  int width = 0;
  int height = 0;
  int stored = 0;
  if (stbi_info_from_memory(file, length, &width, &height, &stored) != 0) check_pixel_count(height, width);
  // Always through RGBA, so that one picture gives one grey, whichever way it was stored.
  const std::unique_ptr<stbi_uc, void (*)(void*)> decoded(
      stbi_load_from_memory(file, length, &width, &height, &stored, 4), stbi_image_free);
  if (!decoded) {
    const char* reason = stbi_failure_reason();
    throw Error(
        fmt::format("the image cannot be decoded: {}", reason != nullptr && *reason != 0 ? reason : "it is damaged"));
  }
  const auto [transposed, rows_reversed, columns_reversed] = orientation_of(bytes);
  Picture picture{transposed ? width : height, transposed ? height : width, channels};
  picture.levels.resize(int64_t{height} * width * channels);
  stbi_uc* next = picture.levels.data();
  for (int64_t y = 0; y < picture.height; ++y) {
    for (int64_t x = 0; x < picture.width; ++x, next += channels) {
      int64_t row = transposed ? x : y;
      int64_t column = transposed ? y : x;
      if (rows_reversed) row = height - 1 - row;
      if (columns_reversed) column = width - 1 - column;
      const stbi_uc* pixel = decoded.get() + 4 * (row * width + column);
      if (pixel[3] != UCHAR_MAX) picture.is_opaque = false;
      if (channels == 1) {
        *next = static_cast<stbi_uc>((299 * pixel[0] + 587 * pixel[1] + 114 * pixel[2] + 500) / 1000);
      } else {
        std::copy_n(pixel, 3, next);
      }
    }
  }
  return picture;
}

std::vector<stbi_uc> stretched_levels(const Picture& picture, int64_t height, int64_t width) {
  if (height == picture.height && width == picture.width) return picture.levels;
  check_pixel_count(height, width);
  std::vector<stbi_uc> levels(height * width * picture.channels);
  if (stbir_resize_uint8_generic(picture.levels.data(), picture.width, picture.height, 0, levels.data(),
                                 static_cast<int>(width), static_cast<int>(height), 0, picture.channels,
                                 STBIR_ALPHA_CHANNEL_NONE, 0, STBIR_EDGE_CLAMP, STBIR_FILTER_TRIANGLE,
                                 STBIR_COLORSPACE_LINEAR, nullptr) == 0) {
    throw Error("not enough memory to resize the image");
  }
  return levels;
}

std::vector<double> per_channel(std::vector<double> given, double grey, std::vector<double> colour, size_t channels) {
  if (given.empty()) return channels == 1 ? std::vector{grey} : std::move(colour);
  if (given.size() == 1) given.resize(channels, given.front());
  if (given.size() != channels)
    throw Error(fmt::format("{} numbers are given for {} channels", given.size(), channels));
  return given;
}

}  // namespace

bool is_image(std::string_view bytes) { return bytes.starts_with("\x89PNG") || bytes.starts_with("\xFF\xD8\xFF"); }

DecodedImage decode_image(std::string_view bytes, const Type& type, const ImageOptions& options) {
  ImageForm form(type, options.layout);
  const Picture picture = upright_picture(bytes, static_cast<int>(form.channels));
  if (form.height == 0) form.height = picture.height;
  if (form.width == 0) form.width = picture.width;
  const std::vector<stbi_uc> pixels = stretched_levels(picture, form.height, form.width);
  const std::vector<double> mean = per_channel(options.mean, 0, {0.485, 0.456, 0.406}, form.channels);
  const std::vector<double> deviation = per_channel(options.deviation, 1, {0.229, 0.224, 0.225}, form.channels);

  Tensor tensor(type.element_type == ElementType::Unknown ? ElementType::Float : type.element_type, form.shape());
  const int64_t area = form.height * form.width;
  std::vector<double> elements(tensor.size());
  for (size_t i = 0; i < elements.size(); ++i) {
    const size_t channel = form.channels_last ? i % form.channels : i / area % form.channels;
    const double level = pixels[(form.channels_last ? i / form.channels : i) % area * form.channels + channel];
    elements[i] = is_floating(tensor.element_type()) ? (level / 255 - mean[channel]) / deviation[channel]
                                                     : level - (tensor.element_type() == ElementType::Int8 ? 128 : 0);
  }
  tensor.assign(elements);
  return {tensor, picture.is_opaque};
}

}  // namespace onnxray::cli
