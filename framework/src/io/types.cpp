#include "io/types.h"

#include <fmt/core.h>

#include "io/file_tensor.h"
#include "io/wire.h"
#include "schema.pb.h"

namespace onnxray::io {
namespace {

/// Exporters write "?" or "-1" for any size that they have no name for.
bool says_a_size(const schema::Type::Dimension& dim) {
  return dim.has_number() ? dim.number() >= 0 : !dim.text().empty() && dim.text() != "?" && dim.text() != "-1";
}

Type array_type(Type::Kind kind, const schema::Type::Array& array, size_t most_axes) {
  Type type{kind, element_type_or_unknown(array.element_type())};
  if (!array.has_shape()) return type;
  const size_t rank = array.shape().dim_size();
  if (rank > most_axes) throw Error(fmt::format("its type has {} axes; the limit is {}", rank, most_axes));
  Shape& shape = type.shape.emplace();
  shape.reserve(rank);
  for (const auto& dim : array.shape().dim()) {
    shape.push_back(!says_a_size(dim) ? Dim::unknown() : dim.has_number() ? dim.number() : Dim::symbol(dim.text()));
  }
  return type;
}

Type type_of_proto(const schema::Type& proto, size_t most_axes) {
  switch (proto.kind_case()) {
    case schema::Type::kTensor: return array_type(Type::Kind::Tensor, proto.tensor(), most_axes);
    case schema::Type::kSparseTensor: return array_type(Type::Kind::SparseTensor, proto.sparse_tensor(), most_axes);
    case schema::Type::kSequence: return Type::sequence(type_of_proto(proto.sequence().content(), most_axes));
    case schema::Type::kMaybe: return Type::optional(type_of_proto(proto.maybe().content(), most_axes));
    case schema::Type::kMapping:
      return Type::map(element_type_or_unknown(proto.mapping().key_type()),
                       type_of_proto(proto.mapping().content(), most_axes));
    case schema::Type::kOpaque: return {Type::Kind::Opaque};
    default: return {};
  }
}

bool update_array(schema::Type::Array& array, const Type& type) {
  if (type.element_type != ElementType::Unknown) array.set_element_type(static_cast<int32_t>(type.element_type));
  if (!type.shape) {
    array.clear_shape();
    return array.element_type() != 0;
  }
  schema::Type::Shape& shape = *array.mutable_shape();
  if (shape.dim_size() != std::ssize(*type.shape)) shape.clear_dim();
  for (int axis = 0; const Dim& size : *type.shape) {
    schema::Type::Dimension& dim = axis < shape.dim_size() ? *shape.mutable_dim(axis) : *shape.add_dim();
    if (size.is_integer()) {
      dim.set_number(size.integer());
    } else if (!size.is_unknown()) {
      dim.set_text(size.to_string());
    } else if (says_a_size(dim)) {
      dim.clear_size();
    }
    ++axis;
  }
  return array.element_type() != 0;
}

/// Returns whether the result has all its element types.
bool update_proto(schema::Type& proto, const Type& type) {
  const auto update_content = [&](auto& container) {
    return type.inner && update_proto(*container.mutable_content(), *type.inner);
  };
  switch (type.kind) {
    case Type::Kind::Tensor: return update_array(*proto.mutable_tensor(), type);
    case Type::Kind::SparseTensor: return update_array(*proto.mutable_sparse_tensor(), type);
    case Type::Kind::Sequence: return update_content(*proto.mutable_sequence());
    case Type::Kind::Optional: return update_content(*proto.mutable_maybe());
    case Type::Kind::Map:
      proto.mutable_mapping()->set_key_type(static_cast<int32_t>(type.element_type));
      return update_content(*proto.mutable_mapping()) && type.element_type != ElementType::Unknown;
    case Type::Kind::Opaque: return proto.has_opaque();
    default: return false;
  }
}

}  // namespace

const Type& TypeReader::read(std::string_view message) {
  if (const auto known = known_.find(message); known != known_.end()) return known->second;
  schema::Type proto;
  parse_into(proto, message);
  return known_.emplace(message, type_of_proto(proto, most_axes_)).first->second;
}

std::string_view TypeWriter::write(const Type& type, std::string_view old) {
  if (type.kind == Type::Kind::Unknown) return {};
  auto hash = static_cast<size_t>(type.element_type);
  if (type.shape) {
    for (const Dim& dim : *type.shape) hash = hash * 31 + dim.hash();
  }
  Recent& recent = recent_[(hash ^ hash >> 16U ^ old.size()) % recent_.size()];
  if (type.is_tensor() && recent.type.is_tensor() && recent.type.element_type == type.element_type &&
      recent.type.shape == type.shape && recent.old == old) {
    return recent.message;
  }
  schema::Type proto;
  parse_into(proto, old);
  const bool is_complete = update_proto(proto, type);
  recent = {type, old, is_complete ? proto.SerializeAsString() : ""};
  return recent.message;
}

}  // namespace onnxray::io
