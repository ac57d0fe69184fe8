#pragma once

#include "run_memory.h"
#include "support.h"

namespace onnxray::gpu {

/// A program on a device: which implementation runs each node, and the launches that it records.
class DeviceEngine final : public execution::Engine {
 public:
  DeviceEngine(std::shared_ptr<const Definition> own, std::shared_ptr<Context> context,
               const execution::Program& program)
      : own_(std::move(own)), context_(std::move(context)), program_(program), weights_(*context_, program) {}

  [[nodiscard]] execution::Step step_for(const Node& node) override;
  [[nodiscard]] std::unique_ptr<execution::RunMemory> open_run() override;
  [[nodiscard]] bool has_device() const override { return true; }
  [[nodiscard]] ElementType stored(ElementType type) const override { return context_->stored(type); }
  [[nodiscard]] int64_t alignment() const override { return context_->rules().alignment; }

 private:
  [[nodiscard]] execution::Step step_of(const Implementation& implementation, const NodeContext& node);
  [[nodiscard]] Refusal ask(const Implementation& implementation, const NodeContext& node, std::span<const Type> inputs,
                            std::span<const Type> outputs) const;
  [[nodiscard]] Refusal refuse_large_tensors(const Node& node) const;
  [[nodiscard]] Recording record(const Implementation& implementation, const NodeContext& node,
                                 const execution::Call& call, bool sizes_may_change);

  std::shared_ptr<const Definition> own_;
  std::shared_ptr<Context> context_;
  const execution::Program& program_;
  Weights weights_;
  std::map<const SourceKernel*, Implementation> from_sources_;
  std::mutex queues_lock_;
  std::vector<std::unique_ptr<Queue>> idle_queues_;  ///< each run has one to itself
};

}  // namespace onnxray::gpu
