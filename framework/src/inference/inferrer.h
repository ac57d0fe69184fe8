#pragma once

// The walk over a model's graphs that ShapeInference presents.

#include <mutex>
#include <unordered_map>
#include <unordered_set>

#include "algebra/effort.h"
#include "graph/store.h"
#include "inference/declarations.h"
#include "inference/memo.h"
#include "inference/rule_call.h"
#include "inference/size_limits.h"
#include "inference/symbols.h"

namespace onnxray::inference {

/// Ends the whole pass, even from a subgraph that may never run.
struct Abort {
  Error error;
};

/// What is known of one value.
struct Slot {
  const Inferred* value = nullptr;  ///< a Memo::Shared, or else its own; null before the first store
  uint32_t version = 0;             ///< of the facts that its own was last simplified with
  bool is_shared = false;
  bool unruled = false;  ///< its rank is unknown for want of a shape rule
  bool rank_varies = false;
};

/// One inference of one graph.
struct Scope {
  const Graph* graph;
  std::shared_ptr<Facts> facts;
  Scope* outer = nullptr;
  bool certain = true;  ///< it runs whenever `outer` does
  bool repeats = false;
  size_t earlier_symbols = 0;
  const Node* current = nullptr;  ///< the node that was last begun
};

class Inferrer {
 public:
  /// Why a subgraph cannot run: for its sizes, or whatever they are.
  enum class Failure { None, OfSize, OfRank };

  Inferrer(const Registry& registry, const Model& model, InferenceOptions options);
  Inferrer(const Inferrer&) = delete;
  Inferrer& operator=(const Inferrer&) = delete;

  // For ShapeInference.
  void infer_model();
  void seed(const Value& value, Type type);
  void infer_main_node(const Node& node);
  [[nodiscard]] const Inferred& operator[](const Value& value) const { return known(slots_[value]); }
  [[nodiscard]] const Facts& facts(const Graph& graph) const;
  [[nodiscard]] const std::vector<Requirement>& demands() const { return demands_; }
  [[nodiscard]] std::span<const Requirement> demands(const Graph& subgraph) const;
  [[nodiscard]] const std::vector<Diagnostic>& warnings() const { return warnings_; }
  [[nodiscard]] const Loss* loss(const Node& node) const;
  [[nodiscard]] bool may_run(const Graph& graph) const;
  [[nodiscard]] bool checks_data(const Node& node) const { return data_checks_.contains(&node); }
  [[nodiscard]] bool misleads_loaders(const Node& node) const { return misleading_.contains(&node); }
  void add_misleading(const Node& node) {
    ++node_effects_;
    misleading_.insert(blamed(node));
  }

  // In premises.cpp.
  [[nodiscard]] const InputSignature& inputs() const { return inputs_; }
  [[nodiscard]] const std::vector<std::pair<std::string, Interval>>& input_dims() const { return input_dims_; }
  /// The symbol or number that an input dimension stands for; unknown for other names.
  [[nodiscard]] Dim find_input_dim(std::string_view name) const;
  [[nodiscard]] Assumptions assumptions() const;
  /// Null if this inferrer took nothing for granted that a strict one would not.
  std::shared_ptr<Inferrer> strict();
  const Declarations& declarations();

  // For Declarations.
  [[nodiscard]] const Model& model() const { return model_; }
  [[nodiscard]] const Symbols& symbols() const { return symbols_; }
  [[nodiscard]] Failure failure(const Graph& graph) const;
  /// Whether the node takes nothing but the shape from its first input.
  [[nodiscard]] bool reads_only_shape(const Node& node) const;
  [[nodiscard]] bool rank_varies(const Value& value) const { return slots_[value].rank_varies; }
  [[nodiscard]] bool keeps_declared_sizes(const Value& value) const { return kept_graphs_.contains(&value.graph()); }

  // For the rules.
  [[nodiscard]] Symbols& symbols() { return symbols_; }
  [[nodiscard]] SizeLimits& limits() {
    ++node_effects_;
    return limits_;
  }
  [[nodiscard]] InferenceOptions::Premises premises() const { return options_.premises; }
  [[nodiscard]] bool believes_declarations() const;
  /// The node of the model that `node` is, or was expanded from.
  [[nodiscard]] const Node* blamed(const Node& node) const {
    return outermost_call_ != nullptr ? outermost_call_ : &node;
  }
  /// Learns what is not yet known to hold. Returns false if it cannot.
  bool require(Scope& scope, const Condition& condition, const Node& node, std::string reason);
  Dim make_size(Scope& scope, Loss origin, const Dim& at_most = Dim::unknown());
  void warn(const Node& node, std::string message);
  SubgraphExit infer_subgraph(RuleCall& call, const Graph& graph, SubgraphEntry entry);
  /// Sets the call's outputs to those of `body`, which is an expansion of its node over the operators of `registry`.
  void infer_body(RuleCall& call, const Graph& body, const Registry& registry);
  bool can_go_on(RuleCall& call, const SubgraphExit& exit);
  std::vector<Dim> keep_declared_sizes(const Graph& graph);

 private:
  // In inferrer.cpp: passes, and the inputs that they start from.
  void start_pass();
  void run_pass();
  [[nodiscard]] Type input_type(const Value& input, const Type& declared, bool in_container);
  bool learn(Scope& scope, const Condition& condition);

