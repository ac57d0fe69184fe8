// Files that hold one tensor, sequence, optional or map.

#include <fmt/core.h>

#include "io/datum_name.h"
#include "io/file_kinds.h"
#include "io/tensor_writer.h"
#include "onnxray/files.h"
#include "onnxray/model.h"
#include "schema.pb.h"

namespace onnxray {
namespace io {
namespace {

using Kind = Type::Kind;

/// By their numbers in a sequence or optional.
constexpr std::array<Kind, 6> item_kinds = {Kind::Unknown,  Kind::Tensor, Kind::SparseTensor,
                                            Kind::Sequence, Kind::Map,    Kind::Optional};
constexpr int first_item_field = schema::Items::kTensorsFieldNumber;

Tensor as_vector(const std::vector<Datum>& items) {
  Tensor vector(items.empty() ? ElementType::Float : items[0].tensor().element_type(), {std::ssize(items)});
  for (int64_t index = 0; const Datum& item : items) {
    if (item.tensor().size() != 1) throw Error("the values of a map must be single elements");
    vector.copy_from(item.tensor(), 0, index++, 1);
  }
  return vector;
}

Datum read_item(const SourcePtr& source, std::string_view message, Kind kind, size_t depth);

std::vector<Datum> read_items(const SourcePtr& source, std::string_view message, size_t depth) {
  std::vector<Datum> items;
  for (const Field& field : Fields(message)) {
    if (field.number == schema::Items::kNameFieldNumber) static_cast<void>(field.bytes());
    const int kind = field.number - first_item_field + 1;
    if (kind >= std::ssize(item_kinds)) throw Error("expected a sequence or an optional, but this looks like a tensor");
    if (kind > 0) items.push_back(read_item(source, field.bytes(), item_kinds[kind], depth + 1));
  }
  return items;
}

Datum read_map(const SourcePtr& source, std::string_view message, size_t depth) {
  schema::Pairs pairs;
  parse_into(pairs, message);
  const std::string_view values = find_bytes(message, schema::Pairs::kValuesFieldNumber);
  Tensor keys;
  if (const ElementType type = element_type_from_number(pairs.key_type()); type == ElementType::String) {
    keys = Tensor::of<std::string>({pairs.text_keys_size()}, {pairs.text_keys().begin(), pairs.text_keys().end()});
  } else {
    keys = Tensor(type, {pairs.keys_size()});
    keys.assign(std::vector<int64_t>(pairs.keys().begin(), pairs.keys().end()));
  }
  return Datum::map(std::move(keys), as_vector(read_items(source, values, depth)));
}

Datum read_item(const SourcePtr& source, std::string_view message, Kind kind, size_t depth) {
  const ModelLimits limits;
  if (depth > limits.nesting) throw Error(fmt::format("it is nested more than {} deep", limits.nesting));
  switch (kind) {
    case Kind::SparseTensor: return SparseFileTensor::read(source, message, limits.rank)->load();
    case Kind::Sequence: return Datum::sequence(read_items(source, message, depth));
    case Kind::Map: return read_map(source, message, depth);
    case Kind::Optional: {
      const std::vector<Datum> content = read_items(source, message, depth);
      return content.empty() ? Datum() : content.back();
    }
    default: return DenseFileTensor::read(source, message, limits.rank)->load().clone();
  }
}

/// A tensor has numbers in field 1 and its name in field 8. All other kinds have their name in field 1.
std::string_view name_in(std::string_view message) {
  const auto is_tensor_field = [](const Field& field) { return field.number >= schema::Tensor::kNameFieldNumber; };
  std::string_view name;
  for (const Field& field : Fields(message)) {
    if (is_tensor_field(field)) return find_bytes(message, schema::Tensor::kNameFieldNumber);
    if (field.number == schema::Items::kNameFieldNumber && field.type == WireType::Bytes) name = field.payload;
  }
  return name;
}

Kind kind_to_write(const Datum& datum, const Type& type) {
  if (type.kind == Kind::Optional) return Kind::Optional;
  switch (datum.kind()) {
    case Datum::Kind::Tensor: return Kind::Tensor;
    case Datum::Kind::Sequence: return Kind::Sequence;
    case Datum::Kind::Map: return Kind::Map;
    default: return Kind::Optional;
  }
}

void write_item(MessageWriter& out, std::string_view name, const Datum& datum, const Type& type);

void write_items(MessageWriter& out, std::span<const Datum> items, const Type& item_type) {
  const Kind kind = items.empty() ? item_type.kind : kind_to_write(items[0], item_type);
  const auto number = static_cast<int>((std::ranges::find(item_kinds, kind) - item_kinds.begin()) % item_kinds.size());
  out.put_integer(schema::Items::kKindFieldNumber, number);
  for (const Datum& item : items) {
    if (kind_to_write(item, item_type) != kind) throw Error("the items of a sequence must be of one kind");
    out.put_message(first_item_field + number - 1, [&] { write_item(out, {}, item, item_type); });
  }
}

void write_map(MessageWriter& out, const Tensor& keys, const Tensor& values) {
  using Proto = schema::Pairs;
  out.put_integer(Proto::kKeyTypeFieldNumber, static_cast<int64_t>(keys.element_type()));
  if (keys.element_type() == ElementType::String) {
    for (const std::string& key : keys.data<std::string>()) out.put_bytes(Proto::kTextKeysFieldNumber, key);
  } else {
    for (const int64_t key : keys.to_vector<int64_t>()) out.put_integer(Proto::kKeysFieldNumber, key);
  }
  std::vector<Datum> items;
  for (int64_t index = 0; index < values.size(); ++index) {
    Tensor item(values.element_type(), {});
    item.copy_from(values, index, 0, 1);
    items.emplace_back(std::move(item));
  }
  // The writer copies so few bytes, so the items need not outlive it.
  out.put_message(Proto::kValuesFieldNumber, [&] { write_items(out, items, {Kind::Tensor}); });
}

void write_item(MessageWriter& out, std::string_view name, const Datum& datum, const Type& type) {
  const Kind kind = kind_to_write(datum, type);
  if (kind == Kind::Tensor) {
    const TensorLabel label{name, {}};
    return write_tensor(out, *StoredTensor::of(datum.tensor()), &label, nullptr);
  }
  if (!name.empty()) out.put_bytes(schema::Items::kNameFieldNumber, name);
  const Type inner = type.inner ? *type.inner : Type();
  if (kind == Kind::Map) return write_map(out, datum.keys(), datum.values());
  if (kind == Kind::Sequence) return write_items(out, datum.items(), inner);
  // An optional without content has no kind, as onnx writes it.
  datum.kind() == Datum::Kind::None ? write_items(out, {}, {}) : write_items(out, {&datum, 1}, inner);
}

/// Runs `read` on the file, and puts the path on its errors.
template <class Read>
auto read_from(const std::string& path, std::shared_ptr<const MappedFile> file, const Read& read) {
  const auto source = std::make_shared<const Source>(std::move(file), path);
  try {
    return read(source);
  } catch (const Error& error) {
    const std::string_view kind = recognize_file(source->file->bytes());
    const Error placed(path, error.diagnostic().message);
    throw kind.empty() ? placed : placed.with_note(fmt::format("the file is {}", kind));
  }
}

}  // namespace
}  // namespace io

NamedDatum read_datum(const std::string& path, const Type& expected) {
  // Unlike a mapping, a copy is safe from a file that is cut short meanwhile.
  return io::read_from(path, std::make_shared<io::MappedFile>(read_file(path)), [&](const io::SourcePtr& source) {
    const std::string_view message = source->file->bytes();
    return NamedDatum{std::string(io::name_in(message)), io::read_item(source, message, expected.kind, 0)};
  });
}

std::string io::read_datum_name(const std::string& path) {
  return io::read_from(path, io::MappedFile::open(path),
                       [](const io::SourcePtr& source) { return std::string(io::name_in(source->file->bytes())); });
}

void write_datum(const std::string& path, const NamedDatum& named, const Type& type) {
  io::MessageWriter message;
  io::write_item(message, named.name, named.datum, type);
  io::OutputFile file(path);
  for (const io::Piece& piece : message.pieces()) file.write(piece);
  file.commit();
}

}  // namespace onnxray
