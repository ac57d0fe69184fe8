#pragma once

// The normal form behind Dim: a polynomial with integer coefficients over atoms, in a structural order.
// Nodes are immutable and shared, and carry their hash and range, so no table has to outlive a model.

#include <boost/container/small_vector.hpp>
#include <string>
#include <vector>

#include "algebra/intervals.h"
#include "onnxray/facts.h"

namespace onnxray::algebra {

enum class AtomKind { Symbol, FloorDiv, Min, Max, Broadcast };

struct Atom;
using AtomPtr = std::shared_ptr<const Atom>;

/// What is known of an atom or a polynomial without looking inside.
struct Summary {
  Interval range;
  size_t hash = 0;
  size_t size = 1;               ///< nodes in the tree
  const Atom* symbol = nullptr;  ///< one of the symbols in it
  bool univariate = true;        ///< it has no other
  bool exact = true;             ///< none of them is made up
};

struct Atom : Summary, std::enable_shared_from_this<Atom> {
  AtomKind kind = AtomKind::Symbol;
  std::vector<Dim> arguments;

  /// 0 for a symbol that is identified by its name; otherwise unique, and growing with the time of creation.
  uint64_t serial = 0;
  /// Inference names a made-up symbol once it has seen where it is used, before anyone else can read it.
  mutable std::string name;
  /// In a stand-in that Facts uses for a narrowed symbol: `original` = `modulus` * this + `remainder`.
  AtomPtr original;
  int64_t modulus = 1;
  int64_t remainder = 0;
};

using Factors = boost::container::small_vector<AtomPtr, 2>;

struct Term {
  Term(int64_t coefficient, const Factors& factors) : coefficient(coefficient), factors(factors) {}
  explicit Term(int64_t coefficient) : coefficient(coefficient) {}

  int64_t coefficient;
  Factors factors;  ///< sorted; a power repeats its atom
};
using Terms = boost::container::small_vector<Term, 2>;

/// Terms are sorted by falling degree and then by their atoms. Unknown is the polynomial without terms.
struct Polynomial : Summary {
  Terms terms;
  int64_t constant = 0;
};

struct Access {
  static const Polynomial* polynomial(const Dim& dim) { return dim.polynomial_.get(); }
  static Dim wrap(std::shared_ptr<const Polynomial> polynomial) {
    Dim dim;
    dim.integer_ = polynomial->terms.empty() ? 0 : static_cast<int64_t>(polynomial->hash | 1U);
    dim.polynomial_ = std::move(polynomial);
    return dim;
  }
};

/// Structural orders: negative, 0 or positive.
int compare(const Atom& a, const Atom& b);
int compare(const Dim& a, const Dim& b);
inline bool same(const Atom& a, const Atom& b) { return &a == &b || (a.hash == b.hash && compare(a, b) == 0); }

struct AtomHash {
  size_t operator()(const AtomPtr& atom) const { return atom->hash; }
};
struct AtomEqual {
  bool operator()(const AtomPtr& a, const AtomPtr& b) const { return same(*a, *b); }
};

inline std::span<const Term> terms_of(const Dim& dim) {
  if (dim.is_integer()) return {};
  return {Access::polynomial(dim)->terms.data(), Access::polynomial(dim)->terms.size()};
}
inline int64_t constant_of(const Dim& dim) {
  return dim.is_integer() ? dim.integer() : Access::polynomial(dim)->constant;
}
/// The range that follows from the symbols' own ranges, term by term.
inline Interval range_of(const Dim& dim) {
  return dim.is_integer() ? exactly(dim.integer()) : Access::polynomial(dim)->range;
}
inline size_t size_of(const Dim& dim) { return dim.is_integer() ? 0 : Access::polynomial(dim)->size; }
/// The only symbol in `dim`, or null.
const Atom* sole_symbol(const Dim& dim);
/// The atom if `dim` is one and nothing else, or null.
const Atom* as_atom(const Dim& dim);
/// The greatest common divisor of the terms' coefficients, without the constant; 0 if there are no terms.
int64_t coefficient_gcd(const Dim& dim);
bool contains(const Dim& dim, const Atom& atom);
/// Each symbol of `dim` that `symbols` lacks is appended.
void collect_symbols(const Dim& dim, std::vector<AtomPtr>& symbols);

/// Sorts and merges `terms`; those without factors join the constant.
Dim from_terms(Terms terms, Wide constant = 0);
/// `a` + `scale` * `b`
Dim add_multiple(const Dim& a, const Dim& b, int64_t scale);
Dim from_term(Term term);
Dim from_atom(AtomPtr atom);
/// The atom as it stands, without simplification.
Dim make_atom(AtomKind kind, std::vector<Dim> arguments, Interval range);
/// A symbol that is like no other.
Dim make_up_symbol(Interval range);
/// See Atom::original.
Dim make_stand_in(const AtomPtr& original, int64_t modulus, int64_t remainder, Interval range);

/// `term` / `by`, if that leaves no remainder.
std::optional<Term> divide(const Term& term, const Term& by);
/// The atoms that are a factor of every term; none if there is a constant.
Factors common_factors(const Dim& dim);
/// `dividend` / `divisor`, if that is a polynomial.
std::optional<Dim> divide_exactly(const Dim& dividend, const Dim& divisor);

/// An atom of this kind over `arguments`, simplified.
Dim apply(AtomKind kind, std::vector<Dim> arguments);
/// `dim` with `replace(atom)` in place of each atom at its top level.
Dim map_atoms(const Dim& dim, const std::function<Dim(const AtomPtr&)>& replace);
/// The value of `dim`, given that of each symbol. Nothing if one is missing, a divisor is 0 or it overflows.
std::optional<int64_t> value_of(const Dim& dim, const std::function<std::optional<int64_t>(const Atom&)>& symbol);

}  // namespace onnxray::algebra
