#pragma once

#include "memory/measure.h"
#include "memory/workload.h"
#include "onnxray/registry.h"
#include "onnxray/results/memory_plan.h"

namespace onnxray::analyses {

/// What storage the main graph's values need, in any order. Task N is the graph's node N.
struct Storage {
  /// A tensor that depends on input data, with its views.
  struct Buffer {
    const Value* value;
    Measure measure;  ///< never `Unknown`
  };

  Workload work;
  std::vector<Buffer> buffers;
  ValueMap<uint32_t> buffer_of;  ///< `no_index` for a value that has none
  /// Complete but for offsets and for `InPlace`, which depend on the order.
  ValueMap<Placement> placements;
};

Storage find_storage(const Registry& registry, const Model& model, const Shapes& shapes, Measurer& measurer);

}  // namespace onnxray::analyses
