#pragma once

#include "graph/store.h"
#include "io/file_tensor.h"
#include "io/types.h"

namespace onnxray::io {

/// Adds the entry in `message` to what came from the file.
void read_metadata_entry(std::string_view message, Metadata& metadata);

/// Fills the graphs of one model. It recurses on subgraphs only, which the model's limits bound.
class GraphReader {
 public:
  GraphReader(detail::Store& store, SourcePtr source, TypeReader& types)
      : store_(store), source_(std::move(source)), types_(types) {}

  void read_graph(Graph& graph, std::string_view message);
  /// Reads a FunctionProto's inputs, nodes and outputs.
  void read_body(Graph& graph, std::string_view message);
  /// Graphs in it become subgraphs of `graph`, and of `node` if that is given.
  Attribute read_attribute(Graph& graph, Node* node, std::string_view message);

 private:
  /// How far the reading of one graph has come.
  struct Scope {
    size_t node = std::numeric_limits<size_t>::max();
    const Node* early_reader = nullptr;  ///< the first node that reads what is not yet computed
    const Value* late_value = nullptr;
  };

  void read_initializer(Graph& graph, const std::shared_ptr<const LazyTensor>& tensor, std::string_view message);
  void read_nodes(Graph& graph, const std::vector<std::string_view>& messages);
  void define_node(Graph& graph, std::string_view message);
  void connect_node(Node& node);
  Value& find_read_value(Graph& graph, std::string_view name, const Node* previous);
  void read_output(Graph& graph, std::string_view name, std::string_view message);
  void read_description(Graph& graph, std::string_view message);
  void describe(const Graph& graph, Value& value, std::string_view message);
  AttributeValue read_attribute_value(Graph& graph, Node* node, std::string_view message, int number);

  detail::Store& store_;
  SourcePtr source_;
  TypeReader& types_;
  std::vector<Scope> scopes_;  ///< by depth
  std::vector<std::string_view> output_names_;
  std::unordered_map<std::string_view, const Attribute*> attributes_;
  size_t movable_count_ = 0;  ///< of tensors in attributes that saving may put elsewhere
};

}  // namespace onnxray::io
