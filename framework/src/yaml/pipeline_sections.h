#pragma once

#include "onnxray/gate.h"
#include "onnxray/registry.h"
#include "yaml/document.h"

namespace onnxray::yaml {

/// Does `work`; an error without a place gets that of `part`.
template <class Work> auto at_line_of(const Part& part, const Work& work) {
  try {
    return work();
  } catch (const Error& error) {
    throw error.at(part.place());
  }
}

/// Registers each rule as a rewrite, and returns their names.
std::vector<std::string> define_rules(const Part& section, Registry& registry);
Gate read_gate(const Part& section, const Registry& registry);

}  // namespace onnxray::yaml
