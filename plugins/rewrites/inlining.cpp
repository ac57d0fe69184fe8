// Rewrites that put a body in the place of the node that runs it.

#include <algorithm>

#include "onnxray/flow/walk.h"
#include "rewrites.h"

namespace onnxray::rewrites {
namespace {

/// Whether each node of `body` means the same under the opsets of `model`.
bool fits_opsets(const RewriteContext& context, const Model& body, const Model& model) {
  for (const Graph* graph : body.graphs()) {
    for (const Node* node : graph->nodes()) {
      const auto imported = model.opsets().find(node->domain());
      if (imported == model.opsets().end() || imported->second == node->opset()) continue;
      if (body.find_function(*node) != nullptr) continue;
      const Operator* own = context.registry().find_operator(*node);
      if (own == nullptr || !own->opsets.contains(imported->second)) return false;
    }
  }
  return true;
}

bool has_initializers(const Model& model) {
  return std::ranges::any_of(model.graphs(), [](const Graph* graph) { return !graph->initializers().empty(); });
}

bool inline_call(RewriteContext& context, const Node& call) {
  Model& model = context.model();
  const Function* function = model.find_function(call);
  if (function == nullptr || !can_bypass(context, call)) return false;
  const Model body = model.expand(call);
  if (!fits_opsets(context, body, model)) {
    context.warn({"function " + in_quotes(function->name), "it is not inlined: its opsets are not the model's"});
    return false;
  }
  if (has_initializers(body)) allow_initializers(model);
  return bypass(context, call, model.edit(call.graph()).inline_graph(body.graph(), arguments_of(call), call));
}

/// Identity takes sequences and optionals only in later opsets than If gives them.
bool can_forward(const RewriteContext& context, const Node& node) {
  constexpr int first_opset_with_any_identity = 16;
  if (!can_bypass(context, node)) return false;
  return node.opset() >= first_opset_with_any_identity || std::ranges::all_of(node.outputs(), [&](const Value* output) {
           return output == nullptr || !output->is_output() || context[*output].type.is_tensor();
         });
}

}  // namespace

void inline_functions(RewriteContext& context) {
  if (context.model().functions().empty()) return;
  // Each sweep brings in the calls of the next level.
  while (true) {
    const size_t before = context.changes();
    for_each_node(context, [&](const Node& node) { return inline_call(context, node); });
    if (context.changes() == before) break;
  }
  if (context.changes() != 0) context.refresh_shapes();
}

void fold_if(RewriteContext& context) {
  for_each_node(context, [&](const Node& node) {
    if (!is_op(context, &node, "If") || !can_forward(context, node)) return false;
    const auto* branch = attribute_or<Graph*>(node, "then_branch", nullptr);
    const auto* other = attribute_or<Graph*>(node, "else_branch", nullptr);
    if (branch == nullptr || other == nullptr || !context[*node.input(0)].type.is_tensor()) return false;
    // A runtime infers a branch that is never taken too, and refuses the model if that fails.
    const bool may_take = context.shapes().may_run(*branch);
    const std::optional<Integers> condition = known_integers(context, node.input(0));
    const bool is_known = condition && condition->size() == 1;
    if (!is_known && may_take == context.shapes().may_run(*other)) return false;
    if (is_known ? condition->front() == 0 : !may_take) branch = other;
    if (!std::ranges::all_of(branch->inputs(), [](const Value* input) { return input->initializer() != nullptr; }) ||
        branch->outputs().size() != node.outputs().size())
      return false;
    Model& model = context.model();
    if (!branch->initializers().empty()) allow_initializers(model);
    model.edit(*branch).fix_initializers();
    context.refresh_shapes();
    return bypass(context, node, model.edit(node.graph()).inline_graph(*branch, {}, node));
  });
}

void remove_idle_loops(RewriteContext& context) {
  for_each_node(context, [&](const Node& node) {
    const auto* body = is_op(context, &node, "Loop") ? attribute_or<Graph*>(node, "body", nullptr) : nullptr;
    if (body == nullptr || context.shapes().may_run(*body) || !context.shapes().may_run(node.graph())) return false;
    if (!can_forward(context, node)) return false;
    std::vector<const Value*> results(node.inputs().begin() + std::min<ptrdiff_t>(std::ssize(node.inputs()), 2),
                                      node.inputs().end());
    std::vector<Tensor> stacks;
    for (const Value* output : node.outputs().subspan(results.size())) {
      const Shape* shape = shape_of(context, output);
      if (output != nullptr && output->is_used() &&
          (shape == nullptr || !std::ranges::all_of(*shape, &Dim::is_integer)))
        return false;
      Sizes sizes;
      for (const Dim& size : shape != nullptr ? *shape : Shape())
        sizes.push_back(size.is_integer() ? size.integer() : 0);
      stacks.emplace_back(shape != nullptr ? element_type_of(context, output) : ElementType::Float, std::move(sizes));
    }
    Model& model = context.model();
    allow_initializers(model);
    for (Tensor& stack : stacks)
      results.push_back(&model.edit(node.graph()).add_initializer(model.fresh_name("no_iterations"), std::move(stack)));
    return bypass(context, node, std::move(results));
  });
}

}  // namespace onnxray::rewrites
