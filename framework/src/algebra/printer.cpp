#include <array>
#include <numeric>

#include "algebra/polynomial.h"
#include "algebra/syntax.h"

namespace onnxray {
namespace algebra {
namespace {

/// How tightly the outermost operator of a text binds.
enum class Binding { Sum, Division, Product, Atom };

struct Text {
  std::string text;
  Binding binding;

  [[nodiscard]] std::string within(Binding needed) const { return binding < needed ? "(" + text + ")" : text; }
};

Text text_of(const Dim& dim);

Text binary_text(const Dim& left, const char* sign, const Dim& right) {
  return {text_of(left).within(Binding::Product) + sign + text_of(right).within(Binding::Atom), Binding::Division};
}

Text text_of(const Atom& atom) {
  if (atom.kind == AtomKind::Symbol) {
    const std::string& name = atom.original ? atom.original->name : atom.name;
    return {is_identifier(name) ? name : "{" + name + "}", Binding::Atom};
  }
  if (atom.kind == AtomKind::FloorDiv) return binary_text(atom.arguments[0], " // ", atom.arguments[1]);
  const char* function = atom.kind == AtomKind::Min ? "min(" : atom.kind == AtomKind::Max ? "max(" : "broadcast(";
  std::string text;
  for (size_t i = 1; i < atom.arguments.size(); ++i) text += function;
  text += text_of(atom.arguments[0]).text;
  for (size_t i = 1; i < atom.arguments.size(); ++i) text += ", " + text_of(atom.arguments[i]).text + ")";
  return {text, Binding::Atom};
}

struct Summand {
  int64_t coefficient;
  std::vector<Text> factors;

