#pragma once

#include "onnxray/inference.h"
#include "onnxray/results/dependence.h"

namespace onnxray::analyses {

/// The result, in words and as JSON.
class DependenceFindings final : public Dependence {
 public:
  explicit DependenceFindings(const ShapeInference& shapes) : shapes_(shapes) {}

  /// Whether the model has what looks like a mask by position, and none was proved to hide anything.
  bool has_open_mask = false;

  /// Call it once the members are filled.
  void note_mixing_nodes();

  [[nodiscard]] std::string describe(const Node& node) const override;
  [[nodiscard]] std::vector<std::string> summary() const override;
  void model_json(Json& object) const override;
  void node_json(const Node& node, Json& object) const override;

 private:
  /// The name of a free axis; otherwise `x[2]`.
  [[nodiscard]] std::string axis_name(const Value& input, size_t axis) const;
  [[nodiscard]] bool is_free(const Value& input, size_t axis) const;
  /// Whether it is worth a sentence.
  [[nodiscard]] bool is_telling(const Claim& claim) const;
  [[nodiscard]] std::string in_words(const Claim& claim) const;

  const ShapeInference& shapes_;
  /// The free axes whose positions may first mix at each node.
  std::map<const Node*, std::vector<std::string>> mixed_axes_;
};

}  // namespace onnxray::analyses
