// Dim's queries and its ring operations.

#include "algebra/polynomial.h"
#include "onnxray/diagnostics.h"

namespace onnxray {
namespace algebra {
namespace {

std::optional<int64_t> atom_value(const Atom& atom, const std::function<std::optional<int64_t>(const Atom&)>& symbol) {
  if (atom.kind == AtomKind::Symbol) return symbol(atom);
  std::optional<int64_t> result = value_of(atom.arguments[0], symbol);
  for (size_t i = 1; result && i < atom.arguments.size(); ++i) {
    const std::optional<int64_t> next = value_of(atom.arguments[i], symbol);
    if (!next || (atom.kind == AtomKind::FloorDiv && (*next == 0 || !fits(*result)))) return std::nullopt;
    switch (atom.kind) {
      case AtomKind::FloorDiv: result = floor_quotient(*result, *next); break;
      case AtomKind::Min: result = std::min(*result, *next); break;
      case AtomKind::Max: result = std::max(*result, *next); break;
      default: result = *result == 1 ? *next : *result;
    }
  }
  return result;
}

Terms terms_and_constant(const Dim& dim) {
  Terms terms(terms_of(dim).begin(), terms_of(dim).end());
  if (constant_of(dim) != 0) terms.push_back({constant_of(dim), {}});
  return terms;
}

}  // namespace

std::optional<int64_t> value_of(const Dim& dim, const std::function<std::optional<int64_t>(const Atom&)>& symbol) {
  if (dim.is_unknown()) return std::nullopt;
  int64_t sum = constant_of(dim);
  for (const Term& term : terms_of(dim)) {
    int64_t part = term.coefficient;
    for (const AtomPtr& factor : term.factors) {
      const std::optional<int64_t> value = atom_value(*factor, symbol);
      if (!value || __builtin_mul_overflow(part, *value, &part)) return std::nullopt;
    }
    if (__builtin_add_overflow(sum, part, &sum)) return std::nullopt;
  }
  return sum;
}

}  // namespace algebra

bool Dim::is_symbol() const {
  const algebra::Atom* atom = algebra::as_atom(*this);
  return atom != nullptr && atom->kind == algebra::AtomKind::Symbol;
}

int64_t Dim::not_an_integer() const { throw Error("the dimension " + printable(to_string()) + " is no integer"); }

bool Dim::is_like(const Dim& other) const { return algebra::compare(*this, other) == 0; }

bool Dim::is_exact() const { return is_integer() || polynomial_->exact; }

std::vector<Dim> Dim::symbols() const {
  std::vector<algebra::AtomPtr> atoms;
  algebra::collect_symbols(*this, atoms);
  std::vector<Dim> symbols;
  symbols.reserve(atoms.size());
  for (algebra::AtomPtr& atom : atoms) symbols.push_back(algebra::from_atom(std::move(atom)));
  return symbols;
}

std::optional<int64_t> Dim::evaluate(const Bindings& sizes) const {
  if (is_integer()) return integer_;
  return algebra::value_of(*this, [&](const algebra::Atom& symbol) -> std::optional<int64_t> {
    const auto found = sizes.find(symbol.name);
    if (found == sizes.end()) return std::nullopt;
    return found->second;
  });
}

Dim Dim::substitute(const std::function<Dim(const Dim&)>& replace) const {
  return algebra::map_atoms(*this, [&](const algebra::AtomPtr& atom) {
    if (atom->kind == algebra::AtomKind::Symbol) return replace(algebra::from_atom(atom));
    std::vector<Dim> arguments;
    for (const Dim& argument : atom->arguments) arguments.push_back(argument.substitute(replace));
    return algebra::apply(atom->kind, std::move(arguments));
  });
}

Dim operator+(const Dim& a, const Dim& b) {
  int64_t sum = 0;
  if (a.is_integer() && b.is_integer() && !__builtin_add_overflow(a.integer(), b.integer(), &sum)) return sum;
  return algebra::add_multiple(a, b, 1);
}

Dim operator-(const Dim& a, const Dim& b) {
  int64_t difference = 0;
  if (a.is_integer() && b.is_integer() && !__builtin_sub_overflow(a.integer(), b.integer(), &difference)) {
    return difference;
  }
  return a == b ? 0 : algebra::add_multiple(a, b, -1);
}

Dim operator-(const Dim& a) { return 0 - a; }

Dim operator*(const Dim& a, const Dim& b) {
  int64_t coefficient = 0;
  if (a.is_integer() && b.is_integer()) {
    return __builtin_mul_overflow(a.integer(), b.integer(), &coefficient) ? Dim::unknown() : coefficient;
  }
  if (a == 0 || b == 1) return a;
  if (b == 0 || a == 1) return b;
  if (a.is_integer() || b.is_integer())
    return algebra::add_multiple(0, a.is_integer() ? b : a, (a.is_integer() ? a : b).integer());
  constexpr size_t max_term_pairs = 1024;
  if (a.is_unknown() || b.is_unknown() || algebra::terms_of(a).size() * algebra::terms_of(b).size() > max_term_pairs) {
    return Dim::unknown();
  }
  algebra::Terms terms;
  const algebra::Terms right_terms = algebra::terms_and_constant(b);
  for (const algebra::Term& left : algebra::terms_and_constant(a)) {
    for (const algebra::Term& right : right_terms) {
      if (__builtin_mul_overflow(left.coefficient, right.coefficient, &coefficient)) return Dim::unknown();
      algebra::Factors& factors = terms.emplace_back(coefficient, left.factors).factors;
      factors.insert(factors.end(), right.factors.begin(), right.factors.end());
    }
  }
  return algebra::from_terms(std::move(terms));
}

Dim product(std::span<const Dim> dims) {
  Dim numbers = 1;
  Dim expressions = 1;
  for (const Dim& dim : dims) (dim.is_integer() ? numbers : expressions) *= dim;
  return numbers * expressions;
}

}  // namespace onnxray
