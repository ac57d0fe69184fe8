#include "depends/sizes.h"

#include <algorithm>

#include "onnxray/flow/walk.h"

namespace onnxray::analyses {

Dim replaced(const Dim& formula, const Dim& symbol, const Dim& by) {
  if (formula == symbol) return by;
  if (formula.is_integer() || formula.is_unknown() || by == symbol) return formula;
  return formula.substitute([&](const Dim& own) { return own == symbol ? by : own; });
}

bool mentions(const Dim& formula, const Dim& symbol) {
  return formula == symbol || (!formula.is_integer() && std::ranges::count(formula.symbols(), symbol) > 0);
}

SizeKnowledge::SizeKnowledge(const Model& model, const ShapeInference& shapes) : shapes_(shapes) {
  for (const auto& [name, range] : shapes.input_dims()) input_dims_.insert(name);
  std::unordered_map<Dim, bool> seen;
  std::set<std::string> names = input_dims_;
  for (const Graph* graph : all_graphs(model)) {
    for_each_defined(*graph, [&](const Value& value) {
      const Shape* sizes = shape(value);
      for (size_t axis = 0; sizes != nullptr && axis < sizes->size(); ++axis) {
        const Dim& size = (*sizes)[axis];
        if (size.is_integer() || size.is_unknown() || !seen.emplace(size, true).second) continue;
        for (const Dim& own : size.symbols()) names.insert(own.to_string());
      }
    });
  }
  std::string name = "i";
  const auto is_taken = [&](const std::string& other) { return other == name || other.starts_with(name + '#'); };
  while (std::ranges::any_of(names, is_taken)) name += '_';
  index_ = Dim::symbol(name, {});
}

Dim SizeKnowledge::symbol(std::string_view role, Interval range) const {
  return Dim::symbol(index_.to_string() + '#' + std::string(role), range);
}

Dim SizeKnowledge::at(const Dim& formula, const Dim& position) const { return replaced(formula, index_, position); }
bool SizeKnowledge::has_index(const Dim& formula) const { return mentions(formula, index_); }

bool SizeKnowledge::is_sized(const Dim& formula) const {
  const auto is_given = [&](const Dim& own) { return own == index_ || input_dims_.contains(own.to_string()); };
  return !formula.is_unknown() && std::ranges::all_of(formula.symbols(), is_given);
}

const Shape* SizeKnowledge::shape(const Value& value) const {
  const Type& type = shapes_.type(value);
  return type.is_tensor() && type.shape ? &*type.shape : nullptr;
}

std::set<std::string> SizeKnowledge::positive_symbols(const Value& value) const {
  std::set<std::string> names;
  const Shape* sizes = shape(value);
  for (size_t axis = 0; sizes != nullptr && axis < sizes->size(); ++axis) {
    const Dim& size = (*sizes)[axis];
    for (const Dim& own : size.symbols()) {
      try {
        if (replaced(size, own, 0) == 0 && input_dims_.contains(own.to_string())) names.insert(own.to_string());
      } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it is a divisor
      }
    }
  }
  return names;
}

const Facts& SizeKnowledge::when_filled(const Graph& graph, std::span<const Value* const> values) {
  std::optional<std::set<std::string>> common;
  std::vector<Dim> symbols;
  for_each_present(values, [&](const Value& value) {
    std::set<std::string> own = positive_symbols(value);
    if (common) std::erase_if(own, [&](const std::string& name) { return !common->contains(name); });
    if (!own.empty()) symbols = product(*shape(value)).symbols();
    common = std::move(own);
  });
  const std::set<std::string> names = common.value_or(std::set<std::string>());
  const auto [entry, is_new] = filled_.try_emplace({&graph, names}, shapes_.facts(graph));
  for (const Dim& own : symbols) {
    if (is_new && names.contains(own.to_string())) entry->second.learn(ge(own, 1));
  }
  return entry->second;
}

bool SizeKnowledge::is_at_most(const Graph& graph, const Dim& a, const Dim& b) {
  const Dim gap = b - a;
  if (gap.is_integer() || gap.is_unknown()) return gap.is_integer() && gap.integer() >= 0;
  const auto [entry, is_new] = is_nonnegative_[&graph].try_emplace(gap, false);
  // A copy has a budget of its own, which a long chain of layers needs.
  if (is_new) entry->second = Facts(shapes_.facts(graph)).proves(ge(at(gap, symbol("natural")), 0));
  return entry->second;
}

}  // namespace onnxray::analyses
