// Each element-wise node takes in those that compute its inputs for it alone.

#include <algorithm>
#include <unordered_map>

#include "chain.h"
#include "onnxray/flow/stages.h"
#include "onnxray/opkit/broadcasting.h"

namespace onnxray::fusion {
namespace {

using namespace rewrites;

class ChainFinder {
 public:
  ChainFinder(RewriteContext& context, const RoundingGuard& rounding, const ChainRules& rules)
      : context_(context), rounding_(rounding), rules_(rules), order_(context.model()) {
    const Stages stages(context.registry(), context.model(), {.knows_shape = [](const Node&, size_t) { return true; }});
    for (const Node* node : all_nodes(context.model())) {
      order_[*node] = node->index();  // which would count the nodes again after each edit
      if (stages[*node] == Stage::Data && may_be_link(*node)) candidates_[node] = rounding_of(*node);
    }
  }

  void fuse_into(const Node& last) {
    constexpr size_t most_links = 16;
    if (last.is_removed() || !candidates_.contains(&last)) return;
    std::vector<const Node*> links = {&last};
    Rounding rounding = candidates_.at(&last);
    for (size_t i = 0; i < links.size(); ++i) {
      for (const Value* input : links[i]->inputs()) {
        if (links.size() == most_links || !may_join(input, links)) continue;
        const Rounding own = candidates_.at(input->producer());
        links.push_back(input->producer());
        if (inputs_of(links).size() > rules_.most_inputs ||
            (own != rounding && std::min(own, rounding) != Rounding::Absent)) {
          links.pop_back();
        } else {
          rounding = std::max(own, rounding);
        }
      }
    }
    if (links.size() == 1) return;
    std::ranges::sort(links, {}, [&](const Node* link) { return order_[*link]; });
    replace(links, rounding == Rounding::Matters ? "Piecewise" : "Elementwise");
  }

 private:
  /// Of a node's inputs. A chain says that of all its inputs at once, so its links must agree.
  enum class Rounding { Absent, IsFree, Matters };

  [[nodiscard]] Rounding rounding_of(const Node& node) const {
    const Operator& definition = *context_.registry().find_operator(node);
    const bool passes_on = rounding_.allows(node) && is_floating(rewrites::element_type_of(context_, node.output(0)));
    Rounding found = Rounding::Absent;
    for (size_t i = 0; i < node.inputs().size(); ++i) {
      if (!is_floating(rewrites::element_type_of(context_, node.input(i))) || context_.is_constant(*node.input(i)) ||
          definition.rounding_ignored_inputs.contains(i)) {
        continue;
      }
      found =
          std::max(found, passes_on && definition.continuous_inputs.contains(i) ? Rounding::IsFree : Rounding::Matters);
    }
    return found;
  }

  /// Its inputs must broadcast as in numpy. Arithmetic that inference follows stays in its sight.
  [[nodiscard]] bool may_be_link(const Node& node) const {
    const Operator* definition = context_.registry().find_operator(node);
    if (definition == nullptr || !is_standard(*definition) || !is_op(context_, &node, {node.domain(), node.op_type()}))
      return false;
    const bool is_early = node.domain().empty() && node.opset() < ops::first_opset_with_broadcasting;
    const bool has_own_shape_rule =
        node.inputs().size() > 1 && (!node.domain().empty() || node.op_type() == "CastLike");
    const auto fits = [&](const Value* input) {
      const Shape* shape = shape_of(context_, input);
      return shape != nullptr && (node.op_type() != "Clip" || input == node.input(0) || shape->empty());
    };
    if (is_early || has_own_shape_rule || node.inputs().empty() || node.outputs().size() != 1 ||
        shape_of(context_, node.output(0)) == nullptr || !std::ranges::all_of(node.inputs(), fits)) {
      return false;
    }
    const Inferred& known = context_[*node.output(0)];
    try {
      return known.elements.empty() && known.occurring.empty() && !known.is_all_ones &&
             rules_.takes({node, *definition});
    } catch (const Error&) {
      return false;  // a faulty attribute is for the run to report, if it gets there
    }
  }

  /// A value that is broadcast later stays apart, as it would be computed many times over. So does one of a
  /// narrow type whose rounding matters, as a chain may compute in float.
  [[nodiscard]] bool may_join(const Value* value, const std::vector<const Node*>& links) const {
    const auto is_link = [&](const Node* node) { return std::ranges::count(links, node) != 0; };
    const ElementType type = rewrites::element_type_of(context_, value);
    return candidates_.contains(value->producer()) && !is_link(value->producer()) && !value->is_output() &&
           &value->graph() == &links[0]->graph() &&
           std::ranges::all_of(value->uses(), [&](const Use& use) { return is_link(use.node); }) &&
           same_shape(context_, *links[0], value, links[0]->output(0)) &&
           (!is_floating(type) || bit_width(type) >= 32 || rounding_.allows(*value->producer()));
  }

  static std::vector<const Value*> inputs_of(const std::vector<const Node*>& links) {
    std::vector<const Value*> inputs;
    for (const Node* link : links) {
      for (const Value* input : link->inputs()) {
        if (std::ranges::count(links, input->producer()) + std::ranges::count(inputs, input) == 0)
          inputs.push_back(input);
      }
    }
    return inputs;
  }

  void replace(const std::vector<const Node*>& links, std::string_view op_type) {
    std::vector<const Value*> operands = inputs_of(links);
    const std::vector<ValueRef> inputs(operands.begin(), operands.end());
    ElementChain chain{inputs.size()};
    for (const Node* link : links) {
      Sizes& own = chain.links.emplace_back(ElementChain::Link{link}).operands;
      for (const Value* input : link->inputs()) own.push_back(std::ranges::find(operands, input) - operands.begin());
      operands.push_back(link->output(0));
    }
    std::vector<Attribute> attributes = rules_.describe(chain);
    attributes.push_back({"to", static_cast<int64_t>(rewrites::element_type_of(context_, operands.back()))});
    candidates_.erase(links.back());
    become(context_.model(), *links.back(), fused_operator(context_.model(), op_type), inputs, std::move(attributes));
  }

  RewriteContext& context_;
  const RoundingGuard& rounding_;
  const ChainRules& rules_;
  NodeMap<size_t> order_;
  std::unordered_map<const Node*, Rounding> candidates_;
};

}  // namespace

void fuse_chains(RewriteContext& context, const RoundingGuard& rounding, const ChainRules& rules) {
  ChainFinder finder(context, rounding, rules);
  const std::vector<const Node*> nodes = all_nodes(context.model());
  std::for_each(nodes.rbegin(), nodes.rend(), [&](const Node* node) { finder.fuse_into(*node); });
}

}  // namespace onnxray::fusion
