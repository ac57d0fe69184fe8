#include "onnxray/registry.h"
#include "program.h"
#include "views.h"

namespace onnxray::python {
namespace {

struct JsonObject {
  nb::object operator()(std::monostate) const { return nb::none(); }
  template <class T> nb::object operator()(const T& plain) const { return nb::cast(plain); }
  nb::object operator()(const Json::Array& items) const {
    nb::list list;
    for (const Json& item : items) list.append(std::visit(*this, item.content()));
    return list;
  }
  nb::object operator()(const Json::Object& members) const {
    nb::dict dict;
    for (const auto& [key, member] : members) dict[to_python(key)] = std::visit(*this, member.content());
    return dict;
  }
};

int run_command(const Registry& registry, std::vector<std::string> words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  const nb::gil_scoped_release released;
  return cli::run_program(static_cast<int>(words.size()), pointers.data(), &registry);
}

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

AttributeValue attribute_from(nb::handle tagged) {
  const auto kind = nb::cast<std::string>(tagged[0]);
  const nb::object value = tagged[1];
  if (kind == "int") return nb::cast<int64_t>(value);
  if (kind == "float") return nb::cast<float>(value);
  if (kind == "string") return nb::cast<std::string>(value);
  if (kind == "ints") return nb::cast<std::vector<int64_t>>(value);
  if (kind == "floats") return nb::cast<std::vector<float>>(value);
  if (kind == "strings") return nb::cast<std::vector<std::string>>(value);
  if (kind == "tensor") return StoredTensor::of(nb::cast<Datum>(value).tensor().clone());
  return {};
}

nb::object json_object(const Json& json) { return std::visit(JsonObject(), json.content()); }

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
  bind_parts(module);
  bind_views(module);
  bind_analysis_call(module);
  bind_rewrite_call(module);
  module.def("run_command", run_command);
}
