// Spelled-out attention into the backends' operator.

#include "chain.h"
#include "onnxray/opkit/spelled_attention.h"

namespace onnxray::fusion {
namespace {

using namespace rewrites;

bool fuse_heads(const Match& match) {
  const RewriteContext& context = match.context();
  const Node& root = match.root();
  std::optional<AttentionOperands> found = attention_operands(match, match["scores"]);
  if (!found) return false;
  auto& [operands, scale] = *found;
  const Shape& whole = *match.shape("weights");
  for (size_t index = 0; index < operands.size(); ++index) {
    Heads& heads = operands[index];
    const Shape& own = *shape_of(context, heads.value);
    if (!same_size(context, root, own[0], whole[0]) || !same_size(context, root, own[1], whole[1])) return false;
    heads = trace_back(context, heads, static_cast<Role>(index));
    scale *= heads.factor;
  }
  if (!holds_in_full(ElementType::Float, scale)) return false;

  Model& model = context.model();
  std::vector<ValueRef> inputs;
  Sizes heads_second;
  for (const Heads& heads : operands) {
    const Value* value = heads.value;
    if (!heads.is_direct()) {
      const std::string name = model.fresh_name(value->name() + "_transposed");
      value = model.edit(root.graph())
                  .add_node(transpose_operator(context), {value}, {name}, {{"perm", heads.axes}}, &root)
                  .output(0);
    }
    inputs.emplace_back(value);
    heads_second.push_back(heads.axes[1] == 1 ? 1 : 0);
  }
  inputs.emplace_back(match["mask"]);
  heads_second.push_back(match["y"] == root.output(0) ? 1 : 0);
  become(model, root, fused_operator(model, "Attention"), inputs,
         {{"scale", static_cast<float>(scale)},
          {"zero_nan", int64_t{match["cleaned"] != nullptr ? 1 : 0}},
          {"heads_second", heads_second}});
  return true;
}

}  // namespace

void fuse_attention(RewriteContext& context, const RoundingGuard& rounding) {
  attention_pattern("Add(scores, mask) | scores", "Transpose<perm=[0, 2, 1, 3]>(y) | y")
      .where("shape(scores) == shape(weights) and (is_absent(mask) or rank(mask) >= 0)")
      .replace(fuse_heads)
      .apply(context, rounding);
}

}  // namespace onnxray::fusion
