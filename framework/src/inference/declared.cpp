// The shapes that a file declares are claims. They are checked, and used only where the options or a missing rule ask.

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "inference/inferrer.h"
#include "onnxray/registry.h"

namespace onnxray::inference {
namespace {

constexpr size_t most_stale_warnings = 5;

bool lacks_rank(const Type& type) { return type.inner ? lacks_rank(*type.inner) : !type.shape; }

}  // namespace

/// A declared size in terms of the input dimensions; unknown if it is not in those terms.
Dim Inferrer::parse_declared(const Dim& declared) {
  if (declared.is_integer()) return declared.integer() >= 0 ? declared : Dim::unknown();
  if (declared.is_unknown()) return declared;
  const auto [entry, is_new] = parsed_names_.try_emplace(declared, Dim::unknown());
  if (!is_new) return entry->second;
  const std::string text = declared.to_string();
  entry->second = find_input_dim(text);
  if (!entry->second.is_unknown()) return entry->second;
  try {
    entry->second = Dim::parse(text, [&](const std::string& name) { return find_input_dim(name); });
  } catch (const Error&) {
    // It is an opaque name.
  }
  return entry->second;
}

Type Inferrer::believe(Scope& scope, const Node& node, const Type& declared) {
  Type type = declared;
  if (type.inner) {
    // A name inside a container may stand for a size of each item.
    change_dims(type, [](const Dim&) { return Dim::unknown(); });
    return type;
  }
  if (!type.shape) return type;
  for (Dim& dim : *type.shape) {
    const Dim name = std::exchange(dim, parse_declared(dim));
    if (!dim.is_unknown()) continue;
    const bool shared = name.is_symbol() && !scope.repeats && outermost_call_ == nullptr;
    const auto known = shared ? believed_names_.find(name) : believed_names_.end();
    dim = known != believed_names_.end() ? known->second
                                         : make_size(scope, {&node, "the model declares no more about it"});
    if (shared) believed_names_.emplace(name, dim);
  }
  return type;
}

bool Inferrer::believes_declarations() const {
  return options_.declared_shapes == InferenceOptions::DeclaredShapes::Trust ||
         (options_.premises == InferenceOptions::Premises::Usual && !is_variant_);
}

void Inferrer::mark_unproved(const Node& node, const Operator& definition) {
  bool has_shape = false;
  for (const Value* output : node.outputs()) {
    if (output == nullptr) continue;
    Slot& slot = slots_[*output];
    slot.unruled = lacks_rank(known(slot).type);
    has_shape = has_shape || !slot.unruled;
  }
  if (!has_shape || options_.declared_shapes == InferenceOptions::DeclaredShapes::Trust) return;
  has_believed_ = true;
  const std::string problem =
      fmt::format("the shapes that {} gives for {} are not proved", in_quotes(definition.plugin), definition.key());
  if (is_trial_ || !warned_.insert(problem).second) return;
  warnings_.push_back({blamed(node)->place(),
                       problem,
                       {"they are neither folded nor written, unless the shape pass has `declared_shapes: trust`"}});
}

void Inferrer::take_from_file(Scope& scope, const Node& node, const Value& value, bool lacks_rule) {
  Slot& slot = slots_[value];
  const bool trusting = options_.declared_shapes == InferenceOptions::DeclaredShapes::Trust;
  if (!trusting && known(slot).type.shape && known(slot).type.element_type != ElementType::Unknown) return;

  Type& type = own(slot).type;
  const Type& declared = value.declared_type();
  const auto is_unruled = [&](const Value* input) { return input != nullptr && slots_[*input].unruled; };
  const bool unruled = lacks_rule || slot.unruled || std::ranges::any_of(node.inputs(), is_unruled);
  if (declared.kind != Type::Kind::Unknown) {
    const ElementType element_type = type.element_type;
    const bool stale = trusting && contradicts(*scope.facts, type, declared);
    if (stale || (((unruled && believes_declarations()) || trusting) && lacks_rank(type))) {
      has_believed_ = has_believed_ || (!trusting && !lacks_rank(declared));
      own(slot) = {believe(scope, node, declared)};
      if (!stale && type.is_tensor() && element_type != ElementType::Unknown) type.element_type = element_type;
    } else if (trusting && type.shape && declared.shape) {
      for (size_t axis = 0; axis < type.shape->size(); ++axis) {
        const Dim said = parse_declared((*declared.shape)[axis]);
        if (!(*type.shape)[axis].is_exact() && !said.is_unknown()) (*type.shape)[axis] = said;
      }
    }
    if (type.kind == Type::Kind::Unknown && unruled) type = without_shape(declared);
    if (type.is_tensor() && type.element_type == ElementType::Unknown) type.element_type = declared.element_type;
  }
  slot.unruled = unruled && lacks_rank(type);
  const auto varies = [&](const Value* input) { return input != nullptr && slots_[*input].rank_varies; };
  const Operator* definition = type.shape ? nullptr : registry_->find_operator(node);
  // An operator that may work in place has its operand's rank.
  if (definition != nullptr && node.inputs().size() == 1 && definition->may_overwrite(0).contains(0))
    slot.rank_varies = varies(node.input(0));
  if (definition != nullptr && node.inputs().size() == 1 && node.attributes().empty() && definition->is_view(node))
    slot.rank_varies = slot.rank_varies || varies(node.input(0));
}

bool Inferrer::contradicts(const Facts& facts, const Type& proved, const Type& declared) {
  if (proved.kind == Type::Kind::Unknown || declared.kind == Type::Kind::Unknown) return false;
  if (declared.kind == Type::Kind::SparseTensor && proved.is_tensor()) return false;
  if (proved.kind != declared.kind) return true;
  if (proved.element_type != ElementType::Unknown && declared.element_type != ElementType::Unknown &&
      proved.element_type != declared.element_type) {
    return true;
  }
  if (proved.inner && declared.inner)
    return proved.kind != Type::Kind::Map && contradicts(facts, *proved.inner, *declared.inner);
  if (!proved.shape || !declared.shape) return false;
  if (proved.shape->size() != declared.shape->size()) return true;
  for (size_t axis = 0; axis < proved.shape->size(); ++axis) {
    const Dim& size = (*proved.shape)[axis];
    const Dim said = parse_declared((*declared.shape)[axis]);
    if (size == said || size.is_unknown() || said.is_unknown()) continue;
    const Truth equal = facts.decide(eq(size, said));
    // A number cannot stand for a size that varies with the inputs.
    if (equal == Truth::No || (equal == Truth::Unknown && said.is_integer() && size.is_exact())) return true;
  }
  return false;
}

std::vector<Dim> Inferrer::keep_declared_sizes(const Graph& graph) {
  std::vector<Dim> sizes;
  const auto collect = [&](const Value* value) {
    if (value == nullptr || !value->declared_type().shape) return;
    const Shape& declared = *value->declared_type().shape;
    const Shape proved = (*this)[*value].type.shape.value_or(Shape());
    for (size_t axis = 0; axis < declared.size(); ++axis) {
      const Dim size = proved.size() == declared.size() ? proved[axis] : Dim::unknown();
      if (declared[axis].is_integer() && !size.is_integer()) sizes.push_back(size);
    }
  };
  std::ranges::for_each(graph.inputs(), collect);
  for (const Node* node : graph.nodes()) std::ranges::for_each(node->outputs(), collect);
  if (!sizes.empty() && outermost_call_ == nullptr) kept_graphs_.insert(&graph);
  return sizes;
}

void Inferrer::check_declarations(const std::vector<const Value*>& values) {
  if (options_.declared_shapes == InferenceOptions::DeclaredShapes::Trust) return;
  size_t stale = 0;
  for (const Value* value : values) {
    const Type& proved = (*this)[*value].type;
    if (value->producer() != nullptr && rank_varies(*value) && value->declared_type().shape && value->is_output() &&
        &value->graph() == main_.graph) {
      const std::string problem = fmt::format("{} is declared as {}, but its rank differs from run to run",
                                              in_quotes(value->name()), printable(value->declared_type().to_string()));
      if (options_.declared_shapes == InferenceOptions::DeclaredShapes::Error)
        throw Error(value->producer()->place(), problem);
      warn(*value->producer(), problem + "; it is written without a shape, which onnx's checker will miss");
    }
    if (value->producer() == nullptr || !contradicts(facts(value->graph()), proved, value->declared_type())) continue;
    if (++stale > most_stale_warnings) continue;
    const std::string problem =
        fmt::format("{} is declared as {}, but is {}", in_quotes(value->name()),
                    printable(value->declared_type().to_string()), printable(proved.to_string()));
    if (options_.declared_shapes == InferenceOptions::DeclaredShapes::Error) {
      throw Error(value->producer()->place(), problem);
    }
    warn(*value->producer(), problem + "; the declaration is replaced");
  }
  if (stale > most_stale_warnings) {
    warnings_.push_back({"", fmt::format("{} more stale declarations are replaced", stale - most_stale_warnings)});
  }
}

}  // namespace onnxray::inference
