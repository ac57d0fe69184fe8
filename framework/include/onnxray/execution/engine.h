#pragma once

// The frame of a backend. It supplies a Compiler, and `load` does the rest:
//
//   once, or for each form of the model     Compiler::rewrite, the analysis into a Program, Compiler::compile
//   for each new set of input sizes         a Schedule, then Engine::specialize; only the latest few are kept
//   for each run                            Runner::run
//
// The first form takes the defaults of inputs as constants, and axes of one name as one size. Another is compiled when
// a run does not fit it: one that overrides a default, gives a name two sizes, or reveals an input's rank.

#include "onnxray/backend.h"
#include "onnxray/execution/schedule.h"

namespace onnxray::execution {

/// Runs a program at one set of input sizes, from several threads at once.
class Runner {
 public:
  virtual ~Runner() = default;

  /// `inputs` are those of the program's graph, with defaults filled in. The results must own their memory.
  [[nodiscard]] virtual std::vector<Datum> run(std::span<const Datum> inputs, RunObserver* observer) const = 0;
};

/// A program as a backend has compiled it: kernels chosen, weights packed.
class ONNXRAY_API Engine : public StorageRules {
 public:
  /// The engine and its program outlive the runner. Calls do not overlap, but runners may be running.
  [[nodiscard]] virtual std::unique_ptr<Runner> specialize(std::shared_ptr<const Schedule> schedule) = 0;
};

struct Compiler {
  /// Fuses and lowers, if wanted. Inputs and outputs keep their order. The arena is planned for the result, so fuse
  /// here and not later, into operators that the backend's plugin defines with a shape rule and traits.
  std::function<void(Model&, const AnalysisSettings&)> rewrite = {};
  /// Adds a refusal for each step that cannot run. May return null if it did, or if the context only checks.
  std::function<std::unique_ptr<Engine>(const Program&, std::vector<Diagnostic>& refusals)> compile;
};

/// What a backend's `load` function returns.
ONNXRAY_API std::unique_ptr<Executable> load(BackendContext& context, Compiler compiler);

}  // namespace onnxray::execution
