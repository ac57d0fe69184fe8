#pragma once

#include "onnxray/results/precision.h"
#include "onnxray/results/shapes.h"
#include "precision/bounds.h"

namespace onnxray::analyses {

/// The result as the plugin returns it: it can run samples, and print itself.
class PrecisionReport final : public Precision {
 public:
  PrecisionReport(const AnalysisContext& context, const Shapes& shapes, Bounds bounds);

  [[nodiscard]] std::unique_ptr<Precision> with_sample(const Inputs& sample,
                                                       std::vector<Diagnostic>& warnings) const override;

  void annotate(Model& model) const override;
  [[nodiscard]] std::string describe(const Node& node) const override;
  [[nodiscard]] std::vector<std::string> summary() const override;
  void model_json(Json& object) const override;
  void value_json(const Value& value, Json& object) const override;

  static constexpr std::string_view range_key = "onnxray.range";
  static constexpr std::string_view finding_key = "onnxray.float16";

 private:
  class Watcher;

  [[nodiscard]] bool has_numbers(const Value& value) const;
  /// Makes the public findings of `found_` and of what was seen to vanish.
  void arrange();
  [[nodiscard]] bool is_float(const Value* value) const;
  void note_seen_overflow(const Value& value, double magnitude);
  [[nodiscard]] std::vector<Finding> seen_to_vanish() const;
  [[nodiscard]] std::string explain(const Finding& finding) const;

  const Registry* registry_;
  const Model* model_;
  const Shapes* shapes_;
  AnalysisSettings settings_;
  std::shared_ptr<const Session> session_;      ///< made for the first sample
  std::vector<Finding> found_;                  ///< one for each place, and not yet described
  ValueMap<std::optional<ValueRange>> finite_;  ///< as in Bounds
  /// The most pressing kind of finding at each node.
  NodeMap<std::optional<Finding::Kind>> verdicts_;
};

}  // namespace onnxray::analyses
