#include "gate/interface.h"

#include <fmt/format.h>

#include <algorithm>

#include "onnxray/flow/walk.h"
#include "onnxray/inference.h"
#include "onnxray/tools/trials.h"

namespace onnxray::tools {
namespace {

const Value* port_named(std::span<const Value* const> ports, const std::string& name) {
  const auto found = std::ranges::find(ports, name, &Value::name);
  return found != ports.end() ? *found : nullptr;
}

class InterfaceComparison {
 public:
  InterfaceComparison(const Registry& registry, const Model& model, const Model& released)
      : new_graph_(model.graph()),
        old_graph_(released.graph()),
        new_(inferred(registry, model)),
        old_(inferred(registry, released)),
        facts_(old_.facts(old_graph_)) {}

  std::vector<Diagnostic> breaks() && {
    for (const Value* input : old_graph_.inputs()) {
      if (!input->is_fixed_initializer()) compare_input(*input);
    }
    for (const Value* input : new_graph_.inputs()) {
      const Value* old = port_named(old_graph_.inputs(), input->name());
      if (lacks_input(*input, {}) && (old == nullptr || !lacks_input(*old, {})))
        breaks_.push_back(
            {"input " + in_quotes(input->name()), "it is required, but the released model runs without it"});
    }
    compare_demands();
    for (const Value* output : old_graph_.outputs()) compare_output(*output);
    return std::move(breaks_);
  }

 private:
  static ShapeInference inferred(const Registry& registry, const Model& model) {
    ShapeInference shapes(registry, model, {.unknown_operators = InferenceOptions::UnknownOperators::Warn});
    shapes.infer_model();
    return shapes;
  }

  /// In terms of the released model's inputs; unknown where those do not decide it.
  [[nodiscard]] Dim in_old_terms(const Dim& size) const {
    return size.substitute([&](const Dim& symbol) {
      const auto found = old_sizes_.find(symbol);
      return found != old_sizes_.end() ? found->second : Dim::unknown();
    });
  }

  [[nodiscard]] bool is_proved_equal(const Dim& a, const Dim& b) const { return a == b || facts_.proves(eq(a, b)); }

  void compare_input(const Value& old) {
    const Value* input = port_named(new_graph_.inputs(), old.name());
    const std::string place = "input " + in_quotes(old.name());
    if (input == nullptr || input->is_fixed_initializer())
      return breaks_.push_back({place, "the released model takes it, but this one does not"});
    if (takes(new_.type(*input), old_.type(old))) return;
    breaks_.push_back({place, fmt::format("it must be {}, but the released model takes {}",
                                          new_.type(*input).to_string(), old_.type(old).to_string())});
  }

  bool takes(const Type& taken, const Type& given) {
    if (taken.kind == Type::Kind::Unknown) return true;
    if (taken.kind == Type::Kind::Optional && given.kind != Type::Kind::Optional)
      return !taken.inner || takes(*taken.inner, given);
    if (taken.kind != given.kind ||
        (taken.element_type != ElementType::Unknown && taken.element_type != given.element_type))
      return false;
    if (taken.inner) return takes(*taken.inner, given.inner ? *given.inner : Type());
    if (!taken.shape) return true;
    if (!given.shape || given.shape->size() != taken.shape->size()) return false;
    bool fits = true;
    for (size_t axis = 0; axis < taken.shape->size(); ++axis) {
      const Dim& size = (*taken.shape)[axis];
      const Dim& old = (*given.shape)[axis];
      if (size.is_unknown() || (size.is_symbol() && old_sizes_.emplace(size, old).second)) continue;
      fits = fits && is_proved_equal(in_old_terms(size), old);
    }
    return fits;
  }

  /// A demand inside a branch passes if any graph of the released model makes it.
  void compare_requirement(const Requirement& demand, const std::vector<const Graph*>& graphs,
                           const std::vector<Requirement>& known) {
    Condition same(demand.condition.is_true());
    for (const auto& [kind, difference] : demand.condition.alternatives())
      same |= Condition({kind, in_old_terms(difference)});
    if (std::ranges::count(known, same, &Requirement::condition) != 0 ||
        std::ranges::any_of(graphs, [&](const Graph* graph) { return old_.facts(*graph).proves(same); })) {
      return;
    }
    breaks_.push_back({demand.node->place(),
                       "it requires " + demand.condition.to_string() + ", which the released model does not",
                       {demand.reason}});
  }

