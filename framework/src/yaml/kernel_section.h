#pragma once

#include "onnxray/source_kernel.h"
#include "yaml/document.h"
#include "yaml/signature.h"

namespace onnxray::yaml {

/// The kernel that an operator file gives under the name of a backend. The section has been checked.
SourceKernel read_kernel_section(const Part& file, const std::string& backend, const Signature& signature);

}  // namespace onnxray::yaml
