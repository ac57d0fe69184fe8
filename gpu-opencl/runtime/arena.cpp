#include "runtime/arena.h"

#include <algorithm>

namespace onnxray::opencl {

void Arena::prepare(int64_t bytes, std::span<const execution::Extent> extents) {
  constexpr size_t most_parts = 4096;
  const DeviceInfo& device = context_->device();
  int64_t share = device.largest_buffer;
  std::map<int64_t, int64_t> needed = {{0, bytes}};
  if (bytes > device.largest_buffer) {
    const int64_t largest = std::ranges::max(extents, {}, &execution::Extent::bytes).bytes;
    share = std::max<int64_t>((device.largest_buffer - largest) / device.alignment, 1) * device.alignment;
    needed.clear();
    for (const auto& extent : extents) {
      int64_t& end = needed[extent.offset / share];
      end = std::max(end, extent.offset % share + extent.bytes);
    }
  }
  if (std::exchange(share_, share) != share) banks_.clear();
  if (banks_.empty() || parts_.size() > most_parts) parts_.clear();
  for (const auto& [index, size] : needed) {
    BufferPtr& bank = banks_[index];
    if (bank && bank->bytes() >= size) continue;
    parts_.clear();
    bank.reset();
    bank = std::make_shared<Buffer>(*context_, size);
  }
}

BufferPtr Arena::part(const execution::Extent& extent) {
  BufferPtr& kept = parts_[{extent.offset, extent.bytes}];
  if (!kept) kept = std::make_shared<Buffer>(banks_.at(extent.offset / share_), extent.offset % share_, extent.bytes);
  return kept;
}

}  // namespace onnxray::opencl