  // In premises.cpp.
  [[nodiscard]] bool is_strict() const { return options_.premises == InferenceOptions::Premises::Strict; }
  [[nodiscard]] Dim axis_size(const InputSignature::Axis& axis) const;
  /// The whole model under other premises. `proved` is the strict one, if that is known.
  [[nodiscard]] std::shared_ptr<Inferrer> variant(InferenceOptions::Premises premises,
                                                  Inferrer* proved = nullptr) const;
  void name_axes();
  /// Returns whether some axes that shared a name no longer do.
  bool separate_unlike_axes(bool has_failed);
  [[nodiscard]] Error explained(const Error& error) const;
  void bound_inner_dims();

  // In subgraphs.cpp.
  [[nodiscard]] Failure kind_of_failure(Scope& scope, const Node& node);

  // In nodes.cpp.
  void infer_graph(Scope& scope, std::vector<Inferred> inputs);
  void infer_node(Scope& scope, const Node& node);
  void apply_rule(Scope& scope, const Node& node, const Operator& definition);
  Scope enter_body(Scope& scope, const Node& call, const Graph& body, std::vector<Inferred> inputs);
  void infer_call(Scope& scope, const Node& call);
  void skip_unknown_operator(Scope& scope, const Node& node);
  RuleCall::Input read(Scope& scope, const Value& value, std::forward_list<Inferred>& copies);
  Inferred copy_of(Scope& scope, const Value& value);
  [[nodiscard]] const Inferred& known(const Slot& slot) const { return slot.value != nullptr ? *slot.value : nothing_; }
  /// The slot's value in a form that may be changed.
  Inferred& own(Slot& slot);
  /// Simplifies the slot's value, unless nothing has been learnt since the last time.
  void refresh(Slot& slot, const Facts& facts);
  [[nodiscard]] algebra::ProofBudget budget();
  void store(Scope& scope, const Value& value, Inferred inferred);
  void complete_sizes(Scope& scope, const Node& node, Inferred& value);
  void complete_sizes(Scope& scope, const Node& node, Type& type);

  // In declared.cpp: the shapes that the file declares.
  Dim parse_declared(const Dim& declared);
  Type believe(Scope& scope, const Node& node, const Type& declared);
  void take_from_file(Scope& scope, const Node& node, const Value& value, bool lacks_rule);
  void mark_unproved(const Node& node, const Operator& definition);
  bool contradicts(const Facts& facts, const Type& proved, const Type& declared);
  void check_declarations(const std::vector<const Value*>& values);

  // In annotation.cpp: the final form of the results.
  void finish();
  void abbreviate(const std::vector<const Value*>& values);
  void name_symbols(const std::vector<const Value*>& values);

  const Registry* registry_;  ///< another inside an operator's body
  const Model& model_;
  const Inferred nothing_;
  InferenceOptions options_;
  InputSignature inputs_;
  std::vector<std::pair<std::string, Interval>> input_dims_;
  std::map<std::string, Dim, std::less<>> input_sizes_;
  /// It serves another inferrer, which has checked the options, and it believes no declaration.
  bool is_variant_ = false;
  std::vector<std::pair<const Value*, Type>> seeds_;

  // The state of one pass.
  ValueMap<Slot> slots_;
  std::deque<Inferred> own_values_;
  Memo memo_;  ///< for the scopes that have the main graph's facts
  Scope main_;
  Symbols symbols_;
  /// By `graph_key`, which holds for each expansion of a call.
  std::unordered_map<uint64_t, std::shared_ptr<Facts>> subgraph_facts_;
  SizeLimits limits_;
  /// The subgraphs that never run.
  std::unordered_map<uint64_t, Failure> dead_graphs_;
  std::unordered_set<const Graph*> kept_graphs_;
  std::unordered_set<const Node*> data_checks_;
  std::unordered_set<const Node*> misleading_;
  std::unordered_map<const Node*, Loss> losses_;
  std::vector<Requirement> demands_;
  std::unordered_map<uint64_t, std::vector<Requirement>> subgraph_demands_;
  std::vector<Diagnostic> warnings_;
  Names warned_;
  std::unordered_map<Dim, Dim> parsed_names_;
  std::unordered_map<Dim, Dim> believed_names_;
  bool has_believed_ = false;
  const Node* outermost_call_ = nullptr;
  /// Nodes are being inferred only to see whether they fail.
  bool is_trial_ = false;
  bool may_look_ahead_ = false;
  uint32_t version_ = 0;       ///< grows whenever something is learnt
  uint64_t node_effects_ = 0;  ///< counts what rules have done besides setting outputs and making up symbols
  int64_t content_budget_ = 0;
  int64_t visits_left_ = 0;
  int64_t proof_steps_left_ = 0;

  // The same model under other premises, made on request.
  std::recursive_mutex variants_mutex_;
  std::shared_ptr<Inferrer> strict_;
  std::shared_ptr<Inferrer> spelling_;
  std::unique_ptr<const Declarations> declarations_;
};

/// Applies `change` to each dimension in `type`, and returns whether one changed.
bool change_dims(Type& type, const std::function<Dim(const Dim&)>& change);
Type without_shape(Type type);
/// Simplifies all that is known of a value, and returns whether that changed it.
bool simplify(const Facts& facts, Inferred& value);

}  // namespace onnxray::inference
