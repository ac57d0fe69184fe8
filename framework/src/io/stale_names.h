#pragma once

// Parts of a file that name values, but that the model does not hold. A rewritten model keeps those that still apply.

#include "io/message_writer.h"
#include "onnxray/model.h"

namespace onnxray::io {

/// Returns whether the model thereby loses its training_info.
bool mark_as_rewritten(Model& model);
/// Writes those whose tensor and parameters are all still there.
void write_quantization_annotations(MessageWriter& out, int field, const Graph& graph);
/// Leaves out the sharding of tensors that the node no longer reads or writes.
void write_device_configurations(MessageWriter& out, int field, const Node& node);

}  // namespace onnxray::io
