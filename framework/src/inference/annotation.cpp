// The final form of the results: simplified by all that was learnt, readable, and named.

#include <unordered_set>

#include "algebra/polynomial.h"
#include "inference/inferrer.h"
#include "onnxray/flow/walk.h"

namespace onnxray::inference {
namespace {

/// A longer expression over made-up sizes tells a reader less than a name.
constexpr size_t longest_text = 80;

std::vector<const Value*> values_in_order(const std::vector<const Graph*>& graphs) {
  std::vector<const Value*> values;
  values.reserve(graphs.front()->model().value_capacity());
  for (const Graph* graph : graphs) {
    values.insert(values.end(), graph->inputs().begin(), graph->inputs().end());
    for (const Node* node : graph->nodes()) {
      std::ranges::copy_if(node->outputs(), std::back_inserter(values),
                           [](const Value* value) { return value != nullptr; });
    }
  }
  return values;
}

std::span<const Dim> innermost_dims(const Type& type) {
  if (type.inner) return innermost_dims(*type.inner);
  return type.shape ? std::span<const Dim>(*type.shape) : std::span<const Dim>();
}

bool is_made_up(const Dim& dim) { return !dim.is_exact() && !dim.is_unknown(); }

/// Whether a reader would take the name for a number or an expression.
bool reads_as_expression(const std::string& name) {
  try {
    const Dim read = Dim::parse(name);
    return !read.is_symbol() || read.to_string() != name;
  } catch (const Error&) {
    return name.find_first_of("()+*/%{}") != std::string::npos;
  }
}

/// `dim` with a name in place of each part that has one.
Dim with_names(const Dim& dim, const std::unordered_map<Dim, Dim>& names) {
  if (dim.is_exact()) return dim;
  if (const auto found = names.find(dim); found != names.end()) return found->second;
  return algebra::map_atoms(dim, [&](const algebra::AtomPtr& atom) {
    Dim part = algebra::from_atom(atom);
    if (const auto found = names.find(part); found != names.end()) return found->second;
    if (atom->kind == algebra::AtomKind::Symbol) return part;
    std::vector<Dim> arguments;
    for (const Dim& argument : atom->arguments) arguments.push_back(with_names(argument, names));
    return algebra::apply(atom->kind, std::move(arguments));
  });
}

}  // namespace

void Inferrer::finish() {
  const std::vector<const Value*> values = values_in_order(model_.graphs());
  for (const Value* value : model_.functions().empty() ? values : values_in_order(all_graphs(model_))) {
    Slot& slot = slots_[*value];
    if (slot.version == version_) continue;
    const algebra::ProofBudget proofs = budget();
    // An input keeps the names that say what a caller may pass.
    if (&value->graph() == main_.graph && value->is_input()) continue;
    if (&value->graph() != main_.graph && !slot.is_shared) simplify(facts(value->graph()), own(slot));
    refresh(slot, *main_.facts);
  }
  for (const InputSignature::Axis& axis : inputs_.axes()) {
    const bool is_seeded = std::ranges::any_of(seeds_, [&](const auto& seed) { return seed.first == axis.input; });
    std::optional<Shape>& shape = own(slots_[*axis.input]).type.shape;
    if (shape && !is_seeded) shape->at(axis.index) = axis_size(axis);
  }
  if (symbols_.count() > 0) {
    abbreviate(values);
    name_symbols(values);
  }
  check_declarations(values);
  bound_inner_dims();
}

// An expression helps a reader only if each name in it is a size of some value. Otherwise it gets a name of its own.
void Inferrer::abbreviate(const std::vector<const Value*>& values) {
  std::unordered_set<Dim> visible;
  for (const Value* value : values) {
    for (const Dim& dim : innermost_dims((*this)[*value].type)) {
      if (is_made_up(dim) && dim.is_symbol()) visible.insert(dim);
    }
  }
  const auto is_readable = [&](const Dim& dim) {
    const auto is_visible = [&](const Dim& symbol) { return symbol.is_exact() || visible.contains(symbol); };
    return !dim.is_unknown() && std::ranges::all_of(dim.symbols(), is_visible) &&
           dim.to_string().size() <= longest_text;
  };
  std::unordered_map<Dim, Dim> names;
  std::unordered_map<Dim, Dim> readable;
  for (const Value* value : values) {
    if (std::ranges::none_of(innermost_dims((*this)[*value].type), is_made_up)) continue;
    const algebra::ProofBudget proofs = budget();
    change_dims(own(slots_[*value]).type, [&](const Dim& dim) {
      if (dim.is_exact() || dim.is_symbol()) return dim;
      const auto [entry, is_new] = readable.try_emplace(dim, dim);
      if (!is_new) return entry->second;
      entry->second = with_names(dim, names);
      if (is_readable(entry->second)) return entry->second;

      const std::vector<Dim> symbols = dim.symbols();
      const Loss* source = symbols_.origin(*std::ranges::find_if(symbols, is_made_up));
      const Dim name =
          symbols_.make(source != nullptr ? *source : Loss{value->producer(), "it has no short expression"},
                        {0, Interval::no_high}, symbols_.repeats(dim));
      const auto inner = subgraph_facts_.find(detail::graph_key(value->graph()));
      Facts& facts = inner != subgraph_facts_.end() ? *inner->second : *main_.facts;
      facts.learn(le(name, facts.upper_bound(dim)));
      visible.insert(name);
      return entry->second = names[dim] = name;
    });
  }
}

void Inferrer::name_symbols(const std::vector<const Value*>& values) {
  symbols_.forget_names();
  for (const Value* value : values) {
    const std::span<const Dim> dims = innermost_dims((*this)[*value].type);
    const std::span<const Dim> declared = innermost_dims(value->declared_type());
    for (size_t axis = 0; dims.size() == declared.size() && axis < dims.size(); ++axis) {
      if (!is_made_up(dims[axis]) || !dims[axis].is_symbol() || !declared[axis].is_symbol()) continue;
      const std::string name = declared[axis].to_string();
      if (!name.empty() && name != "?" && !reads_as_expression(name)) symbols_.adopt_name(dims[axis], name);
    }
  }
  for (const Value* value : values) {
    for (const Dim& dim : innermost_dims((*this)[*value].type)) {
      if (!is_made_up(dim) || symbols_.repeats(dim)) continue;
      for (const Dim& symbol : dim.symbols()) symbols_.give_name(symbol);
    }
  }
  symbols_.finish_names();
}

}  // namespace onnxray::inference
