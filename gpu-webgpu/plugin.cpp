// The `webgpu` backend.

#include "onnxray/plugin.h"

#include "runtime/adapters.h"
#include "runtime/context.h"
#include "runtime/source_kernels.h"

namespace onnxray::webgpu {
namespace {

std::shared_ptr<gpu::Context> open_context(const BackendContext& backend) {
  const SessionOptions& options = backend.options();
  return std::make_shared<Context>(choose_adapter(options.device, backend.option<std::string>("power")),
                                   options.precision);
}

}  // namespace
}  // namespace onnxray::webgpu

ONNXRAY_PLUGIN("webgpu", registry) {
  using namespace onnxray::webgpu;
  onnxray::gpu::define_backend(
      registry, {.name = "webgpu", .language = "WGSL", .open = open_context, .prepare_source = launcher_of})
      .description("Whole models on a WebGPU adapter")
      .option("power", std::string(), "`low` prefers an integrated GPU to a discrete one, and `high` the reverse")
      .devices(describe_adapters);
}
