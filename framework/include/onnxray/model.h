#pragma once

#include <map>

#include "onnxray/diagnostics.h"
#include "onnxray/graph.h"

namespace onnxray {

/// The version of each imported domain; ai.onnx is the empty name.
using Opsets = std::map<std::string, int, std::less<>>;

/// A function that a model defines.
struct Function {
  std::string domain;
  std::string name;
  std::string overload;
  /// The attributes that a caller may pass; one with a value has that default.
  std::vector<Attribute> attributes;
  /// Its graph is the function's body, under the function's own opsets.
  std::shared_ptr<const Model> body;
};

/// An ONNX model. It owns its graphs, nodes and values, whose addresses stay the same when it is moved.
class ONNXRAY_API Model {
 public:
  /// An empty model, to be built through `graph()`.
  explicit Model(Opsets opsets = {{"", 21}}, int64_t ir_version = 10);
  Model(Model&& other) noexcept;
  Model& operator=(Model&& other) noexcept;
  ~Model();

  /// Maps the file; weights stay in it until they are needed. Throws Error if it is no valid model.
  static Model load(const std::string& path);
  /// Parses a copy of `bytes`.
  static Model from_bytes(std::string_view bytes);
  /// Writes the whole file or none of it. `path` may be the file that was loaded.
  void save(const std::string& path) const;
  [[nodiscard]] std::string to_bytes() const;
  /// An independent model that shares the weights.
  [[nodiscard]] Model clone() const;

  [[nodiscard]] const Graph& graph() const;
  [[nodiscard]] Graph& graph();
  /// The main graph and all subgraphs, each before those inside it.
  [[nodiscard]] std::vector<const Graph*> graphs() const;
  [[nodiscard]] int64_t ir_version() const;
  [[nodiscard]] const Opsets& opsets() const;
  [[nodiscard]] const Metadata& metadata() const;
  [[nodiscard]] Metadata& metadata();
  /// What was odd but acceptable in the file.
  [[nodiscard]] const std::vector<Diagnostic>& warnings() const;

  [[nodiscard]] const std::vector<Function>& functions() const;
  /// The function that `call` names, or null. `call` may be in a function's body or in an expansion.
  [[nodiscard]] const Function* find_function(const Node& call) const;
  /// The body of the function that `call` names, with the attributes of the call filled in. It has all of the
  /// function's inputs, but nodes omit those that the call omits; and it has this model's functions.
  [[nodiscard]] Model expand(const Node& call) const;

  /// One more than the largest id.
  [[nodiscard]] size_t node_capacity() const;
  [[nodiscard]] size_t value_capacity() const;
  /// The changeable form of a part of this model.
  [[nodiscard]] Node& edit(const Node& node);
  [[nodiscard]] Value& edit(const Value& value);
  [[nodiscard]] Graph& edit(const Graph& graph);
};

/// A T for each node or each value of a model, subgraphs included.
template <class Key, class T> class IdMap {
 public:
  IdMap() = default;
  explicit IdMap(const Model& model, const T& initial = {})
      : slots_(std::is_same_v<Key, Node> ? model.node_capacity() : model.value_capacity(), Slot{initial}) {}

  const T& operator[](const Key& key) const { return slots_.at(key.id()).content; }
  T& operator[](const Key& key) { return slots_.at(key.id()).content; }

 private:
  struct Slot {  // keeps std::vector<bool> away
    T content;
  };
  std::vector<Slot> slots_;
};

template <class T> using NodeMap = IdMap<Node, T>;
template <class T> using ValueMap = IdMap<Value, T>;

}  // namespace onnxray
