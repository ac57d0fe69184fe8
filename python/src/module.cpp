#include "bindings.h"
#include "onnxray/registry.h"

namespace onnxray::python {
namespace {

void translate_error(const std::exception_ptr& thrown, void*) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Stopped&) {
    if (PyErr_Occurred() == nullptr) PyErr_SetNone(PyExc_KeyboardInterrupt);
  } catch (const Error& error) {
    if (PyErr_Occurred() != nullptr) return;  // a plugin has made an Error of a stop
    const auto& [place, message, notes] = error.diagnostic();
    const nb::object type = python_class("Error");
    PyErr_SetObject(type.ptr(), type(message, place, notes).ptr());
  }
}

}  // namespace

nb::tuple names_of(std::span<const Value* const> values) {
  nb::list names;
  for (const Value* value : values) names.append(value == nullptr ? nb::none() : to_python(value->name()));
  return nb::tuple(names);
}

Options options_from(const nb::dict& given) {
  Options options;
  for (const auto [name, value] : given) read(value, options[nb::cast<std::string>(name)]);
  return options;
}

}  // namespace onnxray::python

NB_MODULE(_core, module) {
  using namespace onnxray;
  using namespace onnxray::python;
  // What a program still holds when it ends is no fault of the module.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate_error);

  module.attr("version") = std::string(version());
  module.def("in_quotes", [](const std::string& text) { return in_quotes(text); });
  module.def("did_you_mean",
             [](const std::string& name, const std::vector<std::string>& known) { return did_you_mean(name, known); });
  module.def("diagnostic_text", [](const Diagnostic& diagnostic) { return diagnostic.to_string(); });
  module.def("type_text", [](const Type& type) { return printable(type.to_string()); });
  module.def("element_type_named",
             [](const std::string& name) { return parse_element_type(name).value_or(ElementType::Unknown); });
  module.def("element_type_numbered", element_type_from_number);

  bind_algebra(module);
  bind_shape_call(module);
  bind_registry(module);
  bind_analyses(module);
  bind_session(module);
  bind_tools(module);
}
