#include "depends/tracer.h"

#include <algorithm>

#include "onnxray/flow/walk.h"
#include "onnxray/registry.h"
#include "onnxray/stop.h"

namespace onnxray::analyses {
namespace {

using ReachPtr = std::shared_ptr<const Reach>;

/// Equal reaches share one object, so that the many caches of a decoder cost little more than one.
ReachPtr shared_among(std::vector<ReachPtr>& known, Reach reach) {
  constexpr size_t most_compared = 32;
  for (const ReachPtr& other : std::span(known).last(std::min(known.size(), most_compared))) {
    if (*other == reach) return other;
  }
  return known.emplace_back(std::make_shared<const Reach>(std::move(reach)));
}

}  // namespace

/// One run of a node's rule.
class Tracer::Call final : public ReadContext {
 public:
  Call(Tracer& tracer, const Node& node, const Operator& definition)
      : ReadContext(node, definition, tracer.sizes_.shapes(), tracer.sizes_.when_filled(node.graph(), node.outputs())),
        tracer_(tracer) {}

  /// Returns false, and keeps nothing, if the rule is missing or gives up.
  bool run() {
    try {
      if (const auto* rule = definition().trait<Reads>(opset())) {
        (*rule)(*this);
        return true;
      }
      for (size_t output = 0; output < output_count(); ++output) {
        const std::optional<size_t> input = definition().viewed_input(node(), output);
        if (input && bit_width(inferred(*input).type.element_type) == bit_width(output_type(output)))
          reshapes(output, *input);
      }
    } catch (const Error&) {
      passages.clear();
      is_branching = false;
    }
    return !passages.empty();
  }

  [[nodiscard]] const Dim& position() const override { return tracer_.sizes_.index(); }
  [[nodiscard]] AxisRead indexed_by(size_t input, const Dim& size, std::optional<int64_t> column) override {
    return has_input(input) ? tracer_.elements_.indexed_by(*node().input(input), size, column) : AxisRead{};
  }
  [[nodiscard]] AxisRead nonzero_part(const Value& value, size_t axis) override {
    return tracer_.elements_.nonzero_part(value, axis);
  }
  [[nodiscard]] AxisRead visible_part(const Value& mask, size_t axis) override {
    return tracer_.elements_.visible_part(mask, axis);
  }
  void reads(size_t output, size_t input, AxisReads axes) override {
    if (!has_output(output) || !has_input(input)) return;
    const Shape& to = output_shape(output);
    const auto is_absent = [&](const AxisRead& read) { return read.axis && *read.axis >= to.size(); };
    if (axes.size() != input_shape(input).size() || std::ranges::any_of(axes, is_absent)) fail("a rank does not fit");
    passages[{output, input}].push_back({&input_shape(input), &to, false, std::move(axes)});
  }
  void reshapes(size_t output, size_t input) override {
    if (has_output(output) && has_input(input))
      passages[{output, input}].push_back({&input_shape(input), &output_shape(output), true});
  }
  void ignores(size_t output, size_t input) override {
    if (has_input(input) && tracer_.has_sized_shape(*node().input(input))) passages[{output, input}];
  }
  void takes_branch() override { is_branching = true; }

  std::map<std::pair<size_t, size_t>, std::vector<Passage>> passages;  ///< by output and input
  bool is_branching = false;

