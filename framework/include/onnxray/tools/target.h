#pragma once

#include "onnxray/analysis.h"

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

 private:
  explicit Target(std::shared_ptr<const targets::Profile> profile) : profile_(std::move(profile)) {}

  std::shared_ptr<const targets::Profile> profile_;
};

}  // namespace onnxray::tools
