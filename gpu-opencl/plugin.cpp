// The `opencl` backend.

#include "onnxray/plugin.h"

#include "fusion/rewrite.h"
#include "onnxray/opkit/fusions.h"
#include "onnxray/results/precision.h"
#include "operators/operators.h"
#include "runtime/engine.h"

namespace onnxray::opencl {
namespace {

/// Warns of what half storage is sure or likely to spoil.
void warn_of_half_precision(BackendContext& backend) {
  constexpr size_t most_warnings = 5;
  AnalysisSettings settings = backend.options().analysis;
  settings.options["shape"]["unknown_operators"] = std::string("warn");
  Analyses analyses(backend.registry(), backend.model(), std::move(settings));
  const auto* precision = analyses.find<Precision>();
  if (precision == nullptr) return;
  size_t count = 0;
  for (const Precision::Finding& finding : precision->findings) {
    if (++count <= most_warnings) backend.warn(finding.description);
  }
  if (count > most_warnings) {
    backend.warn({"", "`onnxray precision` lists " + std::to_string(count - most_warnings) + " more risks of fp16"});
  }
}

std::unique_ptr<Executable> load_on_device(BackendContext& backend) {
  const ElementType precision = backend.options().precision;
  if (precision != ElementType::Float && precision != ElementType::Float16) {
    throw Error("the opencl backend stores floats as float or float16, not as " + std::string(name_of(precision)));
  }
  if (fusion::refuse_fused_nodes(backend)) return nullptr;
  const auto context = std::make_shared<Context>(choose_device(backend.options().device), precision);
  if (precision == ElementType::Float16) warn_of_half_precision(backend);
  execution::Compiler compiler;
  compiler.rewrite = [&backend, precision](Model& model, const AnalysisSettings& settings) {
    rewrite_for_device(backend.registry(), model, settings, precision);
  };
  compiler.engine = [context](const execution::Program& program) {
    return std::make_unique<DeviceEngine>(context, program);
  };
  return execution::load(backend, std::move(compiler));
}

std::optional<std::string> conditions_for(const Operator& definition) {
  if (fusion::is_redefined(definition)) return std::nullopt;
  const int opset = definition.opsets.last;
  if (const auto* implementation = built_in_implementations().find(definition.domain, definition.name, opset)) {
    return implementation->conditions;
  }
  const bool needs_no_kernel = !definition.views.empty() || definition.gives_sizes ||
                               definition.key() == "ai.onnx:Constant" ||
                               definition.trait<MovesTensors>(opset) != nullptr;
  return needs_no_kernel ? std::optional<std::string>("") : std::nullopt;
}

}  // namespace
}  // namespace onnxray::opencl

ONNXRAY_PLUGIN("opencl", registry) {
  onnxray::opencl::define_fusions(registry);
  registry.backend("opencl")
      .description("Whole models on an OpenCL 1.2 device")
      .supports(onnxray::opencl::conditions_for)
      .devices(onnxray::opencl::describe_devices)
      .load(onnxray::opencl::load_on_device);
}
