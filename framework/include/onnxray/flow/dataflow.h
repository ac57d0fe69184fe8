#pragma once

// Dataflow analysis. The author gives a state for each value, how two states join, and what a node does to them. The
// solver carries the states into subgraphs and calls and around loops, until none changes.
//
//     registry.forward<bool>("taint").join(std::logical_or{}).with_control_edges()
//         .seed([](const Value& value, AnalysisContext&) { return is_model_input(value); })
//         .transfer([](Flow<bool>& node) { node.set_outputs(node.any_input()); });

#include "onnxray/flow/walk.h"
#include "onnxray/flow/worklist.h"
#include "onnxray/json.h"
#include "onnxray/registry.h"

namespace onnxray {

template <class T> class Flow;

/// A dataflow problem over states of type T, which compare with `==`. DataflowBuilder makes an analysis of one.
template <class T> struct Dataflow {
  Direction direction = Direction::Forward;
  /// The least state that covers both.
  std::function<T(const T&, const T&)> join = {};
  /// The state of a value that nothing has reached. Joining it changes nothing.
  T bottom = {};
  /// What a value starts with. It is asked about each value of each graph and call.
  std::function<T(const Value&)> seed = {};
  /// Is called for each node that has no subgraphs and is no call, and again when a state that it reads has changed.
  /// By default the join of the states on one side of the node goes to all on the other.
  std::function<void(Flow<T>&)> transfer = {};
  /// Whether the outputs of an If or Loop depend on its conditions, and not only on the values that it forwards.
  bool control_edges = false;
  /// For states that can grow without end in a loop. Once one has changed a few times, this takes the old state and the
  /// new one, and must leap towards a state that covers all.
  std::function<T(const T&, const T&)> widen = {};

  /// Throws Error if a state does not settle. `context` is for `Flow::context`.
  [[nodiscard]] ValueMap<T> solve(const Registry& registry, const Model& model,
                                  AnalysisContext* context = nullptr) const {
    if (!join) throw Error("a dataflow analysis needs a join");
    return Flow<T>(*this, registry, model, context).solve();
  }
};

/// What a transfer function sees: one node, and the states of its values. A state that is set is joined to the old one.
template <class T> class Flow {
 public:
  [[nodiscard]] const Node& node() const { return *node_; }
  /// Null for an unknown operator.
  [[nodiscard]] const Operator* definition() const { return registry_.find_operator(*node_); }
  /// For options and other analyses' results. Throws Error unless this runs as an analysis.
  [[nodiscard]] AnalysisContext& context() const {
    if (context_ == nullptr) throw Error("this dataflow problem is not solved as an analysis");
    return *context_;
  }

  /// An omitted value has the state `bottom`, and setting it does nothing.
  [[nodiscard]] const T& input(size_t index) const { return state(node_->input(index)); }
  [[nodiscard]] const T& output(size_t index) const { return state(node_->output(index)); }
  void set_input(size_t index, const T& state) { raise(node_->input(index), state); }
  void set_output(size_t index, const T& state) { raise(node_->output(index), state); }

  /// The join of all inputs, or outputs.
  [[nodiscard]] T any_input() const { return joined(node_->inputs()); }
  [[nodiscard]] T any_output() const { return joined(node_->outputs()); }
  void set_inputs(const T& state) { raise_all(node_->inputs(), state); }
  void set_outputs(const T& state) { raise_all(node_->outputs(), state); }

 private:
  friend Dataflow<T>;
  static constexpr size_t changes_before_widening = 8;
  static constexpr size_t most_changes = 100'000;

  Flow(const Dataflow<T>& problem, const Registry& registry, const Model& model, AnalysisContext* context)
      : problem_(problem),
        registry_(registry),
        context_(context),
        states_(model, problem.bottom),
        worklist_(registry, model, problem.direction, problem.control_edges) {
    if (!problem.seed) return;
    for (const Graph* graph : all_graphs(model))
      for_each_defined(*graph, [&](const Value& value) { states_[value] = problem.seed(value); });
  }

  ValueMap<T> solve() && {
    while (const Worklist::Item* item = worklist_.next()) {
      node_ = item->node;
      if (node_ == nullptr) {
        raise_all(item->targets, joined(item->sources));
      } else if (problem_.transfer) {
        problem_.transfer(*this);
      } else {
        problem_.direction == Direction::Forward ? set_outputs(any_input()) : set_inputs(any_output());
      }
    }
    return std::move(states_);
  }

  [[nodiscard]] const T& state(const Value* value) const {
    return value != nullptr ? states_[*value] : problem_.bottom;
  }

  [[nodiscard]] T joined(std::span<const Value* const> values) const {
    T all = problem_.bottom;
    for_each_present(values, [&](const Value& value) { all = problem_.join(all, states_[value]); });
    return all;
  }

  void raise(const Value* value, const T& state) {
    if (value == nullptr) return;
    T& kept = states_[*value];
    T next = problem_.join(kept, state);
    if (next == kept) return;
    const size_t changes = worklist_.changed(*value);
    if (changes > most_changes)
      throw Error("the state of " + in_quotes(value->name()) + " does not settle; the analysis needs `widen`");
    kept = changes > changes_before_widening && problem_.widen ? problem_.widen(kept, next) : std::move(next);
  }

  void raise_all(std::span<const Value* const> values, const T& state) {
    for (const Value* value : values) raise(value, state);
  }

  const Dataflow<T>& problem_;
  const Registry& registry_;
  AnalysisContext* context_;
  ValueMap<T> states_;
  Worklist worklist_;
  const Node* node_ = nullptr;
};

/// Shows a text for each value in the printed graph, in JSON and, under a key, in the annotations.
class ONNXRAY_API ValueTexts : public AnalysisResult {
 public:
  ValueTexts(const Model& model, std::string analysis, std::string annotation_key);

