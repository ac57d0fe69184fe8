#pragma once

#include "onnxray/source_kernel.h"
#include "operator_file/signature.h"

namespace onnxray::operator_file {

/// The source, entry and launch that an `opencl` or `wgsl` section describes. Throws Error at the line of a mistake.
SourceKernel read_kernel_section(const yaml::Part& section, const std::shared_ptr<const Signature>& signature,
                                 const std::string& backend);

}  // namespace onnxray::operator_file
