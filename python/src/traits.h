#pragma once

#include "callbacks.h"
#include "onnxray/registry.h"

namespace onnxray::python {

/// A bool, int, float or str is kept as C++ would keep it, so that either language reads the other's. For all else,
/// `value` is a function that gives the object.
void attach_trait(Registry& registry, const std::string& domain, const std::string& name, std::pair<int, int> opsets,
                  const std::string& trait, nb::handle value);
/// One of those that OperatorBuilder has a call for.
void set_standard_trait(OperatorBuilder& builder, const std::string& trait, size_t output,
                        const std::vector<size_t>& inputs);
/// Of either kind. None if the operator lacks it, and True if Python cannot read its value.
nb::object trait_of(const Registry& registry, const Node& node, const std::string& trait);

}  // namespace onnxray::python
