#include "inference/symbols.h"

#include "algebra/polynomial.h"
#include "algebra/syntax.h"

namespace onnxray::inference {
namespace {

/// A short lower-case identifier.
std::string as_stem(std::string_view text) {
  constexpr size_t longest = 20;
  std::string stem;
  for (const char c : text.substr(0, longest)) {
    const bool plain = algebra::starts_identifier(c) || algebra::is_digit(c);
    stem += c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : plain ? c : '_';
  }
  return stem.empty() || algebra::is_digit(stem[0]) ? "size" + stem : stem;
}

}  // namespace

Dim Symbols::make(Loss origin, Interval range, bool repeats, std::string stem) {
  if (stem.empty() && origin.node != nullptr) stem = origin.node->op_type();
  Entry& entry =
      entries_.emplace_back(Entry{algebra::make_up_symbol(range), std::move(origin), as_stem(stem), repeats});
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

void Symbols::name_by_stem(Entry& entry) {
  size_t& number = next_numbers_[entry.stem];
  std::string name;
  do {
    name = entry.stem + '_' + std::to_string(number++);
  } while (!taken_.insert(name).second);
  algebra::as_atom(entry.symbol)->name = std::move(name);
  entry.named = true;
}

}  // namespace onnxray::inference
