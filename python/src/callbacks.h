#pragma once

// Python functions as the parts of an operator.

#include "bindings.h"
#include "onnxray/operator.h"

namespace onnxray::python {

/// A Python function, which any thread may copy, call or drop.
///
/// The reference is weak, as the garbage collector could not see a cycle through a registry. The Python objects
/// that hold a registry also hold its functions.
class Callback {
 public:
  explicit Callback(nb::handle function);

  /// Calls `use(function)` with the GIL. A Python exception leaves as an Error.
  void with(const std::function<void(nb::handle)>& use) const;

 private:
  std::shared_ptr<nb::weakref> function_;
};

/// A copy of its own, and of the defaults of `definition`, which may be null.
nb::dict attributes_of(const Node& node, const Operator* definition);
/// A copy of all that Python's `NodeContext` has, in the order of its fields.
nb::tuple node_fields(const NodeContext& node);

/// The function gets a `ShapeCall` and the node's fields.
ShapeRule shape_rule_from(const Callback& callback);
/// The function gets the node's fields, its inputs and its outputs' types, and returns the outputs.
Kernel kernel_from(const Callback& callback);

}  // namespace onnxray::python
