#include "onnxray/gpu/backend.h"

#include <fmt/format.h>

#include "engine.h"
#include "fusion.h"
#include "onnxray/opkit/fusions.h"
#include "onnxray/results/precision.h"

namespace onnxray::gpu {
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

std::unique_ptr<Executable> load_on_device(const std::shared_ptr<const Definition>& own, BackendContext& backend) {
  const ElementType precision = backend.options().precision;
  if (precision != ElementType::Float && precision != ElementType::Float16) {
    throw Error(
        fmt::format("the {} backend stores floats as float or float16, not as {}", own->name, name_of(precision)));
  }
  if (fusion::refuse_fused_nodes(backend)) return nullptr;
  const std::shared_ptr<Context> context = own->open(backend);
  if (precision == ElementType::Float16) warn_of_half_precision(backend);
  execution::Compiler compiler;
  compiler.rewrite = [own, &backend, rules = context->rules()](Model& model, const AnalysisSettings& settings) {
    rewrite_for_device(own->name, rules, backend.registry(), model, settings);
  };
  compiler.engine = [own, context](const execution::Program& program) {
    return std::make_unique<DeviceEngine>(own, context, program);
  };
  return execution::load(backend, std::move(compiler));
}

std::optional<std::string> conditions_for(const Definition& own, const Operator& definition) {
  if (fusion::is_redefined(definition)) return std::nullopt;
  if (const auto* implementation = own.implementations.find(definition.domain, definition.name))
    return implementation->conditions;
  return needs_no_kernel(definition) ? std::optional<std::string>("") : std::nullopt;
}

}  // namespace

BackendBuilder define_backend(Registry& registry, Definition definition) {
  const auto own = std::make_shared<const Definition>(std::move(definition));
  define_rewrites(registry, own);
  return registry.backend(own->name)
      .supports([own](const Operator& op) { return conditions_for(*own, op); })
      .load([own](BackendContext& backend) { return load_on_device(own, backend); });
}

}  // namespace onnxray::gpu
