#include "traits.h"

#include <mutex>
#include <set>

namespace onnxray::python {
namespace {

template <class T> struct TraitOfType {
  static constexpr std::string_view name = {};
  using Value = T;
};

/// A trait's name must last as long as any registry.
std::string_view lasting(const std::string& name) {
  static std::mutex lock;
  static std::set<std::string> names;
  const std::lock_guard guard(lock);
  return *names.insert(name).first;
}

const std::map<std::string, Positions Operator::*>& traits_of_inputs() {
  static const std::map<std::string, Positions Operator::*> traits = {
      {"reads_only_shape", &Operator::shape_only_inputs},
      {"size_inputs", &Operator::size_inputs},
      {"axes_inputs", &Operator::axes_inputs},
      {"passes_on", &Operator::passed_inputs},
      {"continuous", &Operator::continuous_inputs},
      {"ignores_rounding", &Operator::rounding_ignored_inputs}};
  return traits;
}

nb::tuple inputs_among(const Node& node, Positions positions) {
  nb::list inputs;
  for (size_t i = 0; i < node.inputs().size(); ++i) {
    if (positions.contains(i)) inputs.append(i);
  }
  return nb::tuple(inputs);
}

template <class T> const T* value_as(const TraitEntry& entry) {
  return entry.type == typeid(T).name() ? static_cast<const T*>(entry.value.get()) : nullptr;
}

nb::object object_of(const TraitEntry& entry) {
  if (const auto* flag = value_as<bool>(entry)) return nb::cast(*flag);
  if (const auto* integer = value_as<int64_t>(entry)) return nb::cast(*integer);
  if (const auto* real = value_as<double>(entry)) return nb::cast(*real);
  if (const auto* text = value_as<std::string>(entry)) return nb::cast(*text);
  nb::object object = nb::bool_(true);
  if (const auto* source = value_as<Callback>(entry)) source->with([&](nb::handle give) { object = give(); });
  return object;
}

}  // namespace

void attach_trait(Registry& registry, const std::string& domain, const std::string& name, std::pair<int, int> opsets,
                  const std::string& trait, nb::handle value) {
  const auto attach = [&]<class T>(T content) {
    TraitEntry entry = TraitEntry::of<TraitOfType<T>>(std::move(content), {opsets.first, opsets.second});
    entry.name = lasting(trait);
    registry.attach_trait(domain, name, std::move(entry));
  };
  if (PyCallable_Check(value.ptr()) != 0) return attach(Callback(value));
  OptionValue plain;
  read(value, plain);
  std::visit(attach, plain);
}

void set_standard_trait(OperatorBuilder& builder, const std::string& trait, size_t output,
                        const std::vector<size_t>& inputs) {
  Positions positions;
  for (const size_t input : inputs) positions.insert(input);
  if (trait == "view") builder.view(output, inputs.at(0));
  if (trait == "may_overwrite") builder.may_overwrite(output, positions);
  if (trait == "reads_only_shape") builder.reads_only_shape(positions);
  if (trait == "size_inputs") builder.size_inputs(positions);
  if (trait == "axes_inputs") builder.axes_inputs(positions);
  if (trait == "passes_on") builder.passes_on(positions);
  if (trait == "continuous") builder.continuous(positions);
  if (trait == "ignores_rounding") builder.ignores_rounding(positions);
  if (trait == "gives_sizes") builder.gives_sizes();
}

nb::object trait_of(const Registry& registry, const Node& node, const std::string& trait) {
  const Operator* definition = registry.find_operator(node);
  if (definition == nullptr) return nb::none();
  if (trait == "deterministic") return nb::cast(definition->is_deterministic(node));
  if (trait == "gives_sizes") return nb::cast(definition->gives_sizes);
  if (const auto member = traits_of_inputs().find(trait); member != traits_of_inputs().end())
    return inputs_among(node, definition->*member->second);
  if (trait == "view" || trait == "may_overwrite") {
    nb::dict by_output;
    for (size_t output = 0; output < node.outputs().size(); ++output) {
      const std::optional<size_t> viewed = definition->viewed_input(node, output);
      if (trait == "view" && viewed) by_output[nb::cast(output)] = *viewed;
      if (trait != "view" && !definition->may_overwrite(output).empty())
        by_output[nb::cast(output)] = inputs_among(node, definition->may_overwrite(output));
    }
    return by_output;
  }
  for (auto entry = definition->traits.rbegin(); entry != definition->traits.rend(); ++entry) {
    if (entry->name == trait && entry->opsets.contains(node.opset())) return object_of(*entry);
  }
  return nb::none();
}

}  // namespace onnxray::python
