// Enrolling a plugin as a whole or not at all.

#include <algorithm>
#include <filesystem>
#include <utility>

#include "registry/state.h"
#include "support/exceptions.h"

namespace onnxray {

void Registry::State::enroll(PluginInfo plugin, const std::function<void()>& define) {
  const size_t operator_count = operators.size();
  const size_t opset_count = newest_opsets.size();
  const size_t analysis_count = analyses.size();
  const size_t rewrite_count = rewrites.size();
  const size_t backend_count = backends.size();
  const size_t kernel_count = kernels.size();
  const size_t loader_count = loaders.size();
  const size_t plugin_count = plugins.size();
  const size_t attached_count = attachment_count;
  const std::string outer = std::exchange(current_plugin, plugin.name);
  const std::string outer_path = std::exchange(current_path, plugin.path);
  try {
    define();
  } catch (...) {
    current_plugin = outer;
    current_path = outer_path;
    edition = new_edition();
    operators_by_name.clear();
    operators.resize(operator_count);
    for (const Operator& definition : operators) operators_by_name[definition.name].push_back(&definition);
    keep_attachments(attached_count);
    newest_opsets.resize(opset_count);
    analyses.resize(analysis_count);
    rewrites.resize(rewrite_count);
    backends.resize(backend_count);
    kernels.resize(kernel_count);
    loaders.resize(loader_count);
    plugins.resize(plugin_count);
    throw current_error().at(plugin.path.empty() ? "plugin " + in_quotes(plugin.name) : plugin.path);
  }
  current_plugin = outer;
  current_path = outer_path;
  if (!plugin.name.empty()) plugins.push_back(std::move(plugin));
}

bool Registry::State::offer_to_loaders(Registry& registry, const std::string& path) {
  const auto earlier = loaders;  // a loader may add others
  for (const auto& loader : earlier) {
    bool declined = false;
    try {
      enroll({std::filesystem::path(path).filename().string(), path}, [&] {
        declined = !loader(registry, path);
        if (declined) throw Error("declined");  // takes back whatever it has defined
      });
      return true;
    } catch (const Error&) {
      if (!declined) throw;
    }
  }
  return false;
}

bool Registry::State::has_loaded(const std::string& path) const {
  return std::any_of(plugins.begin(), plugins.end(), [&](const PluginInfo& plugin) { return plugin.path == path; });
}

}  // namespace onnxray
