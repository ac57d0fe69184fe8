#pragma once

#include <optional>
#include <string>
#include <vector>

namespace onnxray::tools {

class ModelDescription;

/// How a level of an image becomes a float: (level * factor - mean) / deviation.
struct Normalization {
  /// `imagenet`, `clip`, `none`, or the range from black to white, as `-1:1`. Nothing for any other text.
  static std::optional<Normalization> named(const std::string& name);
  /// What the model's description says, if anything. Throws Error if it is damaged or contradicts itself.
  static std::optional<Normalization> described(const ModelDescription& description);

  /// With one mean and one deviation for each channel. Throws Error if it has numbers for another count.
  [[nodiscard]] Normalization for_channels(size_t count) const;

  /// One number, or those of red, green and blue.
  std::vector<double> mean = {0};
  std::vector<double> deviation = {1};
  /// By default, that which makes white 1.
  std::optional<double> factor = {};
};

}  // namespace onnxray::tools
