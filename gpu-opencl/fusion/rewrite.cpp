#include "fusion/rewrite.h"

#include "onnxray/opkit/fusions.h"
#include "onnxray/shape_context.h"

namespace onnxray::opencl {
namespace {

constexpr const char* layers_rewrite = "fuse_opencl_layers";
constexpr const char* chains_rewrite = "fuse_opencl_chains";

void infer_chain(ShapeContext& node) {
  Shape shape = node.input(0).shape();
  for (size_t i = 1; i < node.input_count(); ++i) shape = node.broadcast(shape, node.input(i).shape());
  node.set_shape(0, std::move(shape));
}

void fuse_for_device(RewriteContext& context) {
  const rewrites::RoundingGuard rounding(context, rewrites::Steps::BeforeLayers);
  fusion::fuse_swish(context, rounding);
  fusion::fuse_attention(context, rounding);
  fusion::fuse_conv(context, rounding);
  fusion::fuse_linear(context, rounding);
  fusion::fuse_scale_shift(context, rounding);
  fusion::make_channels_last(context);
}

}  // namespace

void define_fusions(Registry& registry) {
  fusion::define_operators(registry);
  registry.op(fusion::domain, "Elementwise")
      .inputs(1, Operator::many)
      .outputs(1)
      .attributes({"formulas"})
      .typed_like(0)
      .deterministic()
      .may_overwrite(Positions::all())
      .shape(infer_chain);
  registry.rewrite(layers_rewrite).description("Fuses layers for the opencl backend").runs_last().run(fuse_for_device);
  registry.rewrite(chains_rewrite)
      .description("Fuses element-wise nodes for the opencl backend")
      .runs_last()
      .run(fuse_chains);
}

void rewrite_for_device(const Registry& registry, Model& model, const AnalysisSettings& settings) {
  Registry guarded = registry.clone();
  for (const Operator* own : registry.operators()) {
    const auto imported = model.opsets().find(own->domain);
    if (imported != model.opsets().end() &&
        registry.find_kernel("opencl", own->domain, own->name, imported->second) != nullptr)
      guarded.attach<rewrites::Opaque>(own->domain, own->name, true);
  }
  fusion::rewrite_for_backend(guarded, model, settings, layers_rewrite);
  rewrite_model(guarded, model, {chains_rewrite}, settings);
}

}  // namespace onnxray::opencl
