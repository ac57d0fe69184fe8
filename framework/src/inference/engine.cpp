#include "inference/engine.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "inference/requirements.h"
#include "onnxray/registry.h"

namespace onnxray::inference {
namespace {

/// Each subgraph may copy the facts, so they must not grow with the model.
constexpr size_t max_bounded_sizes = 2048;
constexpr int64_t spare_visits = 2'000'000;

/// The graph input that `value` is, or is made from by a few nodes that only move its elements; or null.
const Value* moved_input(const Registry& registry, const Value* value, int most_moves) {
  for (; value != nullptr && value->producer() != nullptr && most_moves > 0; --most_moves) {
    const Node& node = *value->producer();
    const Operator* definition = registry.find_operator(node);
    const bool moves = definition != nullptr && (definition->is_view(node) || (definition->passed_inputs.contains(0) &&
                                                                               !definition->passed_inputs.contains(1)));
    value = moves ? node.input(0) : nullptr;
  }
  return value != nullptr && value->is_input() && value->graph().parent() == nullptr ? value : nullptr;
}

bool allows(const Type& declared, const StoredTensor& tensor) {
  if (declared.kind == Type::Kind::Unknown) return true;
  if (declared.kind == Type::Kind::Optional) return !declared.inner || allows(*declared.inner, tensor);
  if (!declared.is_tensor() && declared.kind != Type::Kind::SparseTensor) return false;
  if (declared.element_type != ElementType::Unknown && declared.element_type != tensor.element_type()) return false;
  Bindings named;
  return !declared.shape || std::ranges::equal(*declared.shape, tensor.shape(), [&](const Dim& dim, int64_t size) {
    if (dim.is_integer()) return dim.integer() < 0 || dim == size;
    return !dim.is_symbol() || named.emplace(dim.to_string(), size).first->second == size;
  });
}

/// Claims rest on the declaration, and must hold when the default is taken too.
void check_default(const Value& input) {
  if (!input.initializer() || allows(input.declared_type(), *input.initializer())) return;
  throw Error("input " + in_quotes(input.name()),
              printable(fmt::format("it is declared as {}, but its default is {}", input.declared_type().to_string(),
                                    Inferred::of(input.initializer()).type.to_string())));
}

}  // namespace

Engine::Engine(const Registry& registry, const Model& model, InferenceOptions options)
    : registry_(registry),
      model_(model),
      options_(std::move(options)),
      assumptions_(model, options_),
      frame_(model),
      main_{&model.graph(), &frame_, nullptr} {
  start_pass();
}

void Engine::start_pass() {
  main_.facts = std::make_shared<Facts>();
  symbols_ = Symbols(assumptions_.names());
  assumptions_.forget_limits();
  subgraph_facts_.clear();
  losses_.clear();
  demands_.clear();
  warnings_.clear();
  warned_.clear();
  parsed_names_.clear();
  believed_names_.clear();
  spellings_.clear();
  call_ = nullptr;
  content_budget_ = options_.limits.folded_bytes;
  visits_left_ = spare_visits + std::clamp<int64_t>(options_.limits.visits_per_node, 0, int64_t{1} << 30) *
                                    static_cast<int64_t>(model_.node_capacity());

  for (const auto& [domain, version] : model_.opsets()) {
    const int newest = registry_.newest_opset(domain).value_or(version);
    if (version <= newest) continue;
    warnings_.push_back({"",
                         fmt::format("opset {} of {} is newer than {}, the last that is known", version,
                                     domain.empty() ? "ai.onnx" : printable(domain), newest),
                         {"nodes are read as in that version, or not at all if they have anything that it lacks"}});
  }
  const Graph& graph = model_.graph();
  for (const Value* weight : graph.initializers()) store(main_, *weight, Inferred::of(weight->initializer()));
  for (const Value* input : graph.inputs()) {
    if (input->is_fixed_initializer()) continue;
    check_default(*input);
    Type type = input_type(*input, assumptions_.input_type(*input), false);
    if (type.kind == Type::Kind::Unknown && input->initializer()) {
      type = Type::tensor(input->initializer()->element_type());
    }
    store(main_, *input, {std::move(type)});
  }
  for (const auto& [value, type] : seeds_) store(main_, *value, {input_type(*value, type, false)});
}

Type Engine::input_type(const Value& input, const Type& declared, bool in_container) {
  Type type = declared;
  if (type.inner) {
    const bool contained = in_container || type.kind != Type::Kind::Optional;
    type.inner = std::make_shared<const Type>(input_type(input, *type.inner, contained));
  }
  for (size_t axis = 0; type.shape && axis < type.shape->size(); ++axis) {
    Dim& dim = (*type.shape)[axis];
    if (dim.is_integer() && dim.integer() >= 0) continue;
    if (in_container || dim.is_integer() || dim.to_string().empty()) dim = Dim::unknown();
    dim = dim.substitute([&](const Dim& symbol) {
      const Dim known = symbol.is_exact() ? assumptions_.find(symbol.to_string()) : symbol;
      return known.is_unknown() ? symbol : known;
    });
    if (!dim.is_unknown() || in_container) continue;
    const Loss origin{nullptr, fmt::format("axis {} of {} has no name", axis, in_quotes(input.name()))};
    dim = symbols_.make(origin, {0, Interval::no_high}, false, input.name());
  }
  return type;
}

void Engine::seed(const Value& value, Type type) {
  store(main_, value, {input_type(value, type, false)});
  seeds_.emplace_back(&value, std::move(type));
}

void Engine::infer_main_node(const Node& node) {
  if (&node.graph() != &model_.graph())
    throw Error(node.place(), "only a node of the main graph can be inferred alone");
  on_extension_ = OnExtension::Ignore;
  call_ = nullptr;
  visits_left_ = std::max(visits_left_, spare_visits);
  try {
    infer_node(main_, node);
  } catch (const Abort& abort) {
    throw Error(*abort.error);
  }
}

void Engine::infer_model() {
  try {
    run_passes();
  } catch (const Error& error) {
    throw explained(error);
  }
  finish();
}

// Most models have one such dimension at most, so the first restarts the pass at once. Others wait for its end.
void Engine::run_passes() {
  for (on_extension_ = OnExtension::RestartNow;; on_extension_ = OnExtension::RestartLater) {
    try {
      for (const Node* node : model_.graph().nodes()) infer_node(main_, *node);
    } catch (const Abort& abort) {
      if (abort.error) throw Error(*abort.error);
    } catch (const Error&) {
      if (extended_.empty()) throw;
    }
    if (extended_.empty()) return;
    for (const std::string& name : std::exchange(extended_, {})) assumptions_.allow_empty(name);
    frame_ = Frame(model_);
    start_pass();
  }
}

/// Names the requirement that the user's sizes break, which only inference without them can show.
Error Engine::explained(const Error& error) const {
  if (options_.dims.empty()) return error;
  InferenceOptions unbound = options_;
  for (auto& [name, range] : unbound.dims)
    range = {std::min<int64_t>(std::max<int64_t>(range.low, 0), 1), Interval::no_high};
  Engine symbolic(registry_, model_, std::move(unbound));
  try {
    symbolic.run_passes();
  } catch (const Error&) {
    return error;
  }
  for (const Requirement& requirement : simplified_requirements(symbolic.demands_)) {
    Condition bound(false);
    Names sizes;
    for (const Comparison& alternative : requirement.condition.alternatives()) {
      bound |= Condition({alternative.kind, alternative.difference.substitute([&](const Dim& symbol) {
                            const std::string name = symbol.to_string();
                            if (!options_.dims.contains(name)) return symbol;
                            Dim size = assumptions_.find(name);
                            if (size.is_integer()) sizes.insert(fmt::format("{} = {}", name, size.integer()));
                            return size;
                          })});
    }
    if (Facts().decide(bound) != Truth::No) continue;
    return error.with_note(
        printable(fmt::format("{} requires {}{}{}", requirement.node->place(), requirement.condition.to_string(),
                              sizes.empty() ? "" : ", but ", fmt::join(sizes, " and "))));
  }
  return error;
}

void Engine::note_extension(const Step& step, size_t input, size_t axis) {
  constexpr int most_moves = 4;
  const std::optional<Shape>& shape = step.inputs[input].value->type.shape;
  if (on_extension_ == OnExtension::Ignore || !shape || axis >= shape->size() || (*shape)[axis].is_integer()) return;
  const Value* source = moved_input(registry_, step.node.input(input), input == 0 ? most_moves : 0);
  if (source == nullptr) return;
  // Facts may have replaced the name that the input declares.
  const Type& declared = assumptions_.input_type(*source);
  const bool direct = call_ == nullptr && source == step.node.input(input) && declared.shape;
  const Dim& size = direct ? declared.shape->at(axis) : (*shape)[axis];
  if (!size.is_symbol() || !size.is_exact()) return;
  const std::string name = size.to_string();
  if (options_.dims.contains(name) || Facts().bounds(assumptions_.find(name)).low <= 0) return;
  extended_.insert(name);
  if (on_extension_ == OnExtension::RestartNow) throw Abort{};
}

bool Engine::learn(Scope& scope, const Condition& condition) {
  ++version_;
  return scope.facts->learn(condition);
}

bool Engine::require(Scope& scope, const Condition& condition, const Node& node, std::string reason) {
  const Condition open = scope.facts->simplify(condition);
  const auto all_differences = [&](const auto& test) {
    return std::ranges::all_of(open.alternatives(), [&](const Comparison& one) { return test(one.difference); });
  };
  for (Scope* reach = &scope;; reach = reach->outer) {
    if (!learn(*reach, reach == &scope ? condition : open)) return false;
    if (reach->facts == main_.facts) break;
    while (reach->outer->facts == reach->facts) reach = reach->outer;
    const auto is_outer = [&](const Dim& dim) { return !symbols_.has_newer(dim, reach->earlier_symbols); };
    if (!reach->certain || !all_differences(is_outer)) return true;
  }
  if (!open.alternatives().empty() && all_differences(std::mem_fn(&Dim::is_exact))) {
    demands_.push_back({open, blamed(node), std::move(reason)});
  }
  return true;
}

Dim Engine::make_size(Scope& scope, Loss origin, const Dim& at_most) {
  const Dim limit = scope.facts->simplify(at_most);
  if (limit == 0) return 0;
  origin.node = blamed(*origin.node);
  const bool numeric = limit.is_integer() && limit.integer() > 0;
  Dim size = symbols_.make(std::move(origin), {0, numeric ? limit.integer() : Interval::no_high}, scope.repeats);
  // This says nothing about earlier sizes, so it leaves the version alone.
  if (!limit.is_integer() && !limit.is_unknown() && symbols_.count() <= max_bounded_sizes)
    scope.facts->learn(le(size, limit));
  return size;
}

void Engine::warn(const Node& node, std::string message) {
  std::string place = blamed(node)->place();
  if (warned_.insert(place + message).second) warnings_.push_back({std::move(place), std::move(message)});
}

const Facts& Engine::facts(const Graph& graph) const {
  const auto found = subgraph_facts_.find(&graph);
  return found != subgraph_facts_.end() ? *found->second : *main_.facts;
}

const Loss* Engine::loss(const Node& node) const {
  const auto found = losses_.find(&node);
  return found != losses_.end() ? &found->second : nullptr;
}

}  // namespace onnxray::inference
