// Python changes only a fresh clone of a registry, so no other thread reads one while it changes.

#include "onnxray/registry.h"

#include "callbacks.h"
#include "onnxray/backend.h"
#include "onnxray/rewrite.h"
#include "onnxray/source_kernel.h"
#include "traits.h"

namespace onnxray::python {
namespace {

using IntegerPair = std::pair<int, int>;

void add_operator(Registry& registry, const std::string& domain, const std::string& name, IntegerPair opsets,
                  IntegerPair inputs, IntegerPair outputs, const nb::dict& attributes, bool deterministic,
                  bool continuous, bool replace, const nb::list& traits, nb::handle shape) {
  const OpsetRange range{opsets.first, opsets.second};
  const auto most = [](int count) { return count == OpsetRange().last ? Operator::many : static_cast<size_t>(count); };
  OperatorBuilder builder = replace ? registry.replace_op(domain, name, range) : registry.op(domain, name, range);
  builder.inputs(inputs.first, most(inputs.second)).outputs(outputs.first, most(outputs.second));
  for (const auto [key, value] : attributes) builder.attribute(nb::cast<std::string>(key), attribute_from(value));
  if (deterministic) builder.deterministic();
  if (continuous) builder.continuous(Positions::all());
  for (const nb::handle trait : traits) {
    set_standard_trait(builder, nb::cast<std::string>(trait[0]), nb::cast<uint16_t>(trait[1]),
                       nb::cast<std::vector<size_t>>(trait[2]));
  }
  builder.shape(shape_rule_from(Callback(shape)));
}

/// Completes the definitions within `opsets` that have no kernel.
void add_kernel(Registry& registry, const std::string& domain, const std::string& name, IntegerPair opsets,
                nb::handle kernel) {
  bool added = false;
  for (const Operator* definition : registry.operators()) {
    if (definition->name != name || definition->domain != (domain == "ai.onnx" ? "" : domain)) continue;
    if (definition->kernel || definition->opsets.first < opsets.first || definition->opsets.last > opsets.second)
      continue;
    OperatorBuilder(const_cast<Operator&>(*definition)).kernel(kernel_from(Callback(kernel)));
    added = true;
  }
  if (!added) throw Error("no definition of " + in_quotes(domain + ":" + name) + " lacks a kernel; see add_operator");
}

/// From (kind, value).
Launch::Argument launch_argument(nb::handle tagged) {
  const auto kind = nb::cast<std::string>(tagged[0]);
  const nb::object value = tagged[1];
  if (kind == "input") return Launch::Input{nb::cast<size_t>(value)};
  if (kind == "output") return Launch::Output{nb::cast<size_t>(value)};
  if (kind == "int") return nb::cast<int64_t>(value);
  if (kind == "float") return nb::cast<float>(value);
  return nb::cast<Sizes>(value);
}

nb::object call_with_types(nb::handle function, const LaunchContext& node) {
  nb::list inputs;
  nb::list outputs;
  for (size_t i = 0; i < node.input_count(); ++i) inputs.append(plain_type(node.input_type(i)));
  for (size_t i = 0; i < node.output_count(); ++i) outputs.append(plain_type(node.output_type(i)));
  return function(node_fields(node), inputs, outputs);
}

void add_kernel_source(Registry& registry, const std::string& backend, const std::string& domain,
                       const std::string& name, IntegerPair opsets, const std::string& source, const std::string& entry,
                       nb::handle launch, nb::handle refuses) {
  SourceKernel kernel{backend, domain, name, {opsets.first, opsets.second}, source, {}, entry, {}};
  kernel.launch = [callback = Callback(launch)](const LaunchContext& node) {
    Launch made;
    callback.with([&](nb::handle function) {
      const nb::object fields = call_with_types(function, node);
      made.global = nb::cast<Sizes>(fields[0]);
      for (const nb::handle argument : fields[1]) made.arguments.push_back(launch_argument(argument));
      made.local = nb::cast<Sizes>(fields[2]);
      made.types = nb::cast<decltype(made.types)>(fields[3]);
      made.macros = nb::cast<TextMap>(fields[4]);
      made.names = nb::cast<decltype(made.names)>(fields[5]);
    });
    return made;
  };
  kernel.refuses = [callback = Callback(refuses)](const LaunchContext& node) {
    std::optional<std::string> reason;
    callback.with([&](nb::handle function) { reason = nb::cast<decltype(reason)>(call_with_types(function, node)); });
    return reason;
  };
  registry.add_kernel(std::move(kernel));
}

/// The function gets the registry itself, which it must not keep.
void add_loader(Registry& registry, nb::handle load) {
  registry.add_loader([callback = Callback(load)](Registry& target, const std::string& path) {
    bool is_loaded = false;
    callback.with([&](nb::handle function) {
      is_loaded = nb::cast<bool>(function(nb::cast(&target, nb::rv_policy::reference), path));
    });
    return is_loaded;
  });
}

template <class Kind> std::vector<std::string> pass_names(const std::vector<const Kind*>& passes) {
  std::vector<std::string> names;
  names.reserve(passes.size());
  for (const Kind* pass : passes) names.push_back(pass->name);
  return names;
}

nb::list list_devices(const Registry& registry, const std::string& name) {
  Registry extended = registry.clone();
  const Backend& backend = extended.load_backend(name);
  nb::list devices;
  for (const Device& device : backend.devices ? backend.devices() : std::vector<Device>()) {
    devices.append(nb::make_tuple(device.name, device.kind, device.is_default, device.properties));
  }
  return devices;
}

}  // namespace

void bind_registry(nb::module_& module) {
  nb::class_<Registry>(module, "Registry")
      .def_static("standard", &Registry::standard)
      .def("clone", &Registry::clone)
      .def("load_plugin", &Registry::load_plugin)
      .def("load_operator_file", [](Registry& registry, const std::string& path) { registry.load_operator_file(path); })
      .def("add_loader", add_loader)
      .def("attach", attach_trait)
      .def("add_operator", add_operator)
      .def("add_kernel", add_kernel)
      .def("add_kernel_source", add_kernel_source)
      .def("has_shape_rule", [](const Registry& registry, const std::string& domain,
                                const std::string& name) { return registry.has_shape_rule(domain, name); })
      .def("operator_keys", &Registry::operator_keys)
      .def("analysis_names", [](const Registry& registry) { return pass_names(registry.analyses()); })
      .def("rewrite_names", [](const Registry& registry) { return pass_names(registry.rewrites()); })
      .def("backend_names", &Registry::backend_names)
      .def("devices", list_devices)
      .def("warnings", &Registry::warnings);
}

}  // namespace onnxray::python
