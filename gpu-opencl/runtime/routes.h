#pragma once

// How each node of a program is run.

#include "onnxray/execution/program.h"
#include "runtime/control_flow.h"
#include "runtime/implementation.h"
#include "runtime/weights.h"

namespace onnxray::opencl {

struct Route {
  enum class Kind {
    Arithmetic,  ///< on shapes and constants, which is the host's job
    View,
    Kernels,
    Control,  ///< control flow, sequences and optionals: the host steers, and tensors stay on the device
    Fallback,
  };

  Kind kind = Kind::Fallback;
  const Implementation* implementation = nullptr;
  Routine routine = nullptr;
};

class Routes {
 public:
  /// Without `fallback`, each node that the device cannot run is a refusal; with it, a warning.
  Routes(BackendContext& backend, const execution::Program& program, const Weights& weights,
         std::vector<Diagnostic>& refusals);

  [[nodiscard]] const Route& operator[](const Node& node) const { return routes_[node]; }
  /// Whether the node reads the content of this input on the host.
  [[nodiscard]] bool reads_on_host(const Node& node, size_t input) const;
  /// Asks the node's implementation about these types.
  [[nodiscard]] Refusal ask(const Node& node, std::span<const Type> inputs, std::span<const Type> outputs) const;

 private:
  void enter(const Node& node, std::vector<Diagnostic>& refusals);
  [[nodiscard]] bool is_arithmetic(const Node& node) const;
  [[nodiscard]] Refusal choose(const Node& node);

  BackendContext* backend_;
  const execution::Program* program_;
  const Weights* weights_;
  NodeMap<Route> routes_;
  std::map<const SourceKernel*, Implementation> from_sources_;
};

}  // namespace onnxray::opencl
