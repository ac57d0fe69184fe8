#pragma once

#include "onnxray/analysis.h"

namespace onnxray::cli {

/// Prints the inputs, a line for each node with what each analysis says of it, and the outputs.
void print_graph(const Analyses& analyses);
/// Prints what each analysis says of the whole model.
void print_summary(const Analyses& analyses);

}  // namespace onnxray::cli
