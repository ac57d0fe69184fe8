#include "onnxray/tools/amounts.h"

#include <fmt/format.h>

#include <cmath>

#include "algebra/syntax.h"
#include "cost/quantity.h"

namespace onnxray::tools {
namespace {

constexpr std::string_view count_prefixes = "kMGTPE";

}  // namespace

std::string format_count(int64_t count) {
  if (count < 10'000) return std::to_string(count);
  auto amount = static_cast<double>(count) / 1000;
  size_t prefix = 0;
  for (; amount >= 999.5; ++prefix) amount /= 1000;
  return fmt::format("{:.3g} {}", amount, count_prefixes[prefix]);
}

int64_t parse_count(std::string_view text) {
  auto [number, prefix] = Quantity(text);
  const size_t place = prefix.size() == 1 ? count_prefixes.find(prefix) : std::string::npos;
  if (place != std::string::npos) number *= std::pow(1000.0, static_cast<double>(place + 1));
  if ((!prefix.empty() && place == std::string::npos) || !(number >= 0 && number <= 0x1p62L))
    throw Error("a count is a number such as 1000, 25M or 4.5G, not " + in_quotes(text));
  return std::llround(number);
}

std::string formula_of(const Dim& size) { return size.is_symbol() ? algebra::spell(size) : size.to_string(); }

std::string format_amount(const Amount& amount, std::string (*format_number)(int64_t), size_t width) {
  const auto text = [&](const Dim& size) {
    if (size.is_integer()) return format_number(size.integer());
    const std::string formula = formula_of(size);
    return printable(formula.size() <= width ? formula : formula.substr(0, width) + " ...");
  };
  if (amount.is_exact()) return text(amount.most);
  if (amount.least.is_integer() && amount.most.is_integer()) return text(amount.least) + " to " + text(amount.most);
  if (!amount.most.is_unknown()) return "at most " + text(amount.most);
  return amount.least == 0 ? "unknown" : "at least " + text(amount.least);
}

}  // namespace onnxray::tools
