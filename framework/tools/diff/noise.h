#pragma once

#include <set>

#include "diff/pairing.h"
#include "onnxray/datum.h"

namespace onnxray::tools {

/// Hands the random numbers that A draws to the node of B that draws them alike, so that both compute on one noise.
class SharedNoise {
 public:
  SharedNoise(const Registry& registry, const Pairing& pairing);

  /// The nodes of A that are shared.
  [[nodiscard]] std::set<const Node*> sources() const;
  /// For each value of A's run, and then for each of B's.
  void keep(const Value& value, const Datum& datum);
  void hand_on(const Value& value, Datum& datum) const;

 private:
  std::map<const Value*, const Value*> source_of_;
  std::map<const Value*, Datum> drawn_;
};

}  // namespace onnxray::tools
