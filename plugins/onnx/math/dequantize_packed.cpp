// DequantizePacked: weights in the block formats of GGUF files.

#include <fmt/format.h>

#include <algorithm>

#include "onnx/math/groups.h"
#include "onnxray/opkit/gguf.h"

namespace onnxray::ops::math {
namespace {

const gguf::Format& packed_format(const NodeContext& node) {
  const auto& name = node.attribute<std::string>("format");
  const gguf::Format* format = gguf::find_format(name);
  if (format == nullptr) node.fail("there is no format " + in_quotes(name));
  return *format;
}

void infer_dequantize_packed(ShapeContext& node) {
  const gguf::Format& format = packed_format(node);
  const ElementType type = element_type_from_number(node.attribute<int64_t>("output_dtype"));
  if (!is_floating(type) || bit_width(type) < 16) node.fail("output_dtype must be a float of 16 bits or more");
  const auto& shape = node.attribute<Sizes>("shape");
  if (shape.empty() || std::ranges::min(shape) < 0) node.fail("shape must have an axis, and no negative size");
  if (shape.back() % format.elements != 0)
    node.fail(fmt::format("the last size, {}, is no multiple of a block's {} elements", shape.back(), format.elements));
  node.require_equal(node.input(0).with_rank(1)[0], Dim(element_count(shape) / format.elements) * format.bytes,
                     "the input's length and the bytes of the blocks");
  node.set_output(0, type, Shape(shape.begin(), shape.end()));
}

void run_dequantize_packed(KernelContext& node) {
  const gguf::Format& format = packed_format(node);
  const auto bytes = node.input(0).data<uint8_t>();
  Tensor result = node.output(0);
  std::vector<float> numbers(result.size());
  for (int64_t first = 0; first < result.size(); first += format.elements) {
    const gguf::Block block(bytes.subspan(first / format.elements * format.bytes, format.bytes));
    for (int index = 0; index < format.elements; ++index) numbers[first + index] = format.element(block, index);
  }
  result.assign(numbers);
}

}  // namespace

void register_dequantize_packed(Registry& registry) {
  define(registry, "DequantizePacked", {29}, 1, 1)
      .attribute("output_dtype", static_cast<int>(ElementType::Float))
      .attributes({"format", "shape"})
      .shape(infer_dequantize_packed)
      .kernel(run_dequantize_packed);
}

}  // namespace onnxray::ops::math
