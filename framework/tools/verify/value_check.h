#pragma once

#include "onnxray/datum.h"
#include "verify/claims.h"
#include "verify/findings.h"

namespace onnxray::tools {

/// Holds one author's claims about types, shapes and constants against the values of runs.
class ValueCheck {
 public:
  ValueCheck(const Model& model, const Claims& claims, Findings& findings);

  /// Returns whether the run's inputs are within what the claims assume. If not, its values must not be checked.
  bool begin_run(std::span<const Datum> inputs);
  /// Returns what is wrong with the value's claimed type, if anything. Other faults go to the findings.
  [[nodiscard]] std::optional<Diagnostic> check(const Value& value, const Datum& datum);
  /// The sizes that names have so far in this run.
  [[nodiscard]] Bindings& sizes() { return sizes_; }

 private:
  [[nodiscard]] Diagnostic type_fault(const Value& value, const Datum& datum) const;
  bool matches(const Type& type, const Datum& datum, bool binds_names);
  bool matches(const Dim& dim, int64_t size, bool binds_names);

  const Graph* graph_;
  const Claims* claims_;
  Findings* findings_;
  /// The sizes of the inputs' dimensions, and of each other name from the value that had it first.
  Bindings sizes_;
  /// False if a name has two sizes, or a size is past a limit. Only numbers and ranks are claimed then.
  bool names_hold_ = true;
  std::map<std::string, Dim> expressions_;
  ValueMap<std::optional<size_t>> first_contents_;
};

}  // namespace onnxray::tools
