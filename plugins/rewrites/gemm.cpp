// Gemm takes only matrices, so exporters flatten the leading axes around it. MatMul needs neither Reshape.

#include <algorithm>

#include "onnxray/rewrite/editing.h"
#include "onnxray/rewrite/rounding_guard.h"
#include "rewrites.h"

namespace onnxray::rewrites {
namespace {

constexpr int first_opset_with_plain_add = 7;

bool is_plain_product(const Node& gemm) {
  return attribute_or(gemm, "alpha", 1.0F) == 1 && attribute_or(gemm, "beta", 1.0F) == 1 &&
         attribute_or<int64_t>(gemm, "transA", 0) == 0 && attribute_or<int64_t>(gemm, "transB", 0) == 0;
}

bool unflatten(RewriteContext& context, const RoundingGuard& rounding, const Node& gemm) {
  if (!is_op(context, &gemm, "Gemm") || gemm.opset() < first_opset_with_plain_add) return false;
  const Node* before = made_by(context, gemm.input(0), "Reshape");
  const Node* after = only_reader(context, gemm.output(0), "Reshape");
  if (before == nullptr || after == nullptr || !is_plain_product(gemm)) return false;
  const Shape* from = shape_of(context, before->input(0));
  const Shape* weights = shape_of(context, gemm.input(1));
  const Shape* to = shape_of(context, after->output(0));
  const Value* bias = gemm.input(2);
  if (from == nullptr || weights == nullptr || to == nullptr || from->empty() || weights->size() != 2 ||
      from->size() != to->size() ||
      (bias != nullptr && (shape_of(context, bias) == nullptr || shape_of(context, bias)->size() > 1))) {
    return false;
  }
  const auto same = [&](const Dim& a, const Dim& b) { return same_size(context, gemm, a, b); };
  if (!same(from->back(), weights->front()) || !same(to->back(), weights->back()) ||
      !std::equal(from->begin(), from->end() - 1, to->begin(), same) || !rounding.allows(*after)) {
    return false;
  }
  Model& model = context.model();
  const std::vector<ValueRef> factors = {before->input(0), gemm.input(1)};
  if (bias == nullptr) {
    become(model, *after, "MatMul", factors);
    return true;
  }
  const std::string name = model.fresh_name(after->output(0)->name() + "_product");
  Node& product = model.edit(gemm.graph()).add_node("MatMul", factors, {name}, {}, after);
  product.set_name(gemm.name());
  become(model, *after, "Add", {product.output(0), bias});
  return true;
}

}  // namespace

void unflatten_gemm(RewriteContext& context) {
  const RoundingGuard rounding(context);
  for_each_node(context, [&](const Node& node) { return unflatten(context, rounding, node); });
}

}  // namespace onnxray::rewrites
