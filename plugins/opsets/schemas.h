#pragma once

// What the specification says of each version of each operator of ai.onnx.

#include <optional>
#include <string_view>
#include <vector>

#include "onnxray/rewrite/node_editor.h"

namespace onnxray::opsets {

/// What sets a version of an operator apart from the one before it.
enum class Change { New, Types, More, Deprecated };

/// An input or output.
struct Port {
  char variable;  ///< ports with one letter have one type; `_` has any of its types
  size_t type_set;

  /// What is unknown about the type is no objection.
  [[nodiscard]] bool takes(const Type& type) const;
};

struct Schema {
  std::string_view name;
  int since;
  Change change;
  /// Words such as `a7`: a port's variable and type set. With `*`, the last one repeats.
  std::string_view inputs;
  std::string_view outputs;
  std::string_view attributes;

  [[nodiscard]] std::optional<Port> input(size_t index) const;
  [[nodiscard]] std::optional<Port> output(size_t index) const;
  [[nodiscard]] bool has_attribute(std::string_view attribute) const;
};

constexpr int oldest_target_opset = rewrites::NodeEditor::oldest_opset;
int newest_known_opset();
/// The IR version that the opset came out with.
int ir_version_of(int opset);
/// The version that holds in `opset`, or null if the operator came later or never.
const Schema* find_schema(std::string_view name, int opset);

}  // namespace onnxray::opsets
