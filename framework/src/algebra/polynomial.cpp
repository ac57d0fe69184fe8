#include "algebra/polynomial.h"

#include <atomic>
#include <numeric>

#include "algebra/effort.h"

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
int compare_factors(const Factors& a, const Factors& b) {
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

/// Completes a polynomial that has its terms, in normal form.
Dim finish_polynomial(std::shared_ptr<Polynomial> polynomial, Wide constant) {
  if (polynomial->terms.empty() && constant == Interval::no_low) return Interval::no_low;
  if (!fits(constant)) return Dim::unknown();
  if (polynomial->terms.empty()) return static_cast<int64_t>(constant);
  effort().spend(std::ssize(polynomial->terms));
  polynomial->constant = static_cast<int64_t>(constant);
  polynomial->hash = polynomial->constant;
  polynomial->size = constant != 0 ? 1 : 0;
  polynomial->range = exactly(polynomial->constant);
  for (const Term& term : polynomial->terms) {
    Interval range = exactly(term.coefficient);
    polynomial->hash = mix_hash(polynomial->hash, term.coefficient);
    for (const AtomPtr& factor : term.factors) {
      absorb(*polynomial, *factor);
      range = range == Interval{1, 1} ? factor->range : interval_product(range, factor->range);
    }
    polynomial->range = interval_sum(polynomial->range, range);
  }
  return polynomial->size > max_expression_size ? Dim::unknown() : Access::wrap(std::move(polynomial));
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

Dim from_terms(Terms terms, Wide constant) {
  for (Term& term : terms) std::sort(term.factors.begin(), term.factors.end(), atom_before);
  std::sort(terms.begin(), terms.end(),
            [](const Term& a, const Term& b) { return compare_factors(a.factors, b.factors) < 0; });
  auto polynomial = std::make_shared<Polynomial>();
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
      polynomial->terms.emplace_back(static_cast<int64_t>(sum), terms[first].factors);
    }
  }
  return finish_polynomial(std::move(polynomial), constant);
}

Dim add_multiple(const Dim& a, const Dim& b, int64_t scale) {
  if (a.is_unknown() || b.is_unknown()) return Dim::unknown();
  if (b == 0) return a;
  if (a == 0 && scale == 1) return b;
  auto polynomial = std::make_shared<Polynomial>();
  for (auto left = terms_of(a), right = terms_of(b); !left.empty() || !right.empty();) {
    const int order = left.empty() ? 1 : right.empty() ? -1 : compare_factors(left[0].factors, right[0].factors);
    const Wide sum = Wide{order <= 0 ? left[0].coefficient : 0} + Wide{order >= 0 ? right[0].coefficient : 0} * scale;
    if (!fits(sum)) return Dim::unknown();
    if (sum != 0) polynomial->terms.emplace_back(static_cast<int64_t>(sum), (order <= 0 ? left : right)[0].factors);
    if (order <= 0) left = left.subspan(1);
    if (order >= 0) right = right.subspan(1);
  }
  return finish_polynomial(std::move(polynomial), Wide{constant_of(a)} + Wide{scale} * constant_of(b));
}

Dim from_term(Term term) {
  if (term.factors.size() == 1 && term.coefficient == 1) return from_atom(std::move(term.factors[0]));
  Terms terms;
  terms.push_back(std::move(term));
  return from_terms(std::move(terms));
}

Dim from_atom(AtomPtr atom) {
  auto polynomial = std::make_shared<Polynomial>();
  polynomial->terms.emplace_back(1).factors.push_back(std::move(atom));
  return finish_polynomial(std::move(polynomial), 0);
}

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

Factors common_factors(const Dim& dim) {
  const auto terms = terms_of(dim);
  if (terms.empty() || constant_of(dim) != 0) return {};
  Factors common = terms[0].factors;
  for (const Term& term : terms.subspan(1)) {
    Factors both;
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
  boost::container::small_vector<Dim, 8> replaced;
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
