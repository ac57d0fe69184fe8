#pragma once

#include <unordered_map>

#include "onnxray/dim.h"
#include "onnxray/json.h"

namespace onnxray::tools {

/// The dimensions that a page shows, each once. The page refers to them by number, and evaluates them.
class Formulas {
 public:
  explicit Formulas(const std::vector<std::pair<std::string, Interval>>& input_dims);

  size_t number_of(const Dim& dim);
  /// Each as `[text, code]`. The code calls the input dimensions d0, d1, ...; it is null if they do not decide it.
  [[nodiscard]] const Json& json() const { return list_; }

 private:
  [[nodiscard]] Json code_of(const Dim& dim) const;

  std::unordered_map<std::string, Dim> aliases_;
  std::unordered_map<Dim, size_t> numbers_;
  Json list_ = Json::array();
};

}  // namespace onnxray::tools
