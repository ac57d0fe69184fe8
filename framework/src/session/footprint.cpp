#include "onnxray/backend.h"
#include "pipeline/option_checks.h"
#include "support/exceptions.h"

namespace onnxray {

std::optional<Footprint> estimate_footprint(const Registry& registry, const Model& model, SessionOptions options) {
  Registry extended = registry.clone();
  const Backend& backend = extended.load_backend(options.backend);
  if (!backend.footprint) return std::nullopt;
  options.backend = backend.name;
  options.backend_options = complete_options(backend.options, options.backend_options);
  try {
    return backend.footprint(BackendContext(extended, model, std::move(options), true));
  } catch (...) {
    throw current_error();
  }
}

}  // namespace onnxray
