#include "inference/symbols.h"

#include "algebra/polynomial.h"
#include "algebra/syntax.h"

namespace onnxray::inference {

const std::string& Symbols::stem_of(const Node& node) const {
  if (node_stems_.empty()) {
    node_stems_.resize(model_->node_capacity());
    std::unordered_map<std::string, size_t> counts;
    for (const Graph* graph : model_->graphs()) {
      for (const Node* each : graph->nodes()) {
        const std::string stem = algebra::as_stem(each->op_type());
        node_stems_[each->id()] = stem + '_' + std::to_string(counts[stem]++);
      }
    }
  }
  return node_stems_.at(node.id());
}

Dim Symbols::make(Loss origin, Interval range, bool repeats, std::string stem) {
  stem = stem.empty() && origin.node != nullptr ? stem_of(*origin.node) : algebra::as_stem(stem) + "_0";
  Entry& entry =
      entries_.emplace_back(Entry{algebra::make_up_symbol(range), std::move(origin), std::move(stem), repeats});
  positions_.emplace(entry.symbol, entries_.size() - 1);
  name_by_stem(entry);
  return entry.symbol;
}

const Symbols::Entry* Symbols::find(const Dim& symbol) const {
  const auto found = positions_.find(symbol);
  return found == positions_.end() ? nullptr : &entries_[found->second];
}

const Loss* Symbols::origin(const Dim& symbol) const {
  const Entry* entry = find(symbol);
  return entry != nullptr ? &entry->origin : nullptr;
}

bool Symbols::has_newer(const Dim& dim, size_t count) const {
  return !dim.is_exact() && std::ranges::any_of(dim.symbols(), [&](const Dim& symbol) {
    const auto found = positions_.find(symbol);
    return found != positions_.end() && found->second >= count;
  });
}

bool Symbols::repeats(const Dim& dim) const {
  return !dim.is_exact() && std::ranges::any_of(dim.symbols(), [&](const Dim& symbol) {
    const Entry* entry = find(symbol);
    return entry != nullptr && entry->repeats;
  });
}

void Symbols::forget_names() {
  for (Entry& entry : entries_) entry.named = false;
  next_numbers_.clear();
  taken_ = reserved_;
}

void Symbols::adopt_name(const Dim& symbol, const std::string& name) {
  const auto found = positions_.find(symbol);
  if (found == positions_.end()) return;
  Entry& entry = entries_[found->second];
  if (entry.named || entry.repeats || !taken_.insert(name).second) return;
  algebra::as_atom(entry.symbol)->name = name;
  entry.named = true;
}

void Symbols::give_name(const Dim& symbol) {
  const auto found = positions_.find(symbol);
  if (found != positions_.end() && !entries_[found->second].named) name_by_stem(entries_[found->second]);
}

void Symbols::finish_names() {
  for (Entry& entry : entries_) {
    if (!entry.named) name_by_stem(entry);
  }
}

Dim Symbols::find_named(std::string_view name) const {
  const auto found = std::ranges::find(entries_, name, [](const Entry& entry) { return entry.symbol.to_string(); });
  return found == entries_.end() ? Dim::unknown() : found->symbol;
}

bool Symbols::may_be_named(const std::string& name) const {
  const auto is_declared = [&](const Value* value) {
    const Type* type = value == nullptr ? nullptr : &value->declared_type();
    while (type != nullptr && type->inner) type = type->inner.get();
    return type != nullptr && type->shape && std::ranges::count(*type->shape, name, &Dim::to_string) != 0;
  };
  return std::ranges::any_of(model_->graphs(), [&](const Graph* graph) {
    return std::ranges::any_of(graph->inputs(), is_declared) ||
           std::ranges::any_of(graph->nodes(), [&](const Node* node) {
             return name == stem_of(*node) || name.starts_with(stem_of(*node) + '_') ||
                    std::ranges::any_of(node->outputs(), is_declared);
           });
  });
}

void Symbols::name_by_stem(Entry& entry) {
  size_t& number = next_numbers_[entry.stem];
  std::string name;
  do {
    name = number == 0 ? entry.stem : entry.stem + '_' + std::to_string(number);
    ++number;
  } while (!taken_.insert(name).second);
  algebra::as_atom(entry.symbol)->name = std::move(name);
  entry.named = true;
}

}  // namespace onnxray::inference
