#include "fusion.h"

#include <algorithm>
#include <unordered_map>

#include "onnxray/opkit/fusions.h"
#include "onnxray/rewrite/decomposition.h"
#include "operators/formulas.h"
#include "support.h"

namespace onnxray::gpu {
namespace {

/// Joins operators whose inputs and result are floats of one type.
void fuse_formulas(RewriteContext& context, const rewrites::RoundingGuard& rounding) {
  const auto most_inputs = static_cast<size_t>(context.option<int64_t>("most_inputs"));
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
  const rewrites::RoundingGuard rounding(context, rewrites::Discontinuities::BeforeLayers);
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

void decompose_for_device(const Definition& backend, RewriteContext& context) {
  rewrites::decompose(context, [&](const Node& node, const ShapeInference& shapes) {
    const Operator* definition = context.registry().find_operator(node);
    if (definition == nullptr || needs_no_kernel(*definition)) return true;
    if (context.registry().find_kernel(backend.name, node.domain(), node.op_type(), node.opset()) != nullptr)
      return true;
    const Implementation* own = backend.implementations.find(node.domain(), node.op_type());
    if (own == nullptr || fusion::is_redefined(*definition)) return false;
    const NodeTypes types(node, shapes);
    return !refusal_of(*own, backend.language, Query(node, *definition, types.inputs, types.outputs));
  });
}

}  // namespace

void define_rewrites(Registry& registry, const std::shared_ptr<const Definition>& backend) {
  const std::string& name = backend->name;
  fusion::define_operators(registry);
  registry.rewrite("decompose_for_" + name)
      .description("Spells out the operators that the " + name + " backend lacks")
      .runs_last()
      .run([backend](RewriteContext& context) { decompose_for_device(*backend, context); });
  registry.rewrite("widen_for_" + name)
      .description("Has the " + name + " backend compute float16 and bfloat16 in float")
      .runs_last()
      .run(fusion::widen_narrow_floats);
  registry.rewrite("fuse_for_" + name)
      .description("The fusions and layouts of the " + name + " backend")
      .option("most_inputs", int64_t{5}, "Of a chain of element-wise nodes")
      .runs_last()
      .run(fuse_for_device);
}

void rewrite_for_device(const std::string& backend, const DeviceRules& rules, const Registry& registry, Model& model,
                        const AnalysisSettings& settings) {
  Registry guarded = registry.clone();
  for (const Operator* own : registry.operators()) {
    const auto imported = model.opsets().find(own->domain);
    if (imported != model.opsets().end() &&
        registry.find_kernel(backend, own->domain, own->name, imported->second) != nullptr)
      guarded.attach<rewrites::Opaque>(own->domain, own->name, true);
  }
  std::vector<std::string> own = {"decompose_for_" + backend};
  // Floats that are stored as halves would lack the range of a bfloat16.
  if (rules.precision == ElementType::Float) own.push_back("widen_for_" + backend);
  own.push_back("fuse_for_" + backend);
  fusion::rewrite_for_backend(guarded, model, settings, own,
                              {{"most_inputs", static_cast<int64_t>(rules.most_inputs)}});
}

}  // namespace onnxray::gpu
