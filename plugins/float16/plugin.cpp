// The rewrite `float16`: gathers ranges and samples, and runs the steps.

#include "onnxray/plugin.h"

#include <fmt/format.h>

#include <algorithm>

#include "float16/steps.h"
#include "onnxray/flow/stages.h"
#include "onnxray/input_folder.h"
#include "onnxray/rewrite/matching.h"
#include "onnxray/tools/compare.h"

namespace onnxray::float16 {
namespace {

AnalysisSettings settings_for_precision(const RewriteContext& context) {
  AnalysisSettings settings;
  settings.options["shape"]["unknown_operators"] = std::string("warn");
  settings.options["precision"]["ranges"] = context.option<TextMap>("ranges");
  for (const InputSignature::Axis& axis : context.shapes().inputs().axes()) {
    if (axis.range != InputSignature::Axis().range) settings.dims[axis.own_name] = axis.range;
  }
  return settings;
}

void run(RewriteContext& context) {
  const Registry& registry = context.registry();
  Model& model = context.model();
  const double tolerance = context.option<double>("tolerance");
  if (!(tolerance >= 0)) throw Error("its tolerance cannot be negative");
  if (!rewrites::can_write(context, "Cast") || rewrites::opset_for(context, "Cast") < 6 ||
      rewrites::refers_to_its_graph(model))
    throw Error("it needs the standard Cast of opset 6 or later, and a model without a Gradient");

  // A clone has the same ids, so what is found about it holds for the model.
  const Model original = model.clone();
  Analyses analyses(registry, original, settings_for_precision(context));
  std::vector<Inputs> samples;
  if (const auto* given = analyses.find<Samples>()) samples = given->runs;
  if (const auto& folder = context.option<std::string>("inputs"); !folder.empty())
    samples.push_back(read_input_folder(folder, original.graph()));

  const auto& proved = analyses.get<Precision>();
  std::unique_ptr<Precision> sampled;
  std::vector<Diagnostic> warnings;
  for (const Inputs& sample : samples) sampled = (sampled ? *sampled : proved).with_sample(sample, warnings);
  for (Diagnostic& warning : warnings) context.warn(std::move(warning));
  if (samples.empty()) {
    context.warn(
        {"", "without data, only weights and what is proved to fit become float16, and the error is not measured"});
  }

  const Safety safety = find_safety(context, sampled ? *sampled : proved);
  convert(context, safety, choose_nodes(context, safety));
  context.refresh_shapes();
  model.graph().metadata().erase(error_key);
  if (samples.empty()) return;
  const auto is_repeatable = [&](const Node* node) { return is_deterministic(registry, *node); };
  if (!std::ranges::all_of(original.graph().nodes(), is_repeatable))
    return context.warn({"", "the error of float16 is not measured, as the model draws random numbers"});
  const double error = measure_error(registry, model, original, samples, tolerance);
  model.graph().metadata().set(error_key, fmt::format("{:.2g}", error));
}

}  // namespace
}  // namespace onnxray::float16

ONNXRAY_PLUGIN("float16", registry) {
  onnxray::float16::attach_support(registry);
  registry.rewrite("float16")
      .description("Stores weights and values in float16 where ranges or data show that to be safe")
      .path("inputs", "A folder of input_N.pb files to run the model on")
      .option("ranges", onnxray::TextMap{}, "What each input's numbers can be, as {image: \"0:1\"}")
      .option("tolerance", onnxray::tools::usual_tolerance(onnxray::ElementType::Float16),
              "The error allowed on the data, as a share of an output's largest value")
      .option("behind_layers", false, "Change rounding that reaches a discontinuity only through a trained layer")
      .runs_last()
      .run(onnxray::float16::run);
}
