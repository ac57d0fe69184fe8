// Loop. Where the node has no condition, the specification ignores the body's, but ONNX Runtime and onnx's own
// evaluator stop on it. The kernel does as they do; the rule claims only what holds both ways.

#include <algorithm>

#include "control.h"
#include "iteration.h"
#include "join.h"
#include "onnxray/cost_context.h"
#include "stacking.h"

namespace onnxray::ops::control {
namespace {

size_t carried_count(const NodeContext& node) { return std::max<size_t>(node.input_count(), 2) - 2; }

/// The shape of the iteration's number or the first condition: one element, in the declared rank or else in `rank`.
Sizes counter_shape(const Graph& body, size_t input, size_t rank = 0) {
  const std::optional<Shape>& declared = body.inputs()[input]->declared_type().shape;
  return Sizes(declared ? declared->size() : rank, 1);
}

Inferred first_condition(const ShapeContext& node, const Graph& body) {
  const bool follows_node = node.has_input(1) && !body.inputs()[1]->declared_type().shape;
  if (follows_node && !node.input(1).has_rank()) return {Type::tensor(ElementType::Bool)};
  return Inferred::of(Tensor::of<bool>(counter_shape(body, 1, follows_node ? node.input(1).rank() : 0), {true}));
}

/// A condition that is not read keeps its first shape, as ONNX Runtime may refuse a body that declares none.
ConditionUse condition_use(const NodeContext& node, const Graph& body) {
  if (!body.inputs()[1]->is_used()) return ConditionUse::Unread;
  return node.has_input(1) ? ConditionUse::Obeyed : ConditionUse::Carried;
}

const Graph& loop_body(const NodeContext& node) {
  const Graph& body = node.subgraph("body");
  if (body.inputs().size() < carried_count(node) + 2)
    node.fail("the body must take a number, a condition and each carried value");
  if (node.output_count() < carried_count(node)) node.fail("there must be an output for each carried value");
  require_outputs(node, body, node.output_count() + 1);
  return body;
}

using IsLocal = std::function<bool(const Dim&)>;

/// The first `number` at which `again` is 0, for a condition such as `number + 1 < n`; or unknown.
/// It is guessed from samples as a linear function of the other symbols, and then proved.
Dim last_number(const Facts& facts, const Dim& again, const Dim& number, const IsLocal& is_local) {
  constexpr int64_t sample = 64;
  constexpr size_t most_symbols = 4;
  const std::vector<Dim> symbols = again.symbols();
  if (symbols.size() > most_symbols || std::ranges::count(symbols, number) == 0) return Dim::unknown();
  const auto sampled = [&](const Dim& raised) {
    const auto goes_on = [&](int64_t at) {
      Bindings sizes;
      for (const Dim& symbol : symbols) sizes[symbol.to_string()] = symbol == raised ? sample + 1 : sample;
      sizes[number.to_string()] = at;
      return again.evaluate(sizes).value_or(0) > 0;
    };
    int64_t first = 0;
    for (int64_t stride = int64_t{1} << 24; stride > 0; stride /= 2) {
      if (goes_on(first + stride - 1)) first += stride;
    }
    return first;
  };
  const int64_t base = sampled(Dim::unknown());
  Dim last = base;
  for (const Dim& symbol : symbols) {
    if (!is_local(symbol)) last += (symbol - sample) * (sampled(symbol) - base);
  }
  const auto implies = [&](const Condition& given, const Condition& claim) {
    Facts supposed = facts;
    return !supposed.learn(given) || supposed.proves(claim);
  };
  const bool proved = implies(lt(number, last), ne(again, 0)) && implies(ge(number, last), eq(again, 0));
  return proved ? max(last, 0) : Dim::unknown();
}

/// How often the body runs if the first condition holds, or unknown. `again` is the body's condition.
Dim trips_once_started(const NodeContext& node, const Dim& limit, const Facts& facts, const Dim& again,
                       const Dim& number, const IsLocal& is_local) {
  const Dim most = node.has_input(0) ? max(limit, 0) : Dim::unknown();
  Dim trips = facts.proves(ne(again, 0)) ? most : Dim::unknown();
  if (node.has_input(1) && facts.proves(eq(again, 0))) trips = node.has_input(0) ? min(most, 1) : 1;
  if (node.has_input(1) && trips.is_unknown()) {
    const Dim wanted = last_number(facts, again, number, is_local) + 1;
    trips = node.has_input(0) && limit != Interval::no_high ? min(most, wanted) : wanted;
  }
  return trips;
}

/// The rule for one node.
class LoopInference {
 public:
  explicit LoopInference(ShapeContext& node)
      : node_(node),
        body_(loop_body(node)),
        carried_(carried_count(node)),
        limit_(node.has_input(0) ? node.input(0).integer() : Dim(Interval::no_high)),
        starts_(node.has_input(1) ? ne(node.input(1).integer(), 0) : Condition(true)) {}

