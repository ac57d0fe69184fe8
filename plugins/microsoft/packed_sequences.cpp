#include "packed_sequences.h"

#include <fmt/format.h>

#include <algorithm>

#include "onnxray/opkit/indexing.h"
#include "steps.h"

namespace onnxray::ops::microsoft {

Dim packed_batch(ShapeContext& node, size_t input) {
  const Dim count = node.input(input).with_rank(1)[0];
  node.require(ge(count, 2), "the cumulative lengths must describe a sequence");
  return count - 1;
}

Sizes packed_bounds(const KernelContext& node, size_t input, int64_t tokens) {
  Sizes bounds = node.input(input).to_vector<int64_t>();
  if (bounds.front() != 0 || bounds.back() != tokens || !std::ranges::is_sorted(bounds))
    node.fail(fmt::format("the cumulative lengths must rise from 0 to the number of tokens, {}", tokens));
  return bounds;
}

Sizes even_bounds(int64_t batch, int64_t tokens) {
  return strided_offsets({batch + 1}, {batch > 0 ? tokens / batch : 0});
}

int64_t update_capacity(ShapeContext& node, size_t counts, const Dim& batch) {
  const int64_t capacity = node.flag("state_update_capacity") ? count_attribute(node, "state_update_capacity") : 0;
  if (node.has_input(counts) != (capacity > 0)) node.fail("capture_count and state_update_capacity go together");
  require_fit(node, counts, {batch}, "capture_count");
  return capacity;
}

Sizes captured_counts(const KernelContext& node, size_t counts, const Sizes& bounds) {
  Sizes captured = node.has_input(counts) ? node.input(counts).to_vector<int64_t>() : Sizes(bounds.size() - 1);
  const int64_t capacity = node.attribute<int64_t>("state_update_capacity");
  for (size_t at = 0; at < captured.size(); ++at)
    captured[at] = std::clamp<int64_t>(captured[at], 0, std::min(capacity, bounds[at + 1] - bounds[at]));
  return captured;
}

}  // namespace onnxray::ops::microsoft
