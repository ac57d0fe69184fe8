#include "data/image.h"

#include <fmt/format.h>
#include <stb/stb_image.h>
#include <stb/stb_image_resize.h>

#include <algorithm>
#include <climits>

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

/// The pixels, row by row, at the size of `form`. A size that is free there becomes the image's.
std::vector<stbi_uc> pixels_for(std::string_view bytes, ImageForm& form) {
  const auto* file = reinterpret_cast<const stbi_uc*>(bytes.data());
  const int length = static_cast<int>(std::min<size_t>(bytes.size(), INT_MAX));
  const int channels = static_cast<int>(form.channels);
  int width = 0;
  int height = 0;
  int stored = 0;
  const bool has_header = stbi_info_from_memory(file, length, &width, &height, &stored) != 0;
  if (form.height == 0) form.height = height;
  if (form.width == 0) form.width = width;
  if (has_header && std::max(int64_t{width} * height, element_count(Sizes{form.height, form.width})) > most_pixels) {
    throw Error(fmt::format("an image may have at most {} pixels", most_pixels));
  }
  // Always through RGB, so that one picture gives one grey, whichever way it was stored.
  const std::unique_ptr<stbi_uc, void (*)(void*)> decoded(
      stbi_load_from_memory(file, length, &width, &height, &stored, 3), stbi_image_free);
  if (!decoded) {
    const char* reason = stbi_failure_reason();
    throw Error(
        fmt::format("the image cannot be decoded: {}", reason != nullptr && *reason != 0 ? reason : "it is damaged"));
  }
  stbi_uc* source = decoded.get();
  for (int64_t i = 0; channels == 1 && i < int64_t{width} * height; ++i) {
    source[i] =
        static_cast<stbi_uc>((299 * source[3 * i] + 587 * source[3 * i + 1] + 114 * source[3 * i + 2] + 500) / 1000);
  }
  std::vector<stbi_uc> pixels(form.height * form.width * channels);
  if (form.height == height && form.width == width) {
    std::copy_n(source, pixels.size(), pixels.begin());
  } else if (stbir_resize_uint8_generic(source, width, height, 0, pixels.data(), static_cast<int>(form.width),
                                        static_cast<int>(form.height), 0, channels, STBIR_ALPHA_CHANNEL_NONE, 0,
                                        STBIR_EDGE_CLAMP, STBIR_FILTER_TRIANGLE, STBIR_COLORSPACE_LINEAR,
                                        nullptr) == 0) {
    throw Error("not enough memory to resize the image");
  }
  return pixels;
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

Tensor decode_image(std::string_view bytes, const Type& type, const ImageOptions& options) {
  ImageForm form(type, options.layout);
  const std::vector<stbi_uc> pixels = pixels_for(bytes, form);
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
  return tensor;
}

}  // namespace onnxray::cli
