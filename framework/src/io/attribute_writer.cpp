#include <algorithm>

#include "io/attribute_kinds.h"
#include "io/model_writer.h"

namespace onnxray::io {
namespace {

template <class... Cases> struct Overloaded : Cases... { using Cases::operator()...; };
template <class... Cases> Overloaded(Cases...) -> Overloaded<Cases...>;

int field_for(const AttributeValue& value) {
  using Proto = schema::Attribute;
  const auto sparse = [](const TensorPtr& tensor) { return is_sparse(*tensor); };
  return std::visit<int>(
      Overloaded{
          [](std::monostate) { return 0; }, [](int64_t) { return Proto::kIntegerFieldNumber; },
          [](float) { return Proto::kRealFieldNumber; }, [](const std::string&) { return Proto::kTextFieldNumber; },
          [&](const TensorPtr& one) {
            return sparse(one) ? Proto::kSparseTensorFieldNumber : Proto::kTensorFieldNumber;
          },
          [](const Graph*) { return Proto::kGraphFieldNumber; }, [](const Type&) { return Proto::kTypeFieldNumber; },
          [](const std::vector<int64_t>&) { return Proto::kIntegersFieldNumber; },
          [](const std::vector<float>&) { return Proto::kRealsFieldNumber; },
          [](const std::vector<std::string>&) { return Proto::kTextsFieldNumber; },
          [&](const std::vector<TensorPtr>& all) {
            const auto count = std::ranges::count_if(all, sparse);
            if (count != 0 && count != std::ssize(all)) throw Error("an attribute mixes sparse and dense tensors");
            return count != 0 ? Proto::kSparseTensorsFieldNumber : Proto::kTensorsFieldNumber;
          },
          [](const std::vector<Graph*>&) { return Proto::kGraphsFieldNumber; },
          [](const std::vector<Type>&) { return Proto::kTypesFieldNumber; }},
      value);
}

/// Graphs can be edited and tensors can move, without the attribute being set.
bool can_change_inside(const AttributeValue& value) {
  return std::holds_alternative<TensorPtr>(value) || std::holds_alternative<Graph*>(value) ||
         std::holds_alternative<std::vector<TensorPtr>>(value) || std::holds_alternative<std::vector<Graph*>>(value);
}

}  // namespace

void ModelWriter::write_attribute(int field, const Attribute& attribute, std::string_view source) {
  using Proto = schema::Attribute;
  out_.put_message(field, [&] {
    if (!source.empty() && !can_change_inside(attribute.value)) return out_.borrow(source);
    const int value_field = field_for(attribute.value);
    if (!source.empty()) {
      Splice splice(out_, source, field_set({value_field}));
      write_attribute_value(splice.at(value_field), attribute.value);
      return splice.finish();
    }
    out_.put_bytes(Proto::kNameFieldNumber, attribute.name);
    const bool has_value = attribute.reference.empty();
    if (has_value && value_field < Proto::kKindFieldNumber) write_attribute_value(value_field, attribute.value);
    out_.put_integer(Proto::kKindFieldNumber,
                     std::ranges::find(attribute_fields, value_field) - attribute_fields.begin());
    if (!has_value) out_.put_bytes(Proto::kReferenceFieldNumber, attribute.reference);
    if (has_value && value_field > Proto::kKindFieldNumber) write_attribute_value(value_field, attribute.value);
  });
}

void ModelWriter::write_attribute_value(int field, const AttributeValue& value) {
  const Overloaded write_one{[](std::monostate) {},
                             [&](int64_t integer) { out_.put_integer(field, integer); },
                             [&](float real) { out_.put_real(field, real); },
                             [&](const std::string& text) { out_.put_bytes(field, text); },
                             [&](const TensorPtr& tensor) {
                               out_.put_message(field, [&] { write_tensor(out_, *tensor, nullptr, placement_); });
                             },
                             [&](const Graph* graph) { out_.put_message(field, [&] { write_graph(*graph); }); },
                             [&](const Type& type) { out_.put_bytes(field, types_.write(type)); }};
  std::visit(Overloaded{write_one,
                        [&]<class Item>(const std::vector<Item>& items) {
                          for (const Item& item : items) write_one(item);
                        }},
             value);
}

}  // namespace onnxray::io
