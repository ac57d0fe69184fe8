#include "data/normalization.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <sstream>

#include "data/model_description.h"

namespace onnxray::tools {
namespace {

Normalization normalization_into(double black, double white) {
  return {{black / (black - white)}, {1 / (white - black)}};
}

/// `[0.5, 0.5]`, `(0.5, 0.5)`, `0.5,0.5` or `0.5 0.5`. Empty for other text.
std::vector<double> numbers_in_text(std::string text) {
  std::ranges::replace_if(
      text, [](char letter) { return std::string_view("[](),").find(letter) != std::string_view::npos; }, ' ');
  std::istringstream words(text);
  std::vector<double> numbers;
  for (double number = 0; words >> number;) numbers.push_back(number);
  return words.eof() ? numbers : std::vector<double>();
}

/// As the image processors of Hugging Face's transformers read the file.
std::optional<Normalization> normalization_in_config(const ModelDescription& config) {
  const std::vector<double> mean = config.numbers("/image_mean");
  const std::vector<double> deviation = config.numbers("/image_std");
  const std::optional<bool> rescales = config.flag("/do_rescale");
  const std::optional<bool> normalizes = config.flag("/do_normalize");
  Normalization found;
  if (normalizes.value_or(!mean.empty() || !deviation.empty())) {
    if (mean.empty() || deviation.empty()) return std::nullopt;
    found = {mean, deviation};
  } else if (!rescales && (!normalizes || config.number("/sampling_rate"))) {
    return std::nullopt;
  }
  const double factor = rescales.value_or(true) ? config.number("/rescale_factor").value_or(1 / 255.0) : 1;
  if (std::abs(factor * 255 - 1) > 1e-6) found.factor = factor;
  // EfficientNet's processor has two steps more.
  if (rescales.value_or(true) && config.flag("/rescale_offset").value_or(false)) {
    for (double& each : found.mean) ++each;
  }
  if (config.flag("/include_top").value_or(false) && !deviation.empty()) {
    found.deviation.resize(deviation.size(), 1);
    for (size_t i = 0; i < deviation.size(); ++i) found.deviation[i] *= deviation[i];
  }
  return found;
}

std::optional<Normalization> mean_in_metadata(const ModelDescription& description) {
  for (const std::string prefix : {"image_", ""}) {
    Normalization found{numbers_in_text(description.metadata(prefix + "mean").value_or("")),
                        numbers_in_text(description.metadata(prefix + "std").value_or(""))};
    if (found.mean.empty() || found.deviation.empty()) continue;
    // The numbers show whether they are for levels up to 255 or up to 1, unless they change nothing.
    const double largest = std::max(std::ranges::max(found.mean), std::ranges::max(found.deviation));
    if (largest == 1 && std::ranges::max(found.mean) == 0 && prefix.empty()) continue;
    if (largest > 1) {
      for (double& each : found.mean) each /= 255;
      for (double& each : found.deviation) each /= 255;
    }
    return found;
  }
  return std::nullopt;
}

std::optional<Normalization> normalization_in_metadata(const ModelDescription& description) {
  if (const std::optional<std::string> range = description.metadata("Image.NominalPixelRange")) {
    if (range == "nominalrange_0_255") return normalization_into(0, 255);
    if (range == "nominalrange_16_235") return normalization_into(16, 235);
    if (range == "normalized_0_1") return normalization_into(0, 1);
    if (range == "normalized_1_1") return normalization_into(-1, 1);
    throw Error("the model's Image.NominalPixelRange, " + in_quotes(*range) + ", is none that ONNX defines");
  }
  if (std::optional<Normalization> found = mean_in_metadata(description)) return found;
  // Ultralytics' exporters write these two for every YOLO, which takes 0 to 1.
  if (description.metadata("stride") && description.metadata("names")) return Normalization();
  return std::nullopt;
}

bool give_same_floats(const Normalization& one, const Normalization& other) {
  const auto result = [](const Normalization& each, size_t channel, double level) {
    return (level * each.factor.value_or(1 / 255.0) - each.mean[channel % each.mean.size()]) /
           each.deviation[channel % each.deviation.size()];
  };
  for (size_t channel = 0; channel < 3; ++channel) {
    for (const double level : {0, 255}) {
      if (std::abs(result(one, channel, level) - result(other, channel, level)) > 1e-3) return false;
    }
  }
  return true;
}

}  // namespace

std::optional<Normalization> Normalization::named(const std::string& name) {
  if (name == "imagenet") return Normalization{{0.485, 0.456, 0.406}, {0.229, 0.224, 0.225}};
  if (name == "clip") return Normalization{{0.48145466, 0.4578275, 0.40821073}, {0.26862954, 0.26130258, 0.27577711}};
  if (name == "none") return Normalization{.factor = 1};
  const size_t colon = name.find(':');
  if (colon == std::string::npos) return std::nullopt;
  const std::vector<double> black = numbers_in_text(name.substr(0, colon));
  const std::vector<double> white = numbers_in_text(name.substr(colon + 1));
  if (black.size() != 1 || white.size() != 1 || black == white) return std::nullopt;
  return normalization_into(black[0], white[0]);
}

std::optional<Normalization> Normalization::described(const ModelDescription& description) {
  const std::optional<Normalization> in_config = normalization_in_config(description);
  const std::optional<Normalization> in_metadata = normalization_in_metadata(description);
  if (in_config && in_metadata && !give_same_floats(*in_config, *in_metadata)) {
    throw Error(description.config_path(), "this normalizes images in another way than the model's metadata says")
        .with_note("choose with --normalize, or --mean and --std");
  }
  return in_config ? in_config : in_metadata;
}

Normalization Normalization::for_channels(size_t count) const {
  if (std::ranges::count(deviation, 0) != 0) throw Error("an image cannot be normalized with a deviation of 0");
  Normalization spread = *this;
  for (std::vector<double>* numbers : {&spread.mean, &spread.deviation}) {
    const double first = numbers->front();
    if (std::ranges::count(*numbers, first) == std::ssize(*numbers)) numbers->assign(count, first);
    if (numbers->size() != count) {
      throw Error(fmt::format("the normalization has {} numbers, but the model takes {} channel{}", numbers->size(),
                              count, count == 1 ? "" : "s"));
    }
  }
  return spread;
}

}  // namespace onnxray::tools
