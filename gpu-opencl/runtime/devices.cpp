#include "runtime/devices.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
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

DeviceInfo examine(cl_platform_id platform, cl_device_id id) {
  const auto text = [&](cl_device_info name) {
    return queried_text([&](auto... rest) { return clGetDeviceInfo(id, name, rest...); });
  };
  const auto bytes = [&](cl_device_info name) { return static_cast<int64_t>(device_property<cl_ulong>(id, name)); };
  const auto count = [&](cl_device_info name) { return int64_t{device_property<cl_uint>(id, name)}; };
  const auto type = device_property<cl_device_type>(id, CL_DEVICE_TYPE);
  const bool is_gpu = (type & CL_DEVICE_TYPE_GPU) != 0;
  const bool is_cpu = !is_gpu && (type & CL_DEVICE_TYPE_CPU) != 0;
  const auto group_sizes = device_property<std::array<size_t, 16>>(id, CL_DEVICE_MAX_WORK_ITEM_SIZES);
  const auto floats = device_property<cl_device_fp_config>(id, CL_DEVICE_SINGLE_FP_CONFIG);
  return {
      .id = id,
      .name = text(CL_DEVICE_NAME),
      .kind = is_gpu ? "gpu" : (is_cpu ? "cpu" : "accelerator"),
      .platform = queried_text([&](auto... rest) { return clGetPlatformInfo(platform, CL_PLATFORM_NAME, rest...); }),
      .driver = text(CL_DRIVER_VERSION) + ", " + text(CL_DEVICE_VERSION),
      .traits = {.is_cpu = is_cpu,
                 .compute_units = count(CL_DEVICE_MAX_COMPUTE_UNITS),
                 .float_lanes = count(CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT),
                 .largest_group = static_cast<int64_t>(device_property<size_t>(id, CL_DEVICE_MAX_WORK_GROUP_SIZE)),
                 .local_bytes = bytes(CL_DEVICE_LOCAL_MEM_SIZE)},
      .largest_group_sizes = Sizes(group_sizes.begin(), group_sizes.begin() + 3),
      .memory = bytes(CL_DEVICE_GLOBAL_MEM_SIZE),
      .largest_buffer = bytes(CL_DEVICE_MAX_MEM_ALLOC_SIZE),
      .alignment = std::max<int64_t>(count(CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8, 64),
      .divides_exactly = (floats & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0};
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

std::string lowered(std::string text) {
  for (char& letter : text) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return text;
}

size_t index_of_device(const std::vector<DeviceInfo>& devices, std::string wish) {
  if (wish.empty()) wish = environment_variable("ONNXRAY_DEVICE");
  const std::string word = wish.empty() ? "gpu" : lowered(wish);
  const bool is_index = word.find_first_not_of("0123456789") == std::string::npos;
  const bool is_kind = word == "cpu" || word == "gpu" || word == "accelerator";
  for (size_t i = 0; i < devices.size(); ++i) {
    const bool is_named = lowered(devices[i].name + ' ' + devices[i].platform).find(word) != std::string::npos;
    if (is_index ? word == std::to_string(i) : (is_kind ? word == devices[i].kind : is_named)) return i;
  }
  if (wish.empty()) return 0;
  Diagnostic problem{"", "no OpenCL device matches " + in_quotes(wish)};
  for (size_t i = 0; i < devices.size(); ++i) {
    problem.notes.push_back(fmt::format("device {} is the {} {}", i, devices[i].kind, in_quotes(devices[i].name)));
  }
  throw Error(problem);
}

}  // namespace

std::string environment_variable(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): the library sets none
  return value != nullptr ? value : "";
}

DeviceInfo choose_device(std::string wish) {
  const std::vector<DeviceInfo> devices = find_devices();
  DeviceInfo chosen = devices[index_of_device(devices, std::move(wish))];
  if (const std::string kernels = environment_variable("ONNXRAY_OPENCL_KERNELS"); !kernels.empty()) {
    if (kernels != "cpu" && kernels != "gpu") {
      throw Error(fmt::format("ONNXRAY_OPENCL_KERNELS is {}; it must be cpu or gpu", in_quotes(kernels)));
    }
    chosen.traits.is_cpu = kernels == "cpu";
  }
  return chosen;
}

std::vector<Device> describe_devices() {
  const std::vector<DeviceInfo> devices = find_devices();
  const size_t chosen = index_of_device(devices, "");
  std::vector<Device> described;
  described.reserve(devices.size());
  for (const DeviceInfo& device : devices) {
    described.push_back({device.name,
                         device.kind,
                         described.size() == chosen,
                         {{"platform", device.platform},
                          {"driver", device.driver},
                          {"compute units", std::to_string(device.traits.compute_units)},
                          {"memory", fmt::format("{} MiB", device.memory >> 20)},
                          {"largest buffer", fmt::format("{} MiB", device.largest_buffer >> 20)},
                          {"local memory", fmt::format("{} KiB", device.traits.local_bytes >> 10)},
                          {"largest work-group", std::to_string(device.traits.largest_group)}}});
  }
  return described;
}

}  // namespace onnxray::opencl
