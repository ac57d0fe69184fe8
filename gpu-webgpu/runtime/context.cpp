#include "runtime/context.h"

#include "runtime/adapters.h"
#include "runtime/queue.h"
#include "runtime/step.h"

namespace onnxray::webgpu {
namespace {

/// Every adapter has 8 storage buffers in a stage. A result, the tables and the fault word take three.
constexpr size_t most_inputs = 5;
/// Kernels that nothing uses are dropped beyond this number. Only a user's macros that follow sizes make so many.
constexpr size_t most_pipelines = 1024;

Traits traits_of(const Adapter& adapter) {
  Traits traits{adapter.type == WGPUAdapterType_CPU, adapter.has_halves(), false};
  // llvmpipe does, and a browser may hide its name.
  const bool is_swiftshader = adapter.name.starts_with("SwiftShader") || adapter.name.ends_with("swiftshader");
  traits.cuts_loops = traits.is_cpu && !is_swiftshader;
  if (const std::optional<bool> is_cpu = gpu::asks_for_cpu_kernels("ONNXRAY_WEBGPU_KERNELS")) {
    traits.is_cpu = *is_cpu;
    traits.has_halves = traits.has_halves && traits.is_cpu;
  }
  return traits;
}

}  // namespace

// A buffer cannot be bound both for reading and for writing, so no node runs in place.
Context::Context(Adapter adapter, ElementType precision)
    : gpu::Context({precision, 16, largest_binding(adapter), most_inputs, false}),
      traits_(traits_of(adapter)),
      device_(std::make_shared<LogicalDevice>(std::move(adapter))) {}

std::shared_ptr<const Pipeline> Context::pipeline(const std::string& key, const std::function<std::string()>& source,
                                                  std::span<const WGPUBufferBindingType> types, std::string_view name) {
  const std::lock_guard guard(pipelines_lock_);
  if (const auto found = pipelines_.find(key); found != pipelines_.end()) return found->second;
  if (pipelines_.size() >= most_pipelines)
    std::erase_if(pipelines_, [](const auto& kept) { return kept.second.use_count() == 1; });
  return pipelines_.emplace(key, std::make_shared<Pipeline>(device_->compile(source(), types, name))).first->second;
}

gpu::BufferPtr Context::allocate(int64_t bytes, const void* content) {
  return std::make_shared<Buffer>(device_, bytes, Buffer::Use::Tensor, content);
}

std::unique_ptr<gpu::Queue> Context::open_queue() { return std::make_unique<Queue>(*this); }

gpu::Recording Context::record(const gpu::NodeSetting& node, const std::function<void(gpu::Recorder&)>& work) {
  return StepRecorder(node, *this).record(work);
}

}  // namespace onnxray::webgpu
