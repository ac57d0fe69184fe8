#include "fusion/rewrite.h"

#include <algorithm>
#include <unordered_map>

#include "onnxray/opkit/fusions.h"
#include "operators/formulas.h"

namespace onnxray::opencl {
namespace {

constexpr const char* widening_rewrite = "widen_for_opencl";
constexpr const char* own_rewrite = "fuse_for_opencl";

/// Joins operators whose inputs and result are floats of one type.
void fuse_formulas(RewriteContext& context, const rewrites::RoundingGuard& rounding) {
  constexpr size_t most_inputs = 16;
  std::unordered_map<const Node*, std::string> known;
  const auto takes = [&](const NodeContext& node) {
    const ElementType type = rewrites::element_type_of(context, node.node().output(0));
    const auto fits = [&](const Value* input) { return rewrites::element_type_of(context, input) == type; };
    if (!is_among(type, Types::Floats) || !std::ranges::all_of(node.node().inputs(), fits)) return false;
    const std::optional<double> exponent =
        rewrites::constant_scalar(context, node.node().input(1), node.node().input(0));
    known[&node.node()] = formula_of(node, {std::vector(node.input_count(), type), type, exponent}).value_or("");
    return !known[&node.node()].empty() && node.input_count() <= most_inputs;
  };
  const auto describe = [&](const fusion::ElementChain& chain) -> std::vector<Attribute> {
    std::vector<std::string> formulas;
    for (const auto& [link, operands] : chain.links) {
      std::vector<std::string> names;
      for (const int64_t operand : operands) names.push_back('$' + std::to_string(operand));
      formulas.push_back(with_operands(known.at(link), names));
    }
    return {{"formulas", formulas}};
  };
  fusion::fuse_chains(context, rounding, {takes, describe, most_inputs});
}

void fuse_for_device(RewriteContext& context) {
  const rewrites::RoundingGuard rounding(context, rewrites::Steps::BeforeLayers);
  fusion::fuse_swish(context, rounding);
  fusion::fuse_attention(context, rounding);
  fusion::fuse_conv(context, rounding);
  fusion::fuse_linear(context, rounding);
  fusion::fuse_integer_linear(context, rounding);
  fusion::fuse_integer_conv(context, rounding);
  fusion::fuse_scale_shift(context, rounding);
  fuse_formulas(context, rounding);
  fusion::make_channels_last(context);
}

}  // namespace

void define_fusions(Registry& registry) {
  fusion::define_operators(registry);
  registry.rewrite(widening_rewrite)
      .description("Has the opencl backend compute float16 and bfloat16 in float")
      .runs_last()
      .run(fusion::widen_narrow_floats);
  registry.rewrite(own_rewrite)
      .description("The fusions and layouts of the opencl backend")
      .runs_last()
      .run(fuse_for_device);
}

void rewrite_for_device(const Registry& registry, Model& model, const AnalysisSettings& settings,
                        ElementType precision) {
  Registry guarded = registry.clone();
  for (const Operator* own : registry.operators()) {
    const auto imported = model.opsets().find(own->domain);
    if (imported != model.opsets().end() &&
        registry.find_kernel("opencl", own->domain, own->name, imported->second) != nullptr)
      guarded.attach<rewrites::Opaque>(own->domain, own->name, true);
  }
  std::vector<std::string> own = {own_rewrite};
  // Floats that are stored as halves would lack the range of a bfloat16.
  if (precision == ElementType::Float) own.insert(own.begin(), widening_rewrite);
  fusion::rewrite_for_backend(guarded, model, settings, own);
}

}  // namespace onnxray::opencl
