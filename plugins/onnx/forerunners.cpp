// Operators of ONNX Runtime that mean the same as a standard one, and so take its rule, kernel and traits.

#include <algorithm>

#include "onnx/families.h"

namespace onnxray::ops {
namespace {

constexpr std::string_view microsoft = "com.microsoft";

std::optional<std::string> unknown_attribute(const NodeContext& node) {
  for (const Attribute& attribute : node.attributes()) {
    const auto& known = node.definition().attributes;
    if (std::ranges::count(known, attribute.name, &Attribute::name) == 0 && !attribute.name.starts_with("__"))
      return "the attribute " + in_quotes(attribute.name);
  }
  return std::nullopt;
}

}  // namespace

void register_forerunners(Registry& registry) {
  const auto like = [&](std::string_view standard_name, int opset, OperatorBuilder own) {
    const Operator& standard = *registry.find_operator("", standard_name, opset);
    for (const Attribute& attribute : standard.attributes) own.attribute(attribute.name, attribute.value);
    if (standard.typed_like) own.typed_like(*standard.typed_like);
    return own.inputs(standard.min_inputs, standard.max_inputs)
        .outputs(1)
        .excludes(unknown_attribute)
        .deterministic()
        .may_overwrite(standard.may_overwrite(0))
        .size_inputs(standard.size_inputs)
        .axes_inputs(standard.axes_inputs)
        .passes_on(standard.passed_inputs)
        .continuous(standard.continuous_inputs)
        .shape(standard.shape)
        .kernel(standard.kernel);
  };
  registry.set_newest_opset(microsoft, 1);
  like("GatherND", 11, registry.op(microsoft, "GatherND"));
  like("GridSample", 16, registry.op(microsoft, "GridSample"));
  like("Pad", 11, registry.op(microsoft, "Pad"));
  like("Range", 11, registry.op(microsoft, "Range")).inputs(2, 3);
  like("Trilu", 14, registry.op(microsoft, "Trilu"));
  like("Slice", 10, registry.op("", "DynamicSlice", {1, 9})).inputs(3, 4);
  // These copy between a device and the host, so they are no views.
  for (const char* name : {"MemcpyFromHost", "MemcpyToHost"}) like("Identity", 1, registry.op("", name));
}

}  // namespace onnxray::ops
