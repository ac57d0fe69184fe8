#include "onnxray/plugin.h"

#include "rewrites.h"

ONNXRAY_PLUGIN("rewrites", registry) {
  using namespace onnxray::rewrites;
  const auto add = [&](std::string_view name, void (*run)(onnxray::RewriteContext&), std::string_view description) {
    const bool edits_nodes = run != bind_dims && run != declare_shapes && run != discard_shapes;
    return registry.rewrite(name).description(description).run([=](onnxray::RewriteContext& context) {
      if (!edits_nodes || !refers_to_its_graph(context.model())) return run(context);
      context.warn({"", "the nodes stay as they are, since a Gradient refers to them"});
    });
  };
  constexpr std::string_view older_opsets = "Where the opset lacks the operator, use that of ONNX Runtime";
  constexpr std::string_view behind_layers =
      "Change rounding that reaches a discontinuity only through a trained layer";
  constexpr int64_t mebibyte = int64_t{1} << 20;

  add("discard_shapes", discard_shapes, "Drops the declared shapes of intermediate values");
  add("inline_functions", inline_functions, "Replaces calls of local functions with their bodies").by_default();
  add("bind_dims", bind_dims, "Writes the stated sizes into the inputs, and puts stated values in their place")
      .by_default();
  add("fold_if", fold_if, "Replaces an If whose condition is proved with that branch").by_default();
  add("remove_idle_loops", remove_idle_loops, "Replaces a Loop whose body never runs with its first values")
      .by_default();
  add("spell_out_sizes", spell_out_sizes, "Rewrites a Resize or pooling whose size onnx's own inference gets wrong")
      .by_default();
  add("fold_shapes", fold_shapes, "Replaces shape arithmetic whose value is proved with a constant").by_default();
  add("fold_constants", fold_constants, "Computes nodes whose inputs are all constant")
      .option("max_bytes", mebibyte, "The most that a result may take, unless it replaces constants as large")
      .option("behind_layers", false, behind_layers)
      .by_default();
  add("remove_no_ops", remove_no_ops, "Removes Identity, Dropout and other nodes that change nothing").by_default();
  add("remove_expands", remove_expands, "Removes an Expand whose reader broadcasts anyway").by_default();
  add("shrink_shapes", shrink_shapes, "Shortens shape arithmetic over dimensions that stay symbolic").by_default();
  add("unflatten_gemm", unflatten_gemm, "Reshape, Gemm, Reshape into MatMul and Add").by_default();
  add("merge_reshapes", merge_reshapes, "Merges chains of Reshape, Flatten, Squeeze and Unsqueeze").by_default();
  add("merge_transposes", merge_transposes, "Merges chains of Transpose").by_default();
  add("merge_slices", merge_slices, "Merges chains of Slice, and Slices that share out an axis into Split")
      .by_default();
  add("merge_casts", merge_casts, "Skips a Cast that loses nothing in front of another").by_default();
  add("merge_initializers", merge_initializers, "Keeps one of several equal initializers").by_default();
  add("merge_nodes", merge_nodes, "Keeps one of several nodes that compute the same").by_default();
  add("fuse_conv_pad", fuse_conv_pad, "A Pad with zeros into the Conv behind it").by_default();
  add("fuse_conv_batch_norm", fuse_conv_batch_norm, "BatchNormalization into the Conv before it").by_default();
  add("fuse_group_norm", fuse_group_norm, "Reshape, InstanceNormalization, Reshape into GroupNormalization");
  add("fuse_layer_norm", fuse_layer_norm, "Its spelled-out form into LayerNormalization")
      .option("runtime_operators", false, older_opsets)
      .option("behind_layers", false, behind_layers)
      .by_default();
  add("fuse_rms_norm", fuse_rms_norm, "Its spelled-out form into RMSNormalization")
      .option("runtime_operators", false, older_opsets)
      .option("behind_layers", false, behind_layers)
      .by_default();
  add("fuse_gelu", fuse_gelu, "Its spelled-out forms, with Erf or Tanh, into Gelu")
      .option("runtime_operators", false, older_opsets)
      .option("behind_layers", false, behind_layers)
      .by_default();
  add("fuse_rotary_embedding", fuse_rotary_embedding, "Its spelled-out form into RotaryEmbedding");
  add("fuse_attention", fuse_attention, "Its spelled-out form into Attention")
      .option("finite_scores", false, "The scores are never NaN, or beyond 1e22, so a Where that hides some may go");
  add("fuse_scale", fuse_scale, "A constant factor into the weights of the MatMul, Gemm or Conv before it")
      .option("max_bytes", 16 * mebibyte, "Larger weights stay as they are")
      .by_default();
  add("fuse_bias", fuse_bias, "A constant term into the bias of the Gemm or Conv before it").by_default();
  add("merge_reciprocals", merge_reciprocals, "A product with the reciprocal of a square root into Div").by_default();
  add("remove_dead", remove_dead, "Removes nodes, initializers and functions that nothing uses").by_default();
  add("localize_weights", localize_weights,
      "Moves a weight into the subgraphs of a generation loop, unless all read it")
      .by_default();
  add("tie_weights", tie_weights, "Replaces the transposed copy of a weight with a Transpose").runs_last().by_default();
  add("guard_reshapes", guard_reshapes, "Keeps ONNX Runtime from putting a -1 beside an empty axis in a Reshape")
      .runs_last()
      .by_default();
  add("declare_shapes", declare_shapes, "Writes the type and shape of every value")
      .option("intermediates", true, "Also those of values that are no output of the model")
      .option("residuals_apart", true, "Spell sizes so that ONNX Runtime makes no new SkipLayerNormalization")
      .runs_last()
      .by_default();
}
