#pragma once

// Where the tensors of a run are, and how they move.

#include "weights.h"

namespace onnxray::gpu {

/// Steps only add to the queue. The host waits where it needs a result.
class DeviceRun final : public execution::RunMemory {
 public:
  DeviceRun(Context& context, Weights& weights, std::shared_ptr<Queue> queue)
      : context_(context), weights_(weights), queue_(std::move(queue)) {}

  std::byte* open_arena(size_t depth, int64_t bytes, std::span<const execution::Extent> extents) override;
  Tensor allocate(ElementType type, Sizes shape, size_t depth, const execution::Extent* place) override;
  [[nodiscard]] bool is_in_arena(const Tensor& tensor, size_t depth) const override;
  Tensor adopt(Tensor tensor) override;
  std::optional<Tensor> constant(const Value& value) override;
  /// The elements may arrive only with `wait`, so that a run waits once for all its results.
  Tensor result(const Tensor& tensor) override;
  Tensor keep(const Tensor& tensor) override;
  void wait() override { queue().finish(); }

  [[nodiscard]] Queue& queue() const { return *queue_; }
  /// The buffer of a tensor of this run, which is uploaded if it has none yet.
  [[nodiscard]] static const BufferPtr& buffer(const DeviceMemory& tensor);

 private:
  class Elements;

  Context& context_;
  Weights& weights_;
  std::shared_ptr<Queue> queue_;
};

}  // namespace onnxray::gpu
