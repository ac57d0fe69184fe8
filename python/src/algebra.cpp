// Dim and Condition, with Python's operators.

#include "bindings.h"
#include "onnxray/condition.h"

namespace onnxray::python {
namespace {

using Arithmetic = Dim (*)(const Dim&, const Dim&);
using Relation = Condition (*)(const Dim&, const Dim&);

/// A guess here would become a wrong claim.
bool decided(const Condition& condition) {
  if (condition.is_true() || condition.is_false()) return condition.is_true();
  const std::string message = "`" + printable(condition.to_string()) +
                              "` depends on symbolic sizes; pass it to node.require, node.proves or node.select";
  throw nb::type_error(message.c_str());
}

void bind_arithmetic(nb::class_<Symbolic>& type, const std::string& name, Arithmetic apply) {
  const auto forward = [apply](const Symbolic& a, const Dim& b) { return apply(a.dim, b); };
  const auto reflected = [apply](const Symbolic& a, const Dim& b) { return apply(b, a.dim); };
  type.def(("__" + name + "__").c_str(), forward, nb::is_operator());
  type.def(("__r" + name + "__").c_str(), reflected, nb::is_operator());
}

void bind_relation(nb::class_<Symbolic>& type, const char* name, Relation apply) {
  const auto compare = [apply](const Symbolic& a, const Dim& b) { return apply(a.dim, b); };
  type.def(name, compare, nb::is_operator());
}

}  // namespace

void bind_algebra(nb::module_& module) {
  const auto either = [](const Condition& a, const Condition& b) { return a || b; };
  nb::class_<Condition>(module, "Condition", "A comparison of symbolic sizes. Join alternatives with `|`.")
      .def(nb::init_implicit<bool>())
      .def("__or__", either, nb::is_operator())
      .def("__ror__", either, nb::is_operator())
      .def("__bool__", decided)
      .def("__repr__", &Condition::to_string);

  nb::class_<Symbolic> dim(module, "Dim",
                           "A symbolic size, with the arithmetic of an int. It compares to a Condition.");
  dim.def("__neg__", [](const Symbolic& a) { return -a.dim; })
      .def("__bool__", [](const Symbolic& a) { return decided(ne(a.dim, 0)); })
      .def("__hash__", [](const Symbolic& a) { return a.dim.hash(); })
      .def("__repr__", [](const Symbolic& a) { return a.dim.to_string(); });
  bind_arithmetic(dim, "add", operator+);
  bind_arithmetic(dim, "sub", operator-);
  bind_arithmetic(dim, "mul", operator*);
  bind_arithmetic(dim, "floordiv", floor_div);
  bind_arithmetic(dim, "mod", mod);
  bind_relation(dim, "__eq__", eq);
  bind_relation(dim, "__ne__", ne);
  bind_relation(dim, "__lt__", lt);
  bind_relation(dim, "__le__", le);
  bind_relation(dim, "__gt__", gt);
  bind_relation(dim, "__ge__", ge);

  module.def("minimum", static_cast<Arithmetic>(min), "The smaller of two sizes, which may be symbolic.");
  module.def("maximum", static_cast<Arithmetic>(max), "The larger of two sizes, which may be symbolic.");
}

}  // namespace onnxray::python
