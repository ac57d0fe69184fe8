#include "data/image_sizing.h"

#include <algorithm>

#include "data/model_description.h"

namespace onnxray::tools {
namespace {

struct SizingSteps {
  PictureSize resized;
  PictureSize cropped;
};

/// A number, a pair, or an object with a height and a width.
std::optional<PictureSize> size_in_config(const ModelDescription& config, const std::string& key) {
  const nlohmann::json setting = config.setting(key);
  const auto side = [&](const char* name, const char* index) {
    return config.size(setting.is_object() ? key + name : setting.is_array() ? key + index : key);
  };
  const std::optional<int64_t> height = side("/height", "/0");
  const std::optional<int64_t> width = side("/width", "/1");
  return height && width ? std::optional(PictureSize{*height, *width}) : std::nullopt;
}

PictureSize with_shortest_edge(PictureSize size, int64_t shortest, std::optional<int64_t> longest) {
  const auto [low, high] = std::minmax(size.height, size.width);
  int64_t other = shortest * high / low;
  if (longest && other > *longest) {
    other = *longest;
    shortest = std::max<int64_t>((other * low + high / 2) / high, 1);
  }
  return size.height <= size.width ? PictureSize{shortest, other} : PictureSize{other, shortest};
}

/// In older files, `size` is one number: the shortest edge for these processors, and both edges for the others.
bool takes_size_as_shortest_edge(const ModelDescription& config) {
  const std::string kind =
      config.setting("/image_processor_type").dump() + config.setting("/feature_extractor_type").dump();
  return config.number("/crop_pct") || config.number("/max_size") || kind.find("CLIP") != std::string::npos ||
         kind.find("MobileViT") != std::string::npos;
}

SizingSteps steps_in_config(PictureSize size, const ModelDescription& config) {
  if (config.flag("/do_resize").value_or(true)) {
    const bool is_edge = config.setting("/size").is_number() && takes_size_as_shortest_edge(config);
    const std::optional<int64_t> shortest = config.size(is_edge ? "/size" : "/size/shortest_edge");
    const double kept_share = config.number("/crop_pct").value_or(0);
    if (shortest && kept_share > 0.01 && kept_share <= 1 && config.setting("/crop_size").is_null()) {
      // ConvNeXt's processor crops only below this size.
      constexpr int64_t smallest_uncropped = 384;
      const PictureSize square{*shortest, *shortest};
      const auto edge = static_cast<int64_t>(static_cast<double>(*shortest) / kept_share);
      return {*shortest < smallest_uncropped ? with_shortest_edge(size, edge, {}) : square, square};
    }
    size = shortest ? with_shortest_edge(size, *shortest, config.size(is_edge ? "/max_size" : "/size/longest_edge"))
                    : size_in_config(config, "/size").value_or(size);
  }
  const bool crops = config.flag("/do_center_crop").value_or(false);
  return {size, crops ? size_in_config(config, "/crop_size").value_or(size) : size};
}

}  // namespace

void fit_picture(Picture& picture, PictureSize fixed, const ModelDescription& description) {
  const auto filter = description.setting("/resample") == 3 ? Picture::Filter::Cubic : Picture::Filter::Linear;
  const auto [resized, cropped] = steps_in_config(picture.size, description);
  const PictureSize wanted{fixed.height != 0 ? fixed.height : cropped.height,
                           fixed.width != 0 ? fixed.width : cropped.width};
  if (wanted != cropped || cropped.height > resized.height || cropped.width > resized.width) {
    return picture.resize(wanted, filter);
  }
  picture.resize(resized, filter);
  if (cropped != resized) picture.crop(cropped);
}

}  // namespace onnxray::tools
