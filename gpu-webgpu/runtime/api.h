#pragma once

// webgpu.h, with ownership. wgpu-native and Emscripten have two editions of it: native.cpp and browser.cpp define the
// functions below, which are all that differs.

#ifdef __EMSCRIPTEN__
#include <webgpu/webgpu.h>
#else
#include <webgpu.h>
#endif

#include <memory>
#include <string>
#include <vector>

namespace onnxray::webgpu {

struct Release {
  void operator()(WGPUInstance handle) const { wgpuInstanceRelease(handle); }
  void operator()(WGPUAdapter handle) const { wgpuAdapterRelease(handle); }
  void operator()(WGPUDevice handle) const { wgpuDeviceRelease(handle); }
  void operator()(WGPUQueue handle) const { wgpuQueueRelease(handle); }
  void operator()(WGPUShaderModule handle) const { wgpuShaderModuleRelease(handle); }
  void operator()(WGPUBindGroup handle) const { wgpuBindGroupRelease(handle); }
  void operator()(WGPUBindGroupLayout handle) const { wgpuBindGroupLayoutRelease(handle); }
  void operator()(WGPUPipelineLayout handle) const { wgpuPipelineLayoutRelease(handle); }
  void operator()(WGPUComputePipeline handle) const { wgpuComputePipelineRelease(handle); }
  void operator()(WGPUCommandEncoder handle) const { wgpuCommandEncoderRelease(handle); }
  void operator()(WGPUComputePassEncoder handle) const { wgpuComputePassEncoderRelease(handle); }
  void operator()(WGPUCommandBuffer handle) const { wgpuCommandBufferRelease(handle); }
  /// A browser would otherwise keep the memory until it collects garbage.
  void operator()(WGPUBuffer handle) const {
    wgpuBufferDestroy(handle);
    wgpuBufferRelease(handle);
  }
};

template <class Handle> using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Release>;

inline constexpr std::string_view entry_point = "onnxray_main";

enum class Power { Low, High };

struct Adapter {
  [[nodiscard]] bool has_halves() const { return wgpuAdapterHasFeature(handle.get(), WGPUFeatureName_ShaderF16) != 0; }

  Owned<WGPUAdapter> handle;
  std::string name;
  std::string api;  ///< what it runs on, as `vulkan`
  std::string driver;
  WGPUAdapterType type;
  WGPULimits limits;
};

/// What a call will answer later. It must stay where it is until `await` has returned.
struct Answer {
  bool is_given = false;
  bool failed = false;
  std::string message = {};
};

/// Whether an error scope answers without a wait.
extern const bool checks_at_once;

/// A browser has one adapter for each preference. Throws Error, with what to do, if there is none.
std::vector<Adapter> find_adapters(Power preference);
/// With all the adapter's limits, and float16 if it has that. A loss is told to `report_loss(key, ...)`.
Owned<WGPUDevice> open_device(const Adapter& adapter, uintptr_t key);
void report_loss(uintptr_t key, std::string message);

Owned<WGPUShaderModule> create_shader(WGPUDevice device, const std::string& source);
/// To `entry_point`.
void set_entry_point(WGPUComputePipelineDescriptor& descriptor);
void pop_error_scope(WGPUDevice device, Answer& answer);
void map_for_reading(WGPUBuffer buffer, size_t bytes, Answer& answer);
void await(WGPUDevice device, const Answer& answer);

}  // namespace onnxray::webgpu
