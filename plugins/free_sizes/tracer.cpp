#include "free_sizes/tracer.h"

#include <fmt/format.h>

#include <algorithm>

#include "onnxray/flow/stages.h"
#include "onnxray/flow/walk.h"
#include "onnxray/rewrite/matching.h"
#include "onnxray/stop.h"

namespace onnxray::free_sizes {
namespace {

int64_t next_prime(int64_t number) {
  for (++number;; ++number) {
    int64_t divisor = 2;
    while (number % divisor != 0) ++divisor;
    if (divisor == number) return number;
  }
}

void add_once(Shape& sizes, const Dim& size) {
  if (std::ranges::count(sizes, size) == 0) sizes.push_back(size);
}

bool has_sizes(const Type& type) {
  return type.is_tensor() && type.shape && std::ranges::none_of(*type.shape, &Dim::is_unknown);
}

/// Null if a size can be followed through the node.
const char* why_opaque(const Node& node, const Operator* definition) {
  if (node.has_subgraphs()) return "a size cannot be followed into its subgraphs";
  if (node.graph().model().find_function(node) != nullptr)
    return "a size cannot be followed into a function; prepare the model first, which inlines it";
  return definition == nullptr ? "its operator is unknown" : nullptr;
}

}  // namespace

InferenceOptions inference_as_written() {
  return {.unknown_operators = InferenceOptions::UnknownOperators::Warn,
          .premises = InferenceOptions::Premises::Checkable};
}

std::string describe(const Factor& factor) {
  return fmt::format("{}, of size {}", printable(factor.size.to_string()), factor.frozen);
}

Tracer::Tracer(const RewriteContext& context, const std::map<const Value*, Layout>& inputs)
    : context_(context),
      model_(context.model()),
      frozen_(context.registry(), model_, inference_as_written()),
      traces_(model_) {
  frozen_.infer_model();
  start_inference();
  for (const Value* input : model_.graph().inputs()) {
    traces_[*input].is_data = !input->is_fixed_initializer();
    const auto given = inputs.find(input);
    if (given == inputs.end()) continue;
    place(*input, given->second);
    freed_.insert(freed_.end(), given->second.begin(), given->second.end());
    add_suspects(given->second);
  }
  for (const Node* node : model_.graph().nodes()) visit(*node);
  for (const Value* output : model_.graph().outputs()) check_output(*output);
}

void Tracer::visit(const Node& node) {
  check_stop();
  const Operator* definition = context_.registry().find_operator(node);
  bool varies = false;
  bool lacks_shape = false;
  std::vector<const Value*> sources;
  for_each_read(node, [&](const Value& value) {
    const Trace& trace = traces_[value];
    varies |= trace.varies();
    lacks_shape |= trace.is_lost && !has_sizes(frozen_.type(value));
    if (trace.varies() || trace.is_lost) sources.push_back(&value);
  });
  if (lacks_shape) sources.insert(sources.end(), model_.graph().inputs().begin(), model_.graph().inputs().end());
  inherit(node, definition);

  const bool is_behind_obstacle = reads_lost_value(node);
  bool is_followed = false;
  try {
    if (const char* reason = varies || lacks_shape ? why_opaque(node, definition) : nullptr) {
      object(node, reason);
    } else {
      check_numbers(node);
      if (!lacks_shape && (varies || !is_behind_obstacle)) {
        varies ? follow(node, *definition) : infer(node);
        is_followed = true;
      }
    }
  } catch (const Doubt& doubt) {
    object_to_doubt(doubt.factor);
  } catch (const Error& error) {
    // Inputs may disagree, or lack a shape, only because of what was lost.
    if (!is_behind_obstacle || (sources.size() == 1 && !lacks_shape)) object(node, error.diagnostic().message);
  }
  if (!is_followed) return assume_layouts(node, sources);
  for_each_present(node.outputs(), [&](const Value& output) {
    Trace& trace = traces_[output];
    trace.is_lost = is_behind_obstacle;
    if (trace.counts.empty()) return;
    // Inference knows which of the sizes in a list have been picked.
    const Inferred& known = (*shapes_)[output];
    if (known.content) trace.counts.clear();
    if (known.elements.empty() || std::ranges::any_of(known.elements, &Fraction::is_unknown)) return;
    std::erase_if(trace.counts, [&](const Dim& size) {
      return std::ranges::none_of(known.elements, [&](const Fraction& element) {
        return mentions(element.numerator, size) || mentions(element.denominator, size);
      });
    });
  });
}

void Tracer::assume_layouts(const Node& node, const std::vector<const Value*>& sources) {
  for_each_present(node.outputs(), [&](const Value& output) {
    Trace& trace = traces_[output];
    trace = {.is_data = trace.is_data, .is_lost = true};
    if (!has_sizes(frozen_.type(output))) return;
    const Shape& shape = frozen_shape(output);
    Layout layout;
    for (const Value* source : sources) {
      if (!layout.empty() || traces_[*source].layout.empty()) continue;
      const auto alike = static_cast<size_t>(std::ranges::mismatch(shape, frozen_shape(*source)).in1 - shape.begin());
      std::ranges::copy_if(traces_[*source].layout, std::back_inserter(layout),
                           [&](const Factor& factor) { return factor.axis < alike; });
    }
    for (Factor& factor : layout) factor.doubt = nullptr;
    place(output, std::move(layout));
  });
}

void Tracer::inherit(const Node& node, const Operator* definition) {
  Trace all{.is_data = definition == nullptr || !is_deterministic(context_.registry(), node)};
  for (const Value* captured : node.captures()) all.is_data |= traces_[*captured].is_data;
  for (size_t index = 0; index < node.inputs().size(); ++index) {
    if (node.input(index) == nullptr) continue;
    const Trace& input = traces_[*node.input(index)];
    if (definition != nullptr && definition->shape_only_inputs.contains(index)) {
      for (const Factor& factor : input.layout) {
        for (const Dim& symbol : factor.size.symbols()) add_once(all.counts, symbol);
      }
      continue;
    }
    all.is_data |= input.is_data;
    for (const Dim& size : input.counts) add_once(all.counts, size);
    all.summed.insert(input.summed.begin(), input.summed.end());
  }
  if (all.is_data) all.counts.clear();
  for_each_present(node.outputs(), [&](const Value& output) { traces_[output] = all; });
}

void Tracer::follow(const Node& node, const Operator& definition) {
  if (definition.gives_sizes) return infer(node);
  if (!follow_reshaping(node, definition)) follow_rows(node, definition);
}

bool Tracer::reads_lost_value(const Node& node) const {
  bool is_lost = false;
  for_each_read(node, [&](const Value& value) { is_lost |= traces_[value].is_lost; });
  return is_lost;
}

void Tracer::check_output(const Value& output) {
  const Trace& trace = traces_[output];
  for (const Factor& factor : trace.layout) object_to_doubt(factor);
  if (trace.is_lost || trace.is_data || trace.varies() || context_.option<bool>("fixed_numbers")) return;
  obstacles_.push_back(
      {output.producer() != nullptr ? output.producer()->place() : "output " + in_quotes(output.name()),
       "this constant output may have been computed from a frozen size; if it was not, set the option fixed_numbers"});
}

void Tracer::object(const Node& node, std::string reason) {
  Diagnostic obstacle{node.place(), (reads_lost_value(node) ? "if the size gets this far, " : "") + std::move(reason)};
  if (std::ranges::count(obstacles_, obstacle.place, &Diagnostic::place) == 0)
    obstacles_.push_back(std::move(obstacle));
}

void Tracer::object_to_doubt(const Factor& factor) {
  if (factor.doubt != nullptr) object(*factor.doubt, "nothing says where its output holds " + describe(factor));
}

void Tracer::place(const Value& value, Layout layout) {
  seed(value, layout);
  traces_[value].layout = std::move(layout);
}

void Tracer::seed(const Value& value, const Layout& layout) {
  const Type type = Type::tensor(frozen_.type(value).element_type, freed_shape(frozen_shape(value), layout));
  history_.emplace_back([this, &value, type] { shapes_->seed(value, type); });
  history_.back()();
}

void Tracer::start_inference() {
  shapes_.emplace(context_.registry(), model_, inference_as_written());
  for (const auto& step : history_) step();
}

void Tracer::infer(const Node& node) {
  try {
    shapes_->infer(node);
    for (const Factor& factor : freed_) {
      const Interval range = shapes_->facts(model_.graph()).bounds(factor.size);
      if (range.low == range.high) throw Error("it takes no other size for " + describe(factor));
    }
  } catch (const Error&) {
    start_inference();  // without what this node has taught it
    throw;
  }
  history_.emplace_back([this, &node] { shapes_->infer(node); });

  for_each_present(node.outputs(), [&](const Value& output) {
    const std::optional<Shape>& shape = shapes_->type(output).shape;
    const std::optional<Shape>& frozen = frozen_.type(output).shape;
    if (!shape || !frozen || shape->size() != frozen->size()) {
      const auto varies = [&](const Value* input) { return input != nullptr && traces_[*input].varies(); };
      if (std::ranges::any_of(node.inputs(), varies)) throw Error("the shape of its output is not known");
      return;
    }
    for (size_t axis = 0; axis < shape->size(); ++axis) {
      const Dim& size = (*shape)[axis];
      const bool varies =
          (*frozen)[axis].is_integer()
              ? !size.is_integer()
              : std::ranges::any_of(freed_, [&](const Factor& factor) { return mentions(size, factor.size); });
      if (varies) traces_[output].layout.push_back({size, frozen_sizes(output)[axis], &output, axis, axis});
    }
  });
}

const Shape& Tracer::frozen_shape(const Value& value) const {
  const Type& type = frozen_.type(value);
  if (!type.is_tensor() || !type.shape) throw Error("the shape of " + in_quotes(value.name()) + " is not known");
  return *type.shape;
}

Sizes Tracer::frozen_sizes(const Value& value) {
  constexpr int64_t above_usual_factors = 600;
  Sizes sizes;
  for (const Dim& dim : frozen_shape(value)) {
    for (const Dim& symbol : dim.symbols()) {
      int64_t largest = above_usual_factors;
      for (const auto& [name, prime] : stand_ins_) largest = std::max(largest, prime);
      if (!stand_ins_.contains(symbol.to_string())) stand_ins_[symbol.to_string()] = next_prime(largest);
    }
    sizes.push_back(dim.evaluate(stand_ins_).value_or(0));
    if (sizes.back() <= 0) throw Error(in_quotes(value.name()) + " is empty, or of an unknown size");
  }
  return sizes;
}

const Tensor* Tracer::constant(const Value* value) const {
  if (value == nullptr || traces_[*value].varies()) return nullptr;
  return rewrites::try_load(value->is_fixed_initializer() ? value->initializer() : frozen_[*value].content);
}

bool Tracer::is(const Node& node, std::initializer_list<const char*> ops) const {
  return std::ranges::any_of(ops, [&](const char* op) { return rewrites::is_op(context_, &node, op); });
}

}  // namespace onnxray::free_sizes
