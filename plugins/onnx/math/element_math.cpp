#include "onnx/math/element_math.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <tuple>

#include "onnx/math/numbers.h"

namespace onnxray::ops::math {
namespace {

bool is_exact(const Fraction& x) { return !x.is_unknown() && !x.rounded; }
bool is_whole(const Fraction& x) { return is_exact(x) && x.denominator == 1; }
bool is_number_in(const Fraction& x, Interval range) {
  return is_whole(x) && x.numerator.is_integer() && range.contains(x.numerator.integer());
}

/// Cancels the whole denominator, or else its factors of two.
Fraction in_lower_terms(Fraction x) {
  const auto cancel = [&](const Dim& factor) {
    Dim above = floor_div(x.numerator, factor);
    Dim below = floor_div(x.denominator, factor);
    if (above * factor != x.numerator || below * factor != x.denominator) return false;
    x.numerator = std::move(above);
    x.denominator = std::move(below);
    return true;
  };
  if (x.is_unknown()) return {};
  if (x.denominator == 1 || cancel(Dim(x.denominator))) return {x.numerator};
  while (cancel(2)) {
  }
  return x;
}

/// The numerators of two fractions over one denominator.
struct CommonTerms {
  CommonTerms(const Fraction& a, const Fraction& b) : left(a.numerator), right(b.numerator), below(a.denominator) {
    if (a.denominator == b.denominator) return;
    left *= b.denominator;
    right *= a.denominator;
    below *= b.denominator;
  }

