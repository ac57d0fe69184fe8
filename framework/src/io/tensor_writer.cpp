#include "io/tensor_writer.h"

#include "io/metadata_writer.h"
#include "schema.pb.h"

namespace onnxray::io {
namespace {

void write_dense(MessageWriter& out, const StoredTensor& tensor, const TensorLabel* label, DataPlacement* placement) {
  using Proto = schema::Tensor;
  const auto* from_file = dynamic_cast<const DenseFileTensor*>(&tensor);
  const std::string_view source = from_file == nullptr ? "" : from_file->message();
  const std::optional<ExternalRange> moved = placement == nullptr ? std::nullopt : placement->place(tensor);
  constexpr uint32_t data_fields =
      field_set({Proto::kFloatDataFieldNumber, Proto::kInt32DataFieldNumber, Proto::kInt64DataFieldNumber,
                 Proto::kRawDataFieldNumber, Proto::kDoubleDataFieldNumber, Proto::kUint64DataFieldNumber,
                 Proto::kExternalDataFieldNumber, Proto::kIsExternalFieldNumber});
  constexpr uint32_t label_fields = field_set({Proto::kNameFieldNumber, Proto::kMetadataFieldNumber});
  Splice splice(out, source, (moved ? data_fields : 0) | (label != nullptr ? label_fields : 0),
                from_file == nullptr ? nullptr : from_file->source()->file.get());

  const bool has_strings = tensor.element_type() == ElementType::String;
  if (from_file == nullptr) {
    for (const int64_t size : tensor.shape()) out.put_integer(Proto::kDimsFieldNumber, size);
    out.put_integer(Proto::kElementTypeFieldNumber, static_cast<int64_t>(tensor.element_type()));
    if (has_strings) {
      for (const auto& text : tensor.load().data<std::string>()) out.put_bytes(Proto::kStringDataFieldNumber, text);
    }
  }
  if (label != nullptr && !label->name.empty()) out.put_bytes(splice.at(Proto::kNameFieldNumber), label->name);
  if (moved) {
    const int field = splice.at(Proto::kExternalDataFieldNumber);
    out.put_pair(field, "location", moved->location);
    out.put_pair(field, "offset", std::to_string(moved->offset));
    out.put_pair(field, "length", std::to_string(moved->length.value_or(0)));
    out.put_integer(Proto::kIsExternalFieldNumber, 1);
  } else if (from_file == nullptr && !has_strings) {
    const std::span<const std::byte> bytes = tensor.load().bytes();
    out.put_message(Proto::kRawDataFieldNumber, [&] {
      out.borrow({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
    });
  }
  if (label != nullptr) write_value_metadata(out, splice.at(Proto::kMetadataFieldNumber), label->metadata, source);
  splice.finish();
}

}  // namespace

bool is_sparse(const StoredTensor& tensor) { return dynamic_cast<const SparseFileTensor*>(&tensor) != nullptr; }

void write_tensor(MessageWriter& out, const StoredTensor& tensor, const TensorLabel* label, DataPlacement* placement) {
  using Proto = schema::SparseTensor;
  const auto* sparse = dynamic_cast<const SparseFileTensor*>(&tensor);
  if (sparse == nullptr) return write_dense(out, tensor, label, placement);
  Splice splice(out, sparse->message(), field_set({Proto::kValuesFieldNumber, Proto::kIndicesFieldNumber}));
  out.put_message(Proto::kValuesFieldNumber, [&] { write_dense(out, sparse->values(), label, placement); });
  if (sparse->indices() != nullptr) {
    out.put_message(Proto::kIndicesFieldNumber, [&] { write_dense(out, *sparse->indices(), nullptr, placement); });
  }
  splice.finish();
}

}  // namespace onnxray::io
