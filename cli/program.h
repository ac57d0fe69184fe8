#pragma once

#include "onnxray/registry.h"

namespace onnxray::cli {

/// All of the command, for a process that then ends. Returns the exit status. `base` stands for the standard plugins.
int run_program(int argc, char** argv, const Registry* base = nullptr);

}  // namespace onnxray::cli
