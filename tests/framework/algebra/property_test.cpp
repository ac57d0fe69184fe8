// Random expressions against plain integer evaluation. ONNXRAY_PROPERTY_SEEDS sets how many are tried.

#include <doctest/doctest.h>

#include <algorithm>
#include <cstdlib>
#include <random>

#include "text.h"

namespace onnxray::testing {
namespace {

using Point = std::array<int64_t, 4>;
const std::array<std::string, 4> point_names = {"a", "b", "z", "s"};

/// An expression, and its value by plain arithmetic: nothing where it is not defined.
struct Sample {
  Dim dim;
  std::function<std::optional<int64_t>(const Point&)> at;
};

struct Claim {
  Condition condition;
  std::function<std::optional<bool>(const Point&)> at;
};

std::optional<int64_t> plain_operation(int kind, int64_t x, int64_t y) {
  if ((kind == 3 || kind == 4) && y == 0) return std::nullopt;
  const auto quotient = [&] { return x / y - (x % y != 0 && (x < 0) != (y < 0) ? 1 : 0); };
  switch (kind) {
    case 0: return x + y;
    case 1: return x - y;
    case 2: return x * y;
    case 3: return quotient();
    case 4: return x - y * quotient();
    case 5: return std::min(x, y);
    case 6: return std::max(x, y);
    default: return x == y || y == 1 ? std::optional(x) : x == 1 ? std::optional(y) : std::nullopt;
  }
}

class Sampler {
 public:
  explicit Sampler(int seed) : random_(seed), symbols_(1 + below(4)) {}

  Sample expression(int depth) {
    if (depth == 0 || below(5) == 0) return below(3) == 0 ? number(below(12) - 2) : symbol(below(symbols_));
    const int kind = below(8);
    Sample left = expression(depth - 1);
    const Sample right = (kind == 3 || kind == 4) && below(4) != 0 ? number(2 + below(5)) : expression(depth - 1);
    if ((kind == 3 || kind == 4) && right.dim == 0) return left;
    using Operation = Dim (*)(const Dim&, const Dim&);
    const std::array<Operation, 8> operations = {operator+, operator-, operator*, floor_div, mod, min, max, broadcast};
    return {operations.at(kind)(left.dim, right.dim), [=](const Point& point) -> std::optional<int64_t> {
              const auto x = left.at(point);
              const auto y = right.at(point);
              return x && y ? plain_operation(kind, *x, *y) : std::nullopt;
            }};
  }

  Claim claim() {
    const Sample left = expression(2);
    const Sample right = expression(below(2));
    const int kind = below(3);
    Claim one{kind == 0   ? eq(left.dim, right.dim)
              : kind == 1 ? ne(left.dim, right.dim)
                          : ge(left.dim, right.dim),
              [=](const Point& point) -> std::optional<bool> {
                const auto x = left.at(point);
                const auto y = right.at(point);
                if (!x || !y) return std::nullopt;
                return kind == 0 ? *x == *y : kind == 1 ? *x != *y : *x >= *y;
              }};
    if (below(4) != 0) return one;
    const Claim other = claim();
    return {one.condition || other.condition, [=](const Point& point) -> std::optional<bool> {
              const auto x = one.at(point);
              const auto y = other.at(point);
              return x && y ? std::optional(*x || *y) : std::nullopt;
            }};
  }

  Point point() {
    const int top = below(2) == 0 ? 4 : 24;
    return {1 + below(top), 1 + below(top), below(top), below(2 * top) - top};
  }

 private:
  int below(int limit) { return static_cast<int>(random_() % limit); }
  static Sample number(int64_t value) {
    return {value, [=](const Point&) { return value; }};
  }
  static Sample symbol(int index) {
    return {named_size(point_names.at(index)), [=](const Point& point) { return point.at(index); }};
  }

  std::mt19937 random_;
  int symbols_;
};

Bindings bindings_at(const Point& point) {
  Bindings sizes;
  for (size_t i = 0; i < point.size(); ++i) sizes[point_names.at(i)] = point.at(i);
  return sizes;
}

int seed_count() {
  const char* wanted = std::getenv("ONNXRAY_PROPERTY_SEEDS");
  return wanted != nullptr ? std::stoi(wanted) : 400;
}

}  // namespace

TEST_CASE("an expression, and its text, have the value of plain arithmetic") {
  for (int seed = 0; seed < seed_count(); ++seed) {
    Sampler sampler(seed);
    const Sample sample = sampler.expression(3);
    if (sample.dim.is_unknown()) continue;
    const Dim read_back = dim_of(sample.dim.to_string());
    INFO("seed ", seed, ": ", sample.dim.to_string());
    for (int trial = 0; trial < 20; ++trial) {
      const Point point = sampler.point();
      const std::optional<int64_t> expected = sample.at(point);
      if (!expected) continue;
      REQUIRE(sample.dim.evaluate(bindings_at(point)) == expected);
      REQUIRE(read_back.evaluate(bindings_at(point)) == expected);
    }
  }
}

TEST_CASE("what facts conclude holds wherever they do") {
  for (int seed = 0; seed < seed_count(); ++seed) {
    Sampler sampler(seed);
    Facts facts;
    std::vector<Claim> given;
    std::string given_text;
    bool consistent = true;
    for (int i = 0; i < seed % 4 && consistent; ++i) {
      consistent = facts.learn(given.emplace_back(sampler.claim()).condition);
      given_text += given.back().condition.to_string() + "; ";
    }
    const Sample sample = sampler.expression(3);
    const Claim asked = sampler.claim();
    const Dim simple = facts.simplify(sample.dim);
    const Interval range = facts.bounds(sample.dim);
    const Truth truth = facts.decide(asked.condition);
    const Condition restated = condition_of(facts.simplify(asked.condition).to_string());
    INFO("seed ", seed, ": given ", given_text, sample.dim.to_string(), " is ", simple.to_string(), "; ",
         asked.condition.to_string(), " is ", restated.to_string());
    for (int trial = 0; trial < 60; ++trial) {
      const Point point = sampler.point();
      if (!std::ranges::all_of(given, [&](const Claim& claim) { return claim.at(point) == true; })) continue;
      INFO("at ", point[0], ", ", point[1], ", ", point[2], ", ", point[3]);
      REQUIRE(consistent);
      if (const std::optional<int64_t> value = sample.at(point); value && !simple.is_unknown()) {
        REQUIRE(simple.evaluate(bindings_at(point)) == value);
        REQUIRE(range.contains(*value));
      }
      if (const std::optional<bool> holds = asked.at(point)) {
        REQUIRE(truth != (*holds ? Truth::No : Truth::Yes));
        REQUIRE(restated.evaluate(bindings_at(point)) == holds);
        REQUIRE(indicator(asked.condition).evaluate(bindings_at(point)).value_or(*holds) == *holds);
      }
    }
  }
}

}  // namespace onnxray::testing
