#include "gate/interface.h"

#include <fmt/format.h>

#include <algorithm>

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

  void compare_demands() {
    const std::vector<Requirement> known = old_.requirements();
    const auto demand = [&](const Condition& condition, const std::string& place, const std::string& reason) {
      Condition same(condition.is_true());
      for (const auto& [kind, difference] : condition.alternatives())
        same |= Condition({kind, in_old_terms(difference)});
      if (std::ranges::count(known, same, &Requirement::condition) != 0 || facts_.proves(same)) return;
      breaks_.push_back(
          {place, "it requires " + condition.to_string() + ", which the released model does not", {reason}});
    };
    if (!breaks_.empty()) return;  // the sizes of the two may not be related
    for (const Requirement& one : new_.requirements()) demand(one.condition, one.node->place(), one.reason);
    for (const InputSignature::Axis& axis : new_.inputs().axes()) {
      const Dim size = Dim::symbol(axis.name, axis.range);
      const auto old = old_sizes_.find(size);
      if (old == old_sizes_.end() ||
          (facts_.proves(ge(old->second, axis.range.low)) &&
           (axis.range.high == Interval::no_high || facts_.proves(le(old->second, axis.range.high))))) {
        continue;
      }
      breaks_.push_back(
          {"input " + in_quotes(axis.input->name()), "the model records a narrower range for " + in_quotes(axis.name)});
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
    if (gives(new_.type(*output), old_.type(old))) return;
    breaks_.push_back({place, fmt::format("it is {}, but the released model gives {}", new_.type(*output).to_string(),
                                          old_.type(old).to_string())});
    if (output->producer() != nullptr) breaks_.back().notes.push_back("it comes from " + output->producer()->place());
  }

  /// What is unknown of the released output, its callers cannot have relied on.
  [[nodiscard]] bool gives(const Type& given, const Type& promised) const {
    if (promised.kind == Type::Kind::Unknown) return true;
    if (given.kind != promised.kind ||
        (promised.element_type != ElementType::Unknown && given.element_type != promised.element_type))
      return false;
    if (promised.inner) return gives(given.inner ? *given.inner : Type(), *promised.inner);
    if (!promised.shape) return true;
    return given.shape && std::ranges::equal(*given.shape, *promised.shape, [&](const Dim& size, const Dim& old) {
             return !old.is_exact() || is_proved_equal(in_old_terms(size), old);
           });
  }

  const Graph& new_graph_;
  const Graph& old_graph_;
  ShapeInference new_;
  ShapeInference old_;
  const Facts& facts_;
  /// For each name of an input axis, the released model's size there.
  std::unordered_map<Dim, Dim> old_sizes_;
  std::vector<Diagnostic> breaks_;
};

}  // namespace

std::vector<Diagnostic> interface_breaks(const Registry& registry, const Model& model, const Model& released) {
  return InterfaceComparison(registry, model, released).breaks();
}

}  // namespace onnxray::tools
