#pragma once

#include "onnxray/assumptions.h"

namespace onnxray::tools {

/// What the annotations of a model say, by the ids of its nodes and values, which a clone of the model shares.
struct Claims {
  struct Reuse {
    size_t output;
    size_t input;
    bool is_equal;
  };
  struct OfNode {
    std::vector<std::string> released = {};  ///< with the inputs and initializers that are said to be read last here
    std::vector<Reuse> reuses = {};
  };

  /// `author` is for messages: `the file`. An annotation that cannot be read is added to `faults`.
  Claims(const Model& model, std::string author, std::vector<Diagnostic>& faults);

  std::string author;
  /// The claims hold only for inputs that meet these.
  Assumptions assumptions;
  ValueMap<Type> types;
  ValueMap<bool> constants;
  NodeMap<OfNode> nodes;
};

}  // namespace onnxray::tools
