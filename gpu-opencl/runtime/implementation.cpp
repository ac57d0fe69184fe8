#include "runtime/implementation.h"

#include <fmt/format.h>

namespace onnxray::opencl {

bool is_among(ElementType type, Types types) {
  const bool is_float = type == ElementType::Float || type == ElementType::Float16 || type == ElementType::BFloat16;
  const int bits = bit_width(type);
  switch (types) {
    case Types::Floats: return is_float;
    case Types::Computable: return is_float || type == ElementType::Bool || (is_integer(type) && bits >= 8);
    case Types::Movable: return bits >= 8 && bits <= 64;
    case Types::Packed: return bits >= 1 && bits <= 64;
  }
  return false;
}

void Implementations::add(std::string_view domain, std::string_view name, Implementation implementation) {
  by_key_.emplace(fmt::format("{}:{}", domain, name), std::move(implementation));
}

const Implementation* Implementations::find(std::string_view domain, std::string_view name, int opset) const {
  const auto [first, last] = by_key_.equal_range(fmt::format("{}:{}", domain, name));
  for (auto entry = first; entry != last; ++entry) {
    if (entry->second.opsets.contains(opset)) return &entry->second;
  }
  return nullptr;
}

}  // namespace onnxray::opencl
