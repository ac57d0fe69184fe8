#pragma once

// The operators that only this backend has, or has better kernels for.

#include "runtime/step.h"

namespace onnxray::opencl {

using gpu::Implementations, gpu::Query, gpu::Refusal;

/// The shared ones, and all that the functions below add.
Implementations all_implementations();

void add_along_axis(Implementations& table);
void add_fourier(Implementations& table);
void add_indexed(Implementations& table);
void add_normalizations(Implementations& table);
void add_quantization(Implementations& table);
void add_recurrent(Implementations& table);
void add_sampling(Implementations& table);
void add_trilu(Implementations& table);

}  // namespace onnxray::opencl
