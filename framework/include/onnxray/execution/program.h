#pragma once

#include <mutex>

#include "onnxray/execution/input_sizes.h"
#include "onnxray/execution/interpreter.h"

namespace onnxray::execution {

using onnxray::Stage;

/// A model, analyzed for running: which nodes compute data, and how to get all other values without them.
/// Safe to use from several threads.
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

  /// The nodes of the main graph that a backend has to run, in the file's order.
  [[nodiscard]] std::span<const Node* const> steps() const { return steps_; }
  [[nodiscard]] Stage stage(const Value& value) const { return values_[value].stage; }
  /// Whether it is a tensor whose element type is known, and whose shape the input sizes decide.
  [[nodiscard]] bool has_exact_type(const Value& value) const { return types_[type_index(value)].is_exact; }

  /// Values whose types are written alike have one index, so that each type is evaluated once.
  [[nodiscard]] size_t type_index(const Value& value) const { return values_[value].type; }
  [[nodiscard]] std::vector<Type> types_at(const Bindings& sizes) const;

  /// The content of a Constant value. It is computed on the first request, and kept.
  [[nodiscard]] const Datum& constant(const Value& value) const;
  /// The same without keeping it, for a weight that the backend packs.
  [[nodiscard]] Datum compute_constant(const Value& value) const;

  /// The Sized values that steps read or the graph returns. Those that are proved alike have one index.
  [[nodiscard]] size_t sized_index(const Value& value) const { return values_[value].sized; }
  [[nodiscard]] std::vector<Datum> sized_values_at(const Bindings& sizes, std::span<const Type> types) const;

 private:
  struct ValueEntry {
    Stage stage = Stage::Data;
    bool is_proved = false;  ///< inference has its elements, so its node need not run
    uint32_t type = 0;
    uint32_t sized = ~uint32_t{0};
  };
  struct TypeEntry {
    const Type* type;
    bool is_exact;
  };
  /// How to make some values that are not Data: take those that are at hand, then run nodes in order.
  struct Recipe {
    std::vector<const Value*> targets;
    std::vector<const Node*> nodes = {};
  };
  using Ingredient = std::function<Datum(const Value&)>;

  void index_types();
  void classify(const Node& node);
  [[nodiscard]] Stage proved_stage(const Value& value) const;
  [[nodiscard]] bool stands_in(const Node& node, size_t input) const;
  void index_sized_values();
  [[nodiscard]] Recipe recipe(std::vector<const Value*> targets,
                              const std::function<bool(const Value&)>& at_hand) const;
  [[nodiscard]] std::vector<Datum> cook(const Recipe& recipe, std::span<const Type> types,
                                        const Ingredient& fetch) const;
  [[nodiscard]] Datum evaluate_constant(const Value& value) const;
  [[nodiscard]] Datum proved_content(const Value& value, const Bindings& sizes) const;

  Model model_;
  Analyses analyses_;
  const Shapes& shapes_;
  InputSizes input_sizes_;
  Interpreter interpreter_;
  ValueMap<ValueEntry> values_;
  std::vector<TypeEntry> types_;
  std::vector<const Node*> steps_;
  Recipe sized_recipe_;

  mutable std::mutex constants_lock_;
  mutable std::unordered_map<const Value*, Datum> constants_;
};

}  // namespace onnxray::execution
