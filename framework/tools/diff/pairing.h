#pragma once

#include "onnxray/analysis.h"
#include "onnxray/inference.h"

namespace onnxray::tools {

/// Which inputs and outputs of two models stand for each other, and the sizes that both declare.
struct Pairing {
  /// A value of A and one of B.
  using Ports = std::pair<const Value*, const Value*>;

  /// Throws Error if B needs an input that A lacks, or no data suits both.
  Pairing(const Model& original, const Model& changed, AnalysisSettings settings);

  /// Clones, in which an input that has a default and no counterpart is a constant.
  Model a;
  Model b;
  std::vector<Ports> inputs;
  std::vector<Ports> outputs;
  /// What was stated, narrowed to what both models take.
  AnalysisSettings a_settings;
  AnalysisSettings b_settings;

  std::vector<Diagnostic> changes;
  /// Those of the changes by which B would let a caller of A down.
  std::vector<Diagnostic> breaks;
  std::optional<Diagnostic> lost_output;

 private:
  void note(const char* kind, const Value& port, std::string message, bool is_break);
  void pair_inputs();
  void pair_outputs();
  void share_sizes();
  void share_values(const InputSignature& of_a, const InputSignature& of_b);
};

/// For a proof: each input axis stands alone, and no declared shape is believed.
InferenceOptions strict_options(const AnalysisSettings& settings);

}  // namespace onnxray::tools
