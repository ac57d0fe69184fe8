#include "io/graph_reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/container/small_vector.hpp>

#include "io/wire.h"
#include "schema.pb.h"

namespace onnxray::io {
namespace {

using detail::fields;

constexpr size_t longest_shared_attribute = 64;

std::string_view described_name(std::string_view message) {
  return find_bytes(message, schema::ValueInfo::kNameFieldNumber);
}

/// The messages in a graph or function, by the number of their field.
struct Sections {
  explicit Sections(std::string_view message, uint32_t wanted) {
    for (const Field& field : Fields(message)) {
      if (is_in(wanted, field.number)) {
        lists[field.number].push_back(field.bytes());
      }
    }
  }
  const std::vector<std::string_view>& operator[](int number) const { return lists[number]; }

  std::array<std::vector<std::string_view>, 17> lists;
};

/// Runs `read`. An Error from it gets `place()`, or has it added as a note if it has another.
template <class Place, class Read> void at_place(const Place& place, const Read& read) {
  try {
    read();
  } catch (const DamagedMessage&) {
    throw;
  } catch (const Error& error) {
    const std::string& own = error.diagnostic().place;
    throw own.empty() || own.starts_with("node ") ? error.at(place()) : error.with_note("in " + place());
  }
}

/// Whether two tensors are the same, bit for bit. Those whose data is not at hand are if they are stored alike.
bool are_identical(const LazyTensor& a, const LazyTensor& b) {
  if (a.message() == b.message()) return true;
  if (a.element_type() != b.element_type() || a.shape() != b.shape()) return false;
  if (a.element_type() == ElementType::String)
    return std::ranges::equal(a.load().data<std::string>(), b.load().data<std::string>());
  return std::ranges::equal(a.load().bytes(), b.load().bytes());
}

}  // namespace

void read_metadata_entry(std::string_view message, Metadata& metadata) {
  const std::string_view key = find_bytes(message, schema::Entry::kKeyFieldNumber);
  const std::string_view value = find_bytes(message, schema::Entry::kValueFieldNumber);
  detail::Access::add_from_file(metadata, key, value);
}

void GraphReader::read_graph(Graph& graph, std::string_view message) {
  using Proto = schema::Graph;
  const Sections parts(message,
                       field_set({Proto::kNodeFieldNumber, Proto::kNameFieldNumber, Proto::kInitializerFieldNumber,
                                  Proto::kInputFieldNumber, Proto::kOutputFieldNumber, Proto::kValueInfoFieldNumber,
                                  Proto::kSparseInitializerFieldNumber, Proto::kMetadataFieldNumber}));
  detail::GraphFields& own = fields(graph);
  own.source = message;
  own.name = parts[Proto::kNameFieldNumber].empty() ? "" : parts[Proto::kNameFieldNumber].back();
  detail::reserve_names(own, parts[Proto::kNodeFieldNumber].size() + parts[Proto::kInitializerFieldNumber].size() +
                                 parts[Proto::kInputFieldNumber].size());
  for (const std::string_view input : parts[Proto::kInputFieldNumber]) {
    Value& value = detail::define_value(graph, std::string(described_name(input)));
    detail::append_graph_input(graph, value, input);
    describe(graph, value, input);
  }
  for (const std::string_view dense : parts[Proto::kInitializerFieldNumber]) {
    read_initializer(graph, DenseFileTensor::read(source_, dense, store_.limits.rank), dense);
  }
  for (const std::string_view sparse : parts[Proto::kSparseInitializerFieldNumber]) {
    const auto tensor = SparseFileTensor::read(source_, sparse, store_.limits.rank);
    read_initializer(graph, tensor, tensor->values().message());
  }
  read_nodes(graph, parts[Proto::kNodeFieldNumber]);
  for (const std::string_view output : parts[Proto::kOutputFieldNumber]) {
    read_output(graph, described_name(output), output);
  }
  for (const std::string_view description : parts[Proto::kValueInfoFieldNumber]) read_description(graph, description);
  for (const std::string_view entry : parts[Proto::kMetadataFieldNumber]) read_metadata_entry(entry, own.metadata);
}

void GraphReader::read_body(Graph& graph, std::string_view message) {
  using Proto = schema::Function;
  const Sections parts(message, field_set({Proto::kInputFieldNumber, Proto::kOutputFieldNumber, Proto::kNodeFieldNumber,
                                           Proto::kValueInfoFieldNumber}));
  for (const std::string_view name : parts[Proto::kInputFieldNumber]) {
    detail::append_graph_input(graph, detail::define_value(graph, std::string(name)));
  }
  read_nodes(graph, parts[Proto::kNodeFieldNumber]);
  for (const std::string_view name : parts[Proto::kOutputFieldNumber]) read_output(graph, name, {});
  for (const std::string_view description : parts[Proto::kValueInfoFieldNumber]) read_description(graph, description);
}

void GraphReader::read_initializer(Graph& graph, const std::shared_ptr<const LazyTensor>& tensor,
                                   std::string_view message) {
  if (tensor->name().empty()) throw Error("an initializer has no name");
  if (const Value* first = detail::find_local(fields(graph), tensor->name());
      first != nullptr && first->initializer()) {
    if (are_identical(dynamic_cast<const LazyTensor&>(*first->initializer()), *tensor)) return;
    // ONNX Runtime takes the last of small tensors and the first of large ones.
    throw Error(tensor->place(), "it is stored twice, with different contents")
        .with_note("runtimes differ in which of the two they take; remove one from the file");
  }
  Value& value = graph.add_initializer(std::string(tensor->name()), tensor);
  for (const Field& field : Fields(message)) {
    if (field.number == schema::Tensor::kMetadataFieldNumber) read_metadata_entry(field.bytes(), value.metadata());
  }
}

// All outputs are defined first, so that a node may read what a later one computes.
void GraphReader::read_nodes(Graph& graph, const std::vector<std::string_view>& messages) {
  detail::GraphFields& own = fields(graph);
  own.nodes.reserve(messages.size());
  store_.reserve(messages.size());
  for (const std::string_view message : messages) define_node(graph, message);
  store_.positions_in_file.resize(store_.nodes.size(), detail::no_position);
  for (const Node* node : own.nodes) store_.positions_in_file[node->id()] = fields(*node).index;

  scopes_.resize(own.depth + 1);
  scopes_[own.depth] = {};
  for (Node* node : own.nodes) {
    scopes_[own.depth].node = fields(*node).index;
    at_place([&] { return node->place(); }, [&] { connect_node(*node); });
  }
  const Scope scope = std::exchange(scopes_[own.depth], {});
  if (scope.early_reader == nullptr) return;
  Diagnostic warning{scope.early_reader->place(),
                     fmt::format("the nodes are out of order: this one reads {}, which {} computes later",
                                 in_quotes(scope.late_value->name()), scope.late_value->producer()->place()),
                     {"they keep their numbers, but are analyzed and written in a sorted order"}};
  graph.sort();
  store_.warnings.push_back(std::move(warning));
}

void GraphReader::define_node(Graph& graph, std::string_view message) {
  using Proto = schema::Node;
  OpName op("");
  std::string_view name;
  size_t inputs = 0;
  output_names_.clear();
  for (const Field& field : Fields(message)) {
    switch (field.number) {
      case Proto::kInputFieldNumber: ++inputs; break;
      case Proto::kOutputFieldNumber: output_names_.push_back(field.bytes()); break;
      case Proto::kNameFieldNumber: name = field.bytes(); break;
      case Proto::kOpTypeFieldNumber: op.op_type = field.bytes(); break;
      case Proto::kDomainFieldNumber: op.domain = field.bytes(); break;
      case Proto::kOverloadFieldNumber: op.overload = field.bytes(); break;
      default: break;
    }
  }
  Node& node = store_.new_node(graph, op);
  detail::NodeFields& own = fields(node);
  own.name = name;
  own.source = message;
  own.inputs.reserve(inputs);
  own.outputs.reserve(output_names_.size());
  detail::link_node(node, nullptr);
  if (op.op_type.empty()) throw Error(node.place(), "it names no operator");
  for (const std::string_view output : output_names_) {
    Value* value = output.empty() ? nullptr : &store_.new_value(graph, std::string(output));
    if (value != nullptr && !detail::insert_name(fields(graph), *value)) {
      const Value& first = *graph.find(output);
      const std::string other = first.producer() != nullptr ? "an output of " + first.producer()->place()
                                : first.is_input()          ? "an input"
                                                            : "an initializer";
      throw Error(node.place(), fmt::format("the value {} is defined twice", in_quotes(output)))
          .with_note("it is also " + other);
    }
    detail::append_output(node, value);
  }
}

void GraphReader::connect_node(Node& node) {
  using Proto = schema::Node;
  detail::NodeFields& own = fields(node);
  boost::container::small_vector<std::string_view, 8> sources;
  const size_t earlier_movable = movable_count_;
  own.use_positions.reserve(own.inputs.capacity());
  for (const Field& field : Fields(own.source)) {
    if (field.number == Proto::kInputFieldNumber) {
      const std::string_view name = field.bytes();
      detail::append_input(node, name.empty() ? nullptr : &find_read_value(*own.graph, name, own.previous));
    } else if (field.number == Proto::kAttributeFieldNumber) {
      sources.push_back(field.bytes());
    } else if (field.number == Proto::kMetadataFieldNumber) {
      read_metadata_entry(field.bytes(), own.metadata);
    }
  }
  own.attributes.reserve(sources.size());
  own.attribute_sources.reserve(sources.size());
  for (const std::string_view source : sources) {
    // Short ones recur, and the nodes then share their tensors.
    const auto known = source.size() <= longest_shared_attribute ? attributes_.find(source) : attributes_.end();
    detail::append_attribute(
        node, known != attributes_.end() ? *known->second : read_attribute(*own.graph, &node, source), source);
    if (known == attributes_.end() && source.size() <= longest_shared_attribute && !own.has_subgraphs &&
        movable_count_ == earlier_movable)
      attributes_.emplace(source, &own.attributes.back());
  }
  own.is_self_contained = !own.has_subgraphs && movable_count_ == earlier_movable;
  if (own.attributes.size() > 1) detail::check_attributes(node.graph(), &node, own.attributes);
}

Value& GraphReader::find_read_value(Graph& graph, std::string_view name, const Node* previous) {
  // Most nodes read the one before them, and that is found without a look into a table too large for the cache.
  if (previous != nullptr && previous->output(0) != nullptr && previous->output(0)->name() == name) {
    return *fields(*previous).outputs[0];
  }
  Value* value = detail::find_visible(fields(graph), name);
  if (value == nullptr) throw Error(fmt::format("the value {} is not defined", in_quotes(name)));
  if (const Node* producer = value->producer()) {
    const detail::GraphFields& home = fields(value->graph());
    Scope& scope = scopes_[home.depth];
    if (fields(*producer).index >= scope.node && scope.early_reader == nullptr) {
      scope.early_reader = home.nodes[scope.node];
      scope.late_value = value;
    }
  }
  return *value;
}

void GraphReader::read_output(Graph& graph, std::string_view name, std::string_view message) {
  if (graph.find(name) == nullptr) {
    throw Error(fmt::format("the output {} of the graph {} is not defined", in_quotes(name), in_quotes(graph.name())));
  }
  Value& value = find_read_value(graph, name, nullptr);
  detail::append_graph_output(graph, value, message);
  describe(graph, value, message);
}

void GraphReader::read_description(Graph& graph, std::string_view message) {
  Value* value = detail::find_visible(fields(graph), described_name(message));
  fields(graph).descriptions.push_back({value, message});
  if (value != nullptr) describe(graph, *value, message);
}

// The first entry with a shape gives the type: inputs come before outputs, and those before value_info.
void GraphReader::describe(const Graph& graph, Value& value, std::string_view message) {
  detail::ValueFields& own = fields(value);
  SingularFields parts(field_set({schema::ValueInfo::kTypeFieldNumber}));
  for (const Field& field : Fields(message)) {
    parts.see(field);
    if (field.number == schema::ValueInfo::kMetadataFieldNumber) read_metadata_entry(field.bytes(), own.metadata);
    if (field.number != schema::ValueInfo::kTypeFieldNumber) continue;
    at_place([&] { return "value " + in_quotes(own.name); },
             [&] {
               const Type& type = types_.read(field.bytes());
               const bool says_more = own.type.kind == Type::Kind::Unknown ||
                                      (!own.is_input && !own.type.shape && type.shape && type.kind == own.type.kind);
               if (says_more && own.graph == &graph) own.type = type;
             });
  }
}

}  // namespace onnxray::io
