#include "inference/inferrer.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "algebra/polynomial.h"
#include "onnxray/flow/walk.h"
#include "onnxray/registry.h"

namespace onnxray::inference {
namespace {

/// Each subgraph may copy the facts, so they must not grow with the model.
constexpr size_t max_bounded_sizes = 2048;
constexpr int64_t spare_visits = 2'000'000;

/// With each axis on its own, a decoder ties its sequence length to hundreds of others. That would slow every proof.
bool is_worth_learning(const Condition& condition) {
  constexpr size_t most_symbols = 2;
  constexpr size_t largest_plain = 6;
  std::vector<algebra::AtomPtr> symbols;
  for (const Comparison& alternative : condition.alternatives())
    algebra::collect_symbols(alternative.difference, symbols);
  return symbols.size() <= most_symbols || (condition.alternatives().size() == 1 &&
                                            algebra::size_of(condition.alternatives()[0].difference) <= largest_plain);
}

bool allows(const Type& declared, const StoredTensor& tensor) {
  if (declared.kind == Type::Kind::Unknown) return true;
  if (declared.kind == Type::Kind::Optional) return !declared.inner || allows(*declared.inner, tensor);
  if (!declared.is_tensor() && declared.kind != Type::Kind::SparseTensor) return false;
  if (declared.element_type != ElementType::Unknown && declared.element_type != tensor.element_type()) return false;
  return !declared.shape || std::ranges::equal(*declared.shape, tensor.shape(), [&](const Dim& dim, int64_t size) {
    return !dim.is_integer() || dim.integer() < 0 || dim == size;
  });
}

/// Claims rest on the declaration, and must hold when the default is taken too.
void check_default(const Value& input, const Type& type) {
  if (!input.initializer() || allows(type, *input.initializer())) return;
  throw Error("input " + in_quotes(input.name()),
              printable(fmt::format("it is declared as {}, but its default is {}", type.to_string(),
                                    Inferred::of(input.initializer()).type.to_string())));
}

}  // namespace

Inferrer::Inferrer(const Registry& registry, const Model& model, InferenceOptions options)
    : registry_(&registry),
      model_(model),
      options_(std::move(options)),
      inputs_(model, options_),
      main_{&model.graph(), nullptr},
      symbols_(model, {}) {
  name_axes();
  start_pass();
}

void Inferrer::start_pass() {
  main_.facts = std::make_shared<Facts>();
  slots_ = ValueMap<Slot>(model_);
  own_values_.clear();
  memo_ = Memo();
  Names reserved;
  for (const InputSignature::Axis& axis : inputs_.axes()) reserved.insert({axis.name, axis.own_name});
  for (const auto& [name, range] : inputs_.assumptions().dims) reserved.insert(name);
  symbols_ = Symbols(model_, std::move(reserved));
  std::vector<Dim> image_axes;
  for (const InputSignature::Axis& axis : inputs_.axes()) {
    if (inputs_.type(*axis.input).shape.value_or(Shape()).size() >= 4) image_axes.push_back(axis_size(axis));
  }
  limits_ = is_strict() ? SizeLimits(SizeLimits::strict) : SizeLimits(SizeLimits::usual, std::move(image_axes));
  dead_graphs_.clear();
  kept_graphs_.clear();
  data_checks_.clear();
  misleading_.clear();
  subgraph_facts_.clear();
  losses_.clear();
  demands_.clear();
  subgraph_demands_.clear();
  warnings_.clear();
  warned_.clear();
  parsed_names_.clear();
  believed_names_.clear();
  has_believed_ = false;
  outermost_call_ = nullptr;
  proof_steps_left_ = std::clamp<int64_t>(options_.limits.proof_steps, 0, int64_t{1} << 60);
  content_budget_ = options_.limits.folded_bytes;
  visits_left_ = spare_visits + std::clamp<int64_t>(options_.limits.visits_per_node, 0, int64_t{1} << 30) *
                                    static_cast<int64_t>(model_.node_capacity());

  for (const auto& [domain, version] : model_.opsets()) {
    const int newest = registry_->newest_opset(domain).value_or(version);
    if (version <= newest) continue;
    warnings_.push_back({"",
                         fmt::format("opset {} of {} is newer than {}, the last that is known", version,
                                     domain.empty() ? "ai.onnx" : printable(domain), newest),
                         {"an operator may mean something else there, so its nodes count as unknown"}});
  }
  const Graph& graph = model_.graph();
  for (const Value* weight : graph.initializers()) store(main_, *weight, Inferred::of(weight->initializer()));
  auto axis = inputs_.axes().begin();
  for (const Value* input : graph.inputs()) {
    if (input->is_fixed_initializer()) continue;
    check_default(*input, input->declared_type());
    Type type = inputs_.type(*input);
    const bool is_optional = type.kind == Type::Kind::Optional && type.inner;
    Type content = is_optional ? *type.inner : type;
    for (; axis != inputs_.axes().end() && axis->input == input; ++axis) {
      if (content.shape) (*content.shape)[axis->index] = axis_size(*axis);
    }
    type = input_type(*input, is_optional ? Type::optional(std::move(content)) : std::move(content), false);
    if (type.kind == Type::Kind::Unknown && input->initializer()) {
      type = Type::tensor(input->initializer()->element_type());
    }
    const auto value = inputs_.assumptions().values.find(input->name());
    const bool is_fixed = value != inputs_.assumptions().values.end();
    store(main_, *input, is_fixed ? Inferred::of(StoredTensor::of(value->second)) : Inferred{std::move(type)});
  }
  for (const auto& [value, type] : seeds_) store(main_, *value, {input_type(*value, type, false)});
}

Type Inferrer::input_type(const Value& input, const Type& declared, bool in_container) {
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
      const Dim known = symbol.is_exact() ? find_input_dim(symbol.to_string()) : symbol;
      return known.is_unknown() ? symbol : known;
    });
    if (!dim.is_unknown() || in_container) continue;
    const Loss origin{nullptr, fmt::format("axis {} of {} has no name", axis, in_quotes(input.name()))};
    dim = symbols_.make(origin, {0, Interval::no_high}, false, input.name());
  }
  return type;
}

