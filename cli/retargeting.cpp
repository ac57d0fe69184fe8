#include "retargeting.h"

#include <algorithm>

#include "given_inputs.h"
#include "onnxray/rewrite/float16.h"
#include "onnxray/tools/compare.h"

namespace onnxray::cli {
namespace {

bool runs_float16(const Workspace& workspace) {
  return std::ranges::count(workspace.pipeline.rewrites(workspace.registry), "float16") != 0;
}

TextMap free_axes(const Arguments& arguments) {
  TextMap given;
  for (const auto& [axis, name] : arguments.pairs("--free", "INPUT:AXIS=NAME")) {
    if (axis.find(':') == std::string::npos)
      throw UsageError{"--free takes INPUT:AXIS=NAME, but " + in_quotes(axis) + " has no axis"};
    if (!given.emplace(axis, name).second) throw UsageError{"--free names " + in_quotes(axis) + " twice"};
  }
  return given;
}

void add_float16_data(const Arguments& arguments, Workspace& workspace) {
  Analyses analyses(workspace.registry, workspace.model, workspace.pipeline.settings);
  if (const auto sample = given_sample(arguments, analyses)) float16::give_samples(workspace.registry, {*sample});
}

}  // namespace

std::vector<Parameter> retargeting_parameters() {
  return {option("--opset", "N", "Convert the model to this opset of ai.onnx, from 11 on"),
          option("--target", "NAME|FILE", "Rewrite what this runtime's profile refuses, as `check --target` lists it"),
          flag("--ignore-discontinuities",
               "With those two: decompose a node even if its rounding reaches a discontinuity such as Floor"),
          repeated("--free", "INPUT:AXIS=NAME", "Turn that fixed axis into a named dimension"),
          flag("--float16", "Use float16 wherever --range or the given inputs show it to be safe"),
          range_parameter()};
}

void retarget(const Arguments& arguments, Workspace& workspace) {
  Retargeting goal{.free_axes = free_axes(arguments),
                   .float16 = arguments.has("--float16"),
                   .ignore_discontinuities = arguments.has("--ignore-discontinuities")};
  if (arguments.has("--opset")) goal.opset = arguments.integer("--opset", 1);
  if (arguments.has("--target")) goal.target = arguments.text("--target");
  Pipeline& pipeline = workspace.pipeline;
  pipeline.retarget(goal);
  if (!runs_float16(workspace)) {
    if (arguments.has("--range")) throw UsageError{"--range needs --float16"};
    return;
  }
  Options& options = pipeline.settings.options["float16"];
  add_stated_ranges(arguments, options);
  if (arguments.has("--tolerance")) options["tolerance"] = arguments.number("--tolerance");
  add_float16_data(arguments, workspace);
}

double prepare_tolerance(const Arguments& arguments, const Workspace& workspace) {
  if (arguments.has("--tolerance")) return arguments.number("--tolerance");
  return tools::usual_tolerance(runs_float16(workspace) ? ElementType::Float16 : ElementType::Float);
}

std::optional<double> float16_error(const Model& model, const RewriteReport& report) {
  const auto text = model.graph().metadata().find(float16::error_key);
  if (!text || std::ranges::count(report.lines, "float16", &RewriteReport::Line::rewrite) == 0) return std::nullopt;
  double error = 0;
  return read_number(std::string(*text), error) ? std::optional(error) : std::nullopt;
}

}  // namespace onnxray::cli
