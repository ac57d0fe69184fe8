#include "onnxray/plugin.h"

#include <algorithm>

#include "conversion.h"
#include "onnxray/rewrite/turns.h"
#include "target.h"

namespace onnxray::opsets {
namespace {

/// Raises at once, so that the other rewrites can use the new operators. Lowers or refuses only when they are done, as
/// they may remove what is in the way.
void set_opset(RewriteContext& context) {
  const int64_t version = context.option<int64_t>("version");
  const int goal = static_cast<int>(std::clamp<int64_t>(version, 0, std::numeric_limits<int>::max()));
  const auto imported = context.model().opsets().find("");
  const int start = imported != context.model().opsets().end() ? imported->second : -1;
  if (start == goal || (goal < start && rewrites::waits_for_others(context))) return;
  if (const std::optional<Diagnostic> refusal = why_not_convertible(context, goal)) {
    if (rewrites::waits_for_others(context)) return;
    throw Error(*refusal);
  }
  Draft draft(context, context.model());
  convert(draft, goal);
  context.count_change();
  context.refresh_shapes();
}

}  // namespace
}  // namespace onnxray::opsets

ONNXRAY_PLUGIN("opsets", registry) {
  constexpr std::string_view ignore_steps = "Decompose a node even if its rounding reaches a step such as Floor";
  registry.rewrite("set_opset")
      .description("Converts the model to another opset of ai.onnx, or refuses it")
      .option("version", int64_t{0}, "The opset, from 11 on")
      .option("ignore_steps", false, ignore_steps)
      .run(onnxray::opsets::set_opset);
  registry.rewrite("fit_target")
      .description("Rewrites what a runtime's profile refuses, or refuses the model")
      .option("target", std::string(), "An installed profile, or the path of one from the working directory")
      .option("keep_opset", false, "Stay in the model's opset, even if the target wants another")
      .option("ignore_steps", false, ignore_steps)
      .runs_last()
      .run(onnxray::opsets::fit_target);
}
