#include "io/model_writer.h"

#include <algorithm>

#include "io/metadata_writer.h"
#include "io/stale_names.h"
#include "schema.pb.h"

namespace onnxray::io {
namespace {

bool has_set_metadata(const Value& value) { return !detail::Access::records_set(value.metadata()).empty(); }

/// Whether an entry of value_info has more than a name and a type.
bool has_extra_fields(std::string_view description, const Value& value) {
  using Proto = schema::ValueInfo;
  for (const Field& field : Fields(description)) {
    if (!is_in(field_set({Proto::kNameFieldNumber, Proto::kTypeFieldNumber, Proto::kMetadataFieldNumber}),
               field.number)) {
      return true;
    }
  }
  return !value.metadata().empty();
}

}  // namespace

void ModelWriter::write_model(const Model& model) {
  using Proto = schema::Model;
  const detail::Store& store = detail::fields(model);
  Splice splice(out_, store.source,
                field_set({Proto::kIrVersionFieldNumber, Proto::kGraphFieldNumber, Proto::kMetadataFieldNumber,
                           Proto::kFunctionFieldNumber, store.opsets_as_read ? 0 : Proto::kOpsetImportFieldNumber,
                           store.is_rewritten ? Proto::kTrainingInfoFieldNumber : 0}));
  if (store.ir_version != 0) out_.put_integer(Proto::kIrVersionFieldNumber, store.ir_version);
  out_.put_message(splice.at(Proto::kGraphFieldNumber), [&] { write_graph(model.graph()); });
  if (!store.opsets_as_read) write_opsets(Proto::kOpsetImportFieldNumber, store.opsets);
  write_metadata(out_, splice.at(Proto::kMetadataFieldNumber), store.metadata);
  for (const Function& function : model.functions()) {
    out_.put_message(splice.at(Proto::kFunctionFieldNumber),
                     [&] { write_function(function, store.functions->as_read); });
  }
  splice.finish();
}

void ModelWriter::write_function(const Function& function, bool as_read) {
  using Proto = schema::Function;
  constexpr uint32_t body_fields = field_set(
      {Proto::kInputFieldNumber, Proto::kOutputFieldNumber, Proto::kNodeFieldNumber, Proto::kValueInfoFieldNumber});
  constexpr uint32_t head_fields =
      field_set({Proto::kNameFieldNumber, Proto::kAttributeNameFieldNumber, Proto::kOpsetImportFieldNumber,
                 Proto::kDomainFieldNumber, Proto::kAttributeFieldNumber, Proto::kOverloadFieldNumber});
  const Graph& body = function.body->graph();
  // A body that was loaded as a model of its own has a source of another kind.
  const bool is_whole_model = !detail::fields(body).source.empty();
  Splice splice(out_, is_whole_model ? "" : detail::fields(*function.body).source,
                body_fields | (as_read ? 0 : head_fields));
  const auto has_default = [](const Attribute& attribute) { return attribute.value.index() != 0; };

  if (!as_read) out_.put_bytes(Proto::kNameFieldNumber, function.name);
  for (const Value* input : body.inputs()) out_.put_bytes(splice.at(Proto::kInputFieldNumber), input->name());
  for (const Value* output : body.outputs()) out_.put_bytes(splice.at(Proto::kOutputFieldNumber), output->name());
  for (const Attribute& attribute : function.attributes) {
    if (!as_read && !has_default(attribute)) out_.put_bytes(Proto::kAttributeNameFieldNumber, attribute.name);
  }
  write_nodes(splice.at(Proto::kNodeFieldNumber), body);
  if (!as_read) {
    write_opsets(splice.at(Proto::kOpsetImportFieldNumber), function.body->opsets());
    out_.put_bytes(Proto::kDomainFieldNumber, function.domain);
    for (const Attribute& attribute : function.attributes) {
      if (has_default(attribute)) write_attribute(Proto::kAttributeFieldNumber, attribute, {});
    }
  }
  write_descriptions(splice.at(Proto::kValueInfoFieldNumber), body, false);
  if (!as_read && !function.overload.empty()) out_.put_bytes(Proto::kOverloadFieldNumber, function.overload);
  splice.finish();
}

void ModelWriter::write_graph(const Graph& graph) {
  using Proto = schema::Graph;
  const detail::GraphFields& own = detail::fields(graph);
  const int sifted = own.store->is_rewritten ? Proto::kQuantizationAnnotationFieldNumber : 0;
  Splice splice(out_, own.source,
                field_set({Proto::kNodeFieldNumber, Proto::kInitializerFieldNumber, Proto::kInputFieldNumber,
                           Proto::kOutputFieldNumber, Proto::kValueInfoFieldNumber,
                           Proto::kSparseInitializerFieldNumber, Proto::kMetadataFieldNumber, sifted}));
  write_nodes(Proto::kNodeFieldNumber, graph);
  if (own.source.empty()) out_.put_bytes(Proto::kNameFieldNumber, own.name);
  write_initializers(splice.at(Proto::kInitializerFieldNumber), graph, false);
  for (size_t index = 0; index < own.inputs.size(); ++index) {
    write_value_info(splice.at(Proto::kInputFieldNumber), *own.inputs[index], own.input_sources[index]);
  }
  for (size_t index = 0; index < own.outputs.size(); ++index) {
    write_value_info(splice.at(Proto::kOutputFieldNumber), *own.outputs[index], own.output_sources[index]);
  }
  write_descriptions(splice.at(Proto::kValueInfoFieldNumber), graph, true);
  if (sifted != 0) write_quantization_annotations(out_, splice.at(sifted), graph);
  write_initializers(splice.at(Proto::kSparseInitializerFieldNumber), graph, true);
  write_metadata(out_, splice.at(Proto::kMetadataFieldNumber), own.metadata);
  splice.finish();
}

void ModelWriter::write_initializers(int field, const Graph& graph, bool sparse) {
  for (const Value* value : graph.initializers()) {
    if (is_sparse(*value->initializer()) != sparse) continue;
    const TensorLabel label{value->name(), value->metadata()};
    out_.put_message(field, [&] { write_tensor(out_, *value->initializer(), &label, placement_); });
  }
}

// The file's entries keep their order, and new ones follow, so that writing a second time changes nothing.
void ModelWriter::write_descriptions(int field, const Graph& graph, bool lists_its_ends) {
  const detail::GraphFields& own = detail::fields(graph);
  last_described_.resize(std::max(last_described_.size(), own.store->values.size()));
  const uint32_t list = ++description_lists_;
  for (const auto& [value, source] : own.descriptions) {
    if (value == nullptr) {
      // It would be taken for the description of a value that has got its name since.
      if (graph.find(find_bytes(source, schema::ValueInfo::kNameFieldNumber)) == nullptr) out_.put_bytes(field, source);
      continue;
    }
    const detail::ValueFields& state = detail::fields(*value);
    const bool was_discarded = state.redeclared && state.type.kind == Type::Kind::Unknown;
    if (state.removed || (was_discarded && !has_extra_fields(source, *value))) continue;
    write_value_info(field, *value, source);
    last_described_[value->id()] = list;
  }
  const auto describe = [&](const Value* value, bool needs_entry) {
    if (last_described_[value->id()] == list || (!needs_entry && types_.write(value->declared_type()).empty())) return;
    write_value_info(field, *value, {});
    last_described_[value->id()] = list;
  };
  for (const Value* input : graph.inputs()) {
    if (!lists_its_ends) describe(input, false);
    last_described_[input->id()] = list;
  }
  if (lists_its_ends) {
    for (const Value* output : graph.outputs()) last_described_[output->id()] = list;
  }
  for (const Value* initializer : graph.initializers()) describe(initializer, false);
  for (const Node* node : graph.nodes()) {
    for (const Value* output : node->outputs()) {
      if (output != nullptr) describe(output, has_set_metadata(*output));
    }
  }
}

void ModelWriter::write_value_info(int field, const Value& value, std::string_view source) {
  using Proto = schema::ValueInfo;
  const bool has_new_type = source.empty() || detail::fields(value).redeclared;
  out_.put_message(field, [&] {
    Splice splice(
        out_, source,
        field_set({Proto::kNameFieldNumber, Proto::kMetadataFieldNumber, has_new_type ? Proto::kTypeFieldNumber : 0}));
    out_.put_bytes(Proto::kNameFieldNumber, value.name());
    if (has_new_type) {
      const std::string_view type = types_.write(value.declared_type(), find_bytes(source, Proto::kTypeFieldNumber));
      if (!type.empty()) out_.put_bytes(Proto::kTypeFieldNumber, type);
    }
    write_value_metadata(out_, splice.at(Proto::kMetadataFieldNumber), value.metadata(), source);
    splice.finish();
  });
}

void ModelWriter::write_nodes(int field, const Graph& graph) {
  for (const Node* node : graph.nodes()) out_.put_message(field, [&] { write_node(*node); });
}

void ModelWriter::write_node(const Node& node) {
  using Proto = schema::Node;
  constexpr uint32_t link_fields = field_set(
      {Proto::kInputFieldNumber, Proto::kOutputFieldNumber, Proto::kAttributeFieldNumber, Proto::kMetadataFieldNumber});
  constexpr uint32_t label_fields = field_set(
      {Proto::kNameFieldNumber, Proto::kOpTypeFieldNumber, Proto::kDomainFieldNumber, Proto::kOverloadFieldNumber});
  const detail::NodeFields& own = detail::fields(node);
  const detail::Store& store = *detail::fields(node.graph()).store;
  if (store.is_as_read && own.is_self_contained) {
    Splice splice(out_, own.source, field_set({Proto::kMetadataFieldNumber}));
    write_metadata(out_, splice.at(Proto::kMetadataFieldNumber), own.metadata);
    return splice.finish();
  }
  const int sifted = store.is_rewritten ? Proto::kDeviceConfigurationFieldNumber : 0;
  Splice splice(out_, own.source, link_fields | (own.relabeled ? label_fields : 0) | field_set({sifted}));
  const auto name_of = [](const Value* value) { return value == nullptr ? std::string_view() : value->name(); };
  const auto put_label = [&](int field, std::string_view text) {
    if (own.relabeled && !text.empty()) out_.put_bytes(splice.at(field), text);
  };
  for (const Value* input : own.inputs) out_.put_bytes(Proto::kInputFieldNumber, name_of(input));
  for (const Value* output : own.outputs) out_.put_bytes(Proto::kOutputFieldNumber, name_of(output));
  put_label(Proto::kNameFieldNumber, node.name());
  put_label(Proto::kOpTypeFieldNumber, node.op_type());
  for (size_t index = 0; index < own.attributes.size(); ++index) {
    write_attribute(splice.at(Proto::kAttributeFieldNumber), own.attributes[index], own.attribute_sources[index]);
  }
  put_label(Proto::kDomainFieldNumber, node.domain());
  put_label(Proto::kOverloadFieldNumber, node.overload());
  write_metadata(out_, splice.at(Proto::kMetadataFieldNumber), own.metadata);
  if (sifted != 0) write_device_configurations(out_, splice.at(sifted), node);
  splice.finish();
}

void ModelWriter::write_opsets(int field, const Opsets& opsets) {
  schema::Opset opset;
  for (const auto& [domain, version] : opsets) {
    opset.set_domain(domain);
    opset.set_version(version);
    out_.put_bytes(field, opset.SerializeAsString());
  }
}

}  // namespace onnxray::io
