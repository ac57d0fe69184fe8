#include "cpu/runtime/processor.h"

#include <array>

#include "onnxray/diagnostics.h"
#include "onnxray/processor.h"

#ifdef __x86_64__
#include <cpuid.h>
#endif

namespace onnxray::cpu {

Kernels choose_kernels(std::string_view widest, [[maybe_unused]] bool allows_vnni) {
  if (widest != "avx512" && widest != "avx2" && widest != "portable") {
    throw Error("instructions is " + in_quotes(widest) + "; it must be avx512, avx2 or portable");
  }
#ifdef __x86_64__
  const bool has_avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                          __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
  if (widest == "avx512" && has_avx512) return avx512::kernels(allows_vnni && __builtin_cpu_supports("avx512vnni"));
  if (widest != "portable" && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    // Not every compiler has a name for AVX-VNNI.
    std::array<unsigned, 4> features = {};
    __get_cpuid_count(7, 1, features.data(), &features[1], &features[2], &features[3]);
    return avx2::kernels(allows_vnni && (features[0] & bit_AVXVNNI) != 0);
  }
#endif
  return portable::kernels(allows_vnni && platform::has_arm_dot_products());
}

}  // namespace onnxray::cpu
