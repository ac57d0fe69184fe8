#include "data/image.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "data/image_sizing.h"
#include "data/json_data.h"
#include "data/model_description.h"

namespace onnxray::tools {
namespace {

/// In the order of ImageLayout.
constexpr std::array<std::string_view, 4> layout_names = {"", "nchw", "nhwc", "nhw"};

Normalization stated_normalization(const DataOptions& options) {
  Normalization stated;
  if (!options.mean.empty()) stated.mean = options.mean;
  if (!options.deviation.empty()) stated.deviation = options.deviation;
  return stated;
}

Normalization chosen_normalization(int64_t channels, const DataOptions& options, const ModelDescription& description) {
  if (options.mean.empty() != options.deviation.empty() && channels != 1)
    throw Error("a colour image needs both --mean and --std");
  const std::optional<Normalization> found = !options.normalize.empty() ? Normalization::named(options.normalize)
                                             : options.mean.empty() && options.deviation.empty()
                                                 ? Normalization::described(description)
                                                 : stated_normalization(options);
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
std::vector<std::vector<double>> elements_by_level(const Picture& picture, ElementType type, const DataOptions& options,
                                                   const ModelDescription& description) {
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

void DataOptions::check() const {
  if (!normalize.empty() && !(mean.empty() && deviation.empty())) throw Error("--normalize excludes --mean and --std");
  if (std::ranges::count(deviation, 0) > 0) throw Error("--std cannot be 0");
  if (!normalize.empty() && !Normalization::named(normalize))
    throw Error("--normalize takes imagenet, clip, none, or a range such as 0:1, not " + in_quotes(normalize));
  if (std::ranges::count(layout_names, layout) == 0)
    throw Error("--layout takes nchw, nhwc or nhw, not " + in_quotes(layout));
  if (sample_rate && (*sample_rate < 1 || *sample_rate > std::numeric_limits<int>::max()))
    throw Error(*sample_rate < 1 ? "--sample-rate must be at least 1" : "--sample-rate is too large");
}

DecodedImage decode_image(std::string_view file, const Type& type, const DataOptions& options,
                          const ModelDescription& description) {
  const std::string format = description.metadata("Image.BitmapPixelFormat").value_or("");
  Picture picture = Picture::decode(file);
  const auto layout = static_cast<ImageLayout>(std::ranges::find(layout_names, options.layout) - layout_names.begin());
  const ImageForm form(type, layout, picture, format == "rgba8" || format == "bgra8");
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

}  // namespace onnxray::tools
