#pragma once

// The equation of Einsum.

#include <algorithm>

#include "onnxray/node_context.h"

namespace onnxray::ops {

/// One for each axis: its letter, or, inside an ellipsis, its negative position from the ellipsis's end.
using Labels = std::vector<int>;

inline bool has_label(const Labels& labels, int label) { return std::ranges::find(labels, label) != labels.end(); }

inline Labels joined(Labels a, const Labels& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

/// The part of an equation that stands for one tensor.
struct ONNXRAY_API EinsumTerm {
  EinsumTerm(const NodeContext& node, std::string_view text);

  [[nodiscard]] bool has_ellipsis() const { return ellipsis != std::string::npos; }
  [[nodiscard]] Labels labels(size_t ellipsis_rank) const;

  std::string letters;
  size_t ellipsis;
};

struct ONNXRAY_API Equation {
  /// `rank_of(index, term)` gives an input's rank, which fits its term.
  Equation(const NodeContext& node, const std::function<size_t(size_t, const EinsumTerm&)>& rank_of);

  std::vector<Labels> inputs;
  Labels output;
};

}  // namespace onnxray::ops
