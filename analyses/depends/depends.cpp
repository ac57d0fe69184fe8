// The `depends` analysis: reads its options, traces the inputs, and states what reaches the outputs.

#include <fmt/format.h>

#include "depends/field.h"
#include "depends/findings.h"
#include "depends/tracer.h"
#include "onnxray/plugin.h"
#include "onnxray/results/shapes.h"

namespace onnxray::analyses {
namespace {

void add_claims(const Value& output, const Source& source, const Reach& reach, SizeKnowledge& sizes,
                Dependence& result) {
  const Shape* shape = sizes.shape(output);
  const Value* only = &output;
  SpanAlgebra algebra(sizes, output.graph(), sizes.when_filled(output.graph(), {&only, 1}));
  for (size_t axis = 0; shape != nullptr && axis < shape->size(); ++axis) {
    try {
      const auto ends = algebra.ends(reach, *shape, axis);
      if (!ends) continue;
      Dependence::Claim claim{&output, axis, source.input, source.axis.value(), ends->first, ends->second};
      claim.field = field_of(claim, sizes);
      result.claims.push_back(std::move(claim));
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a division by a size of 0
    }
  }
}

void add_findings(const Value& output, const Tracer& tracer, SizeKnowledge& sizes, Dependence& result) {
  std::set<const Value*> listed;
  for (const Trace& trace : tracer.traces(output)) {
    const Source& source = tracer.sources()[trace.source];
    listed.insert(source.input);
    if (trace.reach) add_claims(output, source, *trace.reach, sizes, result);
    if (!source.axis || trace.mixed_at == Trace::never) continue;
    const Tracer::Step spread = trace.spread_at == Trace::never ? Tracer::Step{} : tracer.step(trace.spread_at);
    result.mixings.push_back(
        {&output, source.input, *source.axis, tracer.step(trace.mixed_at).node, spread.node, spread.lacks_rule});
  }
  Dependence::Independence independence{&output, {}};
  for (const Source& source : tracer.sources()) {
    if (listed.insert(source.input).second) independence.inputs.push_back(source.input);
  }
  if (!independence.inputs.empty()) result.independent.push_back(std::move(independence));
}

std::unique_ptr<AnalysisResult> analyze_dependence(AnalysisContext& context) {
  const ShapeInference& shapes = context.get<Shapes>().inference();
  const Graph& graph = context.model().graph();
  const double largest_score = context.option<double>("largest_score");
  if (!(largest_score > 0)) throw Error("largest_score must be positive");

  auto result = std::make_unique<DependenceFindings>(shapes);
  result->ranges = read_stated_ranges(context.option<TextMap>("ranges"), graph, shapes);
  SizeKnowledge sizes(context.model(), shapes);
  const Tracer tracer(context.registry(), context.model(), sizes, result->ranges, largest_score);
  result->index = sizes.index();
  std::set<const Value*> done;
  for (const Value* output : graph.outputs()) {
    if (done.insert(output).second) add_findings(*output, tracer, sizes, *result);
  }
  for (const Value* input : graph.inputs()) {
    const auto stated = result->ranges.find(input);
    if (stated == result->ranges.end()) continue;
    const ValueRange& range = stated->second;
    result->premises.push_back(
        fmt::format("that the numbers of {} are from {} to {}", input->name(), range.low, range.high));
  }
  result->has_open_mask = tracer.elements().has_met_masks() && !tracer.elements().has_proved_masks();
  if (tracer.elements().has_proved_masks()) {
    result->premises.push_back(fmt::format(
        "that masked values are finite, and attention scores are at most {:g} in magnitude", largest_score));
  }
  result->note_mixing_nodes();
  return result;
}

}  // namespace
}  // namespace onnxray::analyses

ONNXRAY_PLUGIN("depends", registry) {
  registry.analysis(onnxray::Dependence::name)
      .description("Which positions of each input a position of each output can depend on")
      .needs(onnxray::Shapes::name)
      .option("ranges", onnxray::TextMap{}, "What each input's numbers can be, as {attention_mask: \"1:1\"}")
      .option("largest_score", 1e30, "The largest magnitude of an attention score, which a mask must outweigh")
      .run(onnxray::analyses::analyze_dependence);
}
