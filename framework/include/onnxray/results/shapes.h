#pragma once

#include "onnxray/analysis.h"
#include "onnxray/inference.h"

namespace onnxray {

/// The result of the `shape` analysis: the type, shape and known content of every value.
class Shapes : public AnalysisResult {
 public:
  static constexpr std::string_view name = "shape";

  explicit Shapes(ShapeInference inference) : inference_(std::move(inference)) {}

  [[nodiscard]] const Type& type(const Value& value) const { return inference_.type(value); }
  [[nodiscard]] const Inferred& operator[](const Value& value) const { return inference_[value]; }
  /// What holds whenever `graph` runs and the model succeeds.
  [[nodiscard]] const Facts& facts(const Graph& graph) const { return inference_.facts(graph); }
  /// The rest: requirements, assumptions, and where knowledge was lost.
  [[nodiscard]] const ShapeInference& inference() const { return inference_; }

 private:
  ShapeInference inference_;
};

}  // namespace onnxray
