#pragma once

#include <functional>

#include "onnxray/registry.h"

namespace onnxray::cli {

/// All of the command, for a process that then ends. Returns the exit status. `base` stands for the standard plugins.
int run_program(int argc, char** argv, const Registry* base = nullptr);

/// Returns what `work` does. If that throws, prints the error and returns the exit status for it.
int reporting_errors(const std::function<int()>& work);

}  // namespace onnxray::cli
