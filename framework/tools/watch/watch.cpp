#include "onnxray/tools/watch.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "onnxray/execution/concrete.h"
#include "onnxray/flow/walk.h"
#include "onnxray/lookup.h"

namespace onnxray::tools {
namespace {

/// Under these, each node runs as it stands, so an observer sees all values.
SessionOptions node_by_node(const SessionOptions& options) {
  return {.backend = "reference",
          .backend_options = {{"analyze", false}},
          .analysis = options.analysis,
          .map_files = options.map_files,
          .rewrites = options.rewrites,
          .outputs = options.outputs};
}

class InnerValues final : public RunObserver {
 public:
  std::map<std::string, std::vector<Datum>> seen;

  [[nodiscard]] bool wants(const Value& value) const override { return seen.contains(value.name()); }
  void computed(const Value& value, const Datum& datum) override { seen[value.name()].push_back(datum.clone()); }
};

/// `[0, 3]`
template <class Test> std::string first_position(const Tensor& tensor, const Test& test) {
  const std::vector<double> numbers = tensor.to_vector<double>();
  int64_t rest = std::ranges::find_if(numbers, test) - numbers.begin();
  Sizes position(tensor.rank());
  for (size_t axis = position.size(); axis-- > 0; rest /= tensor.shape()[axis])
    position[axis] = rest % tensor.shape()[axis];
  return fmt::format("[{}]", fmt::join(position, ", "));
}

/// Ends a run at the first unwanted number.
class Tripwire final : public RunObserver {
 public:
  explicit Tripwire(Unwanted unwanted) : unwanted_(unwanted) {}

  std::optional<Diagnostic> watch(const Session& session, const Inputs& inputs) && {
    for (const Value* input : session.model().graph().inputs()) {
      const auto given = inputs.find(input->name());
      if (given != inputs.end() && trips(*input, given->second)) return found_;
    }
    try {
      for (const auto& [name, datum] : session.run(inputs, this)) {
        const Value& output = *session.model().graph().find(name);
        if (trips(output, datum)) break;
      }
    } catch (const Error&) {
      if (!found_) throw;
    }
    return found_;
  }

  void start(const Node& node) override {
    if (!running_.empty() && node.index() == 0) ++running_.back().entries;
    running_.push_back({&node});
  }
  void finish(const Node& /*node*/) override { running_.pop_back(); }
  [[nodiscard]] bool wants(const Value& /*value*/) const override { return true; }
  void computed(const Value& value, const Datum& datum) override {
    // What a container holds was seen as it went in.
    if (datum.kind() != Datum::Kind::Tensor || !trips(value, datum)) return;
    for_each_present(value.producer()->inputs(), [&](const Value& input) { note_input(input); });
    for (const auto& [outer, entries] : std::vector(running_.rbegin(), running_.rend())) {
      if (!outer->has_subgraphs()) found_->notes.push_back("in the function that " + outer->place() + " calls");
      if (entries > 1) found_->notes.push_back(fmt::format("in iteration {} of {}", entries - 1, outer->place()));
    }
    throw Error(*found_);
  }

 private:
  struct Running {
    const Node* node;
    int64_t entries = 0;  ///< into its subgraphs
  };

  bool trips(const Value& value, const Datum& datum) {
    const Statistics& numbers = statistics_.insert_or_assign(&value, Statistics(datum)).first->second;
    if (numbers.nans == 0 && (numbers.infinities == 0 || unwanted_ == Unwanted::Nan)) return false;
    const bool is_nan = numbers.nans > 0;
    const auto test = [&](double number) { return is_nan ? std::isnan(number) : std::isinf(number); };
    const bool has_positions = datum.kind() == Datum::Kind::Tensor && datum.tensor().rank() > 0;
    found_ = {value.producer() != nullptr ? value.producer()->place()
                                          : (value.is_input() ? "input " : "weight ") + in_quotes(value.name()),
              fmt::format("{} is the first value with {}{}", in_quotes(value.name()), is_nan ? "a NaN" : "an infinity",
                          has_positions ? ", at " + first_position(datum.tensor(), test) : ""),
              {fmt::format("it is {}: {}", execution::describe(datum), numbers.to_string())}};
    return true;
  }

  void note_input(const Value& input) {
    const auto known = statistics_.find(&input);
    const std::string numbers = known != statistics_.end()     ? known->second.to_string()
                                : input.is_fixed_initializer() ? Statistics(input.initializer()->load()).to_string()
                                                               : "";
    if (!numbers.empty()) found_->notes.push_back(fmt::format("it reads {}: {}", in_quotes(input.name()), numbers));
  }

  Unwanted unwanted_;
  std::optional<Diagnostic> found_;
  std::unordered_map<const Value*, Statistics> statistics_;
  std::vector<Running> running_;
};

}  // namespace

Outputs show_values(const Registry& registry, const Model& model, const Inputs& inputs,
                    const std::vector<std::string>& names, SessionOptions options) {
  InnerValues inner;
  SessionOptions inner_options = node_by_node(options);
  inner_options.outputs.clear();
  options.outputs.clear();
  for (const std::string& name : names) {
    for (const Value* value : values_named(model, name)) {
      if (&value->graph() == &model.graph()) {
        options.outputs.push_back(name);
        continue;
      }
      const Node* owner = owner_of(value->graph());
      if (value->producer() == nullptr)
        throw Error(owner->place(), in_quotes(name) + " is given to a graph in this node, and no node computes it");
      inner.seen[name];
      while (&owner->graph() != &model.graph()) owner = owner_of(owner->graph());
      for_each_present(owner->outputs(), [&](const Value& output) { inner_options.outputs.push_back(output.name()); });
    }
  }
  const Outputs outer = options.outputs.empty() ? Outputs() : Session(registry, model.clone(), options).run(inputs);
  if (!inner.seen.empty()) static_cast<void>(Session(registry, model.clone(), inner_options).run(inputs, &inner));

  std::vector<NamedDatum> shown;
  for (const std::string& name : names) {
    const auto seen = inner.seen.find(name);
    if (seen == inner.seen.end()) {
      shown.push_back({name, outer[name]});
    } else {
      const std::vector<Datum>& all = seen->second;
      shown.push_back({name, all.empty() ? Datum() : all.size() == 1 ? all.front() : Datum::sequence(all)});
    }
  }
  return Outputs(std::move(shown));
}

std::optional<Diagnostic> first_non_finite(const Registry& registry, const Model& model, const Inputs& inputs,
                                           Unwanted unwanted, const SessionOptions& options) {
  const SessionOptions plain = node_by_node(options);
  const bool has_reference = Session::check(registry, model, plain).refusals.empty();
  if (has_reference) {
    if (auto found = Tripwire(unwanted).watch(Session(registry, model.clone(), plain), inputs)) return found;
    if (options.backend == plain.backend) return std::nullopt;
  }
  const Session session(registry, model.clone(), options);
  std::optional<Diagnostic> found = Tripwire(unwanted).watch(session, inputs);
  if (!found) return found;
  found->notes.push_back(fmt::format("this is on the backend {}, where a node may stand for several that are fused{}",
                                     in_quotes(session.backend()),
                                     has_reference ? "; the reference kernels give no such number" : ""));
  return found;
}

}  // namespace onnxray::tools
