#include "io/merging.h"

#include <algorithm>
#include <map>

#include "io/message_writer.h"
#include "schema.pb.h"

namespace onnxray::io {
namespace {

/// The messages that the readers walk. `Leaf` has none inside it, or is parsed by protobuf; `None` is no message.
enum class MessageKind { None, Leaf, Model, Function, Graph, Node, Attribute, ValueInfo, SparseTensor };

struct MessageField {
  MessageKind kind = MessageKind::None;
  bool is_singular = false;
};

MessageField attribute_field(int number) {
  using Proto = schema::Attribute;
  switch (number) {
    case Proto::kTensorFieldNumber:
    case Proto::kTypeFieldNumber: return {MessageKind::Leaf, true};
    case Proto::kGraphFieldNumber: return {MessageKind::Graph, true};
    case Proto::kGraphsFieldNumber: return {MessageKind::Graph};
    case Proto::kSparseTensorFieldNumber: return {MessageKind::SparseTensor, true};
    case Proto::kSparseTensorsFieldNumber: return {MessageKind::SparseTensor};
    default: return {};
  }
}

MessageField graph_field(int number) {
  using Proto = schema::Graph;
  switch (number) {
    case Proto::kNodeFieldNumber: return {MessageKind::Node};
    case Proto::kInputFieldNumber:
    case Proto::kOutputFieldNumber:
    case Proto::kValueInfoFieldNumber: return {MessageKind::ValueInfo};
    case Proto::kSparseInitializerFieldNumber: return {MessageKind::SparseTensor};
    default: return {};
  }
}

MessageField message_field(MessageKind parent, const Field& field) {
  using enum MessageKind;
  if (field.type != WireType::Bytes) return {};
  const auto is = [&](int number) { return field.number == number; };
  switch (parent) {
    case Model:
      if (is(schema::Model::kGraphFieldNumber)) return {Graph, true};
      return {is(schema::Model::kFunctionFieldNumber) ? Function : None};
    case Function:
      if (is(schema::Function::kNodeFieldNumber)) return {Node};
      if (is(schema::Function::kAttributeFieldNumber)) return {Attribute};
      return {is(schema::Function::kValueInfoFieldNumber) ? ValueInfo : None};
    case Graph: return graph_field(field.number);
    case Node: return {is(schema::Node::kAttributeFieldNumber) ? Attribute : None};
    case Attribute: return attribute_field(field.number);
    case ValueInfo: return is(schema::ValueInfo::kTypeFieldNumber) ? MessageField{Leaf, true} : MessageField();
    case SparseTensor:
      if (is(schema::SparseTensor::kValuesFieldNumber)) return {Leaf, true};
      return is(schema::SparseTensor::kIndicesFieldNumber) ? MessageField{Leaf, true} : MessageField();
    default: return {};
  }
}

/// Whether to look into a message, when `levels` more may be entered.
bool is_entered(MessageKind kind, size_t levels) { return kind > MessageKind::Leaf && levels > 0; }

bool has_split_message(std::string_view message, MessageKind kind, size_t levels) {
  uint32_t seen = 0;
  for (const Field& field : Fields(message)) {
    const MessageField inner = message_field(kind, field);
    if (inner.is_singular && is_in(seen, field.number)) return true;
    if (inner.is_singular) seen |= field_set({field.number});
    if (is_entered(inner.kind, levels) && has_split_message(field.payload, inner.kind, levels - 1)) return true;
  }
  return false;
}

/// Writes the fields of all `parts`. Those of a message in several parts go where its first part was.
void write_merged(MessageWriter& out, const std::vector<std::string_view>& parts, MessageKind kind, size_t levels) {
  if (!is_entered(kind, levels)) {
    for (const std::string_view part : parts) out.borrow(part);
    return;
  }
  std::map<int, std::vector<std::string_view>> singular;
  for (const std::string_view part : parts) {
    for (const Field& field : Fields(part)) {
      if (message_field(kind, field).is_singular) singular[field.number].push_back(field.payload);
    }
  }
  for (const std::string_view part : parts) {
    for (const Field& field : Fields(part)) {
      const MessageField inner = message_field(kind, field);
      const auto own = inner.is_singular ? std::exchange(singular[field.number], {}) : std::vector{field.payload};
      if (inner.kind == MessageKind::None) {
        out.borrow(field.whole);
      } else if (!own.empty()) {
        out.put_message(field.number, [&] { write_merged(out, own, inner.kind, levels - 1); });
      }
    }
  }
}

}  // namespace

std::optional<std::string> merge_split_messages(std::string_view bytes, size_t nesting) {
  // Each graph lies in an attribute of a node.
  const size_t levels = 3 * std::min<size_t>(nesting, std::numeric_limits<int>::max()) + 6;
  try {
    if (!has_split_message(bytes, MessageKind::Model, levels)) return std::nullopt;
    MessageWriter out;
    write_merged(out, {bytes}, MessageKind::Model, levels + 1);
    return out.to_string();
  } catch (const DamagedMessage&) {
    return std::nullopt;
  }
}

}  // namespace onnxray::io
