#pragma once

#include "onnxray/gpu/device.h"

namespace onnxray::gpu {

/// Elements that a Stream keeps on the device between calls. They never change, and may outlive their session.
/// Safe to use from several threads.
class State final : public DeviceMemory {
 public:
  /// `buffer` has them, as the context stores `type`, once the run that makes the state has ended.
  State(std::shared_ptr<Context> context, BufferPtr buffer, ElementType type, int64_t count)
      : context_(std::move(context)), buffer_(std::move(buffer)), type_(type), count_(count) {}

  [[nodiscard]] const void* on_host() const override;
  /// Null unless the tensor is state that lies in this context.
  [[nodiscard]] static BufferPtr buffer_of(const Tensor& tensor, const Context& context);

 private:
  std::shared_ptr<Context> context_;
  BufferPtr buffer_;
  ElementType type_;
  int64_t count_;
  mutable std::mutex host_lock_;
  mutable std::optional<Tensor> host_;
};

}  // namespace onnxray::gpu
