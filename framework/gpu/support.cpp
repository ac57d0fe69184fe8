#include "support.h"

#include <fmt/format.h>

namespace onnxray::gpu {

NodeTypes::NodeTypes(const Node& node, const ShapeInference& shapes) {
  for (const Value* value : node.inputs()) inputs.push_back(value != nullptr ? shapes.type(*value) : Type());
  for (const Value* value : node.outputs()) outputs.push_back(value != nullptr ? shapes.type(*value) : Type());
}

bool needs_no_kernel(const Operator& definition) {
  return !definition.views.empty() || definition.gives_sizes || definition.key() == "ai.onnx:Constant" ||
         definition.trait<MovesTensors>(definition.opsets.last) != nullptr;
}

Refusal refusal_of(const Implementation& implementation, std::string_view language, const Query& node) {
  const auto is_refused = [&](const Type& type) {
    if (type.kind == Type::Kind::Unknown) return false;
    return !type.is_tensor() ||
           (type.element_type != ElementType::Unknown && !is_among(type.element_type, implementation.types));
  };
  const auto reason = [&](std::string_view side, size_t index, const Type& type) {
    return fmt::format("{} {} is {}, which its {} kernel does not take", side, index, type.to_string(), language);
  };
  for (size_t i = 0; i < node.input_count(); ++i) {
    if (!implementation.host_inputs.contains(i) && is_refused(node.input_type(i))) {
      return reason("input", i, node.input_type(i));
    }
  }
  for (size_t i = 0; i < node.output_count(); ++i) {
    if (is_refused(node.output_type(i))) return reason("output", i, node.output_type(i));
  }
  return implementation.refuses ? implementation.refuses(node) : std::nullopt;
}

}  // namespace onnxray::gpu
