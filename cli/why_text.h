#pragma once

#include "onnxray/tools/why.h"

namespace onnxray::cli {

/// Prints what fits on one screen of the terminal, and says so if that leaves something out.
void print_briefly(const Shapes& shapes, std::span<const tools::Explanation> explanations);
/// Prints every step, with nothing shortened or wrapped.
void print_in_full(const Shapes& shapes, std::span<const tools::Explanation> explanations);

}  // namespace onnxray::cli
