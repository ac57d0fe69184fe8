#pragma once

#include "onnxray/registry.h"
#include "onnxray/session.h"
#include "verify/findings.h"

namespace onnxray::tools {

/// Holds the kernels that users gave to a backend as source against the reference kernel, node by node. An error in
/// one of those could hide in a comparison of the model's outputs.
class SourceKernelCheck {
 public:
  /// A backend that cannot start gives `analyses` a warning.
  explicit SourceKernelCheck(Analyses& analyses);

  void check(const Node& node, std::span<const Datum> inputs, std::span<const Datum> expected, Findings& findings);
  [[nodiscard]] bool has_met_any() const { return !sessions_.empty(); }

 private:
  /// A session of the node alone, or null if the backend does not take it.
  const Session* session_for(const Node& node, std::span<const Datum> inputs, const std::string& backend);

  Analyses& analyses_;
  std::vector<std::string> backends_;
  /// By the node, and the backend with the types of the inputs.
  std::map<std::pair<const Node*, std::string>, std::optional<Session>> sessions_;
};

}  // namespace onnxray::tools
