#include "runtime/adapters.h"

#include <boost/algorithm/string/case_conv.hpp>

#include "onnxray/gpu/device.h"

namespace onnxray::webgpu {
namespace {

Power power_named(std::string name) {
  const bool is_given = !name.empty();
  if (!is_given) name = gpu::environment_variable("WGPU_POWER_PREFERENCE");
  boost::to_lower(name);
  if (name.empty() || name == "high") return Power::High;
  if (name == "low") return Power::Low;
  throw Error((is_given ? "the option power is " : "WGPU_POWER_PREFERENCE is ") + in_quotes(name) +
              "; it must be low or high");
}

std::vector<Device> described(const std::vector<Adapter>& adapters) {
  std::vector<Device> devices;
  devices.reserve(adapters.size());
  for (const Adapter& adapter : adapters) {
    devices.push_back({adapter.name,
                       adapter.type == WGPUAdapterType_CPU ? "cpu" : "gpu",
                       false,
                       {{"platform", adapter.api},
                        {"driver", adapter.driver},
                        {"largest buffer", std::to_string(largest_binding(adapter) >> 20) + " MiB"},
                        {"float16", adapter.has_halves() ? "yes" : "no"}}});
  }
  return devices;
}

size_t index_of_adapter(const std::vector<Adapter>& adapters, std::string wish, Power power) {
  if (wish.empty()) wish = gpu::environment_variable("WGPU_ADAPTER_NAME");
  const WGPUAdapterType best = power == Power::Low ? WGPUAdapterType_IntegratedGPU : WGPUAdapterType_DiscreteGPU;
  return gpu::choose_device(described(adapters), std::move(wish), "WebGPU adapter", [&](size_t i) {
    return adapters[i].type == best ? 2 : (adapters[i].type == WGPUAdapterType_CPU ? 0 : 1);
  });
}

}  // namespace

Adapter choose_adapter(std::string wish, std::string power) {
  const Power preference = power_named(std::move(power));
  std::vector<Adapter> adapters = find_adapters(preference);
  return std::move(adapters[index_of_adapter(adapters, std::move(wish), preference)]);
}

std::vector<Device> describe_adapters() {
  const Power preference = power_named({});
  const std::vector<Adapter> adapters = find_adapters(preference);
  std::vector<Device> devices = described(adapters);
  devices[index_of_adapter(adapters, {}, preference)].is_default = true;
  return devices;
}

// Kernels count bytes in an i32, and read whole vectors of 16.
int64_t largest_binding(const Adapter& adapter) {
  constexpr uint64_t countable = std::numeric_limits<int32_t>::max();
  return static_cast<int64_t>(
      std::min({adapter.limits.maxStorageBufferBindingSize, adapter.limits.maxBufferSize, countable}) / 16 * 16);
}

}  // namespace onnxray::webgpu
