#pragma once

#include "onnxray/input_signature.h"
#include "onnxray/session.h"

namespace onnxray {

/// Checks the data for a run against what the graph declares about its inputs, and against the assumptions.
class InputCheck {
 public:
  /// The graph must outlive it.
  InputCheck(const Graph& graph, const AnalysisSettings& settings);

  /// A datum for each graph input: a stated value or None where it is left out. Throws Error at the first input that
  /// does not fit.
  [[nodiscard]] std::vector<Datum> arrange(const Inputs& given) const;
  /// Where arranged data gives one name two sizes, if it does.
  [[nodiscard]] std::optional<Error> find_clash(const std::vector<Datum>& data) const;

 private:
  [[noreturn]] void fail_unknown_name(const std::string& name) const;
  void check_assumptions(const std::vector<Datum>& data) const;
  /// Nothing if the input is absent.
  [[nodiscard]] std::optional<int64_t> size_on(const InputSignature::Axis& axis, const std::vector<Datum>& data) const;

  const Graph* graph_;
  InputSignature signature_;
  std::map<std::string_view, size_t> positions_;
};

}  // namespace onnxray
