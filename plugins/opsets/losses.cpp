// The losses in terms of GatherElements and reductions.

#include "rules.h"

namespace onnxray::opsets {
namespace {

/// From the logarithms of the probabilities, in the type that they are computed in.
const Value* likelihood_loss(NodeEditor& edit, const Value* logarithms) {
  edit.rounds_otherwise();
  const ElementType stored = edit.type(edit.input(0));
  const ElementType type = working_type(stored);
  const Value* labels = edit.cast(edit.input(1), edit.type(edit.input(1)), ElementType::Int64);
  const Value* is_ignored = nullptr;
  if (edit.has("ignore_index")) {
    const Value* ignored = edit.integer_scalar(edit.integer("ignore_index", 0));
    is_ignored = edit.make("Equal", {labels, ignored});
    labels = edit.make("Where", {is_ignored, edit.integer_scalar(0), labels});
  }
  const auto counted = [&](const Value* terms) {
    return is_ignored != nullptr ? edit.make("Where", {is_ignored, edit.scalar(type, 0), terms}) : terms;
  };
  const auto total = [&](const char* reduction, const Value* terms) {
    return edit.make(reduction, {terms}, {{"keepdims", int64_t{0}}});
  };
  const Value* picked = edit.make("GatherElements", {logarithms, edit.unsqueeze(labels, {1})}, {{"axis", int64_t{1}}});
  const Value* loss = edit.make("Neg", {edit.squeeze(picked, {1})});
  const Value* weights = nullptr;
  if (edit.input(2) != nullptr) {
    weights = edit.make("Gather", {edit.cast(edit.input(2), stored, type), labels});
    loss = edit.make("Mul", {loss, weights});
  } else if (is_ignored != nullptr) {
    weights = edit.scalar(type, 1);
  }
  loss = counted(loss);
  const std::string reduction = edit.text("reduction", "mean");
  if (reduction == "sum") loss = total("ReduceSum", loss);
  if (reduction == "mean") {
    loss = weights == nullptr ? total("ReduceMean", loss)
                              : edit.make("Div", {total("ReduceSum", loss), total("ReduceSum", counted(weights))});
  }
  return edit.cast(loss, type, stored);
}

}  // namespace

void add_losses(Decompositions& rules) {
  rules["NegativeLogLikelihoodLoss"] = [](NodeEditor& edit) {
    edit.replace({likelihood_loss(edit, widened(edit, 0))});
  };
  rules["SoftmaxCrossEntropyLoss"] = [](NodeEditor& edit) {
    const Value* logarithms = softmax_over(edit, {1}, true);
    edit.replace({likelihood_loss(edit, logarithms), narrowed(edit, logarithms, 1)});
  };
}

}  // namespace onnxray::opsets
