#pragma once

#include "runtime/arena.h"
#include "runtime/context.h"

namespace onnxray::webgpu {

class Queue final : public gpu::Queue {
 public:
  explicit Queue(Context& context);

  void open_arena(size_t depth, int64_t bytes, std::span<const execution::Extent> extents) override;
  gpu::BufferPtr place(size_t depth, const execution::Extent& extent) override { return arenas_[depth].place(extent); }
  gpu::BufferPtr upload(const Tensor& tensor) override;
  Tensor download(const gpu::Buffer& buffer, ElementType type, Sizes shape) override;
  void copy(const gpu::Rows& from, const gpu::Rows& to, int64_t row_bytes, int64_t rows) override;

 private:
  void start(const gpu::Dispatch& dispatch, const Binder& bind) override;
  int32_t wait() override;
  void clear() noexcept override;

  Context& context_;
  std::vector<Arena> arenas_;  ///< by depth
  std::vector<Readback> readbacks_;
  /// The buffers that read back, in the order of their use since the last wait.
  std::vector<std::shared_ptr<const Buffer>> staging_;
  /// Null where it may not be 0.
  gpu::BufferPtr fault_word_;
  std::map<int32_t, int32_t> fault_codes_;  ///< by what a kernel writes there
};

}  // namespace onnxray::webgpu
