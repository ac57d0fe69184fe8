#pragma once

// Finding and choosing a device.

#include "onnxray/backend.h"
#include "runtime/api.h"
#include "runtime/step.h"

namespace onnxray::opencl {

struct DeviceInfo {
  cl_platform_id platform_id = nullptr;
  cl_device_id id = nullptr;
  std::string name;
  std::string kind;
  std::string platform;
  std::string driver;
  /// Why the kernels cannot run on it; empty if they can. Only then are the fields below filled in.
  std::string defect;

  DeviceTraits traits;
  Sizes largest_group_sizes;
  int64_t memory = 0;
  int64_t largest_buffer = 0;
  int64_t alignment = 0;  ///< of a sub-buffer's origin, in bytes
  bool divides_exactly = false;
  bool shares_memory = false;  ///< it reads the host's as fast as its own
  bool cuts_loops = false;     ///< it silently ends a work item's loops once they have taken 65,535 iterations
  /// All that a compiled program may depend on, apart from its source and options.
  std::string fingerprint;
};

/// The usable one with this index, kind or part of a name. An empty `wish` stands for ONNXRAY_DEVICE, or else the first
/// GPU, or else the first device. ONNXRAY_OPENCL_KERNELS, `cpu` or `gpu`, overrides its class.
/// Throws Error, with what there is or what to install, if there is none.
DeviceInfo choose_device(std::string wish);

std::vector<Device> describe_devices();

}  // namespace onnxray::opencl
