#pragma once

// The walk over a model's graphs that ShapeInference presents.

#include <mutex>
#include <unordered_map>

#include "inference/assumptions.h"
#include "inference/step.h"

namespace onnxray::inference {

/// Ends the whole pass, even from a subgraph that may never run: with `error`, or else to start it again.
struct Abort {
  std::optional<Error> error;
};

/// What is known of the values of the model, or of one expanded call of a function.
struct Frame {
  struct Slot {
    Inferred value;
    uint32_t version = 0;  ///< of the facts that it was last simplified with
    bool unruled = false;  ///< its rank is unknown for want of a shape rule
  };

  explicit Frame(const Model& model) : model(&model), slots(model) {}

  const Model* model;
  ValueMap<Slot> slots;
};

/// One inference of one graph.
struct Scope {
  const Graph* graph;
  Frame* frame;
  std::shared_ptr<Facts> facts;
  Scope* outer = nullptr;
  bool certain = true;  ///< it runs whenever `outer` does
  bool repeats = false;
  size_t earlier_symbols = 0;
};

class Engine {
 public:
  Engine(const Registry& registry, const Model& model, InferenceOptions options);
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;

  // For ShapeInference.
  void infer_model();
  void seed(const Value& value, Type type);
  void infer_main_node(const Node& node);
  [[nodiscard]] const Inferred& operator[](const Value& value) const { return frame_.slots[value].value; }
  [[nodiscard]] const Facts& facts(const Graph& graph) const;
  [[nodiscard]] const std::vector<Requirement>& demands() const { return demands_; }
  [[nodiscard]] const std::vector<Diagnostic>& warnings() const { return warnings_; }
  [[nodiscard]] const Loss* loss(const Node& node) const;
  /// In annotation.cpp.
  [[nodiscard]] Type declaration(const Value& value) const;

  // For the steps.
  [[nodiscard]] Symbols& symbols() { return symbols_; }
  [[nodiscard]] Assumptions& assumptions() { return assumptions_; }
  /// The node of the model that `node` is, or was expanded from.
  [[nodiscard]] const Node* blamed(const Node& node) const { return call_ != nullptr ? call_ : &node; }
  /// Learns what is not yet known to hold. Returns false if it cannot.
  bool require(Scope& scope, const Condition& condition, const Node& node, std::string reason);
  Dim make_size(Scope& scope, Loss origin, const Dim& at_most = Dim::unknown());
  void note_extension(const Step& step, size_t input, size_t axis);
  void warn(const Node& node, std::string message);
  SubgraphExit infer_subgraph(Step& step, const Graph& graph, SubgraphEntry entry);

 private:
  // In engine.cpp: passes, and the inputs that they start from.
  void start_pass();
  void run_passes();
  [[nodiscard]] Error explained(const Error& error) const;
  [[nodiscard]] Type input_type(const Value& input, const Type& declared, bool in_container);
  bool learn(Scope& scope, const Condition& condition);

  // In nodes.cpp.
  void infer_graph(Scope& scope, std::vector<Inferred> inputs);
  void infer_node(Scope& scope, const Node& node);
  void apply_rule(Scope& scope, const Node& node, const Operator& definition);
  void infer_call(Scope& scope, const Node& call);
  void skip_unknown_operator(Scope& scope, const Node& node);
  Step::Input read(Scope& scope, const Value& value, std::forward_list<Inferred>& copies) const;
  Inferred copy_of(Scope& scope, const Value& value) const;
  void store(Scope& scope, const Value& value, Inferred inferred);
  void complete_sizes(Scope& scope, const Node& node, Inferred& value);
  void complete_sizes(Scope& scope, const Node& node, Type& type);

  // In declared.cpp: the shapes that the file declares.
  Dim parse_declared(const Dim& declared);
  Type believe(Scope& scope, const Node& node, const Type& declared);
  void take_from_file(Scope& scope, const Node& node, const Value& value, bool lacks_rule);
  bool contradicts(const Facts& facts, const Type& proved, const Type& declared);
  void check_declarations(const std::vector<const Value*>& values);

  // In annotation.cpp: the final form of the results.
  void finish();
  void abbreviate(const std::vector<const Value*>& values);
  void name_symbols(const std::vector<const Value*>& values);
  [[nodiscard]] Type written(const Type& type) const;

  const Registry& registry_;
  const Model& model_;
  InferenceOptions options_;
  Assumptions assumptions_;
  std::vector<std::pair<const Value*, Type>> seeds_;

  // The state of one pass.
  Frame frame_;
  Scope main_;
  Symbols symbols_;
  std::unordered_map<const Graph*, std::shared_ptr<Facts>> subgraph_facts_;
  std::unordered_map<const Node*, Loss> losses_;
  std::vector<Requirement> demands_;
  std::vector<Diagnostic> warnings_;
  Names warned_;
  std::unordered_map<Dim, Dim> parsed_names_;
  std::unordered_map<Dim, Dim> believed_names_;
  const Node* call_ = nullptr;
  uint32_t version_ = 0;  ///< grows whenever something is learnt
  int64_t content_budget_ = 0;
  int64_t visits_left_ = 0;

  /// What to do on finding that an input dimension may be 0, though the pass took it to be at least 1.
  enum class OnExtension { Ignore, RestartNow, RestartLater } on_extension_ = OnExtension::Ignore;
  Names extended_;

  mutable std::mutex spelling_mutex_;
  mutable std::unordered_map<Dim, Dim> spellings_;
};

/// Applies `change` to each dimension in `type`, and returns whether one changed.
bool change_dims(Type& type, const std::function<Dim(const Dim&)>& change);
/// Simplifies all that is known of a value, and returns whether that changed it.
bool simplify(const Facts& facts, Inferred& value);

}  // namespace onnxray::inference
