#include "data/image_form.h"

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>

#include "onnxray/diagnostics.h"

namespace onnxray::tools {
namespace {

/// 0 for a size that is free.
int64_t fixed_extent(const Dim& dim) { return dim.is_integer() ? std::max<int64_t>(dim.integer(), 0) : 0; }

bool has_name(const Dim& dim, std::string_view word, std::string_view letters) {
  const std::string name = dim.is_symbol() ? boost::to_lower_copy(dim.to_string()) : "";
  return name.find(word) != std::string::npos || (name.size() == 1 && letters.find(name) != std::string_view::npos);
}

bool is_named_as_batch(const Dim& dim) { return has_name(dim, "batch", "nb"); }

ImageLayout layout_of(const Type& type, const Shape& shape, bool is_grey, bool takes_alpha) {
  if (shape.size() == 2) return ImageLayout::NoChannels;
  const Dim& first = shape[shape.size() - 3];
  const auto counts_channels = [&](const Dim& dim) {
    return (takes_alpha ? dim == 4 : dim == 1 || dim == 3) || has_name(dim, "channel", "c");
  };
  if (counts_channels(first)) return ImageLayout::ChannelsFirst;
  if (counts_channels(shape.back())) return ImageLayout::ChannelsLast;
  if (shape.size() == 4) return ImageLayout::ChannelsFirst;
  if (is_grey || fixed_extent(first) != 0 || is_named_as_batch(first)) return ImageLayout::NoChannels;
  throw Error("the image has colours, but " + type.to_string() + " does not show an axis for them")
      .with_note("say which with --layout nchw or nhwc, or nhw for a batch of grey images");
}

}  // namespace

ImageForm::ImageForm(const Type& type, ImageLayout stated, const Picture& picture, bool takes_alpha) : layout(stated) {
  Shape shape = type.shape.value_or(Shape(stated == ImageLayout::NoChannels ? 3 : 4, Dim::unknown()));
  const auto refusal = [&](const std::string& problem) {
    return Error(problem + ", but the model takes " + type.to_string());
  };
  if (!type.is_tensor() || shape.size() < 2 || shape.size() > 4) throw refusal("an image has 2 to 4 axes");
  if (layout == ImageLayout::Unstated || shape.size() == 2)
    layout = layout_of(type, shape, picture.is_grey, takes_alpha);
  if (layout != ImageLayout::NoChannels) {
    const auto axis = shape.end() - (layout == ImageLayout::ChannelsLast ? 1 : 3);
    channels = fixed_extent(*axis) != 0 ? fixed_extent(*axis) : takes_alpha ? 4 : 3;
    shape.erase(axis);
    if (channels != 1 && channels != 3 && !(takes_alpha && channels == 4))
      throw refusal("an image has 1 or 3 channels");
  } else if (shape.size() == 4) {
    throw refusal("a batch of grey images has 3 axes");
  } else if (shape.size() == 2 && (shape[0] == 1 || is_named_as_batch(shape[0]) ||
                                   (fixed_extent(shape[0]) == 0 && fixed_extent(shape[1]) != 0))) {
    const int64_t area = picture.size.height * picture.size.width;
    if (fixed_extent(shape[1]) != 0 && shape[1] != area)
      throw refusal("the image has " + std::to_string(area) + " pixels");
    is_flat = true;
    shape = {shape[0], picture.size.height, picture.size.width};
  }
  if (shape.size() == 3) batch = std::max<int64_t>(fixed_extent(shape[0]), 1);
  size = {fixed_extent(shape[shape.size() - 2]), fixed_extent(shape.back())};
}

Sizes ImageForm::shape(PictureSize filled) const {
  Sizes sizes = is_flat ? Sizes{filled.height * filled.width} : Sizes{filled.height, filled.width};
  if (layout == ImageLayout::ChannelsFirst) sizes.insert(sizes.begin(), channels);
  if (layout == ImageLayout::ChannelsLast) sizes.push_back(channels);
  if (batch) sizes.insert(sizes.begin(), *batch);
  return sizes;
}

}  // namespace onnxray::tools
