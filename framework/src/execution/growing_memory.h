#pragma once

#include <mutex>

#include "onnxray/tensor.h"

namespace onnxray::execution {

/// The elements of a cache, in host memory with room behind each line along one axis. A longer cache shares the
/// storage of the one that it extends, whose own elements never change. Whoever reads it as a plain tensor gets a copy.
class GrowingMemory final : public DeviceMemory {
 public:
  struct Storage;

  /// Null for any other tensor, and for a view in another shape.
  static const GrowingMemory* of(const Tensor& tensor);
  /// A tensor of `shape`, which is longer than `past` along `axis` and starts with its elements. The rest is yet to be
  /// written. It copies only if `past` has no room, or something else has taken that.
  static Tensor extend(const Tensor& past, size_t axis, const Sizes& shape);

  GrowingMemory(std::shared_ptr<Storage> storage, Sizes shape);
  GrowingMemory(const GrowingMemory&) = delete;
  GrowingMemory& operator=(const GrowingMemory&) = delete;
  ~GrowingMemory() override;

  [[nodiscard]] const void* on_host() const override;
  [[nodiscard]] std::byte* data() const;
  [[nodiscard]] size_t axis() const;
  /// As `Slot::pitch`.
  [[nodiscard]] int64_t pitch() const;

 private:
  std::shared_ptr<Storage> storage_;
  Sizes shape_;
  mutable std::once_flag copying_;
  mutable Tensor dense_;
};

}  // namespace onnxray::execution
