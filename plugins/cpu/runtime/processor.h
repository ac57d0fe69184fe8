#pragma once

#include <string_view>

#include "cpu/simd/kernels.h"

namespace onnxray::cpu {

/// The loops for `avx512`, `avx2` or `portable`, or for the best of those that this processor has up to that one.
/// On Arm and in WebAssembly, `portable` is NEON or SIMD128. Throws Error for another name.
Kernels choose_kernels(std::string_view widest, bool allows_vnni);

}  // namespace onnxray::cpu
