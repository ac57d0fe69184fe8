#include "onnxray/backend.h"

#include <fmt/format.h>

#include <algorithm>

#include "pipeline/option_checks.h"

namespace onnxray {

Executable::~Executable() = default;
RunObserver::~RunObserver() = default;

BackendContext::BackendContext(const Registry& registry, const Model& model, SessionOptions options, bool only_checks)
    : registry_(&registry), model_(&model), options_(std::move(options)), only_checks_(only_checks) {}

const OptionValue& BackendContext::option_value(std::string_view name) const {
  return declared_option(options_.backend_options, name);
}

void BackendContext::warn(Diagnostic warning) {
  constexpr size_t most_kept = 1000;
  const std::lock_guard guard(warnings_lock_);
  if (warnings_.size() < most_kept && std::find(warnings_.begin(), warnings_.end(), warning) == warnings_.end()) {
    warnings_.push_back(std::move(warning));
  }
}

std::vector<Diagnostic> BackendContext::warnings() const {
  const std::lock_guard guard(warnings_lock_);
  return warnings_;
}

Error refusal_error(std::string_view backend, const std::vector<Diagnostic>& refusals) {
  Diagnostic summary{"", fmt::format("the backend {} cannot run {} node{}", in_quotes(backend), refusals.size(),
                                     refusals.size() == 1 ? "" : "s")};
  for (const auto& [place, message, notes] : refusals) {
    summary.notes.push_back(place.empty() ? message : fmt::format("{}: {}", place, message));
    summary.notes.insert(summary.notes.end(), notes.begin(), notes.end());
  }
  return Error(std::move(summary));
}

}  // namespace onnxray
