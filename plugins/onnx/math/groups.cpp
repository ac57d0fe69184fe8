#include "onnx/math/groups.h"

#include "onnx/families.h"

namespace onnxray::ops {

OperatorBuilder math::define(Registry& registry, std::string_view name, OpsetRange opsets, size_t min_inputs,
                             size_t max_inputs) {
  return registry.op("", name, opsets).inputs(min_inputs, max_inputs).outputs(1).deterministic();
}

void register_math(Registry& registry) {
  math::register_unary(registry);
  math::register_binary(registry);
  math::register_gated(registry);
  math::register_variadic(registry);
  math::register_casts(registry);
  math::register_reductions(registry);
  math::register_along_axis(registry);
  math::register_matrices(registry);
  math::register_einsum(registry);
  math::register_quantized(registry);
  math::register_packing(registry);
  math::register_dequantize_packed(registry);
  math::register_random(registry);
}

}  // namespace onnxray::ops
