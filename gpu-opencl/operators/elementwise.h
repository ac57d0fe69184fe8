#pragma once

#include "runtime/step.h"

namespace onnxray::opencl {

/// Sets each element of `result` by the last of `formulas` (formulas.h). Their operands are `inputs`, which broadcast
/// to the result, and then the results of the formulas before, which are of its type.
void map_elements(StepRecorder& step, const std::vector<std::string>& formulas, const std::vector<Operand>& inputs,
                  const Operand& result);

/// A tensor of a float type as one of floats; itself if it is one.
Operand as_floats(StepRecorder& step, const Operand& tensor);

}  // namespace onnxray::opencl
