#include "data/image_sizing.h"

#include <algorithm>
#include <cmath>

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

bool is_processor_for(const ModelDescription& config, std::initializer_list<std::string_view> models) {
  const std::string kind =
      config.setting("/image_processor_type").dump() + config.setting("/feature_extractor_type").dump();
  return std::ranges::any_of(models, [&](std::string_view model) { return kind.find(model) != std::string::npos; });
}

/// In older files, `size` is one number: the shortest edge for these processors, and both edges for the others.
bool takes_size_as_shortest_edge(const ModelDescription& config) {
  return config.number("/crop_pct") || config.number("/max_size") || is_processor_for(config, {"CLIP", "MobileViT"});
}

/// As DPT's processor has it: with `keep_aspect_ratio`, both sides take the scale that is nearer to 1.
PictureSize scaled_towards(PictureSize size, PictureSize goal, const ModelDescription& config) {
  double down = static_cast<double>(goal.height) / static_cast<double>(size.height);
  double across = static_cast<double>(goal.width) / static_cast<double>(size.width);
  if (config.flag("/keep_aspect_ratio").value_or(false))
    down = across = std::abs(1 - across) < std::abs(1 - down) ? across : down;
  const int64_t unit = config.size("/ensure_multiple_of").value_or(1);
  const auto scaled = [&](int64_t side, double scale) {
    return unit * std::max<int64_t>(std::llrint(scale * static_cast<double>(side) / static_cast<double>(unit)), 1);
  };
  return {scaled(size.height, down), scaled(size.width, across)};
}

// Pillow's numbers for its filters.
constexpr int bilinear = 2;
constexpr int bicubic = 3;

/// The key of a step that changes the picture, and that is not done here; or empty.
std::string_view other_step(const ModelDescription& config) {
  const auto has = [&](const char* key) { return !config.setting(key).is_null(); };
  // Without a size, these pad the images of a batch to the largest.
  const bool pads_batch = !has("/pad_size") && is_processor_for(config, {"Detr", "GroundingDino", "Yolos"});
  if (config.flag("/do_pad").value_or(false) && !pads_batch) return "do_pad";
  if (config.flag("/do_thumbnail").value_or(false)) return "do_thumbnail";
  if (!config.flag("/do_resize").value_or(true)) return {};
  if (has("/resample") && config.setting("/resample") != bilinear && config.setting("/resample") != bicubic)
    return "resample";
  if (has("/size/longest_edge") && !has("/size/shortest_edge")) return "longest_edge";
  return has("/size/max_height") ? "max_height" : has("/size_divisor") ? "size_divisor" : "";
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
    if (shortest) {
      size = with_shortest_edge(size, *shortest, config.size(is_edge ? "/max_size" : "/size/longest_edge"));
    } else if (const std::optional<PictureSize> goal = size_in_config(config, "/size")) {
      size = scaled_towards(size, *goal, config);
    }
  }
  const bool crops = config.flag("/do_center_crop").value_or(false);
  return {size, crops ? size_in_config(config, "/crop_size").value_or(size) : size};
}

}  // namespace

void fit_picture(Picture& picture, PictureSize fixed, const ModelDescription& description) {
  if (const std::string_view step = other_step(description); !step.empty() && picture.size != fixed) {
    throw Error(description.config_path() + " asks for " + in_quotes(step) + ", which onnxray does not do")
        .with_note("give the prepared image as a .npy file");
  }
  const auto filter = description.setting("/resample") == bicubic ? Picture::Filter::Cubic : Picture::Filter::Linear;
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
