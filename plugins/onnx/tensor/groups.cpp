#include "onnx/tensor/groups.h"

#include "onnx/families.h"

namespace onnxray::ops {

OperatorBuilder tensors::define(Registry& registry, std::string_view name, OpsetRange opsets) {
  return registry.op("", name, opsets).outputs(1).typed_like(0).deterministic();
}

void register_tensor(Registry& registry) {
  tensors::register_concat(registry);
  tensors::register_constants(registry);
  tensors::register_gather(registry);
  tensors::register_layout(registry);
  tensors::register_pad(registry);
  tensors::register_range(registry);
  tensors::register_repeat(registry);
  tensors::register_reshape(registry);
  tensors::register_scatter(registry);
  tensors::register_selection(registry);
  tensors::register_slice(registry);
  tensors::register_views(registry);
}

}  // namespace onnxray::ops
