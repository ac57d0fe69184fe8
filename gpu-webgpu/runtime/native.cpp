// What api.h needs of wgpu-native. Its callbacks run inside the call that asks, or inside wgpuDevicePoll.

#include <wgpu.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/case_conv.hpp>
#include <cstring>
#include <sstream>

#include "onnxray/gpu/device.h"
#include "runtime/api.h"

namespace onnxray::webgpu {
namespace {

struct NativeApi {
  std::array<std::string_view, 3> names;
  WGPUInstanceBackend flag;
  WGPUBackendType type;
};

const std::array<NativeApi, 4> native_apis = {{
    {{"vulkan", "vk"}, WGPUInstanceBackend_Vulkan, WGPUBackendType_Vulkan},
    {{"metal", "mtl"}, WGPUInstanceBackend_Metal, WGPUBackendType_Metal},
    {{"dx12", "d3d12"}, WGPUInstanceBackend_DX12, WGPUBackendType_D3D12},
    {{"gl", "gles", "opengl"}, WGPUInstanceBackend_GL, WGPUBackendType_OpenGL},
}};

std::string text_of(WGPUStringView text) {
  if (text.data == nullptr) return {};
  return {text.data, text.length == WGPU_STRLEN ? std::strlen(text.data) : text.length};
}

WGPUInstanceBackend wanted_apis() {
  std::string list = boost::to_lower_copy(gpu::environment_variable("WGPU_BACKEND"));
  std::ranges::replace(list, ',', ' ');
  WGPUInstanceBackend flags = 0;
  std::istringstream words(list);
  for (std::string word; words >> word;) {
    const auto is_named = [&](const NativeApi& api) { return std::ranges::count(api.names, word) != 0; };
    const auto found = std::ranges::find_if(native_apis, is_named);
    if (found == native_apis.end())
      throw Error("WGPU_BACKEND has " + in_quotes(word) + "; it takes vulkan, metal, dx12 or gl");
    flags |= found->flag;
  }
  return flags != 0 ? flags : WGPUInstanceBackend_Primary;
}

Adapter examine(WGPUAdapter handle) {
  WGPUAdapterInfo info{};
  wgpuAdapterGetInfo(handle, &info);
  const auto api = std::ranges::find(native_apis, info.backendType, &NativeApi::type);
  Adapter adapter{
      Owned<WGPUAdapter>(handle), text_of(info.device), std::string(api != native_apis.end() ? api->names[0] : "other"),
      text_of(info.description),  info.adapterType,     {}};
  wgpuAdapterInfoFreeMembers(info);
  wgpuAdapterGetLimits(handle, &adapter.limits);
  return adapter;
}

void give(void* answer, bool failed, WGPUStringView message) {
  *static_cast<Answer*>(answer) = {true, failed, text_of(message)};
}

}  // namespace

const bool checks_at_once = true;

std::vector<Adapter> find_adapters(Power /*preference*/) {
  WGPUInstanceExtras extras{};
  extras.chain.sType = static_cast<WGPUSType>(WGPUSType_InstanceExtras);
  extras.backends = wanted_apis();
  WGPUInstanceDescriptor descriptor{};
  descriptor.nextInChain = &extras.chain;
  const Owned<WGPUInstance> instance(wgpuCreateInstance(&descriptor));
  std::vector<WGPUAdapter> handles(wgpuInstanceEnumerateAdapters(instance.get(), nullptr, nullptr));
  if (handles.empty()) {
    throw Error("there is no WebGPU adapter")
        .with_note("install the Vulkan driver for your GPU, or mesa-vulkan-drivers to run WebGPU on the CPU");
  }
  wgpuInstanceEnumerateAdapters(instance.get(), nullptr, handles.data());
  std::vector<Adapter> adapters;
  adapters.reserve(handles.size());
  for (WGPUAdapter handle : handles) adapters.push_back(examine(handle));
  return adapters;
}

Owned<WGPUDevice> open_device(const Adapter& adapter, uintptr_t key) {
  const WGPUFeatureName halves = WGPUFeatureName_ShaderF16;
  WGPUDeviceDescriptor descriptor{};
  descriptor.requiredFeatureCount = adapter.has_halves() ? 1 : 0;
  descriptor.requiredFeatures = &halves;
  descriptor.requiredLimits = &adapter.limits;
  const auto on_loss = [](const WGPUDevice*, auto, WGPUStringView message, void* own, void*) {
    report_loss(reinterpret_cast<uintptr_t>(own), text_of(message));
  };
  void* const own = reinterpret_cast<void*>(key);  // NOLINT(performance-no-int-to-ptr): it is never followed
  descriptor.deviceLostCallbackInfo = {nullptr, WGPUCallbackMode_AllowSpontaneous, on_loss, own, nullptr};
  descriptor.uncapturedErrorCallbackInfo = {nullptr, on_loss, own, nullptr};

  Answer answer;
  WGPUDevice device = nullptr;
  const auto on_answer = [](WGPURequestDeviceStatus status, WGPUDevice made, WGPUStringView message, void* given,
                            void* result) {
    *static_cast<WGPUDevice*>(result) = made;
    give(given, status != WGPURequestDeviceStatus_Success, message);
  };
  wgpuAdapterRequestDevice(adapter.handle.get(), &descriptor,
                           {nullptr, WGPUCallbackMode_AllowSpontaneous, on_answer, &answer, &device});
  if (device == nullptr) throw Error("could not open " + in_quotes(adapter.name)).with_note(answer.message);
  return Owned<WGPUDevice>(device);
}

Owned<WGPUShaderModule> create_shader(WGPUDevice device, const std::string& source) {
  const WGPUShaderSourceWGSL text{{nullptr, WGPUSType_ShaderSourceWGSL}, {source.data(), source.size()}};
  WGPUShaderModuleDescriptor descriptor{};
  descriptor.nextInChain = &text.chain;
  return Owned<WGPUShaderModule>(wgpuDeviceCreateShaderModule(device, &descriptor));
}

void set_entry_point(WGPUComputePipelineDescriptor& descriptor) {
  descriptor.compute.entryPoint = {entry_point.data(), entry_point.size()};
}

void pop_error_scope(WGPUDevice device, Answer& answer) {
  const auto on_answer = [](WGPUPopErrorScopeStatus, WGPUErrorType type, WGPUStringView message, void* given, void*) {
    give(given, type != WGPUErrorType_NoError, message);
  };
  wgpuDevicePopErrorScope(device, {nullptr, WGPUCallbackMode_AllowSpontaneous, on_answer, &answer, nullptr});
}

void map_for_reading(WGPUBuffer buffer, size_t bytes, Answer& answer) {
  const auto on_answer = [](WGPUMapAsyncStatus status, WGPUStringView message, void* given, void*) {
    give(given, status != WGPUMapAsyncStatus_Success, message);
  };
  wgpuBufferMapAsync(buffer, WGPUMapMode_Read, 0, bytes,
                     {nullptr, WGPUCallbackMode_AllowSpontaneous, on_answer, &answer, nullptr});
}

void await(WGPUDevice device, const Answer& answer) {
  while (!answer.is_given) wgpuDevicePoll(device, 1, nullptr);
}

}  // namespace onnxray::webgpu
