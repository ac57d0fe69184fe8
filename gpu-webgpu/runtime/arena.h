#pragma once

#include <map>

#include "onnxray/gpu/device.h"

namespace onnxray::webgpu {

/// The planned places of a graph, as whole buffers.
///
/// A buffer cannot be bound both for reading and for writing, not even in different ranges, so one buffer cannot be the
/// arena. But places that share a byte in the plan are never in use at once, so they can share a buffer. Buffers only
/// grow, so that runs at sizes that alternate share them.
class Arena {
 public:
  /// The buffers that were handed out before must no longer be used.
  void prepare(gpu::Context& context, std::span<const execution::Extent> extents);
  [[nodiscard]] gpu::BufferPtr place(const execution::Extent& extent) const {
    return buffers_[buffer_of_.at({extent.bytes, extent.offset})];
  }

 private:
  std::vector<execution::Extent> prepared_;
  std::map<std::pair<int64_t, int64_t>, size_t, std::greater<>> buffer_of_;  ///< by size and offset
  std::vector<gpu::BufferPtr> buffers_;
};

}  // namespace onnxray::webgpu
