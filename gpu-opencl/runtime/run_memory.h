#pragma once

// Where the tensors of a run are, and how they move.

#include "onnxray/execution/engine.h"
#include "runtime/arena.h"
#include "runtime/queue.h"
#include "runtime/weights.h"

namespace onnxray::opencl {

/// What one run has to itself. Runs on several threads take a lane each.
struct Lane {
  explicit Lane(Context& context) : queue(context) {}

  std::vector<Arena> arenas;  ///< by depth
  Queue queue;
};

/// Steps only add to the lane's queue. The host waits where it needs a result.
class DeviceRun final : public execution::RunMemory {
 public:
  DeviceRun(Context& context, Weights& weights, std::shared_ptr<Lane> lane)
      : context_(context), weights_(weights), lane_(std::move(lane)) {}

  std::byte* open_arena(size_t depth, int64_t bytes, std::span<const execution::Extent> extents) override;
  Tensor allocate(ElementType type, Sizes shape, size_t depth, const execution::Extent* place) override;
  [[nodiscard]] bool is_in_arena(const Tensor& tensor, size_t depth) const override;
  Tensor adopt(Tensor tensor) override;
  std::optional<Tensor> constant(const Value& value) override;
  /// The elements may arrive only with `wait`, so that a run waits once for all its results.
  Tensor result(const Tensor& tensor) override;
  Tensor keep(const Tensor& tensor) override;
  void wait() override { queue().finish(); }

  [[nodiscard]] Queue& queue() const { return lane_->queue; }
  /// The buffer of a tensor of this run, which is uploaded if it has none yet.
  [[nodiscard]] static const BufferPtr& buffer(const DeviceMemory& tensor);

 private:
  class Elements;

  Context& context_;
  Weights& weights_;
  std::shared_ptr<Lane> lane_;
};

}  // namespace onnxray::opencl
