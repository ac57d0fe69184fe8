#pragma once

#include "onnxray/inference.h"
#include "onnxray/tools/extract.h"

namespace onnxray::tools {

/// What a part takes of the whole.
struct Selection {
  std::vector<const Value*> inputs;
  std::vector<const Value*> outputs;
  /// Values that cannot be computed from the inputs, but whose content is proved.
  std::vector<const Value*> constants;
  ValueMap<bool> is_read;
  NodeMap<bool> is_kept;
};

/// `proved` is the strict inference of `model`. Throws Error as `extract` does.
Selection select_part(const Model& model, const Boundary& boundary, const ShapeInference& proved);

}  // namespace onnxray::tools
