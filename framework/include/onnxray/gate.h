#pragma once

#include "onnxray/analysis.h"

namespace onnxray {

/// What a model must meet, as a check before it ships. By default, nothing.
struct ONNXRAY_API Gate {
  enum class Shapes { Any, Ranked, Exact };

  struct Failure {
    std::string requirement;  ///< its key in a pipeline's `require`
    Diagnostic cause;
  };

  Shapes shapes = Shapes::Any;
  /// The most that the total of its memory plan may be.
  std::optional<int64_t> total_bytes = {};
  /// Those that it may use, each by its `Operator::key()`. A call counts as the nodes of its function.
  std::optional<std::vector<std::string>> operators = {};
  /// The name or file of a runtime's profile (tools/target.h) that must accept it.
  std::string target = {};
  /// The file of a model whose inputs it must take, and whose outputs it must give.
  std::string interface = {};
  bool allows_warnings = true;
  /// The most that each total of the `cost` analysis may be.
  std::optional<int64_t> macs = {};
  std::optional<int64_t> other_ops = {};
  std::optional<int64_t> bytes_moved = {};
  std::optional<int64_t> parameters = {};
  /// The file of a model that it must be proved equal to (tools/diff.h), and of one that it must not differ from.
  std::string equal_to = {};
  std::string close_to = {};

  /// All that the model does not meet. `analyses` give their settings and warnings, and stay as they are.
  /// Throws Error if a file is refused.
  [[nodiscard]] std::vector<Failure> failures(const Analyses& analyses) const;
};

}  // namespace onnxray
