#pragma once

#include "graph/store.h"
#include "io/tensor_writer.h"
#include "io/types.h"

namespace onnxray::io {

/// Writes a ModelProto. What the model does not hold is copied from the messages that its parts were read from.
class ModelWriter {
 public:
  /// Without a placement, tensors stay where they are.
  ModelWriter(MessageWriter& out, DataPlacement* placement) : out_(out), placement_(placement) {}

  void write_model(const Model& model);

 private:
  void write_function(const Function& function, bool as_read);
  void write_graph(const Graph& graph);
  void write_initializers(int field, const Graph& graph, bool sparse);
  void write_descriptions(int field, const Graph& graph, bool lists_its_ends);
  void write_value_info(int field, const Value& value, std::string_view source);
  void write_nodes(int field, const Graph& graph);
  void write_node(const Node& node);
  void write_attribute(int field, const Attribute& attribute, std::string_view source);
  void write_attribute_value(int field, const AttributeValue& value);
  void write_opsets(int field, const Opsets& opsets);

  MessageWriter& out_;
  DataPlacement* placement_;
  TypeWriter types_;
  /// By value id: the number of the last list of descriptions that the value is in.
  std::vector<uint32_t> last_described_;
  uint32_t description_lists_ = 0;
};

}  // namespace onnxray::io