void Inferrer::seed(const Value& value, Type type) {
  store(main_, value, {input_type(value, type, false)});
  seeds_.emplace_back(&value, std::move(type));
}

void Inferrer::infer_main_node(const Node& node) {
  if (&node.graph() != &model_.graph())
    throw Error(node.place(), "only a node of the main graph can be inferred alone");
  if (!inputs_.inner_dims().empty()) bound_inner_dims();
  outermost_call_ = nullptr;
  visits_left_ = std::max(visits_left_, spare_visits);
  try {
    infer_node(main_, node);
  } catch (const Abort& abort) {
    throw Error(abort.error);
  }
}

void Inferrer::infer_model() {
  for (bool again = true; again;) {
    try {
      run_pass();
      again = separate_unlike_axes(false);
    } catch (const Error& error) {
      if (!separate_unlike_axes(true)) throw explained(error);
    }
    if (!again) break;
    start_pass();
  }
  finish();
}

void Inferrer::run_pass() {
  may_look_ahead_ = true;
  try {
    for (const Node* node : model_.graph().nodes()) infer_node(main_, *node);
  } catch (const Abort& abort) {
    throw Error(abort.error);
  }
}

algebra::ProofBudget Inferrer::budget() {
  return {std::clamp<int64_t>(options_.limits.proof_steps_per_node, 0, int64_t{1} << 36), proof_steps_left_};
}

bool Inferrer::learn(Scope& scope, const Condition& condition) {
  ++version_;
  return scope.facts->learn(condition);
}

bool Inferrer::require(Scope& scope, const Condition& condition, const Node& node, std::string reason) {
  ++node_effects_;
  const Condition open = scope.facts->simplify(condition);
  const auto all_differences = [&](const auto& test) {
    return std::ranges::all_of(open.alternatives(), [&](const Comparison& one) { return test(one.difference); });
  };
  if (options_.premises == InferenceOptions::Premises::Checkable && !all_differences(std::mem_fn(&Dim::is_exact))) {
    if (!is_trial_) data_checks_.insert(blamed(node));
    return true;
  }
  const bool learns = !is_strict() || is_worth_learning(open);
  for (Scope* reach = &scope;; reach = reach->outer) {
    if (learns && !learn(*reach, reach == &scope ? condition : open)) return false;
    if (reach->facts == main_.facts) break;
    while (reach->outer->facts == reach->facts) reach = reach->outer;
    const auto is_outer = [&](const Dim& dim) { return !symbols_.has_newer(dim, reach->earlier_symbols); };
    if (reach->certain && all_differences(is_outer)) continue;
    if (reach->graph != nullptr && !open.alternatives().empty() && all_differences(std::mem_fn(&Dim::is_exact)))
      subgraph_demands_[detail::graph_key(*reach->graph)].push_back({open, blamed(node), std::move(reason)});
    return true;
  }
  if (!open.alternatives().empty() && all_differences(std::mem_fn(&Dim::is_exact))) {
    demands_.push_back({open, blamed(node), std::move(reason)});
  }
  return true;
}

Dim Inferrer::make_size(Scope& scope, Loss origin, const Dim& at_most) {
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

void Inferrer::warn(const Node& node, std::string message) {
  ++node_effects_;
  if (is_trial_) return;
  std::string place = blamed(node)->place();
  if (warned_.insert(place + message).second) warnings_.push_back({std::move(place), std::move(message)});
}

const Facts& Inferrer::facts(const Graph& graph) const {
  const auto found = subgraph_facts_.find(detail::graph_key(graph));
  return found != subgraph_facts_.end() ? *found->second : *main_.facts;
}

std::span<const Requirement> Inferrer::demands(const Graph& subgraph) const {
  const auto found = subgraph_demands_.find(detail::graph_key(subgraph));
  return found != subgraph_demands_.end() ? std::span(found->second) : std::span<const Requirement>();
}

bool Inferrer::may_run(const Graph& graph) const {
  const Node* owner = owner_of(graph);
  return !dead_graphs_.contains(detail::graph_key(graph)) && (owner == nullptr || may_run(owner->graph()));
}

Inferrer::Failure Inferrer::failure(const Graph& graph) const {
  const auto found = dead_graphs_.find(detail::graph_key(graph));
  return found != dead_graphs_.end() ? found->second : Failure::None;
}

bool Inferrer::reads_only_shape(const Node& node) const {
  const Operator* definition = registry_->find_operator(node);
  return definition != nullptr && definition->shape_only_inputs.contains(0);
}

const Loss* Inferrer::loss(const Node& node) const {
  const auto found = losses_.find(&node);
  return found != losses_.end() ? &found->second : nullptr;
}

}  // namespace onnxray::inference
