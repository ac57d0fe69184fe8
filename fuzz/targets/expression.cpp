// Expressions, one to a line. Each is printed, read again, bounded and simplified, all of which must keep its value.
// Then what holds of it at one point is learned, so that later lines meet facts.

#include <sstream>

#include "onnxray/facts.h"
#include "support/harness.h"

namespace onnxray::fuzz {
namespace {

void check_expression(const std::string& text, Facts& facts, Bindings& sizes) {
  constexpr int64_t some_sizes[] = {3, 0, 1, 8, 1000003};
  const Dim dim = Dim::parse(text);
  for (const Dim& symbol : dim.symbols()) sizes.emplace(symbol.to_string(), some_sizes[sizes.size() % 5]);
  const std::string printed = dim.to_string();
  const Dim simple = facts.simplify(dim);
  const Interval bounds = facts.bounds(dim);
  const Dim above = facts.upper_bound(dim);

  const std::optional<int64_t> value = dim.evaluate(sizes);
  if (!value) return;
  const auto value_of = [&](const Dim& other) { return other.evaluate(sizes).value_or(*value); };
  if (!dim.is_symbol() && value_of(Dim::parse(printed)) != *value) report_finding(text + " is not " + printed);
  if (value_of(simple) != *value) report_finding(text + " is not " + simple.to_string());
  if (!bounds.contains(*value) || value_of(above) < *value) report_finding(text + " is out of its bounds");

  const Condition choices[] = {eq(dim, *value), ge(dim, *value), le(dim, *value), divisible(dim - *value, 4)};
  const Condition& truth = choices[text.size() % 4];
  static_cast<void>(truth.to_string());
  if (facts.decide(truth) == Truth::No || !facts.learn(truth)) report_finding(truth.to_string() + " was refuted");
}

}  // namespace
}  // namespace onnxray::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace onnxray;
  std::istringstream lines{std::string(fuzz::as_text(data, size))};
  Facts facts;
  Bindings sizes;
  for (std::string line; std::getline(lines, line);) {
    // `broadcast` has a meaning only for some sizes, so it is parsed but not checked.
    fuzz::accepts([&] {
      if (line.find("broadcast") == std::string::npos) return fuzz::check_expression(line, facts, sizes);
      static_cast<void>(facts.simplify(Dim::parse(line)).to_string());
    });
  }
  return 0;
}
