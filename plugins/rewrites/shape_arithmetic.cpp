// Shortens the computation of sizes that stay symbolic.

#include <algorithm>
#include <boost/container_hash/hash.hpp>
#include <unordered_map>

#include "node_writer.h"
#include "reshape_target.h"
#include "rewrites.h"

namespace onnxray::rewrites {
namespace {

constexpr int first_opset_with_integer_concat = 4;
constexpr int first_opset_with_integer_abs = 6;
constexpr int first_opset_with_shape_range = 15;

size_t hash_of_sizes(const std::vector<Dim>& sizes) {
  size_t hash = 0;
  for (const Dim& size : sizes) boost::hash_combine(hash, size.hash());
  return hash;
}

bool is_computed(const RewriteContext& context, const Value* value) {
  return value != nullptr && value->producer() != nullptr && !stored_constant(context, value);
}

bool fix_reshape_target(RewriteContext& context, const Node& node) {
  if (!is_op(context, &node, "Reshape") || !is_computed(context, node.input(1))) return false;
  const std::optional<Integers> target = constant_target(context, node, node.input(0));
  if (!target) return false;
  become(context.model(), node, "Reshape", {node.input(0), add_integers(context.model(), node, "shape", *target)});
  return true;
}

/// ONNX Runtime replaces the only computed size of a joined target with -1, and then fails if a 0 beside it copies an
/// empty axis. It does not look through an Abs.
bool guard_reshape_target(RewriteContext& context, const Node& node) {
  const Node* join = is_op(context, &node, "Reshape") ? made_by(context, node.input(1), "Concat") : nullptr;
  if (join == nullptr || node.opset() < first_opset_with_integer_abs || !can_write(context, "Abs") ||
      attribute_or<int64_t>(node, "allowzero", 0) != 0 ||
      std::ranges::count_if(join->inputs(), [&](const Value* part) { return is_computed(context, part); }) != 1) {
    return false;
  }
  const std::optional<std::vector<Dim>> target = known_sizes(context, node.input(1));
  const Shape* from = shape_of(context, node.input(0));
  bool may_copy_empty = false;
  for (size_t axis = 0; target && from != nullptr && axis < target->size(); ++axis) {
    if (!holds_at(context, node, ge((*target)[axis], 0))) return false;
    if ((*target)[axis] == 0 && axis < from->size() && !holds_at(context, node, ge((*from)[axis], 1)))
      may_copy_empty = true;
  }
  if (!may_copy_empty) return false;
  redirect(context.model(), node, 1, *NodeWriter(context.model(), node)("Abs", {node.input(1)}));
  context.refresh_shapes();
  return true;
}

/// A 1 in an Expand's target keeps the input's size.
bool fix_expand_target(RewriteContext& context, const Node& node) {
  if (!is_op(context, &node, "Expand") || !is_computed(context, node.input(1))) return false;
  const Shape* from = shape_of(context, node.input(0));
  const Shape* to = shape_of(context, node.output(0));
  if (from == nullptr || to == nullptr || to->size() < from->size()) return false;
  Integers target;
  const size_t added = to->size() - from->size();
  for (const Dim& size : *to) {
    const bool is_kept = target.size() >= added && same_size(context, node, (*from)[target.size() - added], size);
    if (!is_kept && !size.is_integer()) return false;
    target.push_back(is_kept ? 1 : size.integer());
  }
  redirect(context.model(), node, 1, add_integers(context.model(), node, "shape", target));
  return true;
}

/// Finds, for each small integer tensor of one graph, an earlier one with the same elements or a shorter way to it.
class SizeSharing {
 public:
  SizeSharing(RewriteContext& context, const Graph& graph) : context_(context), graph_(graph) {}

  void run() {
    const std::vector<const Node*> nodes(graph_.nodes().begin(), graph_.nodes().end());
    for (const Node* node : nodes) {
      if (node->is_removed() || node->outputs().size() != 1 || !is_computed(context_, node->output(0))) continue;
      if (context_[*node->output(0)].elements.empty() || node->output(0)->is_output()) continue;
      const std::optional<std::vector<Dim>> sizes = known_sizes(context_, node->output(0));
      if (!sizes) continue;
      if (reuse_earlier(*node, *sizes) || read_from_input(*node, *sizes) || join_from_parts(*node, *sizes)) {
        context_.count_change();
      }
    }
  }

