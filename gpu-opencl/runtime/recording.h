#pragma once

// What a StepRecorder reads, and what it records.

#include "runtime/context.h"

namespace onnxray::opencl {

class Weights;

/// A launch has a larger work-group than its kernel or the device allows.
class GroupTooLarge : public Error {
 public:
  using Error::Error;
};

struct StepSetting {
  Context& context;
  DeviceTraits device;
  Weights& weights;
  std::vector<Operand> inputs;
  std::vector<Operand> outputs;
  std::function<Tensor(size_t)> content;  ///< of an input
  bool sizes_may_change;
};

struct RecordedLaunch {
  std::shared_ptr<const CompiledKernel> kernel;
  std::vector<Argument> arguments;  ///< tables have become operands
  Sizes items;
  Sizes group;
  /// The global offset on each axis. If it is not 0, the launch is made in pieces; see kernels/prelude.cl.
  int64_t origin = 0;
};

/// The work of one node at one set of sizes.
struct Recording {
  std::vector<RecordedLaunch> launches;
  Sizes scratch_bytes;
  /// It packs constants, which need not stay on the device.
  bool runs_once = false;
};

}  // namespace onnxray::opencl
