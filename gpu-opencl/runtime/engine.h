#pragma once

#include "onnxray/execution/engine.h"
#include "runtime/arena.h"
#include "runtime/queue.h"
#include "runtime/routes.h"

namespace onnxray::opencl {

/// What one run has to itself. Runs on several threads take a lane each.
struct Lane {
  explicit Lane(Context& context) : arena(context), queue(context) {}

  Arena arena;
  Queue queue;
};

/// A program on a device.
class DeviceEngine final : public execution::Engine {
 public:
  DeviceEngine(BackendContext& backend, std::shared_ptr<Context> context, const execution::Program& program,
               std::vector<Diagnostic>& refusals);

  [[nodiscard]] Dim bytes(const Value& value, const Type& type) const override;
  [[nodiscard]] bool may_share(const Node& view) const override { return routes_[view].kind == Route::Kind::View; }
  [[nodiscard]] bool may_overwrite(const Node& step, size_t input) const override;
  [[nodiscard]] int64_t alignment() const override { return context_->device().alignment; }
  [[nodiscard]] std::unique_ptr<execution::Runner> specialize(
      std::shared_ptr<const execution::Schedule> schedule) override;

  [[nodiscard]] Context& context() const { return *context_; }
  [[nodiscard]] Weights& weights() { return weights_; }
  [[nodiscard]] const Routes& routes() const { return routes_; }

  /// Plans a view, or a node that has kernels, for tensors of these types. `content` gives an input on the host.
  [[nodiscard]] Plan plan(const Node& node, std::span<const Type> inputs, std::span<const Type> outputs,
                          std::function<Tensor(size_t)> content);
  /// It comes back when the caller lets go.
  [[nodiscard]] std::shared_ptr<Lane> take_lane();

 private:
  [[nodiscard]] bool is_planned_ahead(const Node& step) const;

  std::shared_ptr<Context> context_;
  const execution::Program* program_;
  Weights weights_;
  Routes routes_;
  std::mutex lanes_lock_;
  std::vector<std::unique_ptr<Lane>> idle_lanes_;
};

}  // namespace onnxray::opencl
