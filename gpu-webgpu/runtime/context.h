#pragma once

#include <unordered_map>

#include "runtime/device.h"

namespace onnxray::webgpu {

/// What kernels may want to know about the adapter.
struct Traits {
  bool is_cpu;      ///< it gets few, long invocations
  bool has_halves;  ///< `shader-f16`
  bool cuts_loops;  ///< it silently ends an invocation's loops once they have taken 65,535 iterations
};

/// A session's device, and the kernels that it has compiled.
class Context final : public gpu::Context {
 public:
  Context(Adapter adapter, ElementType precision);

  [[nodiscard]] const std::shared_ptr<LogicalDevice>& device() const { return device_; }
  [[nodiscard]] const Traits& traits() const { return traits_; }
  /// Compiles `source()` unless that was done for this key.
  [[nodiscard]] std::shared_ptr<const Pipeline> pipeline(const std::string& key,
                                                         const std::function<std::string()>& source,
                                                         std::span<const WGPUBufferBindingType> types,
                                                         std::string_view name);

  gpu::BufferPtr allocate(int64_t bytes, const void* content) override;
  std::unique_ptr<gpu::Queue> open_queue() override;
  gpu::Recording record(const gpu::NodeSetting& node, const std::function<void(gpu::Recorder&)>& work) override;

 private:
  Traits traits_;
  std::shared_ptr<LogicalDevice> device_;
  std::mutex pipelines_lock_;
  std::unordered_map<std::string, std::shared_ptr<const Pipeline>> pipelines_;
};

}  // namespace onnxray::webgpu
