#include "callbacks.h"

#include "onnxray/kernel_context.h"

namespace onnxray::python {
namespace {

struct AttributeObject {
  nb::object operator()(std::monostate) const { return nb::none(); }
  nb::object operator()(Graph*) const { return nb::none(); }
  nb::object operator()(const Type& type) const { return plain_type(type); }
  nb::object operator()(const TensorPtr& stored) const { return to_python(Datum(stored->load().clone())); }
  template <class T> nb::object operator()(const T& plain) const { return nb::cast(plain); }
  template <class T> nb::object operator()(const std::vector<T>& items) const {
    nb::list list;
    for (const T& item : items) list.append((*this)(item));
    return list;
  }
};

void drop_with_gil(nb::weakref* reference) {
  const nb::gil_scoped_acquire gil;
  if (!gil) reference->release();
  delete reference;
}

}  // namespace

Callback::Callback(nb::handle function) : function_(new nb::weakref(function), drop_with_gil) {}

void Callback::with(const std::function<void(nb::handle)>& use) const {
  const nb::gil_scoped_acquire gil;
  if (!gil) throw Error("Python is shutting down");
  try {
    use((*function_)());
  } catch (const nb::python_error& error) {
    if (!error.matches(python_class("Error"))) throw Error(error.what());
    throw Error(nb::cast<Diagnostic>(error.value()));
  }
}

nb::dict attributes_of(const Node& node, const Operator* definition) {
  nb::dict attributes;
  for (const auto list :
       {definition != nullptr ? definition->attributes : std::span<const Attribute>(), node.attributes()}) {
    for (const Attribute& attribute : list) {
      if (std::holds_alternative<std::monostate>(attribute.value)) continue;
      attributes[to_python(attribute.name)] = std::visit(AttributeObject(), attribute.value);
    }
  }
  return attributes;
}

nb::tuple node_fields(const NodeContext& context) {
  const Node& node = context.node();
  return nb::make_tuple(node.name(), node.domain(), node.op_type(), node.opset(), names_of(node.inputs()),
                        names_of(node.outputs()), attributes_of(node, &context.definition()));
}

// Both ways, data is copied: the function may keep an array, and the arena reuses its memory.
Kernel kernel_from(const Callback& callback) {
  return [callback](KernelContext& node) {
    std::vector<Datum> inputs(node.input_count());
    for (size_t i = 0; i < inputs.size(); ++i) inputs[i] = node.input_datum(i).clone();
    callback.with([&](nb::handle function) {
      nb::list types;
      for (size_t i = 0; i < node.output_count(); ++i) types.append(plain_type(node.output_type(i)));
      const auto outputs = nb::cast<std::vector<Datum>>(function(node_fields(node), inputs, types));
      for (size_t i = 0; i < outputs.size(); ++i) node.set_output(i, outputs[i].clone());
    });
  };
}

}  // namespace onnxray::python
