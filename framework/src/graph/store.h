#pragma once

// What a Model owns, and the steps that its edits and the file reader are made of.

#include <mutex>
#include <tuple>
#include <unordered_map>

#include "graph/arena.h"
#include "onnxray/model.h"

namespace onnxray::io {
struct Source;
}  // namespace onnxray::io

namespace onnxray::detail {

/// Domain, name and overload.
using OperatorKey = std::tuple<std::string_view, std::string_view, std::string_view>;

struct OperatorKeyHash {
  size_t operator()(const OperatorKey& key) const {
    const std::hash<std::string_view> hash;
    const auto& [domain, name, overload] = key;
    return hash(name) + (domain.empty() ? 0 : 31 * hash(domain)) + (overload.empty() ? 0 : 961 * hash(overload));
  }
};

/// A model's functions, which it shares with its clones and expansions.
struct FunctionTable {
  std::vector<Function> list;
  std::unordered_map<OperatorKey, size_t, OperatorKeyHash> positions;
  bool as_read = false;  ///< the sources of the bodies still have the right names and attributes

  [[nodiscard]] const Function* find(const Node& call) const;
};

inline constexpr uint32_t no_position = ~uint32_t{0};

/// The parts of a model that a clone copies as they are.
struct ModelHeader {
  /// Tells its ids from those of other models. That of a call's body follows from the call's place.
  uint64_t scope = 0;
  uint64_t root_scope = 0;  ///< of the model that it is, or is a body in
  ModelLimits limits;
  int64_t ir_version = 0;
  Opsets opsets;
  bool opsets_as_read = false;
  bool is_rewritten = false;                ///< so the names in what is copied from the file may be stale
  std::vector<uint32_t> positions_in_file;  ///< by id, for the nodes that were read
  std::string producer;
  std::vector<Diagnostic> warnings;
  std::shared_ptr<const FunctionTable> functions;
  std::string path;  ///< of the file that it was loaded from
  std::string_view source;
  std::vector<std::shared_ptr<const io::Source>> source_owners;
};

struct Store : ModelHeader {
  Store() = default;
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;
  ~Store();

  /// Makes room for so many nodes, with an output each.
  void reserve(size_t node_count);
  Graph& new_graph(Graph* enclosing, std::string name);
  /// The node is in no list yet.
  Node& new_node(Graph& graph, const OpName& op);
  /// The value has no name in the graph's table yet.
  Value& new_value(Graph& graph, std::string name);
  const OperatorId& intern(const OpName& op);

  Model* model = nullptr;
  Metadata metadata;
  Arena arena;
  /// Places for the next ones. Passes over a graph are faster if like parts lie side by side.
  std::span<Node> spare_nodes;
  std::span<Value> spare_values;
  /// By id. Removed ones stay.
  std::vector<Node*> nodes;
  std::vector<Value*> values;
  std::vector<std::unique_ptr<Graph>> graphs;
  std::unordered_map<OperatorKey, std::unique_ptr<OperatorId>, OperatorKeyHash> operators;
  /// Every name in any graph, with the last number that was put behind it. Empty until a fresh name is asked for.
  std::unordered_map<std::string, size_t> taken_names;
  std::mutex refresh_mutex;
  bool is_as_read = false;  ///< but for metadata and declared types

  const Node* caller = nullptr;
  std::unordered_map<size_t, Model> bodies;  ///< by the id of the call
  bool has_stale_bodies = false;             ///< set by each edit that may change one
  std::mutex bodies_mutex;
};

struct Access {
  static ValueFields& of(Value& value) { return value.fields_; }
  static NodeFields& of(Node& node) { return node.fields_; }
  static GraphFields& of(Graph& graph) { return graph.fields_; }
  static Store& of(Model& model) { return *model.store_; }
  static const ValueFields& of(const Value& value) { return value.fields_; }
  static const NodeFields& of(const Node& node) { return node.fields_; }
  static const GraphFields& of(const Graph& graph) { return graph.fields_; }
  static const Store& of(const Model& model) { return *model.store_; }

