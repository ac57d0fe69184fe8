#include "gate/cost_limits.h"

#include <fmt/format.h>

#include <algorithm>

#include "onnxray/results/shapes.h"
#include "onnxray/tools/amounts.h"

namespace onnxray::tools {
namespace {

std::vector<Diagnostic> excesses(const Amount& amount, int64_t allowed, const Cost& cost, const Facts& facts) {
  if (amount.limit <= allowed) return {};
  if (amount.limit != Interval::no_high) {
    const char* verb = amount.is_exact() && amount.most.is_integer() ? "is" : "is bounded only by";
    return {{"",
             fmt::format("the total {} {}, but may be {} at most", verb, fmt::group_digits(amount.limit),
                         fmt::group_digits(allowed)),
             {"`onnxray cost` says where it arises"}}};
  }
  std::vector<Diagnostic> causes = amount.most.is_unknown() ? cost.uncounted : std::vector<Diagnostic>();
  for (const Dim& size : (amount.most.is_unknown() ? amount.least : amount.most).symbols()) {
    if (facts.bounds(size).high != Interval::no_high) continue;
    causes.push_back({"dimension " + in_quotes(size.to_string()),
                      "it has no upper limit, so neither has the total",
                      {"state one in `dims`"}});
  }
  if (causes.empty()) causes.push_back({"", "no limit is proved for the total, " + format_amount(amount)});
  return causes;
}

}  // namespace

std::vector<Gate::Failure> cost_failures(const Gate& gate, Analyses& analyses) {
  std::vector<Gate::Failure> failures;
  if (!gate.macs && !gate.other_ops && !gate.bytes_moved && !gate.parameters) return failures;
  const auto& cost = analyses.get<Cost>();
  const Facts& facts = analyses.get<Shapes>().facts(analyses.model().graph());
  const auto check = [&](const char* key, const std::optional<int64_t>& allowed, const Amount& amount) {
    if (!allowed) return;
    for (Diagnostic& cause : excesses(amount, *allowed, cost, facts)) failures.push_back({key, std::move(cause)});
  };
  check("macs", gate.macs, cost.total.macs);
  check("other_ops", gate.other_ops, cost.total.other_ops);
  check("bytes_moved", gate.bytes_moved, cost.total.bytes_moved);
  check("parameters", gate.parameters, {cost.total.parameters, cost.total.parameters, cost.total.parameters});
  return failures;
}

}  // namespace onnxray::tools
