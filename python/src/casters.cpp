#include "casters.h"

#include <nanobind/ndarray.h>

#include <algorithm>
#include <array>

namespace onnxray::python {
namespace {

using ByteArray = nb::ndarray<const uint8_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

/// In the order of Type::Kind.
constexpr std::array<std::string_view, 7> kind_names = {"unknown",  "tensor", "sparse_tensor", "sequence",
                                                        "optional", "map",    "opaque"};

nb::object checked(PyObject* made) {
  if (made == nullptr) throw nb::python_error();
  return nb::steal(made);
}

nb::object plain_dim(const Dim& dim) {
  if (dim.is_unknown()) return nb::none();
  return dim.is_integer() ? to_python(dim) : to_python(dim.to_string());
}

nb::object type_object(const Type& type, nb::object (*convert)(const Dim&)) {
  nb::object shape = nb::none();
  if (type.shape) {
    nb::list dims;
    for (const Dim& dim : *type.shape) dims.append(convert(dim));
    shape = nb::tuple(dims);
  }
  const nb::object inner = type.inner ? type_object(*type.inner, convert) : nb::none();
  return python_class("Type")(kind_names.at(static_cast<size_t>(type.kind)).data(), type.element_type, shape, inner);
}

nb::object tensor_object(const Tensor& tensor) {
  if (tensor.element_type() == ElementType::String) {
    nb::list strings;
    for (const std::string& text : tensor.data<std::string>()) strings.append(text);
    return nb::make_tuple(tensor.element_type(), tensor.shape(), strings);
  }
  auto* kept = new Tensor(tensor);
  const nb::capsule owner(kept, [](void* pointer) noexcept { delete static_cast<Tensor*>(pointer); });
  const std::span<std::byte> bytes = kept->mutable_bytes();
  return nb::make_tuple(tensor.element_type(), tensor.shape(),
                        nb::ndarray<nb::numpy, uint8_t>(bytes.data(), {bytes.size()}, owner));
}

Tensor tensor_from(nb::handle fields) {
  const auto type = nb::cast<ElementType>(fields[0]);
  auto shape = nb::cast<Sizes>(fields[1]);
  if (type == ElementType::String) return Tensor::of(std::move(shape), nb::cast<std::vector<std::string>>(fields[2]));
  const auto bytes = std::make_shared<ByteArray>(nb::cast<ByteArray>(fields[2], false));
  if (byte_size(type, element_count(shape)) != bytes->size()) throw Error("the bytes do not fit the tensor's shape");
  if (bytes->size() == 0) return {type, std::move(shape)};
  return Tensor::borrow(type, std::move(shape), bytes->data(), bytes);
}

}  // namespace

nb::object python_class(const char* name) { return nb::module_::import_("onnxray._types").attr(name); }

nb::object to_python(const std::string& text) {
  return checked(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "surrogateescape"));
}

nb::object to_python(const Dim& dim) { return dim.is_integer() ? nb::cast(dim.integer()) : nb::cast(Symbolic{dim}); }

nb::object to_python(ElementType type) {
  return type == ElementType::Unknown ? nb::none() : to_python(std::string(name_of(type)));
}

nb::object to_python(const Diagnostic& diagnostic) {
  return python_class("Diagnostic")(diagnostic.place, diagnostic.message, nb::tuple(nb::cast(diagnostic.notes)));
}

nb::object to_python(const Type& type) { return type_object(type, to_python); }
nb::object plain_type(const Type& type) { return type_object(type, plain_dim); }

nb::object to_python(const Datum& datum) {
  switch (datum.kind()) {
    case Datum::Kind::Tensor: return tensor_object(datum.tensor());
    case Datum::Kind::Sequence: return nb::cast(datum.items());
    case Datum::Kind::Map: return nb::make_tuple(tensor_object(datum.keys()), tensor_object(datum.values()));
    default: return nb::none();
  }
}

void read(nb::handle object, std::string& text) {
  const auto bytes = nb::isinstance<nb::bytes>(object)
                         ? nb::borrow<nb::bytes>(object)
                         : nb::bytes(checked(PyUnicode_AsEncodedString(object.ptr(), "utf-8", "surrogateescape")));
  text.assign(bytes.c_str(), bytes.size());
}

void read(nb::handle object, Dim& dim) {
  if (object.is_none()) {
    dim = Dim::unknown();
  } else if (nb::isinstance<Symbolic>(object)) {
    dim = nb::cast<const Symbolic&>(object).dim;
  } else {
    dim = nb::cast<int64_t>(checked(PyNumber_Index(object.ptr())));
  }
}

void read(nb::handle object, ElementType& type) {
  type = object.is_none() ? ElementType::Unknown : parse_element_type(nb::cast<std::string>(object)).value();
}

void read(nb::handle object, Diagnostic& diagnostic) {
  diagnostic = {nb::cast<std::string>(object.attr("place")), nb::cast<std::string>(object.attr("message")),
                nb::cast<std::vector<std::string>>(object.attr("notes"))};
}

void read(nb::handle object, Type& type) {
  const auto kind = std::find(kind_names.begin(), kind_names.end(), nb::cast<std::string>(object.attr("kind")));
  if (kind == kind_names.end()) throw nb::cast_error();
  type = {static_cast<Type::Kind>(kind - kind_names.begin()), nb::cast<ElementType>(object.attr("element_type"))};
  if (const nb::object shape = object.attr("shape"); !shape.is_none()) {
    type.shape.emplace();
    for (const nb::handle size : shape) {
      const bool is_name = nb::isinstance<nb::str>(size);
      type.shape->push_back(is_name ? Dim::symbol(nb::cast<std::string>(size)) : nb::cast<Dim>(size));
    }
  }
  if (const nb::object inner = object.attr("inner"); !inner.is_none()) {
    type.inner = std::make_shared<const Type>(nb::cast<Type>(inner));
  }
}

void read(nb::handle object, Datum& datum) {
  if (object.is_none()) {
    datum = Datum();
  } else if (nb::isinstance<nb::list>(object)) {
    datum = Datum::sequence(nb::cast<std::vector<Datum>>(object));
  } else if (nb::len(object) == 2) {
    datum = Datum::map(tensor_from(object[0]), tensor_from(object[1]));
  } else {
    datum = tensor_from(object);
  }
}

void read(nb::handle object, OptionValue& option) {
  if (nb::isinstance<nb::bool_>(object)) {
    option = nb::cast<bool>(object);
  } else if (nb::isinstance<nb::int_>(object)) {
    option = nb::cast<int64_t>(object);
  } else if (nb::isinstance<nb::float_>(object)) {
    option = nb::cast<double>(object);
  } else if (nb::isinstance<nb::dict>(object)) {
    option = nb::cast<TextMap>(object);
  } else {
    option = nb::cast<std::string>(object);
  }
}

}  // namespace onnxray::python
