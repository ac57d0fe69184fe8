// Tensors.

#include <algorithm>

#include "entries.h"

namespace onnxray::ort {
namespace {

OrtTensorTypeAndShapeInfo info_of(const OrtValue* value) {
  return {value->tensor.element_type(), value->tensor.shape()};
}

/// The API has one function for reading and writing.
void* elements_of(const OrtValue* value) {
  Tensor shared = value->tensor;
  if (shared.element_type() == ElementType::String) return shared.mutable_data<std::string>().data();
  return shared.mutable_bytes().data();
}

std::span<std::string> strings_of(const OrtValue* value) { return Tensor(value->tensor).mutable_data<std::string>(); }

std::string& string_at(const OrtValue* value, size_t index) {
  const std::span<std::string> strings = strings_of(value);
  return item_at(strings, index);
}

size_t total_length(const OrtValue* value) {
  size_t length = 0;
  for (const std::string& text : strings_of(value)) length += text.size();
  return length;
}

void define_string_entries(OrtApi& api) {
  define(api.GetStringTensorDataLength, [](auto* value, size_t* out) { *out = total_length(value); });
  define(api.GetStringTensorContent, [](auto* value, void* out, size_t room, size_t* offsets, size_t count) {
    if (count != strings_of(value).size()) throw Error("there must be one offset for each string");
    if (room < total_length(value)) throw Error("the buffer is too small for the strings");
    size_t offset = 0;
    for (const std::string& text : strings_of(value)) {
      *offsets++ = offset;
      std::ranges::copy(text, static_cast<char*>(out) + offset);
      offset += text.size();
    }
  });
  define(api.GetStringTensorElementLength,
         [](auto* value, size_t index, size_t* out) { *out = string_at(value, index).size(); });
  define(api.GetStringTensorElement, [](auto* value, size_t room, size_t index, void* out) {
    if (room < string_at(value, index).size()) throw Error("the buffer is too small for the string");
    std::ranges::copy(string_at(value, index), static_cast<char*>(out));
  });
  define(api.FillStringTensor, [](auto* value, const char* const* texts, size_t count) {
    if (count != strings_of(value).size()) throw InvalidArgument{"there must be one string for each element"};
    std::copy_n(texts, count, strings_of(value).begin());
  });
  define(api.FillStringTensorElement,
         [](auto* value, const char* text, size_t index) { string_at(value, index) = text; });
  define(api.GetResizedStringTensorElementBuffer, [](auto* value, size_t index, size_t length, char** out) {
    std::string& text = string_at(value, index);
    text.resize(length);
    *out = text.data();
  });
}

}  // namespace

void define_value_entries(OrtApi& api) {
  define(api.CreateTensorAsOrtValue, [](OrtAllocator*, const int64_t* sizes, size_t rank, auto type, auto** out) {
    *out = new OrtValue{Tensor(from_ort(type), Sizes(sizes, sizes + rank))};
  });
  define(api.CreateTensorWithDataAsOrtValue,
         [](auto*, void* data, size_t bytes, const int64_t* sizes, size_t rank, auto type, auto** out) {
           const Tensor tensor = Tensor::borrow(from_ort(type), Sizes(sizes, sizes + rank), data);
           if (bit_width(tensor.element_type()) == 0 || tensor.bytes().size() > bytes)
             throw InvalidArgument{"the buffer cannot hold such a tensor"};
           *out = new OrtValue{tensor};
         });
  define_release(api.ReleaseValue);

  define(api.IsTensor, [](auto*, int* out) { *out = 1; });
  define(api.IsSparseTensor, [](auto*, int* out) { *out = 0; });
  define(api.HasValue, [](auto*, int* out) { *out = 1; });
  define(api.GetValueType, [](auto*, ONNXType* out) { *out = ONNX_TYPE_TENSOR; });
  define(api.GetTypeInfo, [](auto* value, auto** out) { *out = new OrtTypeInfo{info_of(value)}; });
  define(api.GetTensorTypeAndShape, [](auto* value, auto** out) { *out = new auto(info_of(value)); });
  define(api.GetTensorMutableData, [](auto* value, void** out) { *out = elements_of(value); });
#if ORT_API_VERSION >= 23
  define(api.GetTensorData, [](auto* value, const void** out) { *out = elements_of(value); });
  define(api.GetTensorSizeInBytes, [](auto* value, size_t* out) {
    if (value->tensor.element_type() == ElementType::String) throw InvalidArgument{"strings have no size in bytes"};
    *out = value->tensor.bytes().size();
  });
#endif
#if ORT_API_VERSION >= 24
  define(api.GetTensorElementTypeAndShapeDataReference, [](auto* value, auto* type, auto** sizes, size_t* rank) {
    *type = to_ort(value->tensor.element_type());
    *sizes = value->tensor.shape().data();
    *rank = value->tensor.rank();
  });
#endif
  define_string_entries(api);
}

}  // namespace onnxray::ort
