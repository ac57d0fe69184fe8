#include "runtime/devices.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cctype>
#include <cstdlib>
#include <mutex>

namespace onnxray::opencl {
namespace {

template <class T> T device_property(cl_device_id device, cl_device_info name) {
  T value{};
  check(clGetDeviceInfo(device, name, sizeof(T), &value, nullptr), "query a device");
  return value;
}

std::string device_text(cl_device_id device, cl_device_info name) {
  return queried_text([&](auto... rest) { return clGetDeviceInfo(device, name, rest...); });
}

std::string platform_text(cl_platform_id platform, cl_platform_info name) {
  return queried_text([&](auto... rest) { return clGetPlatformInfo(platform, name, rest...); });
}

std::string defect_of(cl_device_id id) {
  const auto has = [&](cl_device_info name) { return device_property<cl_bool>(id, name) != CL_FALSE; };
  if (!has(CL_DEVICE_AVAILABLE)) return "it is not available";
  if (!has(CL_DEVICE_COMPILER_AVAILABLE)) return "its driver has no compiler";
  if (device_text(id, CL_DEVICE_OPENCL_C_VERSION) < "OpenCL C 1.2") return "it lacks OpenCL C 1.2";
  if (has(CL_DEVICE_ENDIAN_LITTLE) != (std::endian::native == std::endian::little)) {
    return "its byte order is not the host's";
  }
  // The full profile promises the rest.
  if (device_text(id, CL_DEVICE_PROFILE) == "FULL_PROFILE") return "";
  if (device_text(id, CL_DEVICE_EXTENSIONS).find("cles_khr_int64") == std::string::npos) {
    return "it lacks 64-bit integers";
  }
  constexpr cl_device_fp_config needed = CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST;
  const bool has_usual_floats =
      (device_property<cl_device_fp_config>(id, CL_DEVICE_SINGLE_FP_CONFIG) & needed) == needed;
  return has_usual_floats ? "" : "its floats lack infinities, or rounding to the nearest";
}

void read_limits(DeviceInfo& device) {
  cl_device_id id = device.id;
  const auto bytes = [&](cl_device_info name) { return static_cast<int64_t>(device_property<cl_ulong>(id, name)); };
  const auto count = [&](cl_device_info name) { return int64_t{device_property<cl_uint>(id, name)}; };
  device.traits = {.is_cpu = device.kind == "cpu",
                   .compute_units = count(CL_DEVICE_MAX_COMPUTE_UNITS),
                   .float_lanes = count(CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT),
                   .largest_group = static_cast<int64_t>(device_property<size_t>(id, CL_DEVICE_MAX_WORK_GROUP_SIZE)),
                   .local_bytes = bytes(CL_DEVICE_LOCAL_MEM_SIZE)};
  const auto group_sizes = device_property<std::array<size_t, 16>>(id, CL_DEVICE_MAX_WORK_ITEM_SIZES);
  device.largest_group_sizes.assign(group_sizes.begin(), group_sizes.begin() + 3);
  device.memory = bytes(CL_DEVICE_GLOBAL_MEM_SIZE);
  device.largest_buffer = bytes(CL_DEVICE_MAX_MEM_ALLOC_SIZE);
  device.alignment = std::max<int64_t>(count(CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8, 64);
  device.divides_exactly =
      (device_property<cl_device_fp_config>(id, CL_DEVICE_SINGLE_FP_CONFIG) & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0;
  device.cuts_loops = device.name.find("llvmpipe") != std::string::npos;
  device.shares_memory = device.kind == "cpu" && !device.cuts_loops;
  device.fingerprint =
      fmt::format("{}\n{}\n{}\n{}\n{}", device.platform, platform_text(device.platform_id, CL_PLATFORM_VERSION),
                  device.name, device.driver, count(CL_DEVICE_ADDRESS_BITS));
}

DeviceInfo examine(cl_platform_id platform, cl_device_id id) {
  DeviceInfo device;
  device.platform_id = platform;
  device.id = id;
  device.name = device_text(id, CL_DEVICE_NAME);
  device.kind = "accelerator";
  device.platform = platform_text(platform, CL_PLATFORM_NAME);
  device.driver = device_text(id, CL_DRIVER_VERSION) + ", " + device_text(id, CL_DEVICE_VERSION);
  try {
    const auto type = device_property<cl_device_type>(id, CL_DEVICE_TYPE);
    if ((type & CL_DEVICE_TYPE_CPU) != 0) device.kind = "cpu";
    if ((type & CL_DEVICE_TYPE_GPU) != 0) device.kind = "gpu";
    device.defect = defect_of(id);
    if (device.defect.empty()) read_limits(device);
  } catch (const Error& error) {  // one broken driver must not hide the other devices
    device.defect = error.diagnostic().message;
  }
  return device;
}

std::vector<DeviceInfo> find_devices() {
  // PoCL sets its devices up in the first call, and reports none to a second caller meanwhile.
  static std::mutex first_call;
  const std::lock_guard guard(first_call);
  cl_uint count = 0;
  if (clGetPlatformIDs(0, nullptr, &count) != CL_SUCCESS) count = 0;
  std::vector<cl_platform_id> platforms(count);
  if (count != 0) check(clGetPlatformIDs(count, platforms.data(), nullptr), "list the platforms");
  std::vector<DeviceInfo> found;
  for (cl_platform_id platform : platforms) {
    if (clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, nullptr, &count) != CL_SUCCESS || count == 0) continue;
    std::vector<cl_device_id> ids(count);
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, count, ids.data(), nullptr), "list the devices");
    for (cl_device_id id : ids) found.push_back(examine(platform, id));
  }
  if (found.empty()) {
    throw Error("there is no OpenCL device")
        .with_note("install the OpenCL driver for your GPU, or pocl-opencl-icd to run OpenCL on the CPU");
  }
  return found;
}

std::vector<std::pair<std::string, std::string>> properties_of(const DeviceInfo& device) {
  if (!device.defect.empty()) {
    return {{"platform", device.platform}, {"driver", device.driver}, {"unusable", device.defect}};
  }
  return {{"platform", device.platform},
          {"driver", device.driver},
          {"compute units", std::to_string(device.traits.compute_units)},
          {"memory", fmt::format("{} MiB", device.memory >> 20)},
          {"largest buffer", fmt::format("{} MiB", device.largest_buffer >> 20)},
          {"local memory", fmt::format("{} KiB", device.traits.local_bytes >> 10)},
          {"largest work-group", std::to_string(device.traits.largest_group)}};
}

std::vector<Device> described(const std::vector<DeviceInfo>& devices) {
  std::vector<Device> all;
  all.reserve(devices.size());
  for (const DeviceInfo& device : devices) all.push_back({device.name, device.kind, false, properties_of(device)});
  return all;
}

/// One with a defect only if no other will do.
size_t index_of_device(const std::vector<DeviceInfo>& devices, std::string wish) {
  return gpu::choose_device(described(devices), std::move(wish), "OpenCL device", [&](size_t i) {
    return (devices[i].defect.empty() ? 2 : 0) + (devices[i].kind == "gpu" ? 1 : 0);
  });
}

}  // namespace

DeviceInfo choose_device(std::string wish) {
  const std::vector<DeviceInfo> devices = find_devices();
  DeviceInfo chosen = devices[index_of_device(devices, std::move(wish))];
  if (!chosen.defect.empty()) {
    throw Error(fmt::format("the OpenCL device {} cannot be used: {}", in_quotes(chosen.name), chosen.defect));
  }
  chosen.traits.is_cpu = gpu::asks_for_cpu_kernels("ONNXRAY_OPENCL_KERNELS").value_or(chosen.traits.is_cpu);
  return chosen;
}

std::vector<Device> describe_devices() {
  const std::vector<DeviceInfo> devices = find_devices();
  const size_t chosen = index_of_device(devices, "");
  std::vector<Device> all = described(devices);
  all[chosen].is_default = devices[chosen].defect.empty();
  return all;
}

}  // namespace onnxray::opencl
