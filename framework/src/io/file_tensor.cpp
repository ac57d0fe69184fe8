#include "io/file_tensor.h"

#include <fmt/core.h>

#include <algorithm>

#include "io/wire.h"
#include "schema.pb.h"
#include "support/numbers.h"
#include "tensor/packing.h"

namespace onnxray::io {
namespace {

std::string tensor_place(std::string_view name) { return name.empty() ? "" : "tensor " + in_quotes(name); }

void check_rank(const Sizes& shape, size_t most_axes) {
  if (shape.size() > most_axes) throw Error(fmt::format("it has {} axes; the limit is {}", shape.size(), most_axes));
}

uint64_t parse_byte_count(const schema::Entry& entry) {
  if (const auto number = number_in<uint64_t>(entry.value())) return *number;
  throw Error(
      fmt::format("the {} of its external data, {}, is no number of bytes", entry.key(), in_quotes(entry.value())));
}

std::unique_ptr<ExternalRange> read_external_range(std::string_view message) {
  auto range = std::make_unique<ExternalRange>();
  schema::Entry entry;
  for (const Field& field : Fields(message)) {
    if (field.number != schema::Tensor::kExternalDataFieldNumber) continue;
    parse_into(entry, field.bytes());
    if (entry.key() == "location") range->location = entry.value();
    if (entry.key() == "offset") range->offset = parse_byte_count(entry);
    if (entry.key() == "length") range->length = parse_byte_count(entry);
  }
  check_location(range->location);
  return range;
}

/// A length of 0 passes: models are handed around with their weights cut out, and can still be analyzed.
void check_length(ElementType type, const Sizes& shape, uint64_t length) {
  const auto needed = static_cast<uint64_t>(byte_size(type, element_count(shape)));
  if (type == ElementType::Unknown || length == 0 || length == needed) return;
  if (type == ElementType::String) throw Error("strings cannot be stored as raw data");
  throw Error(fmt::format("it has {} bytes of data, but its type and shape need {}", length, needed));
}

/// The bytes where they are, or else a copy. The file's pages are let go as it grows, so no weight is resident twice.
Tensor tensor_over(ElementType type, const Sizes& shape, const Piece& raw, const SourcePtr& owner) {
  const size_t alignment = std::clamp(bit_width(type) / 8, 1, 8);
  if (type != ElementType::Bool && reinterpret_cast<uintptr_t>(raw.bytes.data()) % alignment == 0) {
    return Tensor::borrow(type, shape, raw.bytes.data(), owner);
  }
  constexpr size_t chunk_bytes = size_t{4} << 20U;
  constexpr size_t worth_evicting = size_t{1} << 16U;
  Tensor tensor(type, shape);
  for (size_t done = 0; done < raw.bytes.size(); done += chunk_bytes) {
    const std::string_view chunk = raw.bytes.substr(done, chunk_bytes);
    if (type == ElementType::Bool) {
      std::ranges::transform(chunk, tensor.mutable_data<bool>().data() + done, [](char byte) { return byte != 0; });
    } else {
      std::memcpy(tensor.mutable_bytes().data() + done, chunk.data(), chunk.size());
    }
    if (chunk.size() >= worth_evicting) raw.file->evict(chunk);
  }
  return tensor;
}

void check_count(int64_t found, int64_t needed) {
  if (found != needed) throw Error(fmt::format("it has {} values, but its shape needs {}", found, needed));
}

/// Each number holds `width` bytes of the packed elements, in its low end.
template <class Numbers> Tensor tensor_of_numbers(const StoredTensor& stored, const Numbers& numbers,
                                                  int64_t width = sizeof(typename Numbers::value_type)) {
  check_count(numbers.size(), byte_size(stored.element_type(), stored.size()) / width);
  Tensor tensor(stored.element_type(), stored.shape());
  std::byte* next = tensor.mutable_bytes().data();
  for (auto number : numbers) {
    if (stored.element_type() == ElementType::Bool) number = number != 0;
    std::memcpy(std::exchange(next, next + width), &number, width);
  }
  return tensor;
}

/// Each number holds one element.
template <class Numbers> Tensor tensor_of_codes(const StoredTensor& stored, const Numbers& numbers) {
  check_count(numbers.size(), stored.size());
  Tensor tensor(stored.element_type(), stored.shape());
  std::byte* packed = tensor.mutable_bytes().data();
  int64_t index = 0;
  for (const auto number : numbers) write_code(packed, bit_width(stored.element_type()), index++, number);
  return tensor;
}

Tensor tensor_of_fields(const StoredTensor& stored, const schema::Tensor& proto) {
  switch (stored.element_type()) {
    case ElementType::Float:
    case ElementType::Complex64: return tensor_of_numbers(stored, proto.float_data());
    case ElementType::Double:
    case ElementType::Complex128: return tensor_of_numbers(stored, proto.double_data());
    case ElementType::Int64: return tensor_of_numbers(stored, proto.int64_data());
    case ElementType::UInt64: return tensor_of_numbers(stored, proto.uint64_data());
    case ElementType::UInt32: return tensor_of_numbers(stored, proto.uint64_data(), 4);
    case ElementType::Float6E2M3:
    case ElementType::Float6E3M2: return tensor_of_codes(stored, proto.int32_data());
    case ElementType::String: {
      check_count(proto.string_data_size(), stored.size());
      Tensor tensor(ElementType::String, stored.shape());
      std::copy(proto.string_data().begin(), proto.string_data().end(), tensor.mutable_data<std::string>().begin());
      return tensor;
    }
    default: return tensor_of_numbers(stored, proto.int32_data(), std::max(1, bit_width(stored.element_type()) / 8));
  }
}

}  // namespace

ElementType element_type_or_unknown(int64_t number) {
  const bool is_known = number > 0 && number <= static_cast<int64_t>(ElementType::Float6E3M2);
  return is_known ? static_cast<ElementType>(number) : ElementType::Unknown;
}

std::string LazyTensor::place() const { return tensor_place(name()); }

const Tensor& LazyTensor::load() const {
  if (is_loaded_.load(std::memory_order_acquire)) return tensor_;
  const std::lock_guard lock(mutex_);
  try {
    if (element_type() == ElementType::Unknown) throw Error("its element type is newer than this version of onnxray");
    if (!is_loaded_) tensor_ = size() == 0 ? Tensor(element_type(), shape()) : decode();
  } catch (const Error& error) {
    throw error.at(place());
  }
  is_loaded_.store(true, std::memory_order_release);
  return tensor_;
}

std::shared_ptr<const DenseFileTensor> DenseFileTensor::read(const SourcePtr& source, std::string_view message,
                                                             size_t most_axes) {
  using Proto = schema::Tensor;
  Sizes shape;
  int64_t type_number = 0;
  bool is_external = false;
  Layout layout;
  for (const Field& field : Fields(message)) {
    switch (field.number) {
      case Proto::kDimsFieldNumber: field.append_to(shape); break;
      case Proto::kElementTypeFieldNumber: type_number = field.integer(); break;
      case Proto::kNameFieldNumber: layout.name = field.bytes(); break;
      case Proto::kRawDataFieldNumber: layout.raw = field.bytes(); break;
      case Proto::kIsExternalFieldNumber: is_external = field.integer() == 1; break;
      default: break;
    }
  }
  const ElementType type = element_type_or_unknown(type_number);
  try {
    if (type_number <= 0) throw Error("it has no element type");
    check_rank(shape, most_axes);
    if (is_external) {
      layout.external = read_external_range(message);
      source->folder.list(layout.external->location);
    }
    if (is_external && type == ElementType::String) throw Error("strings cannot be stored as external data");
    check_length(type, shape, is_external ? layout.external->length.value_or(0) : layout.raw.size());
  } catch (const Error& error) {
    throw error.at(tensor_place(layout.name));
  }
  return std::make_shared<DenseFileTensor>(type, std::move(shape), source, message, std::move(layout));
}

Piece DenseFileTensor::raw() const {
  const auto [file, offset, size] = raw_range();
  return {file->part(offset, size), file};
}

FileRange DenseFileTensor::raw_range() const {
  if (external() == nullptr) {
    const MappedFile* file = source()->file.get();
    const uint64_t offset = layout_.raw.empty() ? 0 : layout_.raw.data() - file->bytes().data();
    return {file, offset, layout_.raw.size()};
  }
  const bool is_known = element_type() != ElementType::Unknown;
  return source()->folder.locate(*external(),
                                 is_known ? byte_size(element_type(), size()) : external()->length.value_or(0));
}

Tensor DenseFileTensor::decode() const {
  if (const Piece piece = raw(); !piece.bytes.empty()) return tensor_over(element_type(), shape(), piece, source());
  schema::Tensor proto;
  parse_into(proto, message());
  return tensor_of_fields(*this, proto);
}

std::shared_ptr<const SparseFileTensor> SparseFileTensor::read(const SourcePtr& source, std::string_view message,
                                                               size_t most_axes) {
  using Proto = schema::SparseTensor;
  Sizes shape;
  Part values;
  Part indices;
  SingularFields parts(field_set({Proto::kValuesFieldNumber, Proto::kIndicesFieldNumber}));
  for (const Field& field : Fields(message)) {
    parts.see(field);
    switch (field.number) {
      case Proto::kValuesFieldNumber: values = DenseFileTensor::read(source, field.bytes(), most_axes); break;
      case Proto::kIndicesFieldNumber: indices = DenseFileTensor::read(source, field.bytes(), most_axes); break;
      case Proto::kDimsFieldNumber: field.append_to(shape); break;
      default: break;
    }
  }
  if (!values) throw Error("a sparse tensor has no values");
  try {
    check_rank(shape, most_axes);
    return std::make_shared<SparseFileTensor>(std::move(shape), message, values, std::move(indices));
  } catch (const Error& error) {
    throw error.at(values->place());
  }
}

Tensor SparseFileTensor::decode() const {
  const Tensor& values = values_->load();
  Tensor dense(element_type(), shape());
  if (values.size() == 0) return dense;
  // An index is a position in the flattened tensor, or has a coordinate for each axis.
  const bool is_flat = indices_ && indices_->shape() == Sizes{values.size()};
  const Sizes extents = is_flat ? Sizes{size()} : shape();
  if (!is_flat && (!indices_ || indices_->shape() != Sizes{values.size(), std::ssize(extents)})) {
    throw Error("its indices do not match its values");
  }
  const std::vector<int64_t> indices = indices_->load().to_vector<int64_t>();
  auto next = indices.begin();
  for (int64_t item = 0; item < values.size(); ++item) {
    int64_t position = 0;
    for (const int64_t extent : extents) {
      const int64_t index = *next++;
      if (index < 0 || index >= extent) throw Error(fmt::format("its index {} is outside its shape", index));
      position = position * extent + index;
    }
    dense.copy_from(values, item, position, 1);
  }
  return dense;
}

}  // namespace onnxray::io
