// The rewrite `free_sizes`: reads its option, makes the edits, and checks the result.

#include "onnxray/plugin.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "free_sizes/tracer.h"
#include "onnxray/flow/walk.h"
#include "onnxray/rewrite/editing.h"

namespace onnxray::free_sizes {
namespace {

using InputLayouts = std::map<const Value*, Layout>;

/// Nothing if the axis has that name already.
std::optional<Factor> read_axis(const Graph& graph, const std::string& key, const std::string& name) {
  const size_t colon = std::min(key.rfind(':'), key.size());
  const std::string_view digits = std::string_view(key).substr(std::min(colon + 1, key.size()));
  int64_t axis = 0;
  const auto [stop, failure] = std::from_chars(digits.data(), digits.data() + digits.size(), axis);
  if (failure != std::errc() || stop != digits.data() + digits.size())
    throw Error("an axis is written INPUT:AXIS, not " + in_quotes(key));
  const Value* input = graph.find(key.substr(0, colon));
  if (input == nullptr || !input->is_input()) {
    std::vector<std::string> names;
    for (const Value* other : graph.inputs()) names.push_back(other->name());
    throw Error("there is no input " + in_quotes(key.substr(0, colon)) + did_you_mean(key.substr(0, colon), names));
  }
  const std::string place = "input " + in_quotes(input->name());
  const Type& type = input->declared_type();
  if (input->initializer()) throw Error(place, "it has a default, which fixes its sizes");
  const int64_t rank = type.is_tensor() && type.shape ? std::ssize(*type.shape) : 0;
  if (axis < -rank || axis >= rank)
    throw Error(place, fmt::format("{} has no axis {}", printable(type.to_string()), axis));
  if (name.empty() || name == "?" || name.find_first_not_of("-0123456789") == std::string::npos)
    throw Error(place, in_quotes(name) + " is no name for a dimension");
  const auto index = static_cast<size_t>(axis < 0 ? axis + rank : axis);
  const Dim& size = (*type.shape)[index];
  if (size.to_string() == name) return std::nullopt;
  if (!size.is_integer() || size.integer() < 0) throw Error(place, fmt::format("axis {} is free already", axis));
  if (size == 0) throw Error(place, fmt::format("axis {} is empty, which says nothing about other sizes", axis));
  return Factor{Dim::symbol(name, {1, Interval::no_high}), size.integer(), input, index, index};
}

InputLayouts read_axes(const Graph& graph, const TextMap& axes) {
  InputLayouts layouts;
  Bindings frozen;
  for (const auto& [key, name] : axes) {
    const std::optional<Factor> factor = read_axis(graph, key, name);
    if (!factor) continue;
    if (const int64_t other = frozen.try_emplace(name, factor->frozen).first->second; other != factor->frozen)
      throw Error(fmt::format("{} cannot name axes of the sizes {} and {}", in_quotes(name), other, factor->frozen));
    Layout& layout = layouts[factor->witness];
    if (!on_axis(layout, factor->axis).empty()) throw Error("the axis " + in_quotes(key) + " is given twice");
    layout.insert(std::ranges::upper_bound(layout, factor->axis, {}, &Factor::axis), *factor);
  }
  return layouts;
}

[[noreturn]] void refuse(const std::vector<Diagnostic>& obstacles) {
  Diagnostic refusal{"", "the model does not say what it would compute at other sizes"};
  for (const Diagnostic& obstacle : obstacles) refusal.notes.push_back(obstacle.place + ": " + obstacle.message);
  throw Error(refusal);
}

/// A model whose size was bound by `prepare` has recorded that.
void forget_bindings(Model& model, const Bindings& frozen) {
  Assumptions annotated = annotated_assumptions(model);
  Assumptions prepared = prepared_assumptions(model);
  size_t forgotten = 0;
  for (const auto& [name, size] : frozen) forgotten += annotated.dims.erase(name) + prepared.dims.erase(name);
  if (forgotten == 0) return;
  for (const char* key : {"onnxray.assumes", "onnxray.annotated_for", "onnxray.prepared_for"})
    model.graph().metadata().erase(key);
  record_prepared_assumptions(model, prepared);
  record_annotated_assumptions(model, annotated);
}

/// Whether some other size for `name` meets the condition, alone or when all freed sizes grow alike.
bool admits_another_size(const Condition& condition, const Bindings& frozen, const std::string& name) {
  const int64_t size = frozen.at(name);
  Bindings doubled = frozen;
  for (auto& entry : doubled) entry.second *= 2;
  if (condition.evaluate(doubled) != false) return true;
  return std::ranges::any_of(std::array{size + 1, 2 * size, size - 1, size / 2}, [&](int64_t other) {
    Bindings sizes = frozen;
    sizes[name] = other;
    return other > 1 && condition.evaluate(sizes) != false;
  });
}

/// Infers the new model, refuses it if a node holds on to a frozen size, and declares its outputs.
void check_and_declare(const Registry& registry, Model& model, const Bindings& frozen) {
  ShapeInference shapes(registry, model, inference_as_written());
  shapes.infer_model();
  std::vector<Diagnostic> obstacles;
  for (const Requirement& requirement : shapes.requirements()) {
    const auto admits = [&](const auto& entry) {
      return admits_another_size(requirement.condition, frozen, entry.first);
    };
    if (!std::ranges::all_of(frozen, admits))
      obstacles.push_back({requirement.node->place(), "it requires " + printable(requirement.condition.to_string())});
  }
  if (!obstacles.empty()) refuse(obstacles);
  for (const Value* output : model.graph().outputs()) {
    if (output->declared_type().kind == Type::Kind::Unknown)
      model.edit(*output).declare_type(shapes.declaration(*output));
  }
}

void run(RewriteContext& context) {
  Model& model = context.model();
  const auto& axes = context.option<TextMap>("axes");
  if (axes.empty()) throw Error("its option `axes` names no axis");
  const InputLayouts inputs = read_axes(model.graph(), axes);
  if (inputs.empty()) return;
  const Tracer tracer(context, inputs);
  if (!tracer.obstacles().empty()) refuse(tracer.obstacles());

  for (const Node* node : model.graph().nodes()) {
    for_each_present(node->outputs(), [&](const Value& value) {
      if (!tracer[value].layout.empty()) model.edit(value).declare_type({});
    });
  }
  Bindings frozen;
  for (const auto& [input, layout] : inputs) {
    Type type = input->declared_type();
    for (const Factor& factor : layout) {
      frozen[factor.size.to_string()] = factor.frozen;
      (*type.shape)[factor.axis] = Dim::symbol(factor.size.to_string());
      context.count_change();
    }
    model.edit(*input).declare_type(std::move(type));
  }
  Editor editor(model);
  for (const Edit& edit : tracer.edits()) edit(editor);
  forget_bindings(model, frozen);
  check_and_declare(context.registry(), model, frozen);
  context.refresh_shapes();
  // The next round would free it again.
  for (const InputSignature::Axis& axis : context.shapes().inputs().axes()) {
    if (axis.is_bound() && frozen.contains(axis.name))
      throw Error(in_quotes(axis.name) + " cannot be freed and bound at once; bind it in a second step");
  }
}

}  // namespace
}  // namespace onnxray::free_sizes

ONNXRAY_PLUGIN("free-sizes", registry) {
  registry.rewrite("free_sizes")
      .description("Turns fixed axes of inputs into named dimensions")
      .option("axes", onnxray::TextMap{}, "The name for each axis, as {\"image:0\": batch}")
      .option("fixed_numbers", false,
              "An operand that matches a frozen size does so by chance, and constant outputs are meant so")
      .run(onnxray::free_sizes::run);
}
