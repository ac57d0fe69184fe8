#pragma once

#include "diff/layers.h"
#include "onnxray/inference.h"
#include "onnxray/rounding.h"

namespace onnxray::terms {

/// Gives each value of one model a term. It reads the model and its shapes, and uses no rewrite.
class Numbering {
 public:
  struct Subject {
    const Registry& registry;
    const Model& model;
    /// Null if inference has refused the model.
    const ShapeInference* shapes;
    /// Whether the table's facts are this model's. The other's symbols are kept apart until a term ties them to those.
    bool owns_facts;
  };

  /// No term rounds otherwise than its node if `rounding` is null.
  Numbering(Table& table, Layers& layers, const Subject& subject, const RoundingReach* rounding)
      : table(table), layers(layers), subject_(subject), rounding_(rounding), terms_(subject.model) {}

  /// Says what a symbol of this model's shapes stands for.
  void define(const Dim& symbol, const Dim& size);
  /// Numbers a graph from the terms of its inputs, and gives those of its outputs.
  std::vector<Term> enter(const Graph& graph, std::span<const Term> inputs);

  [[nodiscard]] const Subject& subject() const { return subject_; }
  const Term& operator[](const Value& value) const { return terms_[value]; }
  /// A size of this model in the table's symbols.
  [[nodiscard]] Dim translated(const Dim& size) const;
  /// What inference has proved of the value's shape. Nothing if a symbol is new, unless `may_be_new`.
  [[nodiscard]] std::optional<Shape> proved_shape(const Value& value, bool may_be_new) const;
  [[nodiscard]] ElementType proved_type(const Value& value) const;
  /// A term with the number `id`, and what is proved of the value.
  Term opaque(size_t id, const Value& value);
  /// The operator and its attributes, with their defaults.
  std::string signature(const Node& node, const Operator* definition);
  /// That, and the terms of its inputs.
  Key key_of(const Node& node, const Operator* definition);

  /// Stands for the conditions under which the nodes at hand run. The shapes in a branch may hold only there, so each
  /// key under which a shape is kept has this in it.
  [[nodiscard]] size_t scope() const { return scope_; }
  /// The graphs that were numbered with their shapes, each with its scope.
  std::vector<std::pair<const Graph*, size_t>> scopes;

  /// Notes that `node` computes the function with the number `id`, which may not be defined for all operands.
  void applies(const Node& node, size_t id);
  /// The numbers of those functions, each joined with its scope, and their nodes if they may fail on some data.
  std::map<size_t, const Node*> applied;

  Table& table;
  Layers& layers;

 private:
  /// Null inside a loop, whose shapes rest on its whole body.
  [[nodiscard]] const Inferred* inferred(const Value& value) const;
  [[nodiscard]] bool is_known(const Dim& size) const;
  [[nodiscard]] bool may_round(const Node& node) const;
  void learn_sizes(const Value& value);
  void add(Key& key, const AttributeValue& value);
  void add_body(Key& key, const Graph& body);
  void add_branch(Key& key, const Graph& branch, std::string_view attribute);
  [[nodiscard]] bool is_branch(const Graph& graph) const;

  using Outputs = std::optional<std::vector<Term>>;
  std::vector<Term> outputs_of(const Node& node);
  Outputs from_inference(const Node& node);
  Outputs by_folding(const Node& node, const Operator& definition);
  Outputs by_rule(const Node& node, const Operator& definition);
  Outputs as_view(const Node& node, const Operator& definition);
  std::vector<Term> as_function(const Node& node, const Operator* definition);

  Subject subject_;
  const RoundingReach* rounding_;
  ValueMap<Term> terms_;
  std::unordered_map<Dim, Dim> sizes_;
  /// How often each node that may give other outputs each time has been met.
  std::unordered_map<size_t, int64_t> draws_;
  /// The symbols of `sizes_`, in the order in which they came.
  std::vector<Dim> defined_;
  size_t scope_ = 0;
  /// Counts the loops around the nodes at hand.
  int64_t depth_ = 0;
};

}  // namespace onnxray::terms
