#pragma once

#include "onnxray/shape_context.h"

namespace onnxray::ops {

/// The size of the parts on an axis along which they are not joined. ONNX Runtime lets an empty part differ there,
/// and takes the size of the first part that is not empty.
ONNXRAY_API Dim shared_size(ShapeContext& node, const std::vector<const Shape*>& parts, size_t joined_axis,
                            size_t axis);

}  // namespace onnxray::ops