 private:
  Tracer& tracer_;
};

Tracer::Tracer(const Registry& registry, const Model& model, SizeKnowledge& sizes, const StatedRanges& stated,
               double largest_score)
    : registry_(registry),
      sizes_(sizes),
      elements_(registry, model, sizes, stated, largest_score),
      traces_(model),
      reads_(model) {
  for (const Value* input : model.graph().inputs()) {
    const auto range = stated.find(input);
    const bool is_fixed =
        sizes.shapes()[*input].content || (range != stated.end() && range->second.low == range->second.high);
    if (!input->initializer() && !is_fixed) seed(*input);
  }
  walk(model.graph());
}

void Tracer::seed(const Value& input) {
  const auto add = [&](std::optional<size_t> axis, ReachPtr reach) {
    traces_[input].push_back({sources_.size(), std::move(reach)});
    sources_.push_back({&input, axis});
  };
  const Shape* shape = sizes_.shape(input);
  for (size_t axis = 0; shape != nullptr && axis < shape->size(); ++axis) {
    const Span own{axis, {}, false, sizes_.index(), sizes_.index()};
    if ((*shape)[axis] != 1) add(axis, shared_among(seeds_, {(*shape)[axis], {own}}));
  }
  if (traces_[input].empty()) add({}, nullptr);
}

bool Tracer::has_sized_shape(const Value& value) const {
  const Shape* shape = sizes_.shape(value);
  return shape != nullptr && std::ranges::all_of(*shape, [&](const Dim& size) { return sizes_.is_sized(size); });
}

Tracer::Route Tracer::whole(const Value& from, const Value& to) const {
  return {&from, {sizes_.shape(from), sizes_.shape(to)}};
}

Tracer::Route Tracer::unchanged(const Value& from, const Value& to) const {
  Route route = whole(from, to);
  Passage& passage = route.passage;
  if (passage.from == nullptr || passage.to == nullptr || passage.from->size() != passage.to->size()) return route;
  for (size_t axis = 0; axis < passage.to->size(); ++axis)
    passage.axes.push_back({axis, sizes_.index(), sizes_.index()});
  return route;
}

void Tracer::walk(const Graph& graph) {
  for (const Node* node : graph.nodes()) {
    visit(*node);
    for_each_present(node->inputs(), [&](const Value& input) {
      if (++reads_[input] == input.uses().size() && !input.is_output()) traces_[input] = std::vector<Trace>();
    });
  }
}

void Tracer::visit(const Node& node) {
  check_stop();
  const size_t step = steps_.size();
  steps_.push_back({&node, false});
  if (node.graph().model().find_function(node) != nullptr) return enter(node, step);

  const Operator* definition = registry_.find_operator(node);
  // The shape of a value that data may size depends on all that the value does.
  std::vector<std::pair<size_t, const Value*>> operands;
  for (size_t index = 0; index < node.inputs().size(); ++index) {
    const Value* input = node.input(index);
    if (input == nullptr || traces_[*input].empty()) continue;
    if (definition == nullptr || !definition->shape_only_inputs.contains(index) || !has_sized_shape(*input))
      operands.emplace_back(index, input);
  }
  for (const Value* captured : node.has_subgraphs() ? node.captures() : std::vector<const Value*>())
    operands.emplace_back(Operator::many, captured);
  if (operands.empty()) return;

  std::optional<Call> call;
  if (definition != nullptr) call.emplace(*this, node, *definition);
  steps_[step].lacks_rule = !call || !call->run();
  if (call && call->is_branching) return enter(node, step);
  const Loss* loss = sizes_.shapes().loss(node);
  const auto is_decided_here = [&](const Dim& size) {
    return std::ranges::any_of(size.symbols(), [&](const Dim& symbol) {
      const Loss* origin = sizes_.shapes().origin(symbol);
      return origin != nullptr && origin->node == &node && origin->depends_on_data;
    });
  };
  for_each_present(node.outputs(), [&](const Value& output) {
    const Shape* shape = sizes_.shape(output);
    const bool has_passages = call && shape != nullptr && (loss == nullptr || !loss->depends_on_data) &&
                              std::ranges::none_of(*shape, is_decided_here);
    std::vector<Route> routes;
    for (const auto& [index, input] : operands) {
      if (!has_passages || !call->passages.contains({output.output_index(), index})) {
        routes.push_back(whole(*input, output));
        continue;
      }
      for (const Passage& passage : call->passages.at({output.output_index(), index}))
        routes.push_back({input, passage});
    }
    gather(output, routes, step);
  });
}

/// Follows values through a call or a branch.
void Tracer::enter(const Node& node, size_t step) {
  const Border border = border_of(registry_, node);
  const auto runs = [&](const Value& value) { return sizes_.shapes().may_run(value.graph()); };
  for (const auto& [from, to] : border.forwarded) {
    if (to->producer() == &node) continue;
    elements_.alias(*to, *from);
    gather(*to, {unchanged(*from, *to)}, step);
  }
  const std::vector<const Graph*> regions = regions_of(node);
  for (const Graph* region : regions) {
    if (sizes_.shapes().may_run(*region)) walk(*region);
  }
  const size_t exit = steps_.size();
  steps_.push_back({&node, false});
  std::map<const Value*, std::vector<Route>> routes;
  for (const auto& [from, to] : border.forwarded) {
    if (to->producer() != &node || !runs(*from)) continue;
    if (regions.size() == 1) elements_.alias(*to, *from);
    routes[to].push_back(unchanged(*from, *to));
  }
  for_each_present(node.outputs(), [&](const Value& output) {
    for (const auto* deciders : {&border.conditions, &border.counted}) {
      for (const Value* decider : *deciders) routes[&output].push_back(whole(*decider, output));
    }
    gather(output, routes[&output], exit);
  });
}

void Tracer::gather(const Value& value, const std::vector<Route>& routes, size_t step) {
  using Arrivals = std::vector<std::pair<size_t, const Reach*>>;  // with the number of its route
  std::map<size_t, std::pair<Trace, Arrivals>> by_source;
  for (size_t route = 0; route < routes.size(); ++route) {
    for (const Trace& arriving : traces_[*routes[route].from]) {
      auto& [trace, arrivals] = by_source.try_emplace(arriving.source, arriving, Arrivals()).first->second;
      trace.mixed_at = std::min(trace.mixed_at, arriving.mixed_at);
      trace.spread_at = std::min(trace.spread_at, arriving.spread_at);
      arrivals.emplace_back(route, arriving.reach.get());
    }
  }
  if (by_source.empty()) return;

  const Value* only = &value;
  SpanAlgebra algebra(sizes_, value.graph(), sizes_.when_filled(value.graph(), {&only, 1}));
  std::vector<ReachPtr> made;
  const auto join = [&](const Arrivals& arrivals) -> ReachPtr {
    Reach joined;
    try {
      for (const auto& [route, reach] : arrivals) {
        if (reach == nullptr || !algebra.add(*reach, routes[route].passage, joined)) return nullptr;
      }
    } catch (const Error&) {  // a division by a size of 0
      return nullptr;
    }
    return shared_among(made, std::move(joined));
  };
  std::map<Arrivals, ReachPtr> joins;
  for (auto& [source, entry] : by_source) {
    auto& [trace, arrivals] = entry;
    const auto [known, is_new] = joins.try_emplace(arrivals);
    if (is_new) known->second = join(arrivals);
    trace.reach = known->second;
    if (!trace.reach) trace.spread_at = std::min(trace.spread_at, step);
    if (!trace.reach || !trace.reach->is_one_position()) trace.mixed_at = std::min(trace.mixed_at, step);
    traces_[value].push_back(std::move(trace));
  }
}

}  // namespace onnxray::analyses
