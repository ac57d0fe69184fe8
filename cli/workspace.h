#pragma once

#include "command.h"
#include "onnxray/pipeline.h"
#include "onnxray/registry.h"

namespace onnxray::cli {

/// What the shared parameters ask for.
struct Workspace {
  Registry registry;  ///< the standard plugins, those of `--plugin`, and the pipeline's
  Pipeline pipeline;  ///< with `--dim` in its settings; unless it says otherwise, unknown operators only warn
  Model model;        ///< empty unless exactly one was named
};

/// What a workspace starts from; null for the standard plugins.
inline const Registry* base_registry = nullptr;

/// Loads it all and prints the warnings. It lasts until the process ends.
Workspace& open_workspace(const Arguments& arguments);

/// The backends that are defined or installed, by name. `registry` stays as it is. Warns of one that cannot be loaded.
std::vector<Backend> all_backends(const Registry& registry);

/// For the option `key`, whose file gets `what`, which is no model: throws UsageError if it names a model.
void refuse_model_as_output(const Arguments& arguments, const std::string& key, const std::string& what);

/// Keeps `object` until the process ends, which is quicker than taking a large one apart.
template <class T> T& keep(T object) {
  static T* volatile kept = nullptr;
  kept = new T(std::move(object));
  return *kept;
}

}  // namespace onnxray::cli
