#pragma once

#include "onnxray/backend.h"
#include "runtime/api.h"

namespace onnxray::webgpu {

/// The one that `wish` names, as for `gpu::choose_device`, or else WGPU_ADAPTER_NAME. Among several, `power` or else
/// WGPU_POWER_PREFERENCE decides, and a CPU comes last.
Adapter choose_adapter(std::string wish, std::string power);

std::vector<Device> describe_adapters();

/// The bytes of the largest buffer that a kernel can be given.
int64_t largest_binding(const Adapter& adapter);

}  // namespace onnxray::webgpu
