#pragma once

#include "io/data_placement.h"
#include "io/message_writer.h"
#include "onnxray/metadata.h"

namespace onnxray::io {

/// The name and metadata of an initializer. Without them, a tensor keeps those that it was read with.
struct TensorLabel {
  std::string_view name;
  const Metadata& metadata;
};

[[nodiscard]] bool is_sparse(const StoredTensor& tensor);
/// Writes the fields of a TensorProto, or of a SparseTensorProto if `is_sparse`. `placement` may be null.
void write_tensor(MessageWriter& out, const StoredTensor& tensor, const TensorLabel* label, DataPlacement* placement);

}  // namespace onnxray::io
