// A node's attributes and names, as kernels and shape functions read them.

#include <algorithm>
#include <utility>

#include "entries.h"

namespace onnxray::ort {
namespace {

template <class T> const T& content_of(const Attribute& attribute) {
  const T* content = std::get_if<T>(&attribute.value);
  if (content == nullptr) throw Error("the attribute " + in_quotes(attribute.name) + " has another type");
  return *content;
}

Error no_attribute(const char* name) { return Error("the node has no attribute " + in_quotes(name)); }

template <class T> const T& attribute_in(const OrtKernelInfo* info, const char* name) {
  const Attribute* attribute = info->node->find_attribute(name);
  if (attribute == nullptr) throw no_attribute(name);
  return content_of<T>(*attribute);
}

/// Sets `count` to the number of items. Without `out`, that is all that the caller asks for.
template <class T> void copy_out(std::span<const T> items, T* out, size_t* count) {
  const size_t room = std::exchange(*count, items.size());
  if (out == nullptr) return;
  if (room < items.size()) throw InvalidArgument{"the buffer is too small"};
  std::ranges::copy(items, out);
}

void copy_text(const std::string& text, char* out, size_t* size) {
  copy_out(std::span(text.c_str(), text.size() + 1), out, size);
}

std::string name_at(std::span<const Value* const> values, size_t index) {
  const Value* value = item_at(values, index);
  return value != nullptr ? value->name() : "";
}

template <class T> std::string as_text(std::span<const T> items) {
  return {reinterpret_cast<const char*>(items.data()), items.size_bytes()};
}

std::string encoded(const OrtOpAttr& given, OrtOpAttrType type) {
  const Attribute& attribute = *given.attribute;
  switch (type) {
    case ORT_OP_ATTR_INT: return as_text(std::span(&content_of<int64_t>(attribute), 1));
    case ORT_OP_ATTR_FLOAT: return as_text(std::span(&content_of<float>(attribute), 1));
    case ORT_OP_ATTR_INTS: return as_text(std::span(content_of<std::vector<int64_t>>(attribute)));
    case ORT_OP_ATTR_FLOATS: return as_text(std::span(content_of<std::vector<float>>(attribute)));
    // Version 1.23 dropped the final zero.
    case ORT_OP_ATTR_STRING: return content_of<std::string>(attribute) + std::string(given.version < 23 ? 1 : 0, '\0');
    case ORT_OP_ATTR_STRINGS: {
      std::string joined;
      for (const std::string& text : content_of<std::vector<std::string>>(attribute)) joined += text + '\0';
      return joined;
    }
    default: throw InvalidArgument{"an attribute of that type cannot be read as bytes"};
  }
}

#if ORT_API_VERSION >= 23
OrtOpAttrType kind_of(const AttributeValue& value) {
  if (std::holds_alternative<int64_t>(value)) return ORT_OP_ATTR_INT;
  if (std::holds_alternative<float>(value)) return ORT_OP_ATTR_FLOAT;
  if (std::holds_alternative<std::string>(value)) return ORT_OP_ATTR_STRING;
  if (std::holds_alternative<std::vector<int64_t>>(value)) return ORT_OP_ATTR_INTS;
  if (std::holds_alternative<std::vector<float>>(value)) return ORT_OP_ATTR_FLOATS;
  if (std::holds_alternative<std::vector<std::string>>(value)) return ORT_OP_ATTR_STRINGS;
  if (std::holds_alternative<Graph*>(value)) return ORT_OP_ATTR_GRAPH;
  return std::holds_alternative<TensorPtr>(value) ? ORT_OP_ATTR_TENSOR : ORT_OP_ATTR_UNDEFINED;
}
#endif

void define_shape_attribute_entries(OrtApi& api) {
  define(api.ShapeInferContext_GetAttribute, [](auto* context, const char* name, auto** out) {
    const auto is_named = [&](const OrtOpAttr& given) { return given.attribute->name == name; };
    const auto found = std::ranges::find_if(context->attributes, is_named);
    if (found == context->attributes.end()) throw no_attribute(name);
    *out = &*found;
  });
  define(api.ReadOpAttr, [](auto* given, OrtOpAttrType type, void* out, size_t room, size_t* size) {
    const std::string bytes = encoded(*given, type);
    *size = bytes.size();
    if (room < bytes.size()) throw InvalidArgument{"the buffer is too small"};
    std::ranges::copy(bytes, static_cast<char*>(out));
  });
#if ORT_API_VERSION >= 23
  define(api.OpAttr_GetType, [](auto* given, auto* out) { *out = kind_of(given->attribute->value); });
  define(api.OpAttr_GetName, [](auto* given, const char** out) { *out = given->attribute->name.c_str(); });
#endif
}

}  // namespace

void define_attribute_entries(OrtApi& api) {
  define(api.KernelInfoGetAttribute_float,
         [](auto* info, const char* name, float* out) { *out = attribute_in<float>(info, name); });
  define(api.KernelInfoGetAttribute_int64,
         [](auto* info, const char* name, int64_t* out) { *out = attribute_in<int64_t>(info, name); });
  define(api.KernelInfoGetAttribute_string, [](auto* info, const char* name, char* out, size_t* size) {
    copy_text(attribute_in<std::string>(info, name), out, size);
  });
  define(api.KernelInfoGetAttributeArray_float, [](auto* info, const char* name, float* out, size_t* count) {
    copy_out<float>(attribute_in<std::vector<float>>(info, name), out, count);
  });
  define(api.KernelInfoGetAttributeArray_int64, [](auto* info, const char* name, int64_t* out, size_t* count) {
    copy_out<int64_t>(attribute_in<std::vector<int64_t>>(info, name), out, count);
  });
  define(api.KernelInfoGetAttribute_tensor, [](auto* info, const char* name, OrtAllocator*, auto** out) {
    *out = new OrtValue{attribute_in<TensorPtr>(info, name)->load().clone()};
  });

  define(api.KernelInfo_GetNodeName,
         [](auto* info, char* out, size_t* size) { copy_text(info->node->name(), out, size); });
  define(api.KernelInfo_GetInputName, [](auto* info, size_t index, char* out, size_t* size) {
    copy_text(name_at(info->node->inputs(), index), out, size);
  });
  define(api.KernelInfo_GetOutputName, [](auto* info, size_t index, char* out, size_t* size) {
    copy_text(name_at(info->node->outputs(), index), out, size);
  });
#if ORT_API_VERSION >= 24
  define(api.KernelInfo_GetOperatorDomain,
         [](auto* info, char* out, size_t* size) { copy_text(info->node->domain(), out, size); });
  define(api.KernelInfo_GetOperatorType,
         [](auto* info, char* out, size_t* size) { copy_text(info->node->op_type(), out, size); });
#endif
  define_shape_attribute_entries(api);
}

}  // namespace onnxray::ort
