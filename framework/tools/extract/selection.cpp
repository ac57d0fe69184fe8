// Which nodes lie between the values of a boundary.

#include "extract/selection.h"

#include <fmt/format.h>

#include <algorithm>

#include "onnxray/flow/walk.h"
#include "onnxray/lookup.h"
#include "onnxray/tools/describe.h"

namespace onnxray::tools {
namespace {

std::vector<const Value*> distinct_values(const Model& model, const std::vector<std::string>& names) {
  std::vector<const Value*> values;
  ValueMap<bool> is_listed(model);
  for (const std::string& name : names) {
    const Value& value = main_value_named(model, name);
    if (!std::exchange(is_listed[value], true)) values.push_back(&value);
  }
  return values;
}

/// How a value stands to the part's inputs.
struct Standing {
  bool is_given = false;
  /// It is given, or computed from one that is.
  bool follows = false;
  /// An input of the whole that it is computed from, and that the part lacks.
  const Value* lacks = nullptr;
  /// The first node of the part that reads it.
  const Node* reader = nullptr;
};

ValueMap<Standing> standings_of(const Model& model, const std::vector<const Value*>& given,
                                const ShapeInference& proved) {
  ValueMap<Standing> standings(model);
  for (const Value* input : model.graph().inputs()) {
    if (!given.empty() && !input->initializer()) standings[*input].lacks = input;
  }
  for (const Value* value : given) standings[*value] = {.is_given = true, .follows = true};
  for (const Node* node : model.graph().nodes()) {
    Standing joint;
    for_each_read(*node, [&](const Value& read) {
      joint.follows |= standings[read].follows;
      if (joint.lacks == nullptr && !proved[read].content) joint.lacks = standings[read].lacks;
    });
    for_each_present(node->outputs(), [&](const Value& output) {
      if (!standings[output].is_given) standings[output] = joint;
    });
  }
  return standings;
}

Error undefined_values_error(std::span<const Value* const> values, const ValueMap<Standing>& standings) {
  constexpr size_t most_named = 16;
  Diagnostic refusal{
      "", fmt::format("the cut leaves {} undefined",
                      values.size() == 1 ? in_quotes(values.front()->name()) : count_of(std::ssize(values), "value"))};
  for (const Value* value : values.first(std::min(values.size(), most_named))) {
    const Standing& standing = standings[*value];
    refusal.notes.push_back(
        fmt::format("{} {}, and {}", in_quotes(value->name()),
                    standing.reader != nullptr ? "is read by " + standing.reader->place() : "is an output of the part",
                    standing.lacks == value ? "is an input of the model"
                                            : "comes from the input " + in_quotes(standing.lacks->name())));
  }
  if (values.size() > most_named) refusal.notes.push_back(fmt::format("and {} more", values.size() - most_named));
  refusal.notes.emplace_back("add each to the values to cut from, or add the inputs that it comes from");
  return Error(std::move(refusal));
}

}  // namespace

Selection select_part(const Model& model, const Boundary& boundary, const ShapeInference& proved) {
  const Graph& graph = model.graph();
  Selection part{distinct_values(model, boundary.from),
                 distinct_values(model, boundary.to),
                 {},
                 ValueMap<bool>(model),
                 NodeMap<bool>(model)};
  if (part.outputs.empty()) part.outputs.assign(graph.outputs().begin(), graph.outputs().end());
  ValueMap<Standing> standings = standings_of(model, part.inputs, proved);

  std::vector<const Value*> undefined;
  const auto need = [&](const Value& value, const Node* reader) {
    Standing& standing = standings[value];
    standing.reader = reader;
    if (std::exchange(part.is_read[value], true) || standing.is_given) return;
    if (standing.lacks != nullptr && proved[value].content) {
      part.constants.push_back(&value);
    } else if (standing.lacks != nullptr && !standing.follows) {
      undefined.push_back(&value);
    } else if (value.producer() != nullptr) {
      part.is_kept[*value.producer()] = true;
    }
  };
  for (const Value* output : part.outputs) need(*output, nullptr);
  for (auto node = graph.nodes().rbegin(); node != graph.nodes().rend(); ++node) {
    if (part.is_kept[**node]) for_each_read(**node, [&](const Value& read) { need(read, *node); });
  }
  std::ranges::reverse(undefined);
  if (!undefined.empty()) throw undefined_values_error(undefined, standings);
  return part;
}

}  // namespace onnxray::tools
