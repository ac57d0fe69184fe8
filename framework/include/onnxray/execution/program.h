#pragma once

#include <mutex>

#include "onnxray/execution/input_sizes.h"
#include "onnxray/execution/interpreter.h"
#include "onnxray/flow/stages.h"

namespace onnxray::execution {

/// A model, analyzed for running: which nodes of each graph compute Data, and how to get all other values without
/// them. Safe to use from several threads.
class ONNXRAY_API Program {
 public:
  /// The registry must outlive it. Throws Error if no run can succeed.
  Program(const Registry& registry, Model model, AnalysisSettings settings);

  [[nodiscard]] const Registry& registry() const { return analyses_.registry(); }
  [[nodiscard]] const Model& model() const { return model_; }
  [[nodiscard]] const AnalysisSettings& settings() const { return analyses_.settings(); }
  [[nodiscard]] const Shapes& shapes() const { return shapes_; }
  [[nodiscard]] const InputSizes& input_sizes() const { return input_sizes_; }
  [[nodiscard]] const Interpreter& interpreter() const { return interpreter_; }

  /// The graphs and bodies that a successful run may enter, each before those inside it.
  [[nodiscard]] std::span<const Graph* const> graphs() const { return graphs_; }
  /// The nodes that a backend has to run, in the file's order.
  [[nodiscard]] std::vector<const Node*> steps(const Graph& graph) const;
  [[nodiscard]] Stage stage(const Value& value) const { return stages_[value]; }
  /// Whether the node's shape rule demands something of the data, so that it must run even where all types are exact.
  [[nodiscard]] bool checks_data(const Node& node) const;
  /// Whether the host does the node's work beside any device, as it computes no tensor data: arithmetic on sizes that
  /// depend on data, a call, or an operator that only `MovesTensors`.
  [[nodiscard]] bool is_hosts_job(const Node& node) const;

  /// Whether it is a tensor whose element type is known, and whose shape the input sizes decide.
  [[nodiscard]] bool has_exact_type(const Value& value) const { return types_[type_index(value)].is_exact; }
  /// Values whose types are written alike have one index, so that each type is evaluated once.
  [[nodiscard]] size_t type_index(const Value& value) const { return type_indices_[value]; }
  /// By that index, with a number for each dimension that has one at these sizes.
  [[nodiscard]] std::vector<Type> types_at(const Bindings& sizes) const;

  /// The content of a Constant value. It is computed on the first request, and kept.
  [[nodiscard]] const Datum& constant(const Value& value) const;
  /// The same without keeping it, for a weight that the backend packs.
  [[nodiscard]] Datum compute_constant(const Value& value) const;

  /// How to make some values that are not Data: take those that are at hand, then run nodes in order.
  struct Recipe {
    std::vector<const Value*> targets;
    std::vector<const Node*> nodes = {};
  };
  /// For Sized values. `positions` gets the target that stands for each, as those that are proved alike share one.
  [[nodiscard]] Recipe sized_recipe(std::span<const Value* const> values, std::vector<size_t>& positions) const;
  [[nodiscard]] std::vector<Datum> sized_values(const Recipe& recipe, const Bindings& sizes,
                                                std::span<const Type> types) const;

 private:
  struct TypeEntry {
    const Type* type;
    bool is_exact;
  };

  [[nodiscard]] ValueMap<uint32_t> index_types();
  [[nodiscard]] bool is_pure(const Node& node) const;
  [[nodiscard]] Stage proved_stage(const Value& value) const;
  [[nodiscard]] bool is_proved(const Value& value) const { return value.initializer() || stages_.is_proved(value); }
  [[nodiscard]] const Value* source_of(const Value* value) const;
  [[nodiscard]] Recipe recipe(std::vector<const Value*> targets,
                              const std::function<bool(const Value&)>& at_hand) const;
  [[nodiscard]] std::vector<Datum> evaluate(const Recipe& recipe, std::span<const Type> types,
                                            const std::function<Datum(const Value&)>& fetch) const;
  [[nodiscard]] Datum evaluate_constant(const Value& value) const;
  [[nodiscard]] Datum proved_content(const Value& value, const Bindings& sizes) const;

  Model model_;
  Analyses analyses_;
  const Shapes& shapes_;
  InputSizes input_sizes_;
  Interpreter interpreter_;
  std::vector<TypeEntry> types_;
  ValueMap<uint32_t> type_indices_;
  Stages stages_;
  Stages stages_if_shapes_were_known_;
  std::vector<const Graph*> graphs_;

  mutable std::mutex constants_lock_;
  mutable std::unordered_map<const Value*, Datum> constants_;
};

}  // namespace onnxray::execution
