#pragma once

// Not for users: this may change in any release.
// The private state of Value, Node and Graph. It is here only so that their accessors can be inline.
// A `source` is the message that a part was read from; saving copies from it all that the part does not hold.

#include <atomic>
#include <memory_resource>
#include <utility>

#include "onnxray/attribute.h"
#include "onnxray/metadata.h"

namespace onnxray {

class Node;
class Value;

/// Input `index` of `node`, which may be in a subgraph of the value's own graph.
struct Use {
  Node* node;
  size_t index;
};

namespace detail {

class IdSpace;
struct Store;

/// Shared by all of a model's nodes that use one operator.
struct OperatorId {
  std::string domain;
  std::string op_type;
  std::string overload;
  int opset = 0;
  /// What `Registry::find_operator` last found: the registry's edition, and one more than the definition's position.
  mutable std::atomic<uint64_t> resolved = 0;
};

struct ValueFields {
  explicit ValueFields(std::pmr::memory_resource* arena) : uses(arena), metadata(arena) {}

  uint64_t scope = 0;  ///< that of its model
  uint32_t id = 0;
  uint32_t output_index = 0;
  uint32_t output_listings = 0;
  bool is_input = false;
  bool redeclared = false;
  bool removed = false;
  Graph* graph = nullptr;
  Node* producer = nullptr;
  TensorPtr initializer;
  std::string name;
  std::pmr::vector<Use> uses;
  Type type;
  Metadata metadata;
};

struct NodeFields {
  explicit NodeFields(std::pmr::memory_resource* arena)
      : inputs(arena),
        outputs(arena),
        attributes(arena),
        attribute_sources(arena),
        use_positions(arena),
        metadata(arena) {}

  uint64_t scope = 0;
  uint32_t id = 0;
  uint32_t index = 0;
  const OperatorId* op = nullptr;
  Graph* graph = nullptr;
  std::pmr::vector<Value*> inputs;
  std::pmr::vector<Value*> outputs;
  bool has_subgraphs = false;
  bool is_self_contained = false;  ///< its source has no graph, and no tensor that saving may move
  bool relabeled = false;          ///< its name or operator is not that of its source
  bool removed = false;
  std::pmr::vector<Attribute> attributes;
  std::pmr::vector<std::string_view> attribute_sources;
  std::pmr::vector<uint32_t> use_positions;  ///< where each input's use list has this node
  Node* previous = nullptr;
  Node* next = nullptr;
  std::string name;
  Metadata metadata;
  std::string_view source;
};

/// An entry of a file's value_info. `value` is null if it names none.
struct Description {
  Value* value;
  std::string_view source;
};

/// A slot of the hash table of a graph's names.
struct NameSlot {
  uint32_t hash = 0;
  uint32_t id_after = 0;  ///< one more than the value's id; 0 in a free slot
};

struct GraphFields {
  uint32_t id = 0;
  uint32_t depth = 0;
  bool removed = false;
  Store* store = nullptr;
  Graph* enclosing = nullptr;
  Node* parent = nullptr;
  std::string name;

  // Edits work on the linked list, in constant time; the arrays catch up when they are next read.
  Node* first = nullptr;
  Node* last = nullptr;
  mutable std::vector<Node*> nodes;
  mutable std::vector<Value*> initializers;
  mutable std::atomic<bool> stale = false;
  mutable bool relinked = false;

  std::vector<Value*> inputs;
  std::vector<Value*> outputs;
  std::vector<std::string_view> input_sources;
  std::vector<std::string_view> output_sources;
  std::vector<Description> descriptions;
  std::vector<NameSlot> names;
  size_t name_count = 0;
  Metadata metadata;
  std::string_view source;
};

}  // namespace detail
}  // namespace onnxray
