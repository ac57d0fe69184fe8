// Reads the size of the blocks from what ONNX Runtime's optimizer leaves in a model. It pads channels to whole blocks
// with zeros, by less than one block, and leaves an image planar for a convolution with less than a block of channels.

#include "nchwc_blocks.h"

#include "families.h"
#include "onnxray/rewrite/matching.h"

namespace onnxray::ops::microsoft {
namespace {

using rewrites::attribute_or;

bool is_nchwc(const Node* node, std::string_view op_type) {
  return node != nullptr && node->domain() == nchwc_domain && node->op_type() == op_type;
}

/// The Conv or ReorderInput from which the node's first input has its blocks. Null if that input is planar.
const Node* source_of_blocks(const Node* node) {
  while (node != nullptr && node->input(0) != nullptr) {
    node = node->input(0)->producer();
    if (is_nchwc(node, "ReorderOutput")) break;
    if (is_nchwc(node, "Conv") || is_nchwc(node, "ReorderInput")) return node;
  }
  return nullptr;
}

TensorPtr second_operand(const Node& node) { return node.input(1) != nullptr ? node.input(1)->initializer() : nullptr; }

TensorPtr filters_of(const Node* node) {
  const TensorPtr filters = is_nchwc(node, "Conv") ? second_operand(*node) : nullptr;
  return filters && filters->shape().size() == 4 && filters->size() > 0 ? filters : nullptr;
}

int64_t shown_by_conv(const Node& conv, const Sizes& filters) {
  const int64_t channels = filters[1];
  if (filters[0] % wide_block == narrow_block) return narrow_block;
  if (channels < narrow_block) return 0;
  const Node* source = source_of_blocks(&conv);
  if (source != nullptr && channels % wide_block == narrow_block) return narrow_block;
  // A model that ends in blocks is only a part of one, and may start with them too.
  if (source == nullptr)
    return channels < wide_block && conv.output(0) && !conv.output(0)->is_output() ? wide_block : 0;
  if (source != conv.input(0)->producer() || !is_nchwc(source, "ReorderInput") || source->input(0) == nullptr) return 0;
  const std::optional<Shape>& image = source->input(0)->declared_type().shape;
  if (!image || image->size() != 4) return 0;
  const Dim& given = (*image)[attribute_or<int64_t>(*source, "channels_last", 0) != 0 ? 3 : 1];
  return given.is_integer() && given.integer() <= channels - narrow_block ? wide_block : 0;
}

/// Whether all filters behind the first `kept` are zeros, if a block of filters of this size lies innermost.
bool is_padded(const Tensor& filters, int64_t kept, int64_t block) {
  const std::span<const float> weights = filters.data<float>();
  const int64_t per_block = filters.size() / filters.shape()[0] * block;
  for (int64_t at = kept / block * per_block; at < filters.size(); ++at) {
    if (at / per_block * block + at % block >= kept && weights[at] != 0) return false;
  }
  return true;
}

int64_t shown_by_output(const Node& reorder) {
  const TensorPtr filters = filters_of(source_of_blocks(&reorder));
  const auto kept = attribute_or<int64_t>(reorder, "channels", 0);
  if (!filters || kept < 1 || kept >= filters->shape()[0]) return 0;
  if (filters->shape()[0] - kept >= narrow_block) return wide_block;
  const Tensor* weights = filters->element_type() == ElementType::Float ? rewrites::try_load(filters) : nullptr;
  if (weights == nullptr) return 0;
  const bool fits_narrow = is_padded(*weights, kept, narrow_block);
  if (fits_narrow == is_padded(*weights, kept, wide_block)) return 0;
  return fits_narrow ? narrow_block : wide_block;
}

/// To broadcast an image, the optimizer reshapes it to five axes, of which the last is the block.
int64_t shown_by_reshape(const Node& reshape) {
  const TensorPtr target = second_operand(reshape);
  if (!target || target->size() != 5 || target->element_type() != ElementType::Int64) return 0;
  const Tensor* sizes = source_of_blocks(&reshape) != nullptr ? rewrites::try_load(target) : nullptr;
  const int64_t last = sizes != nullptr ? sizes->data<int64_t>().back() : 0;
  return last == narrow_block || last == wide_block ? last : 0;
}

int64_t shown_by(const Node& node) {
  if (const TensorPtr filters = filters_of(&node)) return shown_by_conv(node, filters->shape());
  if (is_nchwc(&node, "ReorderOutput")) return shown_by_output(node);
  return node.op_type() == "Reshape" ? shown_by_reshape(node) : 0;
}

}  // namespace

int64_t shown_block_size(const Model& model) {
  for (const Graph* graph : model.graphs()) {
    for (const Node* node : graph->nodes()) {
      if (const int64_t size = shown_by(*node); size != 0) return size;
    }
  }
  return 0;
}

int64_t block_size(const Model& model) {
  const int64_t shown = shown_block_size(model);
#if defined(__x86_64__)
  if (shown == 0) return __builtin_cpu_supports("avx512f") ? wide_block : narrow_block;
#endif
  return shown;
}

}  // namespace onnxray::ops::microsoft
