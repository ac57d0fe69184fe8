#include "inference/declarations.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/container_hash/hash.hpp>

#include "algebra/syntax.h"
#include "inference/inferrer.h"
#include "inference/inlining.h"
#include "onnxray/flow/walk.h"

namespace onnxray::inference {
namespace {

const Type& innermost(const Type& type) { return type.inner ? innermost(*type.inner) : type; }

bool is_main_output(const Value& value) { return value.is_output() && value.graph().parent() == nullptr; }

void append_values(const Graph& graph, std::vector<const Value*>& values) {
  values.insert(values.end(), graph.inputs().begin(), graph.inputs().end());
  for (const Node* node : graph.nodes()) values.insert(values.end(), node->outputs().begin(), node->outputs().end());
}

struct ShapeHash {
  size_t operator()(const Shape& shape) const {
    size_t hash = shape.size();
    for (const Dim& size : shape) hash = hash * 1000003 + size.hash();
    return hash;
  }
};

}  // namespace

Declarations::Declarations(const Inferrer& spelled, const Inferrer& proved)
    : spelled_(spelled),
      proved_(proved),
      types_(spelled.model(), &distinct_types_.front()),
      withheld_(spelled.model()) {
  const std::vector<const Graph*> graphs = spelled.model().graphs();
  for (const Graph* graph : graphs) {
    if (const Inferrer::Failure failure = proved.failure(*graph); failure != Inferrer::Failure::None)
      withhold_sources(*graph, failure == Inferrer::Failure::OfRank ? Withheld::Rank : Withheld::Numbers);
  }
  withhold_from_misleading_nodes();
  if (graphs.size() > 1) withhold_around_subgraphs(graphs);
  for (const Graph* graph : graphs) declare(*graph);
}

void Declarations::withhold_sources(const Graph& graph, Withheld what) {
  std::vector<const Value*> pending(graph.parent()->inputs().begin(), graph.parent()->inputs().end());
  if (graph.inputs().empty()) pending.clear();
  append_values(graph, pending);
  withhold_sources(std::move(pending), what);
}

void Declarations::withhold_sources(std::vector<const Value*> pending, Withheld what) {
  while (!pending.empty()) {
    const Value* value = pending.back();
    pending.pop_back();
    const bool is_given =
        value == nullptr || value->initializer() || (value->is_input() && value->graph().parent() == nullptr);
    if (is_given || withheld_[*value] >= what) continue;
    withheld_[*value] = what;
    const Node* source = value->producer() != nullptr ? value->producer() : value->graph().parent();
    pending.insert(pending.end(), source->inputs().begin(), source->inputs().end());
    if (value->producer() == nullptr) continue;
    for (const Graph* inner : source->subgraphs()) append_values(*inner, pending);
    std::ranges::copy(source->captures(), std::back_inserter(pending));
  }
}

// A rank is enough to let a runtime's inference go on, and so reach the node. What does not lie behind a computed size
// or a subgraph, it knows anyway, and from fixed inputs it works out all sizes.
void Declarations::withhold_from_misleading_nodes() {
  if (std::ranges::all_of(proved_.inputs().axes(), &InputSignature::Axis::is_bound)) return;
  const std::vector<const Graph*> graphs = proved_.model().graphs();
  std::vector<const Value*> operands;
  for (const Graph* graph : graphs) {
    for (const Node* node : graph->nodes()) {
      if (proved_.misleads_loaders(*node)) std::ranges::copy(node->inputs(), std::back_inserter(operands));
    }
  }
  if (operands.empty()) return;

  ValueMap<Withheld> before = withheld_;
  withhold_sources(std::move(operands), Withheld::Rank);
  const auto is_known = [&](const Value* value) {
    return value == nullptr || proved_[*value].content || !proved_[*value].elements.empty();
  };
  std::unordered_set<const Value*> computed;
  for (const Graph* graph : graphs) {
    for (const Node* node : graph->nodes()) {
      const bool follows = !node->subgraphs().empty() || std::ranges::any_of(node->inputs(), [&](const Value* input) {
        return computed.contains(input);
      });
      for (const Value* value : node->outputs()) {
        if (value == nullptr) continue;
        if (follows || (is_known(value) && !std::ranges::all_of(node->inputs(), is_known))) computed.insert(value);
        if (follows && !is_known(value)) before[*value] = withheld_[*value];
      }
    }
  }
  withheld_ = std::move(before);
}

// A runtime puts up with a declared size that differs from the one that it infers, but not in a value that a subgraph
// captures. And it folds no more conditions than before, if no Shape gives it new numbers.
void Declarations::withhold_around_subgraphs(const std::vector<const Graph*>& graphs) {
  bool is_misled = false;
  std::vector<const Value*> captured;
  std::vector<const Value*> measured;
  for (const Graph* graph : graphs) {
    for (const Node* node : graph->nodes()) {
      is_misled = is_misled || proved_.misleads_loaders(*node);
      if (node->has_subgraphs()) std::ranges::copy(node->captures(), std::back_inserter(captured));
      if (proved_.reads_only_shape(*node)) measured.push_back(node->input(0));
    }
  }
  if (is_misled) withhold_sources(std::move(captured), Withheld::Numbers);
  if (trips_inlining(proved_)) withhold_sources(std::move(measured), Withheld::NewNumbers);
}

Dim Declarations::text_of(const Dim& size) {
  if (size.is_integer() || size.is_unknown()) return size;
  const auto [entry, is_new] = texts_.try_emplace(size, Dim::unknown());
  if (!is_new || spelled_.symbols().repeats(size) || (!size.is_symbol() && !algebra::can_spell(size)))
    return entry->second;
  std::string text = size.to_string();
  // An input's name is opaque, even if it reads like this expression.
  while (!size.is_symbol() && !spelled_.find_input_dim(text).is_unknown()) text.insert(0, 1, '(').push_back(')');
  return entry->second = Dim::symbol(std::move(text));
}

Dim Declarations::set_apart(const Dim& size, const Dim& proved) {
  const Dim text = text_of(size);
  if (text.is_unknown() || proved.is_unknown() || !algebra::can_spell(size)) return Dim::unknown();
  auto& numbers = variants_[size];
  const size_t number = numbers.try_emplace(proved, numbers.size() + 1).first->second;
  return Dim::symbol(fmt::format("{} + 0*{}", size.is_symbol() ? algebra::spell(size) : text.to_string(), number));
}

Type Declarations::reconciled(const Type& spelled, const Type& proved, Withheld withheld) {
  if (spelled.kind != proved.kind || withheld == Withheld::Rank) return without_shape(spelled);
  Type type = spelled;
  if (type.inner)
    type.inner = std::make_shared<const Type>(reconciled(*type.inner, proved.inner ? *proved.inner : Type(), withheld));
  if (!type.shape || !proved.shape || type.shape->size() != proved.shape->size()) {
    type.shape.reset();
    return type;
  }
  for (size_t axis = 0; axis < type.shape->size(); ++axis) {
    Dim& size = (*type.shape)[axis];
    const Dim& sure = (*proved.shape)[axis];
    if (sure.is_integer()) size = sure;
    const bool may_fold = sure.is_integer() && withheld == Withheld::Nothing;
    size = size.is_integer() && !may_fold ? set_apart(size, sure) : text_of(size);
  }
  return type;
}

bool Declarations::has_declared_rank(const Value& value) const {
  return is_main_output(value) && (*this)[value].shape && (!spelled_[value].type.shape || !proved_[value].type.shape);
}

Type Declarations::declaration_of(const Value& value) {
  const Type& declared = value.declared_type();
  if (value.is_input() && value.graph().parent() == nullptr && !value.is_fixed_initializer())
    return spelled_.inputs().type(value);
  const Withheld withheld = is_main_output(value) ? std::min(withheld_[value], Withheld::Numbers) : withheld_[value];
  Type type = reconciled(spelled_[value].type, proved_[value].type, withheld);
  // A type without its element type is not valid in a file.
  if (innermost(type).element_type == ElementType::Unknown) type = without_shape(declared);
  if (!type.is_tensor() || !declared.shape) return type;

  // A runtime had these numbers before, and under the model's names they are proved.
  const std::optional<Shape>& spelled = spelled_[value].type.shape;
  for (size_t axis = 0; type.shape && type.shape->size() == declared.shape->size() && axis < type.shape->size();
       ++axis) {
    const Dim& size = (*declared.shape)[axis];
    if (size.is_integer() && size == spelled.value()[axis] && withheld < Withheld::Numbers) (*type.shape)[axis] = size;
  }

  // onnx's checker wants a rank for each of the model's outputs. Runtimes take a Loop's counter in the declared rank.
  const bool needs_rank = (is_main_output(value) && !proved_.rank_varies(value)) ||
                          proved_.keeps_declared_sizes(value) || (value.is_input() && withheld == Withheld::Rank);
  if (!type.shape && needs_rank) type.shape = Shape(declared.shape->size(), Dim::unknown());
  if (!proved_.keeps_declared_sizes(value) || !type.shape || type.shape->size() != declared.shape->size()) return type;
  for (size_t axis = 0; axis < type.shape->size(); ++axis) {
    if (!(*type.shape)[axis].is_integer() && (*declared.shape)[axis].is_integer())
      (*type.shape)[axis] = (*declared.shape)[axis];
  }
  return type;
}

// Of the values that are spelled alike but may differ, the largest group keeps the plain spelling.
void Declarations::declare(const Graph& graph) {
  struct Spelling {
    std::unordered_map<Shape, size_t, ShapeHash> counts;
    const Shape* plain = nullptr;
    size_t most = 0;
  };
  /// Values of which all the same is known.
  struct Group {
    Type* type = nullptr;
    const Value* first = nullptr;
    Spelling* spelling = nullptr;
    size_t* count = nullptr;
  };
  std::unordered_map<Shape, Spelling, ShapeHash> spellings;
  std::unordered_map<std::array<const void*, 2>, Group, boost::hash<std::array<const void*, 2>>> groups;
  std::vector<const Group*> counted;
  for_each_defined(graph, [&](const Value& value) {
    const bool is_plain = value.producer() != nullptr && !value.is_output() && withheld_[value] == Withheld::Nothing &&
                          value.declared_type().kind == Type::Kind::Unknown;
    Group& group = groups[{is_plain ? static_cast<const void*>(&spelled_[value]) : &value, &proved_[value]}];
    const std::optional<Shape>& proved = proved_[value].type.shape;
    if (group.type == nullptr) {
      group = {&distinct_types_.emplace_back(declaration_of(value)), &value};
      const std::optional<Shape>& written = group.type->shape;
      if (&spelled_ != &proved_ && value.producer() != nullptr && !is_main_output(value) && written && proved &&
          spelled_[value].type.shape && !std::ranges::all_of(*written, &Dim::is_integer) &&
          std::ranges::none_of(*written, &Dim::is_unknown)) {
        group.spelling = &spellings[*written];
        group.count = &group.spelling->counts[*proved];
        counted.push_back(&group);
      }
    }
    types_[value] = group.type;
    if (group.spelling == nullptr || ++*group.count <= group.spelling->most) return;
    group.spelling->most = *group.count;
    group.spelling->plain = &proved.value();
  });
  for (const Group* group : counted) {
    const Shape& proved = proved_[*group->first].type.shape.value();
    for (size_t axis = 0; axis < proved.size(); ++axis) {
      if (proved[axis] != (*group->spelling->plain)[axis])
        group->type->shape.value()[axis] = set_apart(spelled_[*group->first].type.shape.value()[axis], proved[axis]);
    }
  }
}

}  // namespace onnxray::inference
