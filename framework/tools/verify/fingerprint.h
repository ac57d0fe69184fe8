#pragma once

#include <string_view>

#include "onnxray/datum.h"

namespace onnxray::tools {

/// A hash of a datum's kind, shape and every bit of its elements.
inline size_t fingerprint(const Datum& datum) {
  size_t hash = static_cast<size_t>(datum.kind());
  const auto mix = [&](size_t part) { hash = (hash ^ part) * 0x100000001B3 + 0x9E3779B9; };
  if (datum.kind() == Datum::Kind::Sequence) {
    for (const Datum& item : datum.items()) mix(fingerprint(item));
  } else if (datum.kind() == Datum::Kind::Map) {
    mix(fingerprint(datum.keys()));
    mix(fingerprint(datum.values()));
  } else if (datum.kind() == Datum::Kind::Tensor) {
    const Tensor& tensor = datum.tensor();
    for (const int64_t size : tensor.shape()) mix(size);
    mix(std::hash<std::string_view>()({reinterpret_cast<const char*>(tensor.bytes().data()), tensor.bytes().size()}));
    if (tensor.element_type() == ElementType::String) {
      for (const std::string& text : tensor.data<std::string>()) mix(std::hash<std::string>()(text));
    }
  }
  return hash;
}

}  // namespace onnxray::tools
