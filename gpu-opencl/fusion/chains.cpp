// Each element-wise node takes in those that compute its inputs for it alone.

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "fusion/rewrite.h"
#include "onnxray/flow/stages.h"
#include "onnxray/opkit/fusions.h"
#include "operators/formulas.h"

namespace onnxray::opencl {
namespace {

constexpr size_t most_links = 12;
constexpr size_t most_link_inputs = 4;

class ChainFinder {
 public:
  explicit ChainFinder(RewriteContext& context)
      : context_(context), rounding_(context, rewrites::Steps::BeforeLayers), order_(context.model()) {
    const Stages stages(context.registry(), context.model(), {.knows_shape = [](const Node&, size_t) { return true; }});
    for (const Node* node : rewrites::all_nodes(context.model())) {
      order_[*node] = node->index();  // which would count the nodes again after each edit
      const Operator* definition = context.registry().find_operator(*node);
      if (definition == nullptr || stages[*node] != Stage::Data) continue;
      if (auto formula = link_formula({*node, *definition})) formulas_[node] = std::move(*formula);
    }
  }

  void fuse_into(const Node& last) {
    if (last.is_removed() || !formulas_.contains(&last)) return;
    std::vector<const Node*> links = {&last};
    for (size_t i = 0; i < links.size(); ++i) {
      for (const Value* input : links[i]->inputs()) {
        if (links.size() < most_links && may_join(input, links)) links.push_back(input->producer());
      }
    }
    if (links.size() == 1) return;
    std::ranges::sort(links, {}, [&](const Node* link) { return order_[*link]; });
    replace(links);
  }

 private:
  /// Nothing unless all inputs and the result are floats of one type, which broadcast as in numpy.
  [[nodiscard]] std::optional<std::string> link_formula(const NodeContext& node) const {
    constexpr int numpy_broadcasting_opset = 7;
    const ElementType type = rewrites::element_type_of(context_, node.node().output(0));
    const bool is_early = node.node().domain().empty() && node.opset() < numpy_broadcasting_opset;
    const bool has_own_shape_rule =
        node.input_count() > 1 && (!node.node().domain().empty() || node.node().op_type() == "CastLike");
    const auto fits = [&](const Value* input) {
      const Shape* shape = rewrites::shape_of(context_, input);
      const bool is_limit = node.node().op_type() == "Clip" && input != node.node().input(0);
      return shape != nullptr && rewrites::element_type_of(context_, input) == type && (!is_limit || shape->empty());
    };
    if (!fusion::is_standard(node.definition()) ||
        !rewrites::is_op(context_, &node.node(), {node.node().domain(), node.node().op_type()}) ||
        !is_among(type, Types::Floats) || is_early || has_own_shape_rule || node.input_count() > most_link_inputs ||
        node.input_count() == 0 || !std::ranges::all_of(node.node().inputs(), fits)) {
      return {};
    }
    return formula_of(node, {std::vector(node.input_count(), type), type,
                             rewrites::constant_scalar(context_, node.node().input(1), node.node().input(0))});
  }

  /// A value that is broadcast later stays apart, as it would be computed many times over. So does one of a
  /// narrow type whose rounding matters, as a chain computes in float.
  [[nodiscard]] bool may_join(const Value* value, const std::vector<const Node*>& links) const {
    const auto is_link = [&](const Node* node) { return std::ranges::count(links, node) != 0; };
    return formulas_.contains(value->producer()) && !is_link(value->producer()) && !value->is_output() &&
           &value->graph() == &links[0]->graph() &&
           std::ranges::all_of(value->uses(), [&](const Use& use) { return is_link(use.node); }) &&
           rewrites::same_shape(context_, *links[0], value, links[0]->output(0)) &&
           (rounding_.allows(*value->producer()) || rewrites::element_type_of(context_, value) == ElementType::Float);
  }

  void replace(const std::vector<const Node*>& links) {
    std::vector<const Value*> operands;
    for (const Node* link : links) {
      for (const Value* input : link->inputs()) {
        if (std::ranges::count(links, input->producer()) + std::ranges::count(operands, input) == 0)
          operands.push_back(input);
      }
    }
    const std::vector<ValueRef> inputs(operands.begin(), operands.end());
    std::vector<std::string> formulas;
    for (const Node* link : links) {
      std::vector<std::string> names;
      for (const Value* input : link->inputs()) {
        names.push_back(fmt::format("${}", std::ranges::find(operands, input) - operands.begin()));
      }
      formulas.push_back(with_operands(formulas_.at(link), names));
      operands.push_back(link->output(0));
    }
    Model& model = context_.model();
    formulas_.erase(links.back());
    rewrites::become(model, *links.back(), fusion::fused_operator(model, "Elementwise"), inputs,
                     {{"formulas", formulas}});
  }

  RewriteContext& context_;
  rewrites::RoundingGuard rounding_;
  NodeMap<size_t> order_;
  std::unordered_map<const Node*, std::string> formulas_;
};

}  // namespace

void fuse_chains(RewriteContext& context) {
  ChainFinder finder(context);
  const std::vector<const Node*> nodes = rewrites::all_nodes(context.model());
  std::for_each(nodes.rbegin(), nodes.rend(), [&](const Node* node) { finder.fuse_into(*node); });
}

}  // namespace onnxray::opencl
