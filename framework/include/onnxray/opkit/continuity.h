#pragma once

#include "onnxray/registry.h"

namespace onnxray::ops {

/// Declares the operators of these names, which the current plugin has defined, continuous in `inputs`.
inline void declare_continuous(Registry& registry, std::string_view domain, Positions inputs,
                               std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    for (OperatorBuilder& definition : registry.own_definitions(domain, name)) definition.continuous(inputs);
  }
}

}  // namespace onnxray::ops
