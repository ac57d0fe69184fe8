#include "onnxray/flow/index_lists.h"

#include <algorithm>
#include <numeric>

namespace onnxray {

Indices first_indices(size_t count) {
  Indices indices(count);
  std::iota(indices.begin(), indices.end(), 0);
  return indices;
}

void IndexLists::add(std::span<const uint32_t> list) {
  const auto first = items_.insert(items_.end(), list.begin(), list.end());
  if (list.size() > 1) {
    std::sort(first, items_.end());
    items_.erase(std::unique(first, items_.end()), items_.end());
  }
  ends_.push_back(static_cast<uint32_t>(items_.size()));
}

IndexLists IndexLists::inverted(size_t count) const {
  IndexLists result;
  result.ends_.assign(count + 1, 0);
  for (const uint32_t item : items_) ++result.ends_[item + 1];
  std::partial_sum(result.ends_.begin(), result.ends_.end(), result.ends_.begin());
  result.items_.resize(items_.size());
  Indices next = result.ends_;
  for (uint32_t list = 0; list < size(); ++list) {
    for (const uint32_t item : (*this)[list]) result.items_[next[item]++] = list;
  }
  return result;
}

}  // namespace onnxray
