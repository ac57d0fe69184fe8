#include "onnxray/stream.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "onnxray/flow/walk.h"
#include "onnxray/inference.h"
#include "onnxray/rewrite/matching.h"

namespace onnxray {
namespace {

/// The model's inputs that `output` is made from by extending them, on any way through branches and casts.
std::set<const Value*> extended_inputs(const Registry& registry, const Value& output) {
  std::set<const Value*> found;
  std::set<std::pair<const Value*, bool>> seen;
  std::vector<std::pair<const Value*, bool>> open = {{&output, false}};
  while (!open.empty()) {
    const auto [value, is_extended] = open.back();
    open.pop_back();
    if (value == nullptr || !seen.emplace(value, is_extended).second) continue;
    if (is_extended && is_model_input(*value)) found.insert(value);
    const Node* node = value->producer();
    const Operator* definition = node != nullptr ? registry.find_operator(*node) : nullptr;
    if (definition == nullptr) continue;
    if (const auto* pairs = registry.find_trait<Extends>(*node)) {
      for (const auto& [to, from] : *pairs) {
        if (to == value->output_index()) open.emplace_back(node->input(from), true);
      }
    } else if (node->has_subgraphs()) {
      for (const Forwarding& step : border_of(registry, *node).forwarded) {
        if (step.to == value) open.emplace_back(step.from, is_extended);
      }
    } else if (rewrites::is_standard(*definition) && (definition->name == "Identity" || definition->name == "Cast")) {
      open.emplace_back(node->input(0), is_extended);
    }
  }
  return found;
}

size_t position_of(std::span<const Value* const> ports, const std::string& name, std::string_view kind) {
  std::vector<std::string> names;
  for (const Value* port : ports) names.push_back(port->name());
  const auto found = std::ranges::find(names, name);
  if (found == names.end())
    throw Error(fmt::format("the model has no {} {}{}", kind, in_quotes(name), did_you_mean(name, names)));
  return found - names.begin();
}

bool may_be_alike(const Type& a, const Type& b) {
  const auto agree = [](auto first, auto second, auto unknown) {
    return first == second || first == unknown || second == unknown;
  };
  if (a.kind == Type::Kind::Optional && a.inner) return may_be_alike(*a.inner, b);
  if (b.kind == Type::Kind::Optional && b.inner) return may_be_alike(a, *b.inner);
  return agree(a.kind, b.kind, Type::Kind::Unknown) && agree(a.element_type, b.element_type, ElementType::Unknown) &&
         (!a.shape || !b.shape || a.shape->size() == b.shape->size());
}

/// The size that the given inputs have on an axis of that name.
std::optional<int64_t> named_size(const Graph& graph, const Inputs& given, const Dim& name) {
  for (const Value* input : graph.inputs()) {
    const auto datum = given.find(input->name());
    const std::optional<Shape>& declared = input->declared_type().shape;
    if (name.is_unknown() || !declared || datum == given.end() || datum->second.kind() != Datum::Kind::Tensor) continue;
    const Sizes& sizes = datum->second.tensor().shape();
    const size_t axis = std::ranges::find(*declared, name) - declared->begin();
    if (axis < declared->size() && sizes.size() == declared->size()) return sizes[axis];
  }
  return std::nullopt;
}

/// Makes the zeros with which a state starts.
class FirstStates {
 public:
  FirstStates(const Session& session, const Inputs& given) : session_(session), given_(given) {}

  Tensor of(const Value& input, const Value& output) {
    const Type& type = input.declared_type();
    const Shape declared = type.shape.value_or(Shape());
    std::vector<std::optional<int64_t>> known;
    for (const Dim& dim : declared)
      known.push_back(dim.is_integer() && dim.integer() >= 0 ? dim.integer() : named_size(input.graph(), given_, dim));
    const auto open = [&] { return std::ranges::count(known, std::optional<int64_t>()); };
    const bool is_cache = extended_inputs(session_.registry(), output).contains(&input);
    if (is_cache && open() == 0) {  // its length may share a name with that of the new tokens
      for (size_t axis = 0; axis < known.size(); ++axis) {
        if (!declared[axis].is_integer() && may_grow(input, output, axis)) known[axis].reset();
      }
    }
    if (!type.is_tensor() || !type.shape || type.element_type == ElementType::Unknown || open() > (is_cache ? 1 : 0)) {
      throw Error("input " + in_quotes(input.name()),
                  "the model takes " + type.to_string() + ", which leaves its first value open; give it in this call");
    }
    Sizes sizes;
    for (const std::optional<int64_t>& size : known) sizes.push_back(size.value_or(0));
    return {type.element_type, std::move(sizes)};
  }

