// What api.h needs of a browser. Its callbacks run in later tasks, so a wait suspends the WebAssembly stack.

#include <emscripten.h>

#include <cstring>

#include "onnxray/diagnostics.h"
#include "runtime/api.h"

// clang-format off
EM_ASYNC_JS(void, onnxray_sleep, (), { await new Promise(resolve => { Module.wake = resolve; }); });
EM_JS(void, onnxray_wake, (), { Module.wake?.(); });
// Emscripten's webgpu.h does not tell this.
EM_JS(bool, onnxray_is_fallback, (WGPUAdapter id), { return WebGPU.mgrAdapter.get(id).info.isFallbackAdapter; });
// clang-format on

namespace onnxray::webgpu {
namespace {

void give(void* answer, bool failed, const char* message) {
  *static_cast<Answer*>(answer) = {true, failed, message != nullptr ? message : ""};
  onnxray_wake();
}

/// The answer to a request for an adapter or a device.
template <class Handle> struct Request {
  template <class Status> static void take(Status /*status*/, Handle made, const char* message, void* own) {
    static_cast<Request*>(own)->handle.reset(made);
    give(&static_cast<Request*>(own)->answer, made == nullptr, message);
  }

  Answer answer;
  Owned<Handle> handle;
};

}  // namespace

const bool checks_at_once = false;

std::vector<Adapter> find_adapters(Power preference) {
  WGPURequestAdapterOptions options{};
  options.powerPreference =
      preference == Power::Low ? WGPUPowerPreference_LowPower : WGPUPowerPreference_HighPerformance;
  Request<WGPUAdapter> request;
  const Owned<WGPUInstance> instance(wgpuCreateInstance(nullptr));
  wgpuInstanceRequestAdapter(instance.get(), &options, Request<WGPUAdapter>::take, &request);
  await(nullptr, request.answer);
  if (!request.handle) throw Error("there is no WebGPU adapter").with_note("this browser offers none on this computer");

  WGPUAdapterInfo info{};
  WGPUSupportedLimits supported{};
  wgpuAdapterGetInfo(request.handle.get(), &info);
  wgpuAdapterGetLimits(request.handle.get(), &supported);
  const WGPUAdapterType type =
      onnxray_is_fallback(request.handle.get()) ? WGPUAdapterType_CPU : WGPUAdapterType_Unknown;
  std::vector<Adapter> adapters;
  adapters.push_back({std::move(request.handle), std::string(info.vendor) + ' ' + info.architecture, "browser",
                      info.description, type, supported.limits});
  wgpuAdapterInfoFreeMembers(info);
  return adapters;
}

Owned<WGPUDevice> open_device(const Adapter& adapter, uintptr_t key) {
  // All bits set leave a limit at its default. A browser refuses the names of limits that it has dropped.
  WGPURequiredLimits required{};
  std::memset(&required.limits, 0xFF, sizeof(required.limits));
  required.limits.maxBufferSize = adapter.limits.maxBufferSize;
  required.limits.maxStorageBufferBindingSize = adapter.limits.maxStorageBufferBindingSize;
  required.limits.maxStorageBuffersPerShaderStage = adapter.limits.maxStorageBuffersPerShaderStage;
  required.limits.maxComputeWorkgroupsPerDimension = adapter.limits.maxComputeWorkgroupsPerDimension;
  const WGPUFeatureName halves = WGPUFeatureName_ShaderF16;
  WGPUDeviceDescriptor descriptor{};
  descriptor.requiredFeatureCount = adapter.has_halves() ? 1 : 0;
  descriptor.requiredFeatures = &halves;
  descriptor.requiredLimits = &required;
  descriptor.deviceLostUserdata = reinterpret_cast<void*>(key);
  descriptor.deviceLostCallback = [](WGPUDeviceLostReason, const char* message, void* own) {
    report_loss(reinterpret_cast<uintptr_t>(own), message != nullptr ? message : "");
  };
  Request<WGPUDevice> request;
  wgpuAdapterRequestDevice(adapter.handle.get(), &descriptor, Request<WGPUDevice>::take, &request);
  await(nullptr, request.answer);
  if (!request.handle) throw Error("could not open " + in_quotes(adapter.name)).with_note(request.answer.message);
  return std::move(request.handle);
}

Owned<WGPUShaderModule> create_shader(WGPUDevice device, const std::string& source) {
  const WGPUShaderModuleWGSLDescriptor text{{nullptr, WGPUSType_ShaderModuleWGSLDescriptor}, source.c_str()};
  WGPUShaderModuleDescriptor descriptor{};
  descriptor.nextInChain = &text.chain;
  return Owned<WGPUShaderModule>(wgpuDeviceCreateShaderModule(device, &descriptor));
}

void set_entry_point(WGPUComputePipelineDescriptor& descriptor) { descriptor.compute.entryPoint = entry_point.data(); }

void pop_error_scope(WGPUDevice device, Answer& answer) {
  const auto on_answer = [](WGPUErrorType type, const char* message, void* given) {
    give(given, type != WGPUErrorType_NoError, message);
  };
  wgpuDevicePopErrorScope(device, on_answer, &answer);
}

void map_for_reading(WGPUBuffer buffer, size_t bytes, Answer& answer) {
  const auto on_answer = [](WGPUBufferMapAsyncStatus status, void* given) {
    give(given, status != WGPUBufferMapAsyncStatus_Success, nullptr);
  };
  wgpuBufferMapAsync(buffer, WGPUMapMode_Read, 0, bytes, on_answer, &answer);
}

void await(WGPUDevice /*device*/, const Answer& answer) {
  while (!answer.is_given) onnxray_sleep();
}

}  // namespace onnxray::webgpu
