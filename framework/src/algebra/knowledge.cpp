#include "algebra/knowledge.h"

#include <numeric>

#include "algebra/univariate.h"

namespace onnxray::algebra {
namespace {

Dim restore_atom(const AtomPtr& atom) {
  if (atom->kind == AtomKind::Symbol) return from_atom(atom);
  std::vector<Dim> arguments;
  for (const Dim& argument : atom->arguments) arguments.push_back(without_stand_ins(argument));
  return arguments == atom->arguments ? from_atom(atom) : apply(atom->kind, std::move(arguments));
}

}  // namespace

std::span<const std::shared_ptr<const Clause>> Knowledge::clauses_of(const Atom& symbol) const {
  if (clauses.empty()) return {};
  const auto found = clauses.find(symbol.shared_from_this());
  if (found == clauses.end()) return {};
  constexpr size_t most_read = 64;
  return std::span(found->second).last(std::min(found->second.size(), most_read));
}

std::vector<Condition> Knowledge::conditions_on(const Atom& symbol) const {
  std::vector<Condition> conditions;
  for (const auto& clause : clauses_of(symbol)) {
    if (sole_symbol(clause->condition) != nullptr) conditions.push_back(clause->condition);
  }
  return conditions;
}

Dim without_stand_ins(const Dim& dim) {
  if (dim.is_unknown()) return dim;
  Dim sum = constant_of(dim);
  for (const Term& term : terms_of(dim)) {
    int64_t coefficient = term.coefficient;
    Dim part = 1;
    for (const AtomPtr& factor : term.factors) {
      if (!factor->original) {
        part *= restore_atom(factor);
        continue;
      }
      // Where height is 4*t, 2*t is height // 2.
      const int64_t absorbed = std::gcd(coefficient, factor->modulus);
      const int64_t divisor = factor->modulus / absorbed;
      coefficient /= absorbed;
      part *= floor_div(from_atom(factor->original), divisor) - factor->remainder / divisor;
    }
    sum += part * coefficient;
  }
  return sum;
}

Split::Split(const Dim& dim, const AtomPtr& atom) {
  Terms with_atom;
  Terms others;
  for (const Term& term : terms_of(dim)) {
    if (std::optional<Term> part = divide(term, {1, {atom}})) {
      with_atom.push_back(std::move(*part));
    } else {
      others.push_back(term);
    }
  }
  cofactor = from_terms(std::move(with_atom));
  rest = from_terms(std::move(others), constant_of(dim));
}

std::vector<Dim> univariate_parts(const Dim& dim) {
  std::vector<Dim> parts;
  Dim mixed = constant_of(dim);
  for (const Term& term : terms_of(dim)) {
    const Dim part = from_term(term);
    const Atom* symbol = sole_symbol(part);
    const auto found = std::ranges::find_if(
        parts, [&](const Dim& other) { return symbol != nullptr && same(*symbol, *sole_symbol(other)); });
    (symbol == nullptr ? mixed : found == parts.end() ? parts.emplace_back() : *found) += part;
  }
  parts.push_back(mixed);
  return parts;
}

}  // namespace onnxray::algebra
