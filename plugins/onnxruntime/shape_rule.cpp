// A library's types bind it, as its outputs are allocated with them. Nothing holds it to its shape function.

#include <algorithm>

#include "custom_operator.h"
#include "onnxray/shape_context.h"

namespace onnxray::ort {
namespace {

using TensorInfo = OrtTensorTypeAndShapeInfo;

/// What a shape function has said.
struct Answer {
  std::vector<std::optional<TensorInfo>> outputs;
  std::string failure = {};

  [[nodiscard]] const TensorInfo* output(size_t index) const {
    return index < outputs.size() && outputs[index] ? &*outputs[index] : nullptr;
  }
};

Answer ask(const CustomOperator& overload, const ShapeContext& node, std::vector<TensorInfo> inputs) {
  OrtShapeInferContext context{{}, std::move(inputs), std::vector<std::optional<TensorInfo>>(node.output_count())};
  for (const Attribute& attribute : node.attributes()) context.attributes.push_back({&attribute, overload.op->version});
  try {
    throw_if_failed(overload.op->InferOutputShapeFn(overload.op, &context));
  } catch (const std::exception& exception) {
    return {{}, std::string("the library's shape function failed: ") + exception.what()};
  }
  return {std::move(context.outputs)};
}

/// The sizes that the shape function gives where inputs have symbols. As in ONNX Runtime, it gets -1 and a name for
/// each. It may well compute with the -1, so what it says counts only if it says the same for numbers in their place.
class SymbolicCall {
 public:
  SymbolicCall(const CustomOperator& overload, const ShapeContext& node) {
    std::vector<TensorInfo> inputs(node.input_count());
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (!node.has_input(i)) continue;
      for (const Dim& dim : node.input(i).shape()) {
        if (!dim.is_integer()) symbols_.emplace(dim.to_string(), dim);
      }
      inputs[i] = TensorInfo::of(node.input(i).type());
    }
    answer_ = ask(overload, node, inputs);
    if (symbols_.empty()) return;
    for (const int64_t number : {1, 12, 5040}) {
      std::vector<TensorInfo> probe = inputs;
      for (TensorInfo& input : probe) {
        std::ranges::replace(input.sizes, -1, number);
        input.names.clear();
      }
      if (Answer answer = ask(overload, node, std::move(probe)); answer.failure.empty())
        probes_.emplace(number, std::move(answer));
    }
  }

  [[nodiscard]] const Answer& answer() const { return answer_; }

  [[nodiscard]] std::optional<Shape> shape(size_t index, ShapeContext& node) const {
    const TensorInfo* said = answer_.output(index);
    if (said == nullptr || (!symbols_.empty() && probes_.empty())) return std::nullopt;
    for (const auto& [number, probe] : probes_) {
      if (probe.output(index) == nullptr || probe.output(index)->sizes.size() != said->sizes.size())
        return std::nullopt;
    }
    Shape shape;
    for (size_t axis = 0; axis < said->sizes.size(); ++axis) {
      const Dim dim = stated_size(*said, axis);
      const auto confirms = [&](const auto& probe) {
        return probe.second.output(index)->sizes[axis] == (dim.is_integer() ? dim.integer() : probe.first);
      };
      if (!dim.is_unknown() && std::ranges::all_of(probes_, confirms)) {
        shape.push_back(dim);
      } else {
        shape.push_back(node.unknown_size(symbols_.empty() ? "the library's shape function leaves it open"
                                                           : "the library's shape function does not give it for "
                                                             "symbolic sizes; binding them may help"));
      }
    }
    return shape;
  }

 private:
  [[nodiscard]] Dim stated_size(const TensorInfo& said, size_t axis) const {
    if (axis >= said.names.size() || said.names[axis].empty())
      return said.sizes[axis] >= 0 ? Dim(said.sizes[axis]) : Dim::unknown();
    const auto found = symbols_.find(said.names[axis]);
    return found != symbols_.end() ? found->second : Dim::unknown();
  }

  std::map<std::string, Dim> symbols_;
  Answer answer_;
  std::map<int64_t, Answer> probes_;
};

ElementType stated_type(const CustomOperator& overload, size_t output) {
  return from_ort(overload.outputs.at(output)->type);
}

/// ONNX Runtime's rule for an output of any type: it has that of the last input of any type.
ElementType type_of_open_input(const CustomOperator& overload, const std::vector<ElementType>& types) {
  for (size_t i = types.size(); i-- > 0;) {
    if (types[i] != ElementType::Unknown && overload.inputs.at(i)->type == ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED)
      return types[i];
  }
  return ElementType::Unknown;
}

/// Sets the types on which all agree. Returns whether that is all of them.
bool set_stated_types(const std::vector<const CustomOperator*>& overloads, ShapeContext& node) {
  bool has_all = true;
  for (size_t i = 0; i < node.output_count(); ++i) {
    if (!node.has_output(i)) continue;
    const ElementType type = stated_type(*overloads[0], i);
    const bool agree = std::ranges::all_of(overloads, [&](auto* other) { return stated_type(*other, i) == type; });
    node.set_type(i, agree ? type : ElementType::Unknown);
    has_all = has_all && agree && type != ElementType::Unknown;
  }
  return has_all;
}

void set_open_types(const CustomOperator& overload, const std::vector<ElementType>& types, const Answer& answer,
                    ShapeContext& node) {
  for (size_t i = 0; i < node.output_count(); ++i) {
    if (!node.has_output(i) || stated_type(overload, i) != ElementType::Unknown) continue;
    ElementType type = answer.output(i) != nullptr ? answer.output(i)->element_type : ElementType::Unknown;
    if (type == ElementType::Unknown && !(overload.has_mixed_outputs && i + 1 >= overload.outputs.entries.size()))
      type = type_of_open_input(overload, types);
    node.set_type(i, type != ElementType::Unknown ? type : node.node().output(i)->declared_type().element_type);
  }
}

}  // namespace

void infer_outputs(const Overloads& overloads, ShapeContext& node) {
  const bool wants_shapes = node.may_set_unproved_shapes();
  std::vector<ElementType> types(node.input_count());
  bool knows_types = true;
  for (size_t i = 0; i < types.size(); ++i) {
    if (!node.has_input(i)) continue;
    types[i] = node.input(i).element_type();
    knows_types = knows_types && types[i] != ElementType::Unknown;
  }
  std::vector<const CustomOperator*> candidates = suitable(overloads, node, types);
  if (knows_types) candidates.resize(1);
  const bool has_types = set_stated_types(candidates, node);
  if (!knows_types) node.give_up("the element type of an input is unknown");
  const CustomOperator& overload = *candidates[0];
  if (!overload.has_shape_function()) {
    set_open_types(overload, types, {}, node);
    node.give_up("the library has no shape function for it");
  }
  constexpr const char* unproved = "the library's shape function is not proved";
  if (has_types && !wants_shapes) node.give_up(unproved);

  const SymbolicCall call(overload, node);
  set_open_types(overload, types, call.answer(), node);
  if (!call.answer().failure.empty()) node.give_up(call.answer().failure);
  if (!wants_shapes) node.give_up(unproved);
  bool has_shapes = true;
  for (size_t i = 0; i < node.output_count(); ++i) {
    if (!node.has_output(i)) continue;
    std::optional<Shape> shape = call.shape(i, node);
    has_shapes = has_shapes && shape;
    if (shape) node.set_shape(i, std::move(*shape));
  }
  if (!has_shapes) node.give_up("the library's shape function gives no rank that holds for all sizes");
}

}  // namespace onnxray::ort
