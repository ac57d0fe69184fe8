// ShapeContext for a Python function, which may keep it for longer than it lives.

#include "callbacks.h"
#include "onnxray/shape_context.h"

namespace onnxray::python {
namespace {

struct ShapeCall {
  /// Null once the function has returned.
  ShapeContext* context = nullptr;
  /// What the engine threw to end the rule, as for `give_up`. It is thrown on when the function has returned.
  std::exception_ptr ending = nullptr;
};

/// Makes a method of ShapeCall from a function of the context.
template <class Result, class... Arguments> auto guarded(Result (*function)(ShapeContext&, Arguments...)) {
  return [function](ShapeCall& call, Arguments... arguments) -> Result {
    if (call.context == nullptr) throw Error("a ShapeContext works only until its shape function returns");
    try {
      if (!call.ending) return function(*call.context, arguments...);
    } catch (const Error&) {
      throw;
    } catch (...) {
      call.ending = std::current_exception();
    }
    PyErr_SetNone(python_class("RuleEnded").ptr());
    throw nb::python_error();
  };
}

Datum content_of(ShapeContext& node, size_t input) {
  const Tensor* content = node.input(input).content();
  return content != nullptr ? Datum(content->clone()) : Datum();
}

}  // namespace

ShapeRule shape_rule_from(const Callback& callback) {
  return [callback](ShapeContext& node) {
    callback.with([&](nb::handle function) {
      const nb::object handle = nb::cast(ShapeCall{&node});
      auto& call = nb::cast<ShapeCall&>(handle);
      try {
        function(handle, node_fields(node));
      } catch (...) {
        call = {};
        throw;
      }
      if (const std::exception_ptr ending = std::exchange(call, {}).ending) std::rethrow_exception(ending);
    });
  };
}

void bind_shape_call(nb::module_& module) {
  using Context = ShapeContext&;
  using Text = const std::string&;
  using Size = const Dim&;
  nb::class_<ShapeCall> call(module, "ShapeCall");
  const auto def = [&](const char* name, auto function) { call.def(name, guarded(+function)); };

  def("type", [](Context node, size_t input) { return node.input(input).type(); });
  def("element_type", [](Context node, size_t input) { return node.input(input).element_type(); });
  def("shape", [](Context node, size_t input) { return node.input(input).shape(); });
  def("with_rank", [](Context node, size_t input, uint8_t rank) { node.input(input).with_rank(rank); });
  def("with_min_rank", [](Context node, size_t input, uint8_t rank) { node.input(input).with_min_rank(rank); });
  def("integers", [](Context node, size_t input) { return node.input(input).integers(); });
  def("content", [](Context node, size_t input) { return content_of(node, input); });

  def("set_output", [](Context node, size_t output, const Type& type) { node.set_output(output, type); });
  def("require", [](Context node, const Condition& condition, Text what) { node.require(condition, what); });
  def("require_equal", [](Context node, Size a, Size b, Text what) { return node.require_equal(a, b, what); });
  def("require_same_type", [](Context node, const std::vector<size_t>& at) { return node.require_same_type(at); });
  def("broadcast", [](Context node, const Shape& a, const Shape& b) { return node.broadcast(a, b); });
  def("proves", [](Context node, const Condition& condition) { return node.proves(condition); });
  def("select", [](Context node, const Condition& test, Size yes, Size no) { return node.select(test, yes, no); });
  def("bounded_size", [](Context node, Size at_most) { return node.data_dependent(at_most); });
  def("unbounded_size", [](Context node) { return node.data_dependent(); });
  def("give_up", [](Context node, Text reason) { node.give_up(reason); });
  def("warn", [](Context node, Text message) { node.warn(message); });
}

}  // namespace onnxray::python