  /// Without the sign.
  [[nodiscard]] Text magnitude() const {
    std::string text = std::to_string(coefficient).substr(coefficient < 0 ? 1 : 0);
    if (factors.empty()) return {text, Binding::Atom};
    if (text == "1" && factors.size() == 1) return factors[0];
    if (text == "1") text.clear();
    for (const Text& factor : factors) text += (text.empty() ? "" : "*") + factor.within(Binding::Product);
    return {text, Binding::Product};
  }
};

std::vector<Summand> summands_of(const Dim& dim) {
  std::vector<Summand> summands;
  for (const Term& term : terms_of(dim)) {
    Summand& summand = summands.emplace_back(Summand{term.coefficient, {}});
    for (const AtomPtr& factor : term.factors) summand.factors.push_back(text_of(*factor));
  }
  if (constant_of(dim) != 0) summands.push_back({constant_of(dim), {}});
  return summands;
}

Text sum_text(std::vector<Summand> summands) {
  if (summands.empty()) return {"0", Binding::Atom};
  if (summands.size() == 1 && summands[0].coefficient > 0) return summands[0].magnitude();
  std::stable_partition(summands.begin(), summands.end(),
                        [](const Summand& summand) { return summand.coefficient > 0; });
  std::string text;
  for (const Summand& summand : summands) {
    if (text.empty() && summand.coefficient < 0) {
      text = "-" + summand.magnitude().within(Binding::Product);  // Python reads -a // b as (-a) // b
    } else {
      text += (text.empty() ? "" : summand.coefficient < 0 ? " - " : " + ") + summand.magnitude().text;
    }
  }
  return {text, Binding::Sum};
}

/// `rest + k*b*(a // b)` as `rest + k*a - k*(a % b)`, for the first quotient where that leaves less.
std::optional<Text> text_with_remainder(const Dim& dim) {
  for (const Term& term : terms_of(dim)) {
    for (const AtomPtr& factor : term.factors) {
      if (factor->kind != AtomKind::FloorDiv) continue;
      const Dim& dividend = factor->arguments[0];
      const Dim& divisor = factor->arguments[1];
      const std::optional<Dim> times = divide_exactly(from_term(term), divisor * from_atom(factor));
      if (!times || !times->is_integer()) continue;
      const Dim rest = dim - from_term(term) + *times * dividend;
      if (rest.is_unknown() || terms_of(rest).size() + 1 >= terms_of(dim).size()) continue;
      std::vector<Summand> summands = summands_of(rest);
      summands.insert(summands.begin(), {-times->integer(), {binary_text(dividend, " % ", divisor)}});
      return sum_text(std::move(summands));
    }
  }
  return std::nullopt;
}

/// `(n + 31) // 32 - 1` as `(n - 1) // 32`.
std::optional<Text> text_as_one_quotient(const Dim& dim) {
  if (terms_of(dim).size() != 1 || constant_of(dim) == 0) return std::nullopt;
  const Dim variable = dim - constant_of(dim);
  const Atom* atom = as_atom(variable);
  if (atom == nullptr || atom->kind != AtomKind::FloorDiv || !atom->arguments[1].is_integer()) return std::nullopt;
  const Dim dividend = atom->arguments[0] + atom->arguments[1] * constant_of(dim);
  if (dividend.is_unknown()) return std::nullopt;
  return binary_text(dividend, " // ", atom->arguments[1]);
}

/// `2*batch*past + 2*batch*seq` as `2*batch*(past + seq)`, and likewise for a factor such as `n // 2 + 1`.
std::optional<Text> text_as_product(const Dim& dim) {
  const auto terms = terms_of(dim);
  if (terms.size() < 2 || terms[0].factors.size() < 2) return std::nullopt;
  const Atom* tried = nullptr;
  for (const AtomPtr& atom : terms[0].factors) {
    if (tried != nullptr && same(*tried, *atom)) continue;  // a power repeats its atom
    tried = atom.get();
    Terms cofactor;
    for (const Term& term : terms) {
      if (std::optional<Term> part = divide(term, {1, {atom}})) cofactor.push_back(std::move(*part));
    }
    const Dim whole = from_terms(std::move(cofactor));
    const Dim right = divide_exactly(whole, std::gcd(coefficient_gcd(whole), constant_of(whole))).value_or(whole);
    const std::optional<Dim> left = right.is_integer() ? std::nullopt : divide_exactly(dim, right);
    if (!left || left->is_integer()) continue;
    return Text{text_of(*left).within(Binding::Product) + "*" + text_of(right).within(Binding::Product),
                Binding::Product};
  }
  return std::nullopt;
}

Text text_of(const Dim& dim) {
  if (dim.is_unknown()) return {"?", Binding::Atom};
  if (const Atom* atom = as_atom(dim)) return text_of(*atom);
  for (const auto form : {text_as_product, text_with_remainder, text_as_one_quotient}) {
    if (std::optional<Text> text = form(dim)) return *text;
  }
  return sum_text(summands_of(dim));
}

bool is_remainder(const Dim& dim) {
  const std::optional<Text> text = text_with_remainder(dim);
  return text && text->binding == Binding::Division;
}

/// Two sides whose difference is `difference`, which has a positive term: as few minus signs as can be.
std::pair<Dim, Dim> sides_of(const Dim& difference) {
  Terms positive;
  for (const Term& term : terms_of(difference)) {
    if (term.coefficient > 0) positive.push_back(term);
  }
  const Dim left = from_terms(std::move(positive));
  const Dim right = left - difference;
  return right.is_integer() || constant_of(right) >= 0
             ? std::pair(left, right)
             : std::pair(left - constant_of(right), right - constant_of(right));
}

/// `a % b` on the left and a number on the right, if the difference has that form.
std::optional<std::pair<Dim, Dim>> remainder_sides_of(const Dim& difference) {
  for (const Term& term : terms_of(difference)) {
    for (const AtomPtr& factor : term.factors) {
      if (factor->kind != AtomKind::FloorDiv) continue;
      const Dim remainder = factor->arguments[0] - factor->arguments[1] * from_atom(factor);
      const Dim right = remainder - difference;
      if (right.is_integer() && is_remainder(remainder)) return std::pair(remainder, right);
    }
  }
  return std::nullopt;
}

}  // namespace

bool is_identifier(std::string_view name) {
  static constexpr auto reserved = std::to_array<std::string_view>(
      {"False",  "None",     "True",   "and",    "as",   "assert", "async",  "await",   "break",    "broadcast",
       "class",  "continue", "def",    "del",    "elif", "else",   "except", "finally", "for",      "from",
       "global", "if",       "import", "in",     "is",   "lambda", "max",    "min",     "nonlocal", "not",
       "or",     "pass",     "raise",  "return", "try",  "while",  "with",   "yield"});
  return !name.empty() && starts_identifier(name[0]) &&
         std::ranges::all_of(name, [](char c) { return starts_identifier(c) || is_digit(c); }) &&
         std::ranges::find(reserved, name) == reserved.end();
}

std::string as_stem(std::string_view text) {
  constexpr size_t longest = 20;
  std::string stem;
  for (const char c : text.substr(0, longest)) {
    const bool plain = starts_identifier(c) || is_digit(c);
    stem += c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : plain ? c : '_';
  }
  return stem.empty() || is_digit(stem[0]) ? "size" + stem : stem;
}

bool can_spell(const Dim& dim) {
  std::vector<AtomPtr> symbols;
  collect_symbols(dim, symbols);
  return std::ranges::none_of(symbols,
                              [](const AtomPtr& symbol) { return symbol->name.find('}') != std::string::npos; });
}

std::string spell(const Dim& dim) { return text_of(dim).text; }

std::string spell(const Comparison& comparison) {
  const Dim& difference = comparison.difference;
  const bool ordered = comparison.kind == Comparison::Kind::NonNegative;
  const auto join = [&](const std::pair<Dim, Dim>& sides, bool negated) {
    const char* equality = comparison.kind == Comparison::Kind::Zero ? " == " : " != ";
    return spell(sides.first) + (!ordered ? equality : negated ? " <= " : " >= ") + spell(sides.second);
  };
  if (difference.is_unknown() || difference.is_integer()) return join({difference, 0}, false);
  if (const auto sides = remainder_sides_of(difference)) return join(*sides, false);
  if (const auto sides = remainder_sides_of(-difference)) return join(*sides, true);

  // The simpler side comes first, unless it is a number.
  const auto sides = sides_of(difference);
  const auto negated = sides_of(-difference);
  const bool negate =
      sides.first.is_integer() || (!negated.first.is_integer() && size_of(negated.first) < size_of(sides.first));
  return join(negate ? negated : sides, negate);
}

}  // namespace algebra

std::string Dim::to_string() const {
  if (is_integer()) return std::to_string(integer_);
  return is_symbol() ? algebra::as_atom(*this)->name : algebra::spell(*this);
}

std::string to_string(const Shape& shape) {
  std::string text = "[";
  for (const Dim& dim : shape) text += (text.size() > 1 ? ", " : "") + dim.to_string();
  return text + "]";
}

}  // namespace onnxray