  /// Empty if there is nothing to say about the value.
  [[nodiscard]] virtual std::string text(const Value& value) const = 0;

  void annotate(Model& model) const override;
  [[nodiscard]] std::string describe(const Node& node) const override;
  [[nodiscard]] std::vector<std::string> summary() const override;
  void value_json(const Value& value, Json& object) const override;

 private:
  std::vector<const Graph*> graphs_;
  std::string analysis_;
  std::string annotation_key_;
};

/// The result of a dataflow analysis: `analyses.get<FlowResult<bool>>("taint")[value]`.
template <class T> class FlowResult : public ValueTexts {
 public:
  using Printer = std::function<std::string(const T&)>;

  FlowResult(const Model& model, std::string analysis, std::string annotation_key, ValueMap<T> states, Printer print)
      : ValueTexts(model, std::move(analysis), std::move(annotation_key)),
        states_(std::move(states)),
        print_(std::move(print)) {}

  const T& operator[](const Value& value) const { return states_[value]; }
  [[nodiscard]] std::string text(const Value& value) const override { return print_ ? print_(states_[value]) : ""; }

 private:
  ValueMap<T> states_;
  Printer print_;
};

/// Fills in a dataflow analysis. `Registry::forward` and `backward` return one; Dataflow explains the parts.
template <class T> class DataflowBuilder {
 public:
  DataflowBuilder(AnalysisBuilder analysis, std::string_view name, Direction direction) : analysis_(analysis) {
    parts_->problem.direction = direction;
    if constexpr (std::is_same_v<T, bool>) {
      print([name = std::string(name)](bool holds) { return holds ? name : ""; });
    } else if constexpr (std::is_arithmetic_v<T>) {
      print([](T number) { return Json(number).to_string(); });
    }
    analysis_.run([parts = parts_, name = std::string(name)](AnalysisContext& context) {
      Dataflow<T> problem = parts->problem;
      if (parts->seed) problem.seed = [&](const Value& value) { return parts->seed(value, context); };
      return std::make_unique<FlowResult<T>>(context.model(), name, parts->annotation_key,
                                             problem.solve(context.registry(), context.model(), &context),
                                             parts->print);
    });
  }

  DataflowBuilder& join(std::function<T(const T&, const T&)> join) { return set(parts_->problem.join, join); }
  DataflowBuilder& bottom(T state) { return set(parts_->problem.bottom, state); }
  DataflowBuilder& seed(std::function<T(const Value&, AnalysisContext&)> seed) { return set(parts_->seed, seed); }
  DataflowBuilder& transfer(std::function<void(Flow<T>&)> rule) { return set(parts_->problem.transfer, rule); }
  DataflowBuilder& with_control_edges(bool on = true) { return set(parts_->problem.control_edges, on); }
  DataflowBuilder& widen(std::function<T(const T&, const T&)> leap) { return set(parts_->problem.widen, leap); }
  /// A state's text. A number has its digits by default, and `true` the analysis's name.
  DataflowBuilder& print(typename FlowResult<T>::Printer text) { return set(parts_->print, text); }
  /// Writes each text that is not empty into its value's metadata.
  DataflowBuilder& annotation_key(std::string key) {
    analysis_.annotation_keys({key});
    return set(parts_->annotation_key, key);
  }

  // As in AnalysisBuilder.
  DataflowBuilder& description(std::string_view text) { return after(analysis_.description(text)); }
  DataflowBuilder& needs(std::string_view analysis) { return after(analysis_.needs(analysis)); }
  DataflowBuilder& uses(std::string_view analysis) { return after(analysis_.uses(analysis)); }
  DataflowBuilder& option(std::string_view name, OptionValue fallback, std::string_view help) {
    return after(analysis_.option(name, std::move(fallback), help));
  }

 private:
  struct Parts {
    Dataflow<T> problem;
    std::function<T(const Value&, AnalysisContext&)> seed;
    typename FlowResult<T>::Printer print;
    std::string annotation_key;
  };

  template <class Part> DataflowBuilder& set(Part& part, Part& given) {
    part = std::move(given);
    return *this;
  }
  DataflowBuilder& after(const AnalysisBuilder& /*call*/) { return *this; }

  AnalysisBuilder analysis_;
  std::shared_ptr<Parts> parts_ = std::make_shared<Parts>();
};

template <class T> DataflowBuilder<T> Registry::forward(std::string_view name) {
  return {analysis(name), name, Direction::Forward};
}

template <class T> DataflowBuilder<T> Registry::backward(std::string_view name) {
  return {analysis(name), name, Direction::Backward};
}

}  // namespace onnxray
