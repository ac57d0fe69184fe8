#pragma once

#include "onnxray/execution/program.h"

namespace onnxray::execution {

/// A model as it was before a backend's rewrites. They rely on what it requires of the input sizes, but may remove the
/// nodes that require it.
class LostRequirements {
 public:
  /// Null if `rewritten` requires all that `model` does.
  static std::unique_ptr<const LostRequirements> find(Model model, AnalysisSettings settings, const Program& rewritten);

  LostRequirements(const Registry& registry, Model model, AnalysisSettings settings);

  /// As `InputSizes::bind`: false outside what was assumed, and Error for a broken requirement.
  [[nodiscard]] bool admit(std::span<const Datum> inputs) const { return input_sizes_.bind(inputs).has_value(); }

 private:
  Model model_;
  Analyses analyses_;
  const Shapes& shapes_;
  InputSizes input_sizes_;
};

}  // namespace onnxray::execution
