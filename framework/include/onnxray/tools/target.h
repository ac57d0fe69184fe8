#pragma once

#include "onnxray/analysis.h"
#include "onnxray/operator.h"

namespace onnxray::tools {

namespace targets {
struct Profile;
}

/// Another runtime, as a profile describes it. Cheap to copy, and safe to share between threads.
///
///     Analyses analyses(registry, model);
///     for (const Diagnostic& refusal : Target::load("wonnx").refusals(analyses)) ...
class ONNXRAY_API Target {
 public:
  /// An installed profile, or else a YAML file. Throws Error with the line of a mistake.
  static Target load(const std::string& name_or_path);
  static bool is_installed(std::string_view name);
  /// Sorted.
  static std::vector<std::string> installed_names();

  [[nodiscard]] const std::string& name() const;
  /// One for each node, in subgraphs and calls too, that is not proved to meet the profile; before them, those of the
  /// model's versions. Throws Error if the profile misspells an operator or attribute of the analyses' registry.
  [[nodiscard]] std::vector<Diagnostic> refusals(Analyses& analyses) const;

  // What a rewrite needs to fit a model to it.

  struct Refusal {
    const Node* node;  ///< null for the model's versions; it may be in the body of a call
    Diagnostic diagnostic;
  };
  [[nodiscard]] std::vector<Refusal> refusals_with_nodes(Analyses& analyses) const;
  [[nodiscard]] OpsetRange opsets(std::string_view domain) const;
  [[nodiscard]] std::optional<int64_t> newest_ir_version() const;
  /// Whether it has the node's operator in some form: in any opset, or in this one.
  [[nodiscard]] bool has_operator(const Node& node, std::optional<int> opset = {}) const;

 private:
  explicit Target(std::shared_ptr<const targets::Profile> profile) : profile_(std::move(profile)) {}

  std::shared_ptr<const targets::Profile> profile_;
};

}  // namespace onnxray::tools
