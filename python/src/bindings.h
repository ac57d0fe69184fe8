#pragma once

// The module `onnxray._core`. It is thin: the Python files beside it check arguments and give results their form.

#include "casters.h"
#include "interruptible.h"
#include "onnxray/json.h"
#include "onnxray/node_context.h"

namespace onnxray::python {

/// For a function that may take long, or call back from another thread.
using WithoutGil = nb::call_guard<Interruptible>;

void bind_algebra(nb::module_& module);
void bind_analyses(nb::module_& module);
void bind_parts(nb::module_& module);
void bind_registry(nb::module_& module);
void bind_session(nb::module_& module);
void bind_shape_call(nb::module_& module);
void bind_tools(nb::module_& module);

/// The names of a node's or graph's inputs or outputs; None for an omitted one.
nb::tuple names_of(std::span<const Value* const> values);
Options options_from(const nb::dict& given);
/// From (kind, value).
AttributeValue attribute_from(nb::handle tagged);
nb::object json_object(const Json& json);

}  // namespace onnxray::python