  void run() {
    Dim trips = follow(Interval::no_high);
    if (trips.is_unknown() && may_count_narrowly()) {
      // If the first iterations are shown to end the loop, nothing has to hold for later ones.
      constexpr int64_t exact_in_float = int64_t{1} << 23;
      trips = follow(exact_in_float);
      if (!loop_->can_run() || !node_.assume_within(trips, {0, exact_in_float})) trips = follow(Interval::no_high);
    }
    if (!loop_->can_run()) {
      Condition idle = node_.has_input(0) ? le(limit_, 0) : Condition(false);
      if (node_.has_input(1)) idle |= eq(node_.input(1).integer(), 0);
      node_.require(idle, "the body cannot run");
    }
    if (trips.is_unknown()) {
      trips = node_.data_dependent(node_.has_input(0) ? max(limit_, 0) : Dim::unknown());
      if (is_sure_to_run()) node_.require(gt(trips, 0), "the loop runs");
    }
    loop_->unroll(trips);
    for (size_t i = 0; i < node_.output_count(); ++i) {
      if (i < carried_) node_.set_output(i, loop_->final_value(i + 1, trips));
      if (i >= carried_) node_.set_output(i, stacked_type(i + 1, trips));
    }
  }

 private:
  [[nodiscard]] bool is_sure_to_run() const { return node_.proves(starts_) && node_.proves(gt(limit_, 0)); }

  /// tf2onnx counts in int32, and compares in float. Trying again is left out where nesting would multiply the work.
  [[nodiscard]] bool may_count_narrowly() const {
    const auto is_narrow = [](const Value* input) { return input->declared_type().element_type == ElementType::Int32; };
    const auto casts = [](const Node* inner) { return inner->op_type() == "Cast"; };
    const auto nests = [](const Node* inner) { return !inner->subgraphs().empty(); };
    return node_.has_input(1) &&
           (std::ranges::any_of(body_.inputs(), is_narrow) || std::ranges::any_of(body_.nodes(), casts)) &&
           (node_.node().graph().parent() == nullptr || std::ranges::none_of(body_.nodes(), nests));
  }

  /// Infers the iterations whose number is at most `last`. Returns how many there are, or unknown.
  Dim follow(int64_t last) {
    const Dim number = node_.per_iteration({0, last});
    const Sizes number_shape = counter_shape(body_, 0);
    SubgraphEntry entry{.given = node_.has_input(0) ? lt(number, limit_) : Condition(true),
                        .certain = is_sure_to_run()};
    entry.inputs.push_back({.type = Type::tensor(ElementType::Int64, Shape(number_shape.begin(), number_shape.end())),
                            .elements = {{number}}});
    entry.inputs.push_back(first_condition(node_, body_));
    for (size_t i = 0; i < carried_; ++i) entry.inputs.push_back(node_.input(i + 2).inferred());
    loop_.emplace(node_, body_, std::move(entry), 1, carried_ + 1, Counting{number, condition_use(node_, body_)});
    if (!loop_->can_run()) return 0;

    const Dim again = only_integer(loop_->exit().outputs[0]);
    const auto is_local = [&](const Dim& symbol) { return node_.is_local(symbol); };
    return node_.select(starts_, trips_once_started(node_, limit_, *loop_->exit().facts, again, number, is_local), 0);
  }

  /// Without an iteration, ONNX Runtime gives a part the numbers that the body declares or implies, and otherwise 0.
  [[nodiscard]] Type stacked_type(size_t output, const Dim& trips) const {
    const bool runs = node_.proves(gt(trips, 0));
    const std::vector<Dim> as_numbers = runs ? std::vector<Dim>() : node_.keep_declared_sizes(body_);
    const std::optional<Shape>& declared = body_.outputs()[output]->declared_type().shape;
    const std::optional<Shape>& part = loop_->exit().outputs[output].type.shape;
    return loop_->stacked_type(output, trips, 0, [&](size_t axis, const Dim& size) {
      if (runs || size.is_integer()) return size;
      const bool is_declared = declared && declared->size() == part->size() && (*declared)[axis].is_integer();
      if (!is_declared && std::ranges::count(as_numbers, size) != 0)
        return node_.disputed(size, size,
                              "if the loop does not run, ONNX Runtime goes by a size that the body declares");
      if (!trips.is_exact() || (!as_numbers.empty() && !is_declared)) return Dim::unknown();
      return node_.select(gt(trips, 0), size, is_declared ? (*declared)[axis] : 0);
    });
  }

