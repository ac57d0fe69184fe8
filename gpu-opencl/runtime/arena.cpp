#include "runtime/arena.h"

#include <algorithm>

namespace onnxray::opencl {

void Arena::prepare(const execution::Schedule& schedule) {
  constexpr size_t most_parts = 4096;
  const DeviceInfo& device = context_->device();
  int64_t share = device.largest_buffer;
  std::map<int64_t, int64_t> needed = {{0, schedule.arena_bytes()}};
  if (schedule.arena_bytes() > device.largest_buffer) {
    std::vector<execution::ArenaLayout::Extent> extents;
    int64_t largest = 0;
    for (const Node* step : schedule.layout().order()) {
      for (const Value* output : step->outputs()) {
        const auto* extent = output != nullptr ? schedule.extent(*output) : nullptr;
        if (extent != nullptr) largest = std::max(largest, extents.emplace_back(*extent).bytes);
      }
    }
    share = std::max<int64_t>((device.largest_buffer - largest) / device.alignment, 1) * device.alignment;
    needed.clear();
    for (const auto& extent : extents) {
      int64_t& bytes = needed[extent.offset / share];
      bytes = std::max(bytes, extent.offset % share + extent.bytes);
    }
  }
  if (std::exchange(share_, share) != share) banks_.clear();
  if (banks_.empty() || parts_.size() > most_parts) parts_.clear();
  for (const auto& [index, bytes] : needed) {
    BufferPtr& bank = banks_[index];
    if (bank && bank->bytes() >= bytes) continue;
    parts_.clear();
    bank.reset();
    bank = std::make_shared<Buffer>(*context_, bytes);
  }
}

BufferPtr Arena::part(const execution::ArenaLayout::Extent& extent) {
  BufferPtr& kept = parts_[{extent.offset, extent.bytes}];
  if (!kept) kept = std::make_shared<Buffer>(banks_.at(extent.offset / share_), extent.offset % share_, extent.bytes);
  return kept;
}

}  // namespace onnxray::opencl
