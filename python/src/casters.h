#pragma once

// How the framework's plain values cross the border. Every file of the module includes this before using nanobind.

#include <nanobind/nanobind.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include "onnxray/datum.h"
#include "onnxray/diagnostics.h"
#include "onnxray/options.h"
#include "onnxray/type.h"

namespace onnxray::python {

namespace nb = nanobind;

/// Python's `Dim`: a size that is no integer. An integer is an `int` there.
struct Symbolic {
  Dim dim;
};

/// A class that is written in Python, in `onnxray._types`.
nb::object python_class(const char* name);

// Text is UTF-8 with other bytes as surrogates, as in file names.
nb::object to_python(const std::string& text);
nb::object to_python(const Dim& dim);
nb::object to_python(ElementType type);
nb::object to_python(const Diagnostic& diagnostic);
/// Its sizes are `Dim` objects, for arithmetic.
nb::object to_python(const Type& type);
/// Its sizes are integers, text or None.
nb::object plain_type(const Type& type);
/// None, a list for a sequence, (keys, values) for a map, or (element type, shape, elements) for a tensor, whose
/// elements are a list of strings or an array of bytes. That array shares the tensor, which must own its memory.
nb::object to_python(const Datum& datum);

// These throw if the object does not fit.
void read(nb::handle object, std::string& text);
void read(nb::handle object, Dim& dim);
void read(nb::handle object, ElementType& type);
void read(nb::handle object, Diagnostic& diagnostic);
void read(nb::handle object, Type& type);
/// Takes what `to_python` gives. The tensors borrow the arrays, and keep them alive.
void read(nb::handle object, Datum& datum);
void read(nb::handle object, OptionValue& option);

}  // namespace onnxray::python

namespace nanobind::detail {

/// Gives nanobind `to_python` and `read` for T.
template <class T> struct PlainCaster {
  NB_TYPE_CASTER(T, const_name("object"))

  bool from_python(handle object, uint32_t, cleanup_list*) noexcept try {
    onnxray::python::read(object, value);
    return true;
  } catch (...) {
    return false;
  }

  static handle from_cpp(const T& given, rv_policy, cleanup_list*) noexcept try {
    return onnxray::python::to_python(given).release();
  } catch (python_error& error) {
    error.restore();
    return {};
  } catch (...) {
    return {};
  }
};

template <> struct type_caster<std::string> : PlainCaster<std::string> {};
template <> struct type_caster<onnxray::Dim> : PlainCaster<onnxray::Dim> {};
template <> struct type_caster<onnxray::ElementType> : PlainCaster<onnxray::ElementType> {};
template <> struct type_caster<onnxray::Diagnostic> : PlainCaster<onnxray::Diagnostic> {};
template <> struct type_caster<onnxray::Type> : PlainCaster<onnxray::Type> {};
template <> struct type_caster<onnxray::Datum> : PlainCaster<onnxray::Datum> {};

}  // namespace nanobind::detail
