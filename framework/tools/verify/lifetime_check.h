#pragma once

#include <unordered_map>

#include "onnxray/execution/interpreter.h"
#include "verify/claims.h"
#include "verify/findings.h"

namespace onnxray::tools {

/// Follows one author's release and in-place claims to the letter through one run of one graph, with views sharing
/// their input's storage. Its methods throw FalseClaim where a runtime that did so would go wrong.
class LifetimeCheck {
 public:
  LifetimeCheck(const Graph& graph, const Claims& claims, Findings& findings, bool may_overwrite_inputs)
      : graph_(&graph), claims_(&claims), findings_(&findings), may_overwrite_inputs_(may_overwrite_inputs) {}

  /// `reader` is null for the graph's outputs.
  void check_reads(std::span<const Value* const> values, const Node* reader) const;
  /// Takes note of a node that has run, and returns the values that are released after it.
  std::vector<const Value*> after(const Node& node, const Operator* definition, std::span<const Datum> inputs,
                                  std::span<const Datum> outputs);

 private:
  /// The value whose storage this one has, if views share theirs.
  [[nodiscard]] const Value* owner(const Value* value) const;
  [[nodiscard]] std::optional<std::string> objection(const Node& node, const Operator* definition,
                                                     const Claims::Reuse& reuse, const Datum& input,
                                                     const Datum& output) const;

  const Graph* graph_;
  const Claims* claims_;
  Findings* findings_;
  bool may_overwrite_inputs_;
  std::unordered_map<const Value*, const Value*> owners_;
  std::unordered_map<const Value*, const Node*> released_by_;
  std::unordered_map<const Value*, const Node*> overwritten_by_;
};

}  // namespace onnxray::tools
