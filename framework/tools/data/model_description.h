#pragma once

#include <nlohmann/json.hpp>

#include "onnxray/model.h"

namespace onnxray::tools {

/// What a model's makers say about the data that it takes: its metadata, and a preprocessor_config.json beside it,
/// or beside the folder `onnx` that it is in.
class ModelDescription {
 public:
  /// Throws Error if that file is no JSON object.
  ModelDescription(const Model& model, const std::string& model_path);

  /// The entry's value in lower case. The key's case does not matter either.
  [[nodiscard]] std::optional<std::string> metadata(std::string_view key) const;

  /// Empty if there is no such file.
  [[nodiscard]] const std::string& config_path() const { return config_path_; }
  /// These take a JSON pointer, as `/size/height`, give nothing for what is absent or null, and throw Error for
  /// another kind of value.
  [[nodiscard]] std::optional<bool> flag(const std::string& pointer) const;
  [[nodiscard]] std::optional<double> number(const std::string& pointer) const;
  [[nodiscard]] std::optional<int64_t> size(const std::string& pointer) const;
  /// One number or a list of them; empty if absent.
  [[nodiscard]] std::vector<double> numbers(const std::string& pointer) const;
  /// Null if absent.
  [[nodiscard]] nlohmann::json setting(const std::string& pointer) const;

 private:
  [[noreturn]] void refuse(const std::string& pointer, std::string_view wanted) const;

  const Model& model_;
  std::string config_path_;
  nlohmann::json config_ = nlohmann::json::object();
};

}  // namespace onnxray::tools
