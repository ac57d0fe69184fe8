// Element types and shapes.

#include <algorithm>

#include "entries.h"

OrtTensorTypeAndShapeInfo OrtTensorTypeAndShapeInfo::of(const onnxray::Type& type) {
  OrtTensorTypeAndShapeInfo info{.element_type = type.element_type, .has_rank = type.shape.has_value()};
  for (const onnxray::Dim& dim : type.shape.value_or(onnxray::Shape())) {
    info.sizes.push_back(dim.is_integer() ? dim.integer() : -1);
    info.names.push_back(dim.is_integer() || dim.is_unknown() ? "" : dim.to_string());
  }
  return info;
}

namespace onnxray::ort {

constexpr ElementType last_alike = ElementType::Float4E2M1;

ElementType from_ort(ONNXTensorElementDataType type) {
  const auto number = static_cast<int32_t>(type);
  if (number < 0 || number > static_cast<int32_t>(last_alike))
    throw Error("ONNX Runtime's element type " + std::to_string(number) + " is not supported");
  return static_cast<ElementType>(number);
}

ONNXTensorElementDataType to_ort(ElementType type) {
  if (type > last_alike) throw Error(std::string(name_of(type)) + " cannot be passed to a custom-operator library");
  return static_cast<ONNXTensorElementDataType>(type);
}

void define_type_entries(OrtApi& api) {
  define(api.CreateTensorTypeAndShapeInfo, [](auto** out) { *out = new OrtTensorTypeAndShapeInfo; });
  define_release(api.ReleaseTensorTypeAndShapeInfo);
  define(api.SetTensorElementType, [](auto* info, auto type) { info->element_type = from_ort(type); });
  define(api.SetDimensions,
         [](auto* info, const int64_t* sizes, size_t rank) { info->sizes.assign(sizes, sizes + rank); });
  define(api.SetSymbolicDimensions, [](auto* info, const char** names, size_t rank) {
    info->names.clear();
    for (const char* name : std::span(names, rank)) info->names.emplace_back(name != nullptr ? name : "");
  });

  define(api.GetTensorElementType, [](auto* info, auto* out) { *out = to_ort(info->element_type); });
  define(api.GetDimensionsCount, [](auto* info, size_t* out) { *out = info->sizes.size(); });
  define(api.GetDimensions, [](auto* info, int64_t* out, size_t room) {
    std::copy_n(info->sizes.begin(), std::min(room, info->sizes.size()), out);
  });
  define(api.GetSymbolicDimensions, [](auto* info, const char** out, size_t room) {
    for (size_t axis = 0; axis < std::min(room, info->sizes.size()); ++axis)
      out[axis] = axis < info->names.size() ? info->names[axis].c_str() : "";
  });
  define(api.GetTensorShapeElementCount, [](auto* info, size_t* out) {
    *out = std::ranges::any_of(info->sizes, [](int64_t size) { return size < 0; }) ? -1 : element_count(info->sizes);
  });
#if ORT_API_VERSION >= 24
  api.TensorTypeAndShape_HasShape = [](const OrtTensorTypeAndShapeInfo* info) noexcept { return info->has_rank; };
#endif

  define(api.GetOnnxTypeFromTypeInfo, [](auto*, ONNXType* out) { *out = ONNX_TYPE_TENSOR; });
  define(api.CastTypeInfoToTensorInfo, [](auto* info, auto** out) { *out = &info->tensor; });
  define_release(api.ReleaseTypeInfo);
}

}  // namespace onnxray::ort
