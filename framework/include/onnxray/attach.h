#pragma once

#include <initializer_list>

#include "onnxray/registry.h"

namespace onnxray {

/// `Registry::attach` for several operators of one domain.
template <class Trait> void attach_each(Registry& registry, std::string_view domain,
                                        std::initializer_list<std::string_view> names,
                                        const typename Trait::Value& value, OpsetRange opsets = {}) {
  for (const std::string_view name : names) registry.attach<Trait>(domain, name, value, opsets);
}

}  // namespace onnxray