  template <class Part> static Part* create(Arena& arena, std::span<Part>& spare) {
    void* place =
        spare.empty() ? arena.allocate(sizeof(Part), alignof(Part)) : std::exchange(spare, spare.subspan(1)).data();
    return new (place) Part(&arena);
  }
  static std::unique_ptr<Graph> create_graph() { return std::unique_ptr<Graph>(new Graph); }

  /// These are for `take_record`.
  static std::string_view records(const Metadata& metadata) { return metadata.records_; }
  static std::string_view records_from_file(const Metadata& metadata) {
    return records(metadata).substr(0, metadata.from_file_);
  }
  static std::string_view records_set(const Metadata& metadata) {
    return records(metadata).substr(metadata.from_file_);
  }
  static void add_from_file(Metadata& metadata, std::string_view key, std::string_view value) {
    metadata.append(key, value);
    metadata.from_file_ = metadata.records_.size();
  }
  static void copy_exactly(const Metadata& from, Metadata& to) {
    to.records_ = from.records_;
    to.from_file_ = from.from_file_;
  }
};

template <class Part> auto& fields(Part& part) { return Access::of(part); }

/// Spreads the bits of a number, as SplitMix64 does.
inline uint64_t scrambled(uint64_t bits) {
  bits = (bits ^ (bits >> 30U)) * 0xBF58476D1CE4E5B9U;
  bits = (bits ^ (bits >> 27U)) * 0x94D049BB133111EBU;
  return bits ^ (bits >> 31U);
}

/// Names a graph alike in a model and its clones, and in each expansion of one call.
inline uint64_t graph_key(const Graph& graph) { return fields(graph).store->scope + fields(graph).id; }

/// How often `NodeContext::node` has been called on this thread.
uint64_t& node_requests();

inline void note_edit(const Graph& graph) {
  fields(graph).store->has_stale_bodies = true;
  fields(graph).store->is_as_read = false;
}

inline std::string_view canonical_domain(std::string_view domain) { return domain == "ai.onnx" ? "" : domain; }

template <class Visit> void for_each_graph(const AttributeValue& value, const Visit& visit) {
  if (const auto* graph = std::get_if<Graph*>(&value)) {
    visit(*graph);
  } else if (const auto* graphs = std::get_if<std::vector<Graph*>>(&value)) {
    for (Graph* each : *graphs) visit(each);
  }
}

// The table of a graph's own names.

void reserve_names(GraphFields& graph, size_t count);
/// False if the name is taken.
[[nodiscard]] bool insert_name(GraphFields& graph, const Value& value);
void erase_name(GraphFields& graph, const Value& value);
Value* find_local(const GraphFields& graph, std::string_view name);
/// Also looks in the enclosing graphs.
Value* find_visible(const GraphFields& graph, std::string_view name);

// Steps that keep the links right.

/// A new value with its name in the table. Throws Error if that is empty or taken.
Value& define_value(Graph& graph, std::string name);
/// Null for an omitted value. Throws Error unless `graph` can see it.
Value* resolve(const Graph& graph, const ValueRef& reference);
void append_input(Node& node, Value* value);
void append_output(Node& node, Value* value);
void replace_input(Node& node, size_t index, Value* value);
void append_graph_input(Graph& graph, Value& value, std::string_view source = {});
void append_graph_output(Graph& graph, Value& value, std::string_view source = {});
/// Puts `node` in front of `before`, or at the end.
void link_node(Node& node, Node* before);
void discard_value(Value& value);
void discard_graph(Graph& graph);
/// Throws Error unless each graph in `attributes` may become a subgraph of `node`, which is null if it is yet to be
/// made.
void check_attributes(const Graph& graph, const Node* node, std::span<const Attribute> attributes);
void append_attribute(Node& node, Attribute attribute, std::string_view source = {});

/// Throws Error for a function that is defined twice or calls itself, and if calls in `graph` go past the limits.
std::shared_ptr<FunctionTable> make_function_table(std::vector<Function> functions, const Graph& graph);

}  // namespace onnxray::detail
