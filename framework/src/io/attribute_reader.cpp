#include <fmt/core.h>

#include <algorithm>

#include "io/attribute_kinds.h"
#include "io/data_placement.h"
#include "io/graph_reader.h"
#include "io/wire.h"

namespace onnxray::io {
namespace {

template <class Item, class Read> std::vector<Item> read_list(std::string_view message, int number, const Read& read) {
  std::vector<Item> items;
  for (const Field& field : Fields(message)) {
    if (field.number == number) items.emplace_back(read(field.bytes()));
  }
  return items;
}

template <class Number> std::vector<Number> read_numbers(std::string_view message, int number) {
  std::vector<Number> numbers;
  for (const Field& field : Fields(message)) {
    if (field.number == number) field.append_to(numbers);
  }
  return numbers;
}

/// protobuf may leave out a number that is zero.
template <class Number> Number read_number(std::string_view message, int number) {
  const std::vector<Number> numbers = read_numbers<Number>(message, number);
  return numbers.empty() ? 0 : numbers.back();
}

}  // namespace

Attribute GraphReader::read_attribute(Graph& graph, Node* node, std::string_view message) {
  using Proto = schema::Attribute;
  Attribute attribute;
  int64_t kind = 0;
  int filled = 0;
  SingularFields parts(field_set(
      {Proto::kTensorFieldNumber, Proto::kGraphFieldNumber, Proto::kSparseTensorFieldNumber, Proto::kTypeFieldNumber}));
  for (const Field& field : Fields(message)) {
    switch (field.number) {
      case Proto::kNameFieldNumber: attribute.name = field.bytes(); break;
      case Proto::kKindFieldNumber: kind = field.integer(); break;
      case Proto::kReferenceFieldNumber: attribute.reference = field.bytes(); break;
      default:
        if (std::ranges::count(attribute_fields, field.number) != 0) filled = field.number;
        parts.see(field);
    }
  }
  if (attribute.name.empty()) throw Error("an attribute has no name");
  if (!attribute.reference.empty()) return attribute;
  if (kind < 0 || kind >= std::ssize(attribute_fields)) {
    throw Error(fmt::format("the attribute {} has the unknown type {}", in_quotes(attribute.name), kind));
  }
  // The oldest files do not state the kind.
  const int number = kind == 0 ? filled : attribute_fields[kind];
  const bool is_message = number == Proto::kTensorFieldNumber || number == Proto::kGraphFieldNumber ||
                          number == Proto::kSparseTensorFieldNumber;
  if (is_message && find_bytes(message, number).empty()) {
    throw Error(fmt::format("the attribute {} has no value", in_quotes(attribute.name)));
  }
  attribute.value = read_attribute_value(graph, node, message, number);
  return attribute;
}

AttributeValue GraphReader::read_attribute_value(Graph& graph, Node* node, std::string_view message, int number) {
  using Proto = schema::Attribute;
  using Bytes = std::string_view;
  const auto dense = [&](Bytes bytes) {
    auto tensor = DenseFileTensor::read(source_, bytes, store_.limits.rank);
    if (tensor->external() != nullptr || tensor->size() >= DataPlacement::smallest_moved / 16) ++movable_count_;
    return tensor;
  };
  const auto sparse = [&](Bytes bytes) {
    ++movable_count_;
    return SparseFileTensor::read(source_, bytes, store_.limits.rank);
  };
  const auto type = [&](Bytes bytes) { return types_.read(bytes); };
  const auto subgraph = [&](Bytes bytes) {
    Graph& inner = store_.new_graph(&graph, {});
    detail::fields(inner).parent = node;
    read_graph(inner, bytes);
    return &inner;
  };
  switch (number) {
    case Proto::kRealFieldNumber: return read_number<float>(message, number);
    case Proto::kIntegerFieldNumber: return read_number<int64_t>(message, number);
    case Proto::kTextFieldNumber: return std::string(find_bytes(message, number));
    case Proto::kTensorFieldNumber: return dense(find_bytes(message, number));
    case Proto::kSparseTensorFieldNumber: return sparse(find_bytes(message, number));
    case Proto::kGraphFieldNumber: return subgraph(find_bytes(message, number));
    case Proto::kTypeFieldNumber: return type(find_bytes(message, number));
    case Proto::kRealsFieldNumber: return read_numbers<float>(message, number);
    case Proto::kIntegersFieldNumber: return read_numbers<int64_t>(message, number);
    case Proto::kTextsFieldNumber: return read_list<std::string>(message, number, std::identity());
    case Proto::kTensorsFieldNumber: return read_list<TensorPtr>(message, number, dense);
    case Proto::kSparseTensorsFieldNumber: return read_list<TensorPtr>(message, number, sparse);
    case Proto::kGraphsFieldNumber: return read_list<Graph*>(message, number, subgraph);
    case Proto::kTypesFieldNumber: return read_list<Type>(message, number, type);
    default: return {};
  }
}

}  // namespace onnxray::io