 private:
  bool may_grow(const Value& input, const Value& output, size_t axis) {
    if (!shapes_) {
      InferenceOptions options;
      options.unknown_operators = InferenceOptions::UnknownOperators::Warn;
      shapes_.emplace(session_.registry(), session_.model(), std::move(options)).infer_model();
    }
    const std::optional<Shape>& before = shapes_->type(input).shape;
    const std::optional<Shape>& after = shapes_->type(output).shape;
    return !before || !after || before->size() != after->size() ||
           !shapes_->facts(input.graph()).proves(eq(before->at(axis), after->at(axis)));
  }

  const Session& session_;
  const Inputs& given_;
  std::optional<ShapeInference> shapes_;
};

StateLinks required_caches(const Session& session) {
  StateLinks caches = find_caches(session.registry(), session.model());
  if (caches.empty()) throw Error("the model has no cache; say which output gives each input its next value");
  return caches;
}

}  // namespace

StateLinks find_caches(const Registry& registry, const Model& model) {
  std::map<const Value*, std::vector<const Value*>> outputs;
  for (const Value* output : model.graph().outputs()) {
    const std::set<const Value*> inputs = extended_inputs(registry, *output);
    if (inputs.size() == 1) outputs[*inputs.begin()].push_back(output);
  }
  StateLinks caches;
  for (const auto& [input, own] : outputs) {
    if (own.size() == 1 && may_be_alike(input->declared_type(), own[0]->declared_type()))
      caches[input->name()] = own[0]->name();
  }
  return caches;
}

Stream::Stream(const Session& session) : Stream(session, required_caches(session)) {}

Stream::Stream(const Session& session, StateLinks links) : session_(&session), links_(std::move(links)) {
  const Graph& graph = session.model().graph();
  for (const auto& [input, output] : links_) {
    const KeptValue kept{position_of(graph.inputs(), input, "input"), position_of(graph.outputs(), output, "output")};
    const Type& taken = graph.inputs()[kept.input]->declared_type();
    const Type& made = graph.outputs()[kept.output]->declared_type();
    if (!may_be_alike(taken, made)) {
      throw Error("input " + in_quotes(input), fmt::format("it takes {}, but the output {} is {}", taken.to_string(),
                                                           in_quotes(output), made.to_string()));
    }
    kept_.push_back(kept);
  }
}

Outputs Stream::run(const Inputs& inputs, RunObserver* observer) {
  const Graph& graph = session_->model().graph();
  FirstStates first_states(*session_, inputs);
  Inputs all = inputs;
  all.insert(state_.begin(), state_.end());
  for (const KeptValue& kept : kept_) {
    const Value& input = *graph.inputs()[kept.input];
    if (!all.contains(input.name()) && !input.initializer() && input.declared_type().kind != Type::Kind::Optional)
      all.emplace(input.name(), first_states.of(input, *graph.outputs()[kept.output]));
  }
  const Outputs outputs = session_->run_keeping(all, observer, kept_);
  Inputs next;
  std::vector<bool> is_kept(outputs.size());
  for (const KeptValue& kept : kept_) {
    next.emplace(graph.inputs()[kept.input]->name(), outputs[kept.output]);
    is_kept[kept.output] = true;
  }
  std::vector<NamedDatum> others;
  for (size_t position = 0; const NamedDatum& output : outputs) {
    if (!is_kept[position++]) others.push_back(output);
  }
  state_ = std::move(next);
  return Outputs(std::move(others));
}

Inputs Stream::state() const {
  Inputs copy;
  for (const auto& [name, datum] : state_) copy.emplace(name, datum.clone());
  return copy;
}

}  // namespace onnxray
