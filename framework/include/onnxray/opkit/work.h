#pragma once

#include "onnxray/shape_context.h"

namespace onnxray::ops {

/// Keeps analysis and folding from running the kernel on constants if that takes long: about as many steps as the
/// product of all `factors`, in which 0 counts as 1. It is for a kernel that may do far more than its operands have
/// elements. It may end the rule, so it comes last. The shapes stand, and runs are not affected.
ONNXRAY_API void limit_work(ShapeContext& node, std::initializer_list<Shape> factors);

}  // namespace onnxray::ops
