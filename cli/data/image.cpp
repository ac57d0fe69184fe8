#include "data/image.h"

#include <algorithm>
#include <cmath>

#include "data/element_conversion.h"
#include "data/image_sizing.h"
#include "data/model_description.h"

namespace onnxray::cli {
namespace {

Normalization chosen_normalization(int64_t channels, const ImageOptions& options, const ModelDescription& description) {
  if (options.is_half_stated && channels != 1) throw Error("a colour image needs both --mean and --std");
  const std::optional<Normalization> found =
      options.normalization ? options.normalization : Normalization::described(description);
  if (!found && channels != 1) {
    throw Error("nothing says how the model wants its colours normalized")
        .with_note("say it with --normalize imagenet, clip, 0:1, -1:1 or 0:255, or with --mean and --std")
        .with_note("or put the model's preprocessor_config.json beside it");
  }
  return found.value_or(Normalization()).for_channels(channels);
}

double linear_from_srgb(double share) {
  return share <= 0.04045 ? share / 12.92 : std::pow((share + 0.055) / 1.055, 2.4);
}

/// For each channel of the picture, the element that each level becomes.
std::vector<std::vector<double>> elements_by_level(const Picture& picture, ElementType type,
                                                   const ImageOptions& options, const ModelDescription& description) {
  const Normalization normalization =
      is_floating(type) ? chosen_normalization(picture.channels, options, description) : Normalization();
  const bool is_linear = description.metadata("Image.ColorSpaceGamma") == "linear";
  const double white = picture.white;
  std::vector<std::vector<double>> elements(picture.channels);
  for (size_t channel = 0; channel < elements.size(); ++channel) {
    for (int stored = 0; stored <= picture.white; ++stored) {
      const double level = is_linear && channel < 3 ? white * linear_from_srgb(stored / white) : stored;
      if (is_floating(type)) {
        const double scaled = normalization.factor ? level * *normalization.factor : level / white;
        elements[channel].push_back((scaled - normalization.mean[channel]) / normalization.deviation[channel]);
      } else if (type == ElementType::Bool) {
        elements[channel].push_back(level == 0 ? 0 : 1);
      } else {
        const double whole = std::round(bit_width(type) == 8 ? level * UINT8_MAX / white : level);
        elements[channel].push_back(whole - (type == ElementType::Int8 ? 128 : 0));
      }
    }
  }
  return elements;
}

}  // namespace

DecodedImage decode_image(std::string_view file, const Type& type, const ImageOptions& options,
                          const ModelDescription& description) {
  const std::string format = description.metadata("Image.BitmapPixelFormat").value_or("");
  Picture picture = Picture::decode(file);
  const ImageForm form(type, options.layout, picture, format == "rgba8" || format == "bgra8");
  picture.keep_channels(form.channels);
  fit_picture(picture, form.size, description);

  const ElementType element_type = type.element_type == ElementType::Unknown ? ElementType::Float : type.element_type;
  const auto by_level = elements_by_level(picture, element_type, options, description);
  const bool is_blue_first =
      form.channels != 1 && (format.starts_with("bgr") || description.flag("/do_flip_channel_order").value_or(false) ||
                             description.flag("/do_flip_channels").value_or(false));
  Tensor tensor(ElementType::Double, form.shape(picture.size));
  const std::span<double> elements = tensor.mutable_data<double>();
  const int64_t area = picture.size.height * picture.size.width;
  const bool is_interleaved = form.layout == ImageLayout::ChannelsLast;
  for (size_t i = 0; i < elements.size(); ++i) {
    const size_t position = is_interleaved ? i % form.channels : i / area % form.channels;
    const size_t channel = is_blue_first && position < 3 ? 2 - position : position;
    const size_t pixel = (is_interleaved ? i / form.channels : i) % area;
    elements[i] = by_level[channel][picture.levels[pixel * form.channels + channel]];
  }
  return {with_element_type(tensor, element_type), picture.is_opaque || form.channels == 4};
}

}  // namespace onnxray::cli
