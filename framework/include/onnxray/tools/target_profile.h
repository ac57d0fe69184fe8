#pragma once

#include "onnxray/analysis.h"
#include "onnxray/operator.h"

namespace onnxray::tools {

namespace targets {
struct Profile;
}

/// What a rewrite needs to know of a target (target.h) to fit a model to it.
class ONNXRAY_API TargetProfile {
 public:
  struct Refusal {
    const Node* node;  ///< null for the model's versions; it may be in the body of a call
    Diagnostic diagnostic;
  };

  /// An installed profile, or else a YAML file. Throws Error with the line of a mistake.
  explicit TargetProfile(const std::string& name_or_path);

  [[nodiscard]] const std::string& name() const;
  [[nodiscard]] OpsetRange opsets(std::string_view domain) const;
  [[nodiscard]] std::optional<int64_t> newest_ir_version() const;
  /// Whether it has the node's operator in some form: in any opset, or in this one.
  [[nodiscard]] bool has_operator(const Node& node, std::optional<int> opset = {}) const;
  /// Those of `Target::refusals`.
  [[nodiscard]] std::vector<Refusal> refusals(Analyses& analyses) const;

 private:
  std::shared_ptr<const targets::Profile> profile_;
};

}  // namespace onnxray::tools
