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
};

struct RecordedLaunch {
  std::shared_ptr<const CompiledKernel> kernel;
  std::vector<Argument> arguments;  ///< tables have become operands
  Sizes items;
  Sizes group;
};

/// The work of one node at one set of sizes.
struct Recording {
  std::vector<RecordedLaunch> launches;
  Sizes scratch_bytes;
  /// It packs constants, which need not stay on the device.
  bool runs_once = false;
};

}  // namespace onnxray::opencl
