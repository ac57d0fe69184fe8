#include <doctest/doctest.h>

#include "onnxray/diagnostics.h"
#include "text.h"

namespace onnxray::testing {
namespace {

std::string normal_text(std::string_view text) { return dim_of(text).to_string(); }

}  // namespace

TEST_CASE("a size near the largest integer is simplified without overflow") {
  constexpr int64_t largest = Interval::no_high;
  const Dim n = Dim::symbol("n", {largest - 2, largest});
  const Dim simple = Facts().simplify(min(floor_div(n, 4), largest / 4) + max(n - (largest - 1), 0));
  for (const int64_t below : {0, 1, 2}) {
    CHECK(simple.evaluate({{"n", largest - below}}) == largest / 4 + (below == 0 ? 1 : 0));
  }
}

TEST_CASE("sums and products have one form") {
  CHECK(dim_of("(a + b)*(a - b)") == dim_of("a*a - b*b"));
  CHECK(normal_text("b + a + 1 - b") == "a + 1");
  CHECK(normal_text("2*a*b + 2*a*c") == "2*a*(b + c)");
  CHECK(normal_text("3 - a") == "3 - a");
}

TEST_CASE("division rounds down and merges") {
  CHECK(dim_of("-7 // 2") == -4);
  CHECK(dim_of("-7 % 4") == 1);
  CHECK(dim_of("7 % -4") == -1);
  CHECK(normal_text("((h + 1) // 2 + 1) // 2") == "(h + 3) // 4");
  CHECK(normal_text("(4*a + 2) // 2") == "2*a + 1");
  CHECK(normal_text("(a*b*6) // (3*b)") == "2*a");
  CHECK(normal_text("a % 4") == "a % 4");
  CHECK(ceil_div(dim_of("h"), 32).to_string() == "(h + 31) // 32");
  CHECK_THROWS_AS(floor_div(dim_of("a"), 0), Error);
}

TEST_CASE("min, max and broadcast use the ranges of their arguments") {
  CHECK(normal_text("min(a, a + 1)") == "a");
  CHECK(normal_text("max(a, 1)") == "a");
  CHECK(normal_text("max(z, 1)") == "max(z, 1)");
  CHECK(normal_text("broadcast(a, 3)") == "3");
  CHECK(normal_text("broadcast(broadcast(a, b), a)") == "broadcast(a, b)");
  CHECK(dim_of("broadcast(z, a)").evaluate({{"z", 0}, {"a", 1}}) == 0);
}

TEST_CASE("overflow gives unknown") {
  CHECK((Dim(Interval::no_high) + 1).is_unknown());
  CHECK((dim_of("4611686018427387904*a") * 2).is_unknown());
  CHECK(floor_div(Interval::no_low, -1).is_unknown());
  CHECK_FALSE(dim_of("a*a").evaluate({{"a", int64_t{1} << 40}}));
}

TEST_CASE("odd names stand in braces inside an expression") {
  CHECK(Dim::symbol("past len").to_string() == "past len");
  CHECK((2 * Dim::symbol("past len")).to_string() == "2*{past len}");
  CHECK((Dim::symbol("if") + 1).to_string() == "{if} + 1");
  CHECK(Dim::parse("2*{past len}") == 2 * Dim::symbol("past len"));
}

TEST_CASE("a mistake in an expression is refused") {
  for (const char* text : {"", "a +", "(a", "min(a)", "a / 2", "{a", "99999999999999999999"}) {
    CAPTURE(text);
    CHECK_THROWS_AS(Dim::parse(text), Error);
  }
  CHECK_THROWS_AS(Dim::parse(std::string(100000, '(')), Error);
}

TEST_CASE("conditions read plainly") {
  CHECK(condition_of("h % 4 == 0").to_string() == "h % 4 == 0");
  CHECK(condition_of("512 - n >= 0").to_string() == "n <= 512");
  CHECK(condition_of("2*n > 5").to_string() == "n >= 3");
  CHECK(condition_of("a + b == t or t == 1").to_string() == "t == a + b or t == 1");
  CHECK(condition_of("2*a == 2*b + 1").is_false());
}

TEST_CASE("facts simplify") {
  CHECK(facts_of({"h % 4 == 0"}).simplify(dim_of("4*((h + 3) // 4)")) == dim_of("h"));
  CHECK(facts_of({"n <= 512"}).simplify(dim_of("min(n, 512)")) == dim_of("n"));
  CHECK(facts_of({"n >= 2"}).simplify(dim_of("broadcast(n, m)")) == dim_of("n"));
  CHECK(facts_of({"n == 3"}).simplify(dim_of("n*m")) == dim_of("3*m"));
  CHECK(facts_of({"t == a + b or t == 1"}).simplify(dim_of("broadcast(t, a + b)")) == dim_of("a + b"));
}

TEST_CASE("facts decide only what follows") {
  CHECK(Facts().proves(condition_of("a*b >= a")));
  CHECK(Facts().decide(condition_of("z*b >= b")) == Truth::Unknown);
  CHECK(Facts().proves(condition_of("n // 2 + (n + 1) // 2 == n")));
  CHECK(facts_of({"a <= b", "b <= c"}).proves(condition_of("a <= c")));
  CHECK(facts_of({"n % 4 == 0"}).decide(condition_of("n == 6")) == Truth::No);
  CHECK(facts_of({"n % 4 == 0"}).decide(condition_of("n % 8 == 0")) == Truth::Unknown);
  CHECK_FALSE(facts_of({"n <= 3"}).learn(condition_of("n % 4 == 0")));
}

TEST_CASE("a condition on an indicator is the condition behind it") {
  const Dim flag = indicator(condition_of("n > m"));
  CHECK(Facts().simplify(ne(flag, 0)) == condition_of("n > m"));
  CHECK(Facts().simplify(eq(flag, 0)) == condition_of("n <= m"));
}

TEST_CASE("a copy of facts learns alone") {
  const Facts outer = facts_of({"n >= 2"});
  Facts inner = outer;
  inner.learn(condition_of("n == 5"));
  CHECK(inner.simplify(dim_of("n")) == 5);
  CHECK(outer.simplify(dim_of("n")) == dim_of("n"));
}

}  // namespace onnxray::testing
