#include "onnx/nn/parts.h"

#include <fmt/format.h>

#include "onnx/families.h"

namespace onnxray::ops {

void register_nn(Registry& registry) {
  nn::register_attention(registry);
  nn::register_batch_normalization(registry);
  nn::register_convolutions(registry);
  nn::register_dropout(registry);
  nn::register_losses(registry);
  nn::register_normalizations(registry);
  nn::register_pools(registry);
  nn::register_recurrent(registry);
  nn::register_regions(registry);
  nn::register_resize(registry);
  nn::register_sampling(registry);
  nn::register_streaming(registry);
  nn::register_suppression(registry);
  nn::register_unpooling(registry);
}

namespace nn {

OperatorBuilder define(Registry& registry, std::string_view name, OpsetRange opsets) {
  return registry.op("", name, opsets).outputs(1).typed_like(0).deterministic();
}

Shape sizes_in(ShapeContext& node, size_t input, size_t count, std::string_view name) {
  const Operand given = node.input(input).with_rank(1);
  const bool has_length = given[0].is_integer();
  node.require_equal(given[0], static_cast<int64_t>(count), fmt::format("the length of {} and its axes", name));
  Shape sizes;
  if (has_length) sizes = given.integers();
  while (sizes.size() < count) sizes.push_back(node.unknown_size(fmt::format("the elements of {} are unknown", name)));
  for (const Dim& size : sizes) node.require(ge(size, 0), "a size must not be negative");
  return sizes;
}

}  // namespace nn
}  // namespace onnxray::ops