 private:
  bool reuse_earlier(const Node& node, const std::vector<Dim>& sizes) {
    const Value* value = node.output(0);
    if (const Value* earlier = find_earlier(context_[*value].type, sizes)) return bypass(context_, node, {earlier});
    earlier_[hash_of_sizes(sizes)].push_back(value);
    return false;
  }

  const Value* find_earlier(const Type& type, const std::vector<Dim>& sizes) {
    std::vector<const Value*>& candidates = earlier_[hash_of_sizes(sizes)];
    std::erase_if(candidates, [](const Value* earlier) { return earlier->producer()->is_removed(); });
    const auto found = std::ranges::find_if(candidates, [&](const Value* earlier) {
      const Type& other = context_[*earlier].type;
      return other.element_type == type.element_type && type.shape && other.shape == type.shape &&
             known_sizes(context_, earlier) == sizes;
    });
    return found == candidates.end() ? nullptr : *found;
  }

  /// A list of sizes, as a node of the default domain gives it.
  [[nodiscard]] bool is_size_list(const Node& node) const {
    const Shape* shape = shape_of(context_, node.output(0));
    return shape != nullptr && shape->size() == 1 && node.domain().empty() &&
           element_type_of(context_, node.output(0)) == ElementType::Int64;
  }

  /// A list that takes several nodes takes one Concat if each of its sizes is a number or at hand.
  bool join_from_parts(const Node& node, const std::vector<Dim>& sizes) {
    const auto goes_with_it = [&](const Value* input) { return is_computed(context_, input) && is_read_once(input); };
    if (!is_size_list(node) || sizes.size() < 2 || node.op_type() == "Concat" || node.op_type() == "Shape" ||
        node.opset() < first_opset_with_integer_concat || std::ranges::none_of(node.inputs(), goes_with_it) ||
        !can_write(context_, "Concat")) {
      return false;
    }
    std::vector<ValueRef> parts;
    for (const Dim& size : sizes) {
      const Value* part =
          size.is_integer() ? nullptr : find_earlier(Type::tensor(ElementType::Int64, Shape{1}), {size});
      if (part == nullptr && !size.is_integer()) return false;
      parts.emplace_back(part);
    }
    for (size_t i = 0; i < sizes.size(); ++i) {
      if (sizes[i].is_integer()) parts[i] = add_integers(context_.model(), node, "size", {sizes[i].integer()});
    }
    become(context_.model(), node, "Concat", parts, {{"axis", 0}});
    return true;
  }

  /// Sizes that stand side by side in an input's shape take one node, however they were computed.
  bool read_from_input(const Node& node, const std::vector<Dim>& sizes) {
    if (!is_size_list(node) || (node.op_type() == "Shape" && node.input(0)->producer() == nullptr)) return false;
    for (const Value* input : graph_.inputs()) {
      const Shape* shape = shape_of(context_, input);
      if (shape == nullptr) continue;
      const int64_t start = std::search(shape->begin(), shape->end(), sizes.begin(), sizes.end()) - shape->begin();
      const bool is_whole = sizes.size() == shape->size();
      if (start == std::ssize(*shape) || (!is_whole && node.opset() < first_opset_with_shape_range)) continue;
      if (!can_write(context_, "Shape")) return false;
      std::vector<Attribute> range;
      if (!is_whole) range = {{"start", start}, {"end", start + std::ssize(sizes)}};
      become(context_.model(), node, "Shape", {input}, std::move(range));
      return true;
    }
    return false;
  }

  RewriteContext& context_;
  const Graph& graph_;
  std::unordered_map<size_t, std::vector<const Value*>> earlier_;
};

}  // namespace

void shrink_shapes(RewriteContext& context) {
  for_each_node(
      context, [&](const Node& node) { return fix_reshape_target(context, node) || fix_expand_target(context, node); });
  for (const Graph* graph : context.model().graphs()) {
    if (graph->parent() == nullptr || !graph->parent()->is_removed()) SizeSharing(context, *graph).run();
  }
}

void guard_reshapes(RewriteContext& context) {
  for_each_node(context, [&](const Node& node) { return guard_reshape_target(context, node); });
}

}  // namespace onnxray::rewrites
