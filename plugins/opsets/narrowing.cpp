// int64 to int32. The Casts between two such nodes cancel afterwards.

#include <algorithm>
#include <set>

#include "schemas.h"
#include "target.h"

namespace onnxray::opsets {
namespace {

/// Whether the result is the same in 32 bits if it and the operands fit them, whatever is computed on the way.
bool has_no_wider_steps(const std::string& op_type) {
  static const std::set<std::string_view> names = {"Abs",
                                                   "Add",
                                                   "ArgMax",
                                                   "ArgMin",
                                                   "Clip",
                                                   "Concat",
                                                   "CumSum",
                                                   "Div",
                                                   "Equal",
                                                   "Expand",
                                                   "Flatten",
                                                   "Gather",
                                                   "GatherElements",
                                                   "GatherND",
                                                   "Greater",
                                                   "GreaterOrEqual",
                                                   "Identity",
                                                   "Less",
                                                   "LessOrEqual",
                                                   "Max",
                                                   "Min",
                                                   "Mod",
                                                   "Mul",
                                                   "Neg",
                                                   "Pad",
                                                   "ReduceMax",
                                                   "ReduceMin",
                                                   "ReduceSum",
                                                   "Reshape",
                                                   "ScatterElements",
                                                   "ScatterND",
                                                   "Sign",
                                                   "Slice",
                                                   "Squeeze",
                                                   "Sub",
                                                   "Tile",
                                                   "Transpose",
                                                   "Unsqueeze",
                                                   "Where"};
  return names.contains(op_type);
}

/// Whether any run in which the input leaves int32 fails.
bool is_index(const NodeEditor& edit, size_t input) {
  const std::string& name = edit.node.op_type();
  if (input != 1 || (name != "Gather" && name != "GatherElements" && name != "ScatterElements")) return false;
  const std::optional<Shape> shape = edit.known(edit.input(0)).type.shape;
  return shape && edit.proves(le((*shape)[edit.axis(0)], std::numeric_limits<int32_t>::max()));
}

}  // namespace

void narrow_integers(NodeEditor& edit, const FitsInt32& fits) {
  const Node& node = edit.node;
  require(has_no_wider_steps(node.op_type()) && node.outputs().size() == 1, "");
  const Schema& schema = *find_schema(node.op_type(), edit.opset);
  const auto is_wide = [&](const Value* value, const std::optional<Port>& port) {
    return value != nullptr && port && port->takes(Type::tensor(ElementType::Int32)) &&
           edit.known(value).type.element_type == ElementType::Int64;
  };
  // Ports of one variable have one type, so they are narrowed together or not at all.
  std::map<char, const Value*> too_wide;
  const auto check = [&](const Value* value, const std::optional<Port>& port) {
    if (is_wide(value, port) && !fits(*value)) too_wide.emplace(port->variable, value);
  };
  for (size_t index = 0; index < node.inputs().size(); ++index) {
    if (!is_index(edit, index)) check(node.input(index), schema.input(index));
  }
  check(node.output(0), schema.output(0));
  const auto narrows = [&](const Value* value, const std::optional<Port>& port) {
    return is_wide(value, port) && !too_wide.contains(port->variable);
  };

  Values inputs(node.inputs().begin(), node.inputs().end());
  for (size_t index = 0; index < inputs.size(); ++index) {
    if (narrows(inputs[index], schema.input(index)))
      inputs[index] = edit.cast(inputs[index], ElementType::Int64, ElementType::Int32);
  }
  require(!std::ranges::equal(inputs, node.inputs()),
          too_wide.empty() ? "" : in_quotes(too_wide.begin()->second->name()) + " is not proved to fit int32");
  const Value* result = edit.make_like(inputs);
  const bool is_narrow = narrows(node.output(0), schema.output(0));
  edit.replace({is_narrow ? edit.cast(result, ElementType::Int32, ElementType::Int64) : result});
}

}  // namespace onnxray::opsets
