#pragma once

#include <set>

#include "diff/pairing.h"

namespace onnxray::tools {

struct Proof {
  /// For each value of B's main graph, one of A's that is proved equal to it, or null.
  ValueMap<const Value*> twins;
  /// None if B is proved equal to A.
  std::vector<Diagnostic> obstacles;
  bool is_up_to_rounding = false;
  Assumptions assumptions = {};
  std::set<Pairing::Ports> equal_outputs = {};
};

/// Throws Error if shape inference refuses A.
Proof prove_equal(const Registry& registry, const Pairing& pairing);

}  // namespace onnxray::tools
