#include "onnxray/plugin.h"

#include <algorithm>

#include "conversion.h"
#include "onnxray/rewrite/turns.h"
#include "schemas.h"
#include "target.h"

namespace onnxray::opsets {
namespace {

/// Raises at once, so that the other rewrites can use the new operators. Lowers or refuses only when they are done, as
/// they may remove what is in the way.
void set_opset(RewriteContext& context) {
  const int64_t version = context.option<int64_t>("version");
  const int goal = static_cast<int>(std::clamp<int64_t>(version, 0, std::numeric_limits<int>::max()));
  Draft draft = draft_of(context);
  if (goal == draft.opset() && goal != 0) return;
  if (goal < draft.opset() && rewrites::waits_for_others(context)) return;
  if (const std::optional<Diagnostic> refusal = convert(draft, goal)) {
    if (rewrites::waits_for_others(context)) return;
    throw Error(*refusal);
  }
  context.count_change();
  context.refresh_shapes();
}

void attach_decompositions(Registry& registry) {
  Decompositions rules;
  for (const auto add :
       {add_elementwise, add_layers, add_movement, add_attention, add_einsum, add_quantization, add_losses, add_images})
    add(rules);
  for (const auto& [key, rule] : rules) {
    const size_t dot = key.rfind('.');
    const bool is_onnx = dot == std::string::npos;
    const Rule checked = [rule = rule](NodeEditor& edit) {
      // A plugin may define a name for the opsets that lack it.
      require(rewrites::is_standard(*edit.registry().find_operator(edit.node)), "");
      rule(edit);
    };
    registry.attach<rewrites::Decomposition>(is_onnx ? "" : key.substr(0, dot), key.substr(dot + 1), checked,
                                             {is_onnx ? oldest_target_opset : 0});
  }
}

}  // namespace
}  // namespace onnxray::opsets

ONNXRAY_PLUGIN("opsets", registry) {
  onnxray::opsets::attach_decompositions(registry);
  constexpr std::string_view ignore_discontinuities =
      "Decompose a node even if its rounding reaches a discontinuity such as Floor";
  registry.rewrite("replace_deprecated")
      .description("Upsample into Resize, Scatter into ScatterElements")
      .by_default()
      .run(onnxray::opsets::replace_deprecated);
  registry.rewrite("set_opset")
      .description("Converts the model to another opset of ai.onnx, or refuses it")
      .option("version", int64_t{0}, "The opset, from 11 on")
      .option("ignore_discontinuities", false, ignore_discontinuities)
      .run(onnxray::opsets::set_opset);
  registry.rewrite("fit_target")
      .description("Rewrites what a runtime's profile refuses, or refuses the model")
      .path("target", "An installed profile, or the path of one", onnxray::tools::Target::installed_names())
      .option("keep_opset", false, "Stay in the model's opset, even if the target wants another")
      .option("ignore_discontinuities", false, ignore_discontinuities)
      .runs_last()
      .run(onnxray::opsets::fit_target);
}
