// The `opencl` backend.

#include "onnxray/plugin.h"

#include "operators/operators.h"
#include "runtime/context.h"
#include "runtime/source_kernels.h"

namespace onnxray::opencl {
namespace {

std::shared_ptr<gpu::Context> open_device(const BackendContext& backend) {
  return std::make_shared<Context>(choose_device(backend.options().device), backend.options().precision);
}

}  // namespace
}  // namespace onnxray::opencl

ONNXRAY_PLUGIN("opencl", registry) {
  using namespace onnxray::opencl;
  onnxray::gpu::define_backend(registry, {"opencl", "OpenCL", all_implementations(), open_device, launcher_of})
      .description("Whole models on an OpenCL 1.2 device")
      .devices(describe_devices);
}
