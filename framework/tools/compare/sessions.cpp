#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "onnxray/tools/compare.h"

namespace onnxray::tools {
namespace {

/// Hands on the values of the main graph. Those of subgraphs and functions have names that are not unique.
class MainGraphWatcher final : public RunObserver {
 public:
  explicit MainGraphWatcher(std::function<void(const Value&, const Datum&)> take) : take_(std::move(take)) {}

  void start(const Node& /*node*/) override { ++depth_; }
  void finish(const Node& /*node*/) override { --depth_; }
  [[nodiscard]] bool wants(const Value& /*value*/) const override { return depth_ == 0; }
  void computed(const Value& value, const Datum& datum) override { take_(value, datum); }

 private:
  std::function<void(const Value&, const Datum&)> take_;
  size_t depth_ = 0;
};

}  // namespace

Agreement compare_sessions(const Session& session, const Session& baseline, const Inputs& inputs, double tolerance) {
  const auto outputs_of = [](const Session& one) { return one.model().graph().outputs(); };
  if (!std::ranges::equal(outputs_of(session), outputs_of(baseline), {}, &Value::name, &Value::name))
    throw Error("the sessions are of models with other outputs");
  Inputs expected;
  MainGraphWatcher recorder([&](const Value& value, const Datum& datum) { expected[value.name()] = datum.clone(); });
  for (const auto& [name, datum] : baseline.run(inputs, &recorder)) expected[name] = datum;

  std::set<std::string> compared;
  std::optional<Diagnostic> first;
  const auto compare = [&](const std::string& name, const Datum& datum) {
    const auto found = expected.find(name);
    const Value* value = session.model().graph().find(name);
    if (first || found == expected.end() || value == nullptr) return;
    compared.insert(name);
    if (const std::optional<std::string> how = difference(datum, found->second, tolerance)) {
      first = {value->producer() == nullptr ? "" : value->producer()->place(),
               fmt::format("{} is the first value in which {} differs from {}: {}", in_quotes(name), session.backend(),
                           baseline.backend(), *how)};
    }
  };
  MainGraphWatcher judge([&](const Value& value, const Datum& datum) { compare(value.name(), datum); });
  for (const auto& [name, datum] : session.run(inputs, &judge)) compare(name, datum);
  return {first, {describe_inputs(session.model().graph(), inputs)}, compared.size()};
}

}  // namespace onnxray::tools
