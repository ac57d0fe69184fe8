#pragma once

#include <unordered_map>

#include "onnxray/tools/why.h"

namespace onnxray::tools {

/// Finds where knowledge of shapes was lost. Asking about all values of a model takes linear time.
class GapFinder {
 public:
  GapFinder(const Registry& registry, const Shapes& shapes) : registry_(registry), shapes_(shapes) {}

  [[nodiscard]] std::vector<Gap> gaps(const Value& value);

 private:
  /// Walks back from a value of unknown rank to the first one.
  const Value& first_without_rank(const Value& value);
  Gap rank_gap(const Value& value, std::string what);
  Gap size_gap(const Value& value, const Dim& symbol, const Loss& origin);
  [[nodiscard]] bool lacks_rank(const Value* value) const;
  [[nodiscard]] std::string remedy_at(const Node& node) const;

  const Registry& registry_;
  const Shapes& shapes_;
  std::unordered_map<const Value*, const Value*> firsts_;
};

}  // namespace onnxray::tools
