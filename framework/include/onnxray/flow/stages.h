#pragma once

#include <functional>

#include "onnxray/model.h"

namespace onnxray {

class Registry;

/// When a value can be worked out.
enum class Stage : uint8_t {
  Constant,  ///< once: it is the same in every run
  Sized,     ///< once for each set of input sizes: shape arithmetic, and what is made from it
  Data,      ///< in every run
};

/// Whether equal inputs and captures give equal outputs. Looks into subgraphs and calls.
ONNXRAY_API bool is_deterministic(const Registry& registry, const Node& node);

/// What the asker knows beyond the traits. With none of these, no value is Sized.
struct StageRules {
  /// Whether the node may be computed ahead of the run. The default is `is_deterministic`.
  std::function<bool(const Node&)> is_pure = {};
  /// Whether the input sizes decide the shape of this input, of which the operator reads no more than that.
  std::function<bool(const Node&, size_t input)> knows_shape = {};
  /// How early a node's output is known without running the node, as inference has its elements.
  std::function<Stage(const Value&)> proved = {};
};

/// The stage of each value and node of all graphs and calls.
///
/// Initializers that a caller cannot override are Constant, and the inputs of graphs are Data. A pure node has the
/// latest stage of its inputs and captures. A body's inputs have the stages of the call's arguments.
class ONNXRAY_API Stages {
 public:
  Stages(const Registry& registry, const Model& model, const StageRules& rules = {});

  Stage operator[](const Value& value) const { return values_[value]; }
  /// If a node is Data, so are all its outputs.
  Stage operator[](const Node& node) const { return nodes_[node]; }
  /// Whether the value gets its stage from `StageRules::proved`, so that its node need not run.
  [[nodiscard]] bool is_proved(const Value& value) const { return is_proved_[value]; }

 private:
  void add(const Registry& registry, const Node& node, const StageRules& rules);

  ValueMap<Stage> values_;
  NodeMap<Stage> nodes_;
  ValueMap<bool> is_proved_;
};

}  // namespace onnxray
