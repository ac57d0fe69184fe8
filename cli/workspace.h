#pragma once

#include "command.h"
#include "onnxray/pipeline.h"
#include "onnxray/registry.h"

namespace onnxray::cli {

/// What the shared parameters ask for.
struct Workspace {
  Registry registry;  ///< the standard plugins, those of `--plugin`, and the pipeline's
  Pipeline pipeline;  ///< with `--dim` in its settings; unless it says otherwise, unknown operators only warn
  Model model;        ///< empty for a command that takes none
};

/// Loads it all and prints the warnings. It lasts until the process ends.
Workspace& open_workspace(const Arguments& arguments);

/// Keeps `object` until the process ends, which is quicker than taking a large one apart.
template <class T> T& keep(T object) {
  static T* volatile kept = nullptr;
  kept = new T(std::move(object));
  return *kept;
}

}  // namespace onnxray::cli
