#pragma once

#include "cpu/runtime/step.h"

namespace onnxray::cpu {

struct Settings {
  int threads;
  Kernels kernels;
  bool allows_winograd;
  bool only_checks;
};

/// Makes a tuned step for each node that has one.
class CpuEngine final : public execution::Engine {
 public:
  CpuEngine(const execution::Program& program, const StepMakers& table, const Settings& settings);

  [[nodiscard]] execution::Step step_for(const Node& node) override;

 private:
  [[nodiscard]] Positions overwritable_inputs(const Node& node) const;

  const StepMakers& table_;
  Settings settings_;
  execution::BlockPool scratch_;
  ThreadPool pool_;
  WeightMemory memory_;
  SharedStorage storage_;
  StepResources resources_;
};

}  // namespace onnxray::cpu
