#include <fmt/format.h>

#include "operators/operators.h"

namespace onnxray::gpu {

Implementations Implementations::shared() {
  Implementations table;
  add_along_axis(table);
  add_attention(table);
  add_channel_normalizations(table);
  add_convolutions(table);
  add_einsum(table);
  add_elementwise(table);
  add_generators(table);
  add_indexed(table);
  add_integer_products(table);
  add_layer_normalizations(table);
  add_matrix_products(table);
  add_microsoft_attention(table);
  add_movement(table);
  add_quantization(table);
  add_reductions(table);
  add_resize(table);
  add_windows(table);
  return table;
}

void Implementations::add(std::string_view domain, std::string_view name, Implementation implementation) {
  by_key_.insert_or_assign(fmt::format("{}:{}", domain, name), std::move(implementation));
}

const Implementation* Implementations::find(std::string_view domain, std::string_view name) const {
  const auto found = by_key_.find(fmt::format("{}:{}", domain, name));
  return found != by_key_.end() ? &found->second : nullptr;
}

}  // namespace onnxray::gpu