  Dim left;
  Dim right;
  Dim below;
};

/// A root of a number times even powers of symbols, or unknown. The powers are guessed from values, then checked.
Dim root_of_monomial(const Dim& square) {
  const std::vector<Dim> symbols = square.symbols();
  Bindings sizes;
  for (const Dim& symbol : symbols) sizes[symbol.to_string()] = 1;
  const int64_t coefficient = square.evaluate(sizes).value_or(0);
  if (coefficient <= 0) return square == 0 ? square : Dim::unknown();
  Dim root = std::llround(std::sqrt(coefficient));
  for (const Dim& symbol : symbols) {
    sizes[symbol.to_string()] = 2;
    for (int64_t growth = square.evaluate(sizes).value_or(0) / coefficient; growth >= 4; growth /= 4) root *= symbol;
    sizes[symbol.to_string()] = 1;
  }
  return root * root == square ? root : Dim::unknown();
}

/// The simple fraction that a number such as 0.7F stands for, if the two are so close that a product with either rounds
/// to the same float wherever the fraction's product is one. `bits` is the length of that float's significand.
Fraction simple_fraction_near(const Fraction& number, int bits) {
  constexpr int64_t largest_term = 1000;
  if (!is_exact(number) || !number.numerator.is_integer() || !number.denominator.is_integer()) return {};
  const Whole above = magnitude(Whole{number.numerator.integer()});
  const Whole below = number.denominator.integer();
  if (above <= largest_term || below <= largest_term) return {};
  for (int64_t denominator = 1; denominator <= largest_term; ++denominator) {
    const Whole numerator = (2 * above * denominator + below) / (2 * below);
    if (numerator > largest_term) break;
    if (magnitude(above * denominator - numerator * below) > (numerator * below) >> (bits + 1)) continue;
    return {static_cast<int64_t>(number.numerator.integer() < 0 ? -numerator : numerator), denominator};
  }
  return {};
}

bool has_huge_terms(const Dim& dim) {
  constexpr Interval modest{-(int64_t{1} << 34), int64_t{1} << 34};
  if (dim.is_integer()) return false;
  return std::ranges::any_of(std::array{2, 3}, [&](int size) {
    Bindings sizes;
    for (const Dim& symbol : dim.symbols()) sizes[symbol.to_string()] = size;
    return !modest.contains(dim.evaluate(sizes).value_or(Interval::no_high));
  });
}

}  // namespace

// With p significant bits, rounding moves n/d by less than |n|/d / 2^p. Up to |n| = 2^p that is below 1/d, the least
// distance from n/d to another integer, so floor and ceiling stay. If d is a power of two, nothing is rounded at all.
Fraction ElementMath::stored(Fraction exact) const {
  if (exact.is_unknown()) return {};
  if (type_ == ElementType::Int64) return exact;
  if (is_integer(type_)) {
    const int64_t largest = type_ == ElementType::UInt64 ? Interval::no_high : std::llround(largest_of(type_));
    return node_->assume_within(exact.numerator, {std::llround(lowest_of(type_)), largest}) ? exact : Fraction{};
  }
  if (!is_floating(type_) || bit_width(type_) < 16) return {};
  exact = in_lower_terms(std::move(exact));
  const int64_t limit = int64_t{1} << significand_bits(type_);
  const Dim& below = exact.denominator;
  // Of these types, only float16 has so few exponents that a quotient of two int64 can vanish.
  if (type_ == ElementType::Float16 && !node_->proves(le(below, limit))) return {};
  if (!node_->assume_within(exact.numerator, {-limit, limit})) return {};
  exact.rounded = exact.rounded || !below.is_integer() || !std::has_single_bit(static_cast<uint64_t>(below.integer()));
  return exact.rounded && bit_width(type_) == 16 && !keeps_halves(exact) ? Fraction{} : exact;
}

// With three bits to spare, floats lie closer together than n/d can come to a multiple of 1/2 that it is not. Rounding
// never passes a float, so however often halves are added or the number is halved, it stays between the same two.
bool ElementMath::keeps_halves(const Fraction& x) const {
  const int64_t limit = int64_t{1} << (std::min(significand_bits(type_), significand_bits(ElementType::Float)) - 3);
  return node_->assume_within(x.numerator, {-limit, limit});
}

Fraction ElementMath::stored_with_margin(Fraction exact) const {
  exact.rounded = true;
  return keeps_halves(exact) ? stored(std::move(exact)) : Fraction{};
}

// Arithmetic on the sizes of tensors that exist stays inside int64, unless its numbers grow huge, as in a hash.
Fraction ElementMath::stored(Fraction exact, const Fraction& a, const Fraction& b) const {
  const auto is_large = [](const Dim& x) { return x.is_integer() && !Interval{-1024, 1024}.contains(x.integer()); };
  if (type_ == ElementType::Int64 && !exact.is_unknown() && (is_large(a.numerator) || is_large(b.numerator)) &&
      has_huge_terms(exact.numerator) &&
      !node_->assume_within(exact.numerator, {Interval::no_low + 1, Interval::no_high - 1})) {
    return {};
  }
  return stored(std::move(exact));
}

Fraction ElementMath::convert(const Fraction& x) const {
  if (x.is_unknown()) return {};
  if (type_ == ElementType::Bool) return {truth(ne(x.numerator, 0))};
  return stored(is_integer(type_) ? Fraction{truncated_quotient(x.numerator, x.denominator)} : x);
}

Dim ElementMath::absolute(const Dim& x) const {
  if (node_->proves(ge(x, 0))) return x;
  return node_->proves(le(x, 0)) ? -x : onnxray::max(x, -x);
}

Dim ElementMath::truncated_quotient(const Dim& a, const Dim& b) const {
  if (b == 1) return a;
  const Dim size = absolute(b);
  Dim quotient = floor_div(a, size);
  if (!node_->proves(ge(a, 0)) && !node_->proves(divisible(a, size))) {
    quotient = node_->proves(le(a, 0)) ? -floor_div(-a, size)
                                       : floor_div(onnxray::max(a, 0), size) - floor_div(onnxray::max(-a, 0), size);
  }
  return size == b ? quotient : node_->select(gt(b, 0), quotient, -quotient);
}

Fraction ElementMath::negate(const Fraction& x) const {
  const Fraction negated{-x.numerator, x.denominator, x.rounded};
  return is_floating(type_) ? negated : stored(negated);
}

Fraction ElementMath::abs(const Fraction& x) const {
  if (x.is_unknown()) return {};
  const Fraction size{absolute(x.numerator), x.denominator, x.rounded};
  return is_floating(type_) ? size : stored(size);
}

Fraction ElementMath::sign(const Fraction& x) const { return {greater(x, {0}).numerator - less(x, {0}).numerator}; }
Fraction ElementMath::floor(const Fraction& x) const { return {floor_div(x.numerator, x.denominator)}; }
Fraction ElementMath::ceil(const Fraction& x) const { return {ceil_div(x.numerator, x.denominator)}; }
Fraction ElementMath::logical_not(const Fraction& x) const { return {1 - x.numerator}; }

// A half is rounded up only from an odd floor.
Fraction ElementMath::round(const Fraction& x) const {
  if (x.is_unknown() || (x.rounded && !keeps_halves(x))) return {};
  if (x.denominator == 1) return x;
  return {floor_div(2 * x.numerator + x.denominator - 1 + mod(floor(x).numerator, 2), 2 * x.denominator)};
}

Fraction ElementMath::sqrt(const Fraction& x) const {
  if (!is_exact(x)) return {};
  return abs({root_of_monomial(x.numerator), root_of_monomial(x.denominator)});
}

Fraction ElementMath::add(const Fraction& a, const Fraction& b) const {
  if (a.is_unknown() || b.is_unknown() || (a.rounded && b.rounded)) return {};
  const CommonTerms terms(a, b);
  const Fraction sum{terms.left + terms.right, terms.below};
  if (!a.rounded && !b.rounded) return stored(sum, a, b);
  const Dim& grain = (a.rounded ? b : a).denominator;
  return (grain == 1 || grain == 2) && keeps_halves(a.rounded ? a : b) ? stored_with_margin(sum) : Fraction{};
}

Fraction ElementMath::subtract(const Fraction& a, const Fraction& b) const {
  return add(a, {-b.numerator, b.denominator, b.rounded});
}

Fraction ElementMath::multiply(const Fraction& a, const Fraction& b) const {
  if (is_number_in(a, {1, 1})) return b;
  if (is_number_in(b, {1, 1})) return a;
  if (is_integer(type_) && (a.numerator == 0 || b.numerator == 0)) return {0};
  if (is_floating(type_)) return scaled(a, b);
  if (!is_exact(a) || !is_exact(b)) return {};
  // Integers that come from the data and may be negative are no sizes, so their product may well wrap.
  const auto is_data = [&](const Dim& x) { return !x.is_integer() && !x.is_exact() && !node_->proves(ge(x, 0)); };
  if (is_data(a.numerator) && is_data(b.numerator)) return {};
  return stored({a.numerator * b.numerator, a.denominator * b.denominator}, a, b);
}

Fraction ElementMath::scaled(const Fraction& a, const Fraction& b) const {
  if (a.is_unknown() || b.is_unknown()) return {};
  for (const auto& [x, factor] : {std::tie(a, b), std::tie(b, a)}) {
    const auto times = [&x = x](const Fraction& by) {
      return Fraction{x.numerator * by.numerator, x.denominator * by.denominator};
    };
    if (x.rounded) {
      const bool halves = is_exact(factor) && factor.numerator == 1 && factor.denominator.is_integer() &&
                          std::has_single_bit(static_cast<uint64_t>(factor.denominator.integer()));
      return halves && keeps_halves(x) ? stored_with_margin(times(factor)) : Fraction{};
    }
    if (x.numerator.is_integer() || bit_width(type_) < 32) continue;
    const Fraction simple = simple_fraction_near(factor, significand_bits(type_));
    if (!simple.is_unknown()) return stored_with_margin(times(simple));
  }
  return stored({a.numerator * b.numerator, a.denominator * b.denominator});
}

bool ElementMath::can_divide_whole(const Fraction& a, const Fraction& b) const {
  if (!is_whole(b)) return false;
  if (is_integer(type_)) node_->require(ne(b.numerator, 0), "an integer divisor must not be 0");
  return is_whole(a) && (is_integer(type_) || node_->proves(ne(b.numerator, 0)));
}

Fraction ElementMath::divide(const Fraction& a, const Fraction& b) const {
  if (is_number_in(b, {1, 1})) return a;
  if (is_integer(type_))
    return can_divide_whole(a, b) ? stored({truncated_quotient(a.numerator, b.numerator)}) : Fraction{};
  if (is_exact(b) && b.numerator.is_integer() && b.numerator.integer() > 0)
    return scaled(a, {b.denominator, b.numerator});
  if (!is_exact(a) || !is_exact(b)) return {};
  const CommonTerms terms(a, b);
  if (node_->proves(gt(terms.right, 0))) return stored({terms.left, terms.right});
  return node_->proves(lt(terms.right, 0)) ? stored({-terms.left, -terms.right}) : Fraction{};
}

Fraction ElementMath::floored_remainder(const Fraction& a, const Fraction& b) const {
  return is_integer(type_) && can_divide_whole(a, b) ? Fraction{mod(a.numerator, b.numerator)} : Fraction{};
}

// A mask of low bits takes a remainder, and one of high bits rounds down to a multiple.
Fraction ElementMath::bitwise_and(const Fraction& a, const Fraction& b) const {
  constexpr Interval masks{-(int64_t{1} << 30), int64_t{1} << 30};
  if (!is_number_in(b, masks)) return is_number_in(a, masks) ? bitwise_and(b, a) : Fraction{};
  const int64_t mask = b.numerator.integer();
  const int64_t unit = mask < 0 ? -mask : mask + 1;
  if (!std::has_single_bit(static_cast<uint64_t>(unit))) return {};
  return {mask < 0 ? floor_div(a.numerator, unit) * unit : mod(a.numerator, unit)};
}

Fraction ElementMath::truncated_remainder(const Fraction& a, const Fraction& b) const {
  if (!can_divide_whole(a, b)) return {};
  return {a.numerator - b.numerator * truncated_quotient(a.numerator, b.numerator)};
}

Fraction ElementMath::power(const Fraction& a, const Fraction& b) const {
  constexpr int64_t highest_power = 8;
  if (is_exact(b) && b.numerator * 2 == b.denominator) return sqrt(a);
  if (!is_number_in(b, {0, highest_power})) return {};
  Fraction result{1};
  for (int64_t count = 0; count < b.numerator.integer(); ++count) result = multiply(result, a);
  return is_exact(result) ? result : Fraction{};
}

Fraction ElementMath::shift_left(const Fraction& a, const Fraction& b) const {
  return is_number_in(b, {0, bit_width(type_) - 2}) ? multiply(a, {int64_t{1} << b.numerator.integer()}) : Fraction{};
}

Fraction ElementMath::shift_right(const Fraction& a, const Fraction& b) const {
  if (!is_number_in(b, {0, bit_width(type_) - 2})) return {};
  return {floor_div(a.numerator, int64_t{1} << b.numerator.integer())};
}

Fraction ElementMath::extreme(Dim (*pick)(const Dim&, const Dim&), const Fraction& a, const Fraction& b) const {
  if (a.is_unknown() || b.is_unknown()) return {};
  const CommonTerms terms(a, b);
  const Dim picked = node_->facts().simplify(pick(terms.left, terms.right));
  return in_lower_terms({picked, terms.below, a.rounded || b.rounded});
}

Fraction ElementMath::min(const Fraction& a, const Fraction& b) const { return extreme(onnxray::min, a, b); }
Fraction ElementMath::max(const Fraction& a, const Fraction& b) const { return extreme(onnxray::max, a, b); }

Fraction ElementMath::compare(Relation relation, const Fraction& a, const Fraction& b) const {
  // A rounded number compares with integers as its fraction does.
  if (a.is_unknown() || b.is_unknown() || (a.rounded && !is_whole(b)) || (b.rounded && !is_whole(a))) return {};
  const CommonTerms terms(a, b);
  return {truth(relation(terms.left, terms.right))};
}

Fraction ElementMath::logical_and(const Fraction& a, const Fraction& b) const {
  return a.numerator == 0 || b.numerator == 0 ? Fraction{0} : min(a, b);
}

Fraction ElementMath::logical_or(const Fraction& a, const Fraction& b) const {
  return a.numerator == 1 || b.numerator == 1 ? Fraction{1} : max(a, b);
}

Fraction ElementMath::where(const Fraction& condition, const Fraction& yes, const Fraction& no) const {
  const Dim chosen = condition.is_unknown() ? Dim::unknown() : node_->facts().simplify(condition.numerator);
  if (chosen.is_integer()) return chosen == 0 ? no : yes;
  if (!is_exact(yes) || !is_exact(no)) return {};
  const CommonTerms terms(yes, no);
  if (terms.left == terms.right) return yes;
  if (chosen == less(yes, no).numerator || chosen == at_most(yes, no).numerator) return min(yes, no);
  if (chosen == greater(yes, no).numerator || chosen == at_least(yes, no).numerator) return max(yes, no);
  return {terms.right + chosen * (terms.left - terms.right), terms.below};
}

}  // namespace onnxray::ops::math
