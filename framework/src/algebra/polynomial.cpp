#include "algebra/polynomial.h"

#include <atomic>
#include <numeric>

namespace onnxray::algebra {
namespace {

constexpr size_t max_expression_size = 400;

size_t mix_hash(size_t seed, size_t more) { return (seed ^ more) * 0x9E3779B97F4A7C15ULL + (seed >> 29); }

template <class T> int three_way(const T& a, const T& b) { return a < b ? -1 : static_cast<int>(b < a); }

void absorb(Summary& whole, const Summary& part) {
  whole.hash = mix_hash(whole.hash, part.hash);
  whole.size += part.size;
  whole.exact = whole.exact && part.exact;
  if (whole.symbol == nullptr) whole.symbol = part.symbol;
  whole.univariate = whole.univariate && part.univariate && same(*whole.symbol, *part.symbol);
}

/// Graded lexicographic, which long division needs.
int compare_factors(const std::vector<AtomPtr>& a, const std::vector<AtomPtr>& b) {
  if (a.size() != b.size()) return three_way(b.size(), a.size());
  for (size_t i = 0; i < a.size(); ++i) {
    if (const int order = compare(*a[i], *b[i])) return order;
  }
  return 0;
}

bool atom_before(const AtomPtr& a, const AtomPtr& b) { return compare(*a, *b) < 0; }

Dim finish_symbol(std::shared_ptr<Atom> atom, Interval range) {
  atom->range = range;
  atom->hash = mix_hash(std::hash<std::string>{}(atom->name), atom->serial);
  atom->symbol = atom.get();
  return from_atom(std::move(atom));
}

std::shared_ptr<Atom> unique_atom() {
  static std::atomic<uint64_t> last_serial{0};
  auto atom = std::make_shared<Atom>();
  atom->serial = ++last_serial;
  return atom;
}

Term leading_term(const Dim& dim) { return dim.is_integer() ? Term{dim.integer(), {}} : terms_of(dim).front(); }

}  // namespace

int compare(const Atom& a, const Atom& b) {
  if (&a == &b) return 0;
  if (a.kind != b.kind) return three_way(a.kind, b.kind);
  if (a.kind == AtomKind::Symbol) {
    const Atom& left = a.original ? *a.original : a;
    const Atom& right = b.original ? *b.original : b;
    if (left.serial != right.serial) return three_way(left.serial, right.serial);
    const int by_name = left.serial == 0 ? left.name.compare(right.name) : 0;
    return by_name != 0 ? by_name : three_way(a.serial, b.serial);
  }
  for (size_t i = 0; i < std::min(a.arguments.size(), b.arguments.size()); ++i) {
    if (const int order = compare(a.arguments[i], b.arguments[i])) return order;
  }
  return three_way(a.arguments.size(), b.arguments.size());
}

int compare(const Dim& a, const Dim& b) {
  if (a.is_integer() != b.is_integer()) return a.is_integer() ? 1 : -1;
  if (!a.is_integer() && Access::polynomial(a) == Access::polynomial(b)) return 0;
  const auto left = terms_of(a);
  const auto right = terms_of(b);
  if (left.size() != right.size()) return three_way(left.size(), right.size());
  for (size_t i = 0; i < left.size(); ++i) {
    if (const int order = compare_factors(left[i].factors, right[i].factors)) return order;
    if (const int order = three_way(right[i].coefficient, left[i].coefficient)) return order;
  }
  return three_way(constant_of(a), constant_of(b));
}

std::span<const Term> terms_of(const Dim& dim) {
  return dim.is_integer() ? std::span<const Term>() : Access::polynomial(dim)->terms;
}

int64_t constant_of(const Dim& dim) { return dim.is_integer() ? dim.integer() : Access::polynomial(dim)->constant; }

Interval range_of(const Dim& dim) { return dim.is_integer() ? exactly(dim.integer()) : Access::polynomial(dim)->range; }

size_t size_of(const Dim& dim) { return dim.is_integer() ? 0 : Access::polynomial(dim)->size; }

const Atom* sole_symbol(const Dim& dim) {
  const Polynomial* polynomial = Access::polynomial(dim);
  return polynomial != nullptr && polynomial->univariate ? polynomial->symbol : nullptr;
}

const Atom* as_atom(const Dim& dim) {
  const auto terms = terms_of(dim);
  const bool bare = terms.size() == 1 && terms[0].coefficient == 1 && terms[0].factors.size() == 1;
  return bare && constant_of(dim) == 0 ? terms[0].factors[0].get() : nullptr;
}

int64_t coefficient_gcd(const Dim& dim) {
  int64_t gcd = 0;
  for (const Term& term : terms_of(dim)) gcd = std::gcd(gcd, term.coefficient);
  return gcd;
}

bool contains(const Dim& dim, const Atom& atom) {
  for (const Term& term : terms_of(dim)) {
    for (const AtomPtr& factor : term.factors) {
      if (same(*factor, atom)) return true;
      for (const Dim& argument : factor->arguments) {
        if (contains(argument, atom)) return true;
      }
    }
  }
  return false;
}

void collect_symbols(const Dim& dim, std::vector<AtomPtr>& symbols) {
  for (const Term& term : terms_of(dim)) {
    for (const AtomPtr& factor : term.factors) {
      for (const Dim& argument : factor->arguments) collect_symbols(argument, symbols);
      const auto is_factor = [&](const AtomPtr& symbol) { return same(*symbol, *factor); };
      if (factor->kind == AtomKind::Symbol && std::ranges::none_of(symbols, is_factor)) symbols.push_back(factor);
    }
  }
}

Dim from_terms(std::vector<Term> terms, Wide constant) {
  for (Term& term : terms) std::sort(term.factors.begin(), term.factors.end(), atom_before);
  std::sort(terms.begin(), terms.end(),
            [](const Term& a, const Term& b) { return compare_factors(a.factors, b.factors) < 0; });
  size_t kept = 0;
  for (size_t first = 0, next = 0; first < terms.size(); first = next) {
    Wide sum = terms[first].coefficient;
    for (next = first + 1; next < terms.size() && compare_factors(terms[first].factors, terms[next].factors) == 0;
         ++next) {
      sum += terms[next].coefficient;
    }
    if (terms[first].factors.empty()) {
      constant += sum;
    } else if (!fits(sum)) {
      return Dim::unknown();
    } else if (sum != 0) {
      terms[first].coefficient = static_cast<int64_t>(sum);
      std::swap(terms[kept++], terms[first]);
    }
  }
  terms.resize(kept);
  if (terms.empty() && constant == Interval::no_low) return Interval::no_low;
  if (!fits(constant)) return Dim::unknown();
  if (terms.empty()) return static_cast<int64_t>(constant);

  auto polynomial = std::make_shared<Polynomial>();
  polynomial->constant = static_cast<int64_t>(constant);
  polynomial->hash = polynomial->constant;
  polynomial->size = constant != 0 ? 1 : 0;
  polynomial->range = exactly(polynomial->constant);
  for (const Term& term : terms) {
    Interval range = exactly(term.coefficient);
    polynomial->hash = mix_hash(polynomial->hash, term.coefficient);
    for (const AtomPtr& factor : term.factors) {
      absorb(*polynomial, *factor);
      range = interval_product(range, factor->range);
    }
    polynomial->range = interval_sum(polynomial->range, range);
  }
  if (polynomial->size > max_expression_size) return Dim::unknown();
  polynomial->terms = std::move(terms);
  return Access::wrap(std::move(polynomial));
}

Dim from_term(Term term) {
  std::vector<Term> terms;
  terms.push_back(std::move(term));
  return from_terms(std::move(terms));
}

Dim from_atom(AtomPtr atom) { return from_term({1, {std::move(atom)}}); }

Dim make_atom(AtomKind kind, std::vector<Dim> arguments, Interval range) {
  if (is_single(range)) return range.low;
  auto atom = std::make_shared<Atom>();
  atom->kind = kind;
  atom->range = range;
  atom->hash = static_cast<size_t>(kind);
  for (const Dim& argument : arguments) {
    if (argument.is_unknown()) return argument;
    if (argument.is_integer()) {
      atom->hash = mix_hash(atom->hash, argument.hash());
    } else {
      absorb(*atom, *Access::polynomial(argument));
    }
  }
  atom->arguments = std::move(arguments);
  return from_atom(std::move(atom));
}

Dim make_up_symbol(Interval range) {
  auto atom = unique_atom();
  atom->exact = false;
  return finish_symbol(std::move(atom), range);
}

Dim make_stand_in(const AtomPtr& original, int64_t modulus, int64_t remainder, Interval range) {
  auto atom = unique_atom();
  atom->exact = original->exact;
  atom->original = original;
  atom->modulus = modulus;
  atom->remainder = remainder;
  return finish_symbol(std::move(atom), range);
}

std::optional<Term> divide(const Term& term, const Term& by) {
  if (!fits(term.coefficient) || term.coefficient % by.coefficient != 0) return std::nullopt;
  Term quotient{term.coefficient / by.coefficient, {}};
  std::set_difference(term.factors.begin(), term.factors.end(), by.factors.begin(), by.factors.end(),
                      std::back_inserter(quotient.factors), atom_before);
  if (quotient.factors.size() + by.factors.size() != term.factors.size()) return std::nullopt;
  return quotient;
}

std::vector<AtomPtr> common_factors(const Dim& dim) {
  const auto terms = terms_of(dim);
  if (terms.empty() || constant_of(dim) != 0) return {};
  std::vector<AtomPtr> common = terms[0].factors;
  for (const Term& term : terms.subspan(1)) {
    std::vector<AtomPtr> both;
    std::set_intersection(common.begin(), common.end(), term.factors.begin(), term.factors.end(),
                          std::back_inserter(both), atom_before);
    common = std::move(both);
  }
  return common;
}

std::optional<Dim> divide_exactly(const Dim& dividend, const Dim& divisor) {
  if (divisor.is_unknown() || divisor == 0) return std::nullopt;
  const Term lead = leading_term(divisor);
  Dim quotient;
  for (Dim rest = dividend; rest != 0;) {
    if (rest.is_unknown() || quotient.is_unknown()) return std::nullopt;
    std::optional<Term> next = divide(leading_term(rest), lead);
    if (!next) return std::nullopt;
    const Dim part = from_term(std::move(*next));
    quotient += part;
    rest -= part * divisor;
  }
  return quotient;
}

Dim map_atoms(const Dim& dim, const std::function<Dim(const AtomPtr&)>& replace) {
  std::vector<Dim> replaced;
  bool changed = false;
  for (const Term& term : terms_of(dim)) {
    for (const AtomPtr& factor : term.factors) {
      replaced.push_back(replace(factor));
      const Atom* atom = as_atom(replaced.back());
      changed = changed || atom == nullptr || !same(*atom, *factor) || atom->range != factor->range;
    }
  }
  if (!changed) return dim;
  Dim sum = constant_of(dim);
  auto next = replaced.begin();
  for (const Term& term : terms_of(dim)) {
    Dim part = term.coefficient;
    for (size_t i = 0; i < term.factors.size(); ++i) part *= *next++;
    sum += part;
  }
  return sum;
}

}  // namespace onnxray::algebra

namespace onnxray {

Dim Dim::unknown() {
  static const algebra::Polynomial none = [] {
    algebra::Polynomial polynomial;
    polynomial.exact = false;
    return polynomial;
  }();
  // Without an owner, so that copies count no references.
  return algebra::Access::wrap({std::shared_ptr<void>(), &none});
}

Dim Dim::symbol(std::string name, Interval range) {
  auto atom = std::make_shared<algebra::Atom>();
  atom->name = std::move(name);
  return algebra::finish_symbol(std::move(atom), range);
}

}  // namespace onnxray
