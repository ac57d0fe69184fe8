#include "runtime/arena.h"

#include <algorithm>

namespace onnxray::webgpu {

void Arena::prepare(gpu::Context& context, std::span<const execution::Extent> extents) {
  const auto is_same = [](const auto& a, const auto& b) { return a.offset == b.offset && a.bytes == b.bytes; };
  if (std::ranges::equal(extents, prepared_, is_same)) return;
  prepared_.clear();
  buffer_of_.clear();
  for (const auto& [offset, bytes] : extents) {
    if (bytes > 0) buffer_of_[{bytes, offset}];
  }
  // The largest come first. For each buffer, `common` has the bytes that all its places share.
  std::vector<std::pair<int64_t, int64_t>> common;
  for (auto& [place, buffer] : buffer_of_) {
    const int64_t bytes = place.first;
    const int64_t first = place.second;
    const auto overlaps = [&](const auto& own) { return own.first < first + bytes && first < own.second; };
    buffer = std::ranges::find_if(common, overlaps) - common.begin();
    if (buffer == common.size()) common.emplace_back(first, first + bytes);
    common[buffer] = {std::max(common[buffer].first, first), std::min(common[buffer].second, first + bytes)};
    if (buffer == buffers_.size()) buffers_.emplace_back();
    if (buffers_[buffer] && buffers_[buffer]->bytes() >= bytes) continue;
    buffers_[buffer].reset();
    buffers_[buffer] = context.allocate(bytes, nullptr);
  }
  prepared_.assign(extents.begin(), extents.end());
}

}  // namespace onnxray::webgpu
