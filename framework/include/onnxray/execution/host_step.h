#pragma once

#include "onnxray/execution/schedule.h"

namespace onnxray::execution {

/// A step gave another shape than was proved. A proof rests on what all nodes require, so the run was bound to fail.
class ONNXRAY_API UnplannedShape : public Error {
 public:
  using Error::Error;
};

/// Runs one step by the reference kernels, on an arena in host memory. `operands` are as for `Interpreter::compute`.
///
/// Each output that has a place in the arena is there afterwards, and no other output points into the arena, except
/// that a view has its input's memory.
ONNXRAY_API std::vector<Datum> run_on_host(const Schedule& schedule, const Node& step, std::span<const Datum> operands,
                                           std::byte* arena, RunObserver* observer, const Shortcut* shortcut = nullptr);

}  // namespace onnxray::execution
