#pragma once

#include <map>

#include "onnxray/diagnostics.h"
#include "onnxray/id_map.h"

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

/// What a model may ask for. Loading refuses one that goes past a limit.
struct ModelLimits {
  size_t nesting = 48;                ///< subgraphs inside subgraphs, through function calls too
  size_t call_depth = 48;             ///< functions that call functions
  size_t expanded_nodes = 1'000'000;  ///< that expanding all calls would add
  size_t rank = 64;                   ///< of a stored tensor or declared type
};

struct SaveOptions {
  /// If the file would be larger, its weights go into a second one. The default is the most that protobuf reads.
  uint64_t max_file_bytes = (uint64_t{1} << 31) - 1;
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
  static Model load(const std::string& path, const ModelLimits& limits = {});
  /// Parses a copy of `bytes`.
  static Model from_bytes(std::string_view bytes, const ModelLimits& limits = {});
  /// Writes the whole file or none of it. `path` may be the file that was loaded.
  /// External data that `path` could not reach is copied to `path` + ".data".
  void save(const std::string& path, const SaveOptions& options = {}) const;
  /// The bytes of the file. References to external data stay as they are.
  [[nodiscard]] std::string to_bytes() const;
  /// An independent model that shares the weights. Its nodes and values have the same ids.
  [[nodiscard]] Model clone() const;

  [[nodiscard]] const Graph& graph() const;
  [[nodiscard]] Graph& graph();
  /// The main graph and all subgraphs, each before those inside it.
  [[nodiscard]] std::vector<const Graph*> graphs() const;
  [[nodiscard]] int64_t ir_version() const;
  void set_ir_version(int64_t version);
  [[nodiscard]] const Opsets& opsets() const;
  /// Imports a domain, or another version of it. Nodes are not converted.
  void set_opset(std::string_view domain, int version);
  /// The name and version of the tool that wrote it; empty if the file does not say.
  [[nodiscard]] const std::string& producer() const;
  [[nodiscard]] const Metadata& metadata() const;
  [[nodiscard]] Metadata& metadata();
  /// What was odd but acceptable in the file.
  [[nodiscard]] const std::vector<Diagnostic>& warnings() const;

  [[nodiscard]] const std::vector<Function>& functions() const;
  /// Throws Error if two have one name and overload, or if one calls itself, even through others.
  void set_functions(std::vector<Function> functions);
  /// The function that `call` names, or null. `call` may be in a function's body or in an expansion.
  [[nodiscard]] const Function* find_function(const Node& call) const;
  /// The body of the function that `call` names, with the attributes of the call filled in. It has all of the
  /// function's inputs, but nodes omit those that the call omits; and it has this model's functions.
  /// If the call passes graphs that capture values, `call.captures()` follow as further inputs.
  /// Each call has a body of its own, so a NodeMap, a ValueMap or an analysis's result can be asked about its parts.
  /// It is made on the first request, from any thread, and holds until the model is edited.
  [[nodiscard]] const Model& body_of(const Node& call) const;
  /// A copy of that body, which outlasts edits.
  [[nodiscard]] Model expand(const Node& call) const;
  /// The call whose `body_of` this is; otherwise null.
  [[nodiscard]] const Node* caller() const;

  /// One more than the largest id.
  [[nodiscard]] size_t node_capacity() const;
  [[nodiscard]] size_t value_capacity() const;
  /// The changeable form of a part of this model.
  [[nodiscard]] Node& edit(const Node& node);
  [[nodiscard]] Value& edit(const Value& value);
  [[nodiscard]] Graph& edit(const Graph& graph);
  /// `hint`, or `hint` with a number: a name that no value in any graph has, and that was not given out before.
  [[nodiscard]] std::string fresh_name(std::string_view hint);

 private:
  friend detail::Access;
  std::unique_ptr<detail::Store> store_;
};

}  // namespace onnxray
