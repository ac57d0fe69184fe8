// A node's inputs and outputs: when its kernel is made, when that runs, and in its shape function.

#include "entries.h"

namespace onnxray::ort {
namespace {

void define_kernel_info_entries(OrtApi& api) {
  define(api.CopyKernelInfo, [](auto* info, auto** out) { *out = new OrtKernelInfo(*info); });
  define_release(api.ReleaseKernelInfo);
  define(api.KernelInfo_GetInputCount, [](auto* info, size_t* out) { *out = info->inputs.size(); });
  define(api.KernelInfo_GetOutputCount, [](auto* info, size_t* out) { *out = info->outputs.size(); });
  define(api.KernelInfo_GetInputTypeInfo,
         [](auto* info, size_t index, auto** out) { *out = new OrtTypeInfo{item_at(info->inputs, index)}; });
  define(api.KernelInfo_GetOutputTypeInfo,
         [](auto* info, size_t index, auto** out) { *out = new OrtTypeInfo{item_at(info->outputs, index)}; });
  define(api.KernelInfoGetConstantInput_tensor, [](auto* info, size_t index, int* is_constant, auto** out) {
    const auto found = info->constants.find(index);
    *is_constant = found != info->constants.end() ? 1 : 0;
    *out = found != info->constants.end() ? &found->second : nullptr;
  });
}

/// An alias starts as a copy of its input, since the kernel need write only what it changes.
Tensor output_of(OrtKernelContext& context, size_t index, Sizes shape) {
  Tensor output = context.node.output(index, std::move(shape));
  if (const auto alias = context.aliases.extract(index); alias && context.node.has_input(alias.mapped())) {
    const Tensor& input = context.node.input(alias.mapped());
    if (input.element_type() == output.element_type())
      output.copy_from(input, 0, 0, std::min(input.size(), output.size()));
  }
  return output;
}

void define_kernel_context_entries(OrtApi& api) {
  define(api.KernelContext_GetInputCount, [](auto* context, size_t* out) { *out = context->node.input_count(); });
  define(api.KernelContext_GetOutputCount, [](auto* context, size_t* out) { *out = context->node.output_count(); });
  define(api.KernelContext_GetInput, [](auto* context, size_t index, auto** out) {
    const KernelContext& node = context->node;
    *out = node.has_input(index) ? &context->lent.emplace_back(OrtValue{node.input(index)}) : nullptr;
  });
  define(api.KernelContext_GetOutput, [](auto* context, size_t index, const int64_t* sizes, size_t rank, auto** out) {
    *out = nullptr;
    if (context->node.has_output(index))
      *out = &context->lent.emplace_back(OrtValue{output_of(*context, index, Sizes(sizes, sizes + rank))});
  });
  define(api.KernelContext_GetGPUComputeStream, [](auto*, void** out) { *out = nullptr; });
  define(api.KernelContext_ParallelFor, [](auto*, void (*work)(void*, size_t), size_t total, size_t, void* data) {
    for (size_t i = 0; i < total; ++i) work(data, i);
  });
}

/// A kernel has nowhere to write to, so its messages are dropped.
void define_logger_entries(OrtApi& api) {
  static constexpr OrtLogger logger;
  define(api.KernelInfo_GetLogger, [](auto*, auto** out) { *out = &logger; });
  define(api.KernelContext_GetLogger, [](auto*, auto** out) { *out = &logger; });
  define(api.Logger_GetLoggingSeverityLevel, [](auto*, auto* out) { *out = ORT_LOGGING_LEVEL_FATAL; });
  define(api.Logger_LogMessage, [](auto...) {});
}

void define_shape_context_entries(OrtApi& api) {
  define(api.ShapeInferContext_GetInputCount, [](auto* context, size_t* out) { *out = context->inputs.size(); });
  define(api.ShapeInferContext_GetInputTypeShape, [](auto* context, size_t index, auto** out) {
    *out = const_cast<OrtTensorTypeAndShapeInfo*>(&item_at(context->inputs, index));
  });
  define(api.ShapeInferContext_SetOutputTypeShape, [](auto* context, size_t index, auto* info) {
    if (index < context->outputs.size()) context->outputs[index] = *info;
  });
}

}  // namespace

void define_node_entries(OrtApi& api) {
  define_kernel_info_entries(api);
  define_kernel_context_entries(api);
  define_logger_entries(api);
  define_shape_context_entries(api);
}

}  // namespace onnxray::ort
