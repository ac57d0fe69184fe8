#include <fmt/format.h>

#include "handles.h"
#include "onnxray/version.h"

using namespace onnxray;
using namespace onnxray::c_api;

namespace {

template <class Load> void extend_registry(onnxray_context* context, const Load& load) {
  auto extended = std::make_shared<Registry>(checked(context, "context")->registry->clone());
  load(*extended);
  context->registry = std::move(extended);
}

}  // namespace

Pipeline onnxray_context::pipeline() const {
  Pipeline pipeline = loaded_pipeline;
  for (const auto& [name, range] : dims) pipeline.settings.dims[name] = range;
  pipeline.settings.options["shape"].emplace("unknown_operators", "warn");
  return pipeline;
}

const char* onnxray_version() { return ONNXRAY_VERSION; }

onnxray_error* onnxray_context_create(onnxray_context** context) {
  return give_handle(__func__, context, [] {
    const auto registry = std::make_shared<const Registry>(Registry::standard());
    return std::make_unique<onnxray_context>(onnxray_context{registry, StringList::of(registry->warnings())});
  });
}

void onnxray_context_free(onnxray_context* context) { delete context; }

onnxray_error* onnxray_context_load_plugin(onnxray_context* context, const char* path) {
  return guarded(__func__, [&] {
    extend_registry(context, [&](Registry& registry) { registry.load_plugin(checked(path, "path")); });
  });
}

onnxray_error* onnxray_context_load_operators(onnxray_context* context, const char* path) {
  return guarded(__func__, [&] {
    extend_registry(context, [&](Registry& registry) { registry.load_operator_file(checked(path, "path")); });
  });
}

onnxray_error* onnxray_context_load_pipeline(onnxray_context* context, const char* path) {
  return guarded(__func__, [&] {
    extend_registry(context, [&](Registry& registry) {
      context->loaded_pipeline = Pipeline::load(checked(path, "path"), registry);
    });
  });
}

onnxray_error* onnxray_context_set_dim(onnxray_context* context, onnxray_string name, int64_t low, int64_t high) {
  return guarded(__func__, [&] {
    const std::string dim(checked_text(name, "name"));
    if (dim.empty()) throw BadCall{"name is empty"};
    if (low < 0 || low > high) throw BadCall{fmt::format("{} to {} is no range of sizes", low, high)};
    checked(context, "context")->dims[dim] = {low, high};
  });
}

onnxray_error* onnxray_context_warnings(const onnxray_context* context, onnxray_strings* warnings) {
  return guarded(__func__, [&] { *checked(warnings, "warnings") = checked(context, "context")->warnings.view(); });
}