  ShapeContext& node_;
  const Graph& body_;
  size_t carried_;
  Dim limit_;
  Condition starts_;
  std::optional<Iteration> loop_;
};

void infer_loop(ShapeContext& node) { LoopInference(node).run(); }

void run_loop(KernelContext& node) {
  const Graph& body = loop_body(node);
  const size_t carried = carried_count(node);
  const int64_t limit = node.has_input(0) ? node.input(0).item<int64_t>() : Interval::no_high;
  bool again = !node.has_input(1) || node.input(1).item<int64_t>() != 0;
  std::vector<Datum> state(carried + 2);
  for (size_t i = 2; i < state.size(); ++i) state[i] = node.input_datum(i);
  state[1] = Tensor::of<bool>(counter_shape(body, 1, node.has_input(1) ? node.input(1).rank() : 0), {true});
  const size_t first_handed = condition_use(node, body) == ConditionUse::Unread ? 1 : 0;
  std::vector<std::vector<Tensor>> stacks(node.output_count() - carried);
  for (int64_t number = 0; number < limit && again; ++number) {
    state[0] = Tensor::of<int64_t>(counter_shape(body, 0), {number});
    std::vector<Datum> results = node.run_subgraph(body, state);
    again = results[0].tensor().item<int64_t>() != 0;
    for (size_t i = first_handed; i <= carried; ++i) state[i + 1] = std::move(results[i]);
    for (size_t i = 0; i < stacks.size(); ++i) stacks[i].push_back(results[1 + carried + i].tensor());
  }
  for (size_t i = 0; i < node.output_count(); ++i) {
    if (!node.has_output(i)) continue;
    node.set_output(
        i, i < carried ? state[i + 2] : stack_iterations(node, stacks[i - carried], 0, i, *body.outputs()[i + 1]));
  }
}

void count_loop_cost(CostContext& node) {
  const Graph& body = loop_body(node);
  const ShapeInference& shapes = node.shapes();
  const Dim limit = node.has_input(0) ? node.integer(0) : Interval::no_high;
  const Dim starts = node.has_input(1) ? node.integer(1) : 1;

  // A stacked output has the count, if only as a name.
  Dim trips = node.output_size(carried_count(node), 0);
  if (trips.is_unknown() && !starts.is_unknown() && starts.is_exact()) {
    const Dim number = only_integer(shapes[*body.inputs()[0]]);
    const Dim again = only_integer(shapes[*body.outputs()[0]]);
    trips = indicator(ne(starts, 0)) *
            trips_once_started(node, limit, shapes.facts(body), again, number, std::not_fn(&Dim::is_exact));
  }
  const Dim most = limit == Interval::no_high ? Dim::unknown() : max(limit, 0);
  node.runs({&body, trips.is_unknown() ? 0 : trips, trips.is_unknown() ? most : trips});
  node.bytes_moved(0);
}

Border loop_border(const NodeContext& node) {
  const Graph& body = node.subgraph("body");
  Border border{.conditions = {node.node().input(0), node.node().input(1), at_or_null(body.outputs(), 0)}};
  for (size_t i = 0; i < node.output_count(); ++i) {
    const Value* result = at_or_null(body.outputs(), i + 1);
    border.forwarded.push_back({result, node.node().output(i)});
    if (i >= carried_count(node)) continue;
    border.forwarded.push_back({node.node().input(i + 2), at_or_null(body.inputs(), i + 2)});
    border.forwarded.push_back({node.node().input(i + 2), node.node().output(i)});
    border.forwarded.push_back({result, at_or_null(body.inputs(), i + 2)});
  }
  return border;
}

}  // namespace

void register_loop(Registry& registry) {
  registry.op("", "Loop")
      .inputs(0, Operator::many)
      .outputs(1, Operator::many)
      .attributes({"body"})
      .deterministic()
      .with<MovesTensors>({})
      .with<Costs>(count_loop_cost)
      .border(loop_border)
      .shape(infer_loop)
      .kernel(run_loop);
}

}  // namespace onnxray::ops::control
