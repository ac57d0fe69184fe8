#include "onnx/text/groups.h"

#include <fmt/format.h>

#include "onnx/families.h"

namespace onnxray::ops {

void text::require_strings(const ShapeContext& node, size_t input) {
  const ElementType type = node.input(input).element_type();
  if (type != ElementType::String && type != ElementType::Unknown) {
    node.fail(fmt::format("input {} must hold strings, not {}", input, name_of(type)));
  }
}

void register_text(Registry& registry) {
  text::register_normalizer(registry);
  text::register_strings(registry);
  text::register_tf_idf(registry);
}

}  // namespace onnxray::ops
