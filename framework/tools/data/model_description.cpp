#include "data/model_description.h"

#include <fmt/format.h>

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/predicate.hpp>
#include <filesystem>

#include "data/text_file.h"

namespace onnxray::tools {

ModelDescription::ModelDescription(const Model& model, const std::string& model_path) : model_(model) {
  if (model_path.empty()) return;
  std::error_code absent;
  const std::filesystem::path folder = std::filesystem::absolute(model_path, absent).lexically_normal().parent_path();
  for (const auto& place : {folder, folder.filename() == "onnx" ? folder.parent_path() : folder}) {
    const std::filesystem::path path = place / "preprocessor_config.json";
    if (config_path_.empty() && std::filesystem::is_regular_file(path, absent)) config_path_ = path.string();
  }
  if (config_path_.empty()) return;
  // Copying a setting recurses, and none that is read lies deep.
  const auto is_shallow = [](int depth, auto /*event*/, auto& /*value*/) { return depth < 16; };
  config_ =
      nlohmann::json::parse(read_text(config_path_), is_shallow, /*allow_exceptions=*/false, /*ignore_comments=*/true);
  if (!config_.is_object()) throw Error(config_path_, "this is no valid JSON object");
}

std::optional<std::string> ModelDescription::metadata(std::string_view key) const {
  for (const auto& [name, value] : model_.metadata().entries()) {
    if (boost::iequals(name, key)) return boost::to_lower_copy(std::string(trimmed(value)));
  }
  return std::nullopt;
}

nlohmann::json ModelDescription::setting(const std::string& pointer) const {
  const nlohmann::json::json_pointer path(pointer);
  return config_.contains(path) ? config_.at(path) : nlohmann::json();
}

void ModelDescription::refuse(const std::string& pointer, std::string_view wanted) const {
  throw Error(config_path_, fmt::format("{} must be {}", in_quotes(pointer.substr(1)), wanted));
}

std::optional<bool> ModelDescription::flag(const std::string& pointer) const {
  const nlohmann::json value = setting(pointer);
  if (value.is_null()) return std::nullopt;
  if (!value.is_boolean()) refuse(pointer, "true or false");
  return value.get<bool>();
}

std::optional<double> ModelDescription::number(const std::string& pointer) const {
  const nlohmann::json value = setting(pointer);
  if (value.is_null()) return std::nullopt;
  if (!value.is_number()) refuse(pointer, "a number");
  return value.get<double>();
}

std::optional<int64_t> ModelDescription::size(const std::string& pointer) const {
  const std::optional<double> value = number(pointer);
  if (!value) return std::nullopt;
  if (*value < 1 || *value > std::numeric_limits<int>::max()) refuse(pointer, "a positive size");
  return static_cast<int64_t>(*value);
}

std::vector<double> ModelDescription::numbers(const std::string& pointer) const {
  std::vector<double> all;
  for (const nlohmann::json& item : setting(pointer)) {
    if (!item.is_number()) refuse(pointer, "a list of numbers");
    all.push_back(item.get<double>());
  }
  return all;
}

}  // namespace onnxray::tools
