#pragma once

#include "memory/measure.h"
#include "onnxray/registry.h"
#include "onnxray/results/memory_plan.h"

namespace onnxray::analyses {

struct PlanOptions {
  bool reorder;
  bool in_place;
  int64_t largest_bound;
};

MemoryPlan make_plan(const Registry& registry, const Model& model, const Shapes& shapes, const PlanOptions& options);

}  // namespace onnxray::analyses