  void compare_demands() {
    // Rewrites record that sizes fit 32 bits.
    constexpr int64_t beyond_any_size = int64_t{1} << 28;
    if (!breaks_.empty()) return;  // the sizes of the two may not be related
    std::vector<Requirement> known = old_.requirements();
    for (const Requirement& one : new_.requirements()) compare_requirement(one, {&old_graph_}, known);
    std::vector<const Graph*> old_graphs = all_graphs(old_graph_.model());
    std::erase_if(old_graphs, [&](const Graph* graph) { return !old_.may_run(*graph); });
    for (const Graph* graph : old_graphs) std::ranges::copy(old_.requirements(*graph), std::back_inserter(known));
    for (const Graph* graph : all_graphs(new_graph_.model())) {
      for (const Requirement& one : new_.requirements(*graph)) compare_requirement(one, old_graphs, known);
    }
    for (const InputSignature::Axis& axis : new_.inputs().axes()) {
      const auto old = old_sizes_.find(Dim::symbol(axis.name, axis.range));
      if (old == old_sizes_.end() ||
          (facts_.proves(ge(old->second, axis.range.low)) &&
           (axis.range.high >= beyond_any_size || facts_.proves(le(old->second, axis.range.high))))) {
        continue;
      }
      breaks_.push_back({"input " + in_quotes(axis.input->name()),
                         fmt::format("the model records a narrower range: {}",
                                     fmt::join(Assumptions{.dims = {{axis.name, axis.range}}}.texts(), ", "))});
    }
    for (const auto& [name, value] : new_.inputs().assumptions().values) {
      const InputValues& fixed = old_.inputs().assumptions().values;
      if (!fixed.contains(name) || !std::ranges::equal(fixed.at(name).bytes(), value.bytes()))
        breaks_.push_back(
            {"input " + in_quotes(name), "the model takes one value for it, and the released model others"});
    }
  }

  void compare_output(const Value& old) {
    const Value* output = port_named(new_graph_.outputs(), old.name());
    const std::string place = "output " + in_quotes(old.name());
    if (output == nullptr) return breaks_.push_back({place, "the released model gives it, but this one does not"});
    Type given = new_.type(*output);
    if (gives(given, old_.type(old))) return;
    for (Dim& size : given.shape ? std::span(*given.shape) : std::span<Dim>()) {
      if (!in_old_terms(size).is_unknown()) size = in_old_terms(size);
    }
    breaks_.push_back({place, fmt::format("it is {}, but the released model gives {}", given.to_string(),
                                          old_.type(old).to_string())});
    if (output->producer() != nullptr) breaks_.back().notes.push_back("it comes from " + output->producer()->place());
  }

  /// What is unknown of the released output, its callers cannot have relied on.
  bool gives(const Type& given, const Type& promised) {
    if (promised.kind == Type::Kind::Unknown) return true;
    if (given.kind != promised.kind ||
        (promised.element_type != ElementType::Unknown && given.element_type != promised.element_type))
      return false;
    if (promised.inner) return gives(given.inner ? *given.inner : Type(), *promised.inner);
    if (!promised.shape) return true;
    return given.shape && std::ranges::equal(*given.shape, *promised.shape, [&](const Dim& size, const Dim& old) {
             if (old.is_exact()) return is_proved_equal(in_old_terms(size), old);
             const auto [earlier, is_new] = open_sizes_.emplace(old, size);
             return is_new || earlier->second == size;
           });
  }

  const Graph& new_graph_;
  const Graph& old_graph_;
  ShapeInference new_;
  ShapeInference old_;
  const Facts& facts_;
  /// For each name of an input axis, the released model's size there.
  std::unordered_map<Dim, Dim> old_sizes_;
  /// For each size of the released model's outputs that depends on data, the first in its place.
  std::unordered_map<Dim, Dim> open_sizes_;
  std::vector<Diagnostic> breaks_;
};

}  // namespace

std::vector<Diagnostic> interface_breaks(const Registry& registry, const Model& model, const Model& released) {
  return InterfaceComparison(registry, model, released).breaks();
}

}  // namespace onnxray::tools
