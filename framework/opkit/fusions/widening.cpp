// Has float16 and bfloat16 computed in float.
//
// A node that is converted becomes a Cast of its twin in float. Readers that are converted too read the twin, unless
// the rounding matters, so only the Casts at the borders stay in use.

#include <algorithm>
#include <array>
#include <unordered_map>

#include "chain.h"
#include "onnxray/flow/walk.h"

namespace onnxray::fusion {
namespace {

using namespace rewrites;

/// They gain nothing from float, and only follow a value that is there already.
constexpr auto followers = std::to_array<std::string_view>(
    {"Concat",    "DepthToSpace", "Expand",    "Flatten", "Gather",        "GatherElements",
     "GatherND",  "Identity",     "IsNaN",     "Pad",     "Reshape",       "ScatterElements",
     "ScatterND", "Slice",        "Split",     "Squeeze", "TensorScatter", "Tile",
     "Transpose", "Trilu",        "Unsqueeze", "Where"});
/// The type of their result does not follow that of their inputs, or its rounding is their point.
constexpr auto typed = std::to_array<std::string_view>(
    {"Cast", "CastLike", "DequantizeLinear", "Dropout", "GatherBlockQuantized", "MatMulBnb4"});

class Widener {
 public:
  explicit Widener(RewriteContext& context)
      : context_(context), model_(context.model()), rounding_(context, Discontinuities::BeforeLayers) {}

  void run() {
    for (const Graph* graph : model_.graphs()) {
      cast_.clear();
      for (const Node* node : std::vector(graph->nodes().begin(), graph->nodes().end())) {
        if (std::ranges::any_of(node->inputs(), [&](const Value* input) { return is_narrow(input); })) visit(*node);
      }
    }
    for (const Node* node : bypassed_) remove_if_dead(model_, node);
  }

 private:
  [[nodiscard]] bool is_narrow(const Value* value) const {
    const ElementType type = rewrites::element_type_of(context_, value);
    return (type == ElementType::Float16 || type == ElementType::BFloat16) && context_[*value].type.is_tensor();
  }

  void visit(const Node& node) {
    const Operator* definition = context_.registry().find_operator(node);
    if (definition == nullptr || !is_standard(*definition) || !is_op(context_, &node, {node.domain(), node.op_type()}))
      return;
    const auto is_among = [&](const auto& names) { return std::ranges::count(names, node.op_type()) != 0; };
    if (twins_.contains(node.input(0)) && is_among(std::array{"Cast", "Shape", "Size"})) return read_twin(node);
    const auto is_tensor = [&](const Value* value) { return value == nullptr || context_[*value].type.is_tensor(); };
    const auto is_narrow_result = [&](const Value* value) { return is_narrow(value) && !context_.is_constant(*value); };
    const bool computes =
        definition->continuous_inputs.contains(0) && std::ranges::any_of(node.outputs(), is_narrow_result);
    if ((!computes && node.op_type() != "IsNaN") || is_among(typed) || node.has_subgraphs() ||
        !std::ranges::all_of(node.inputs(), is_tensor) || !std::ranges::all_of(node.outputs(), is_tensor) ||
        attribute_or<int64_t>(node, "stash_type", 1) != 1) {
      return;
    }
    // A cache that comes in narrow goes out so.
    const auto has_twin = [&](const Value* value) { return twins_.contains(value); };
    const auto is_given = [&](const Value* value) { return is_narrow(value) && is_model_input(*value); };
    if (!is_among(followers) ||
        (std::ranges::any_of(node.inputs(), has_twin) && std::ranges::none_of(node.inputs(), is_given)))
      convert(node);
  }

  void read_twin(const Node& node) {
    const Value* twin = twins_.at(node.input(0));
    bypassed_.push_back(node.input(0)->producer());
    model_.edit(node).set_input(0, twin);
    if (node.op_type() == "Cast" && rewrites::element_type_of(context_, node.output(0)) == ElementType::Float &&
        can_write(context_, "Identity")) {
      model_.edit(node).become("Identity", {twin});
    }
  }

  Node& add_cast(const Node& before, const Value& value, ElementType type) {
    return model_.edit(before.graph())
        .add_node("Cast", {value}, {model_.fresh_name(value.name() + "_cast")}, {{"to", static_cast<int64_t>(type)}},
                  &before);
  }

  /// Large weights stay narrow behind a Cast, where a backend can find them.
  const Value* widened(const Node& reader, const Value* value) {
    constexpr int64_t most_copied = 1 << 14;
    if (!is_narrow(value)) return value;
    if (twins_.contains(value)) {
      bypassed_.push_back(value->producer());
      return twins_.at(value);
    }
    const Value*& cast = cast_[value];
    if (cast != nullptr) return cast;
    const TensorPtr stored = stored_constant(context_, value);
    const Tensor* small = stored && stored->size() <= most_copied ? try_load(stored) : nullptr;
    if (small == nullptr) return cast = add_cast(reader, *value, ElementType::Float).output(0);
    return cast = &add_constant(model_, reader, "float", Tensor::of(small->shape(), small->to_vector<float>()));
  }

  void convert(const Node& node) {
    const bool may_skip_rounding = rounding_.allows(node);
    std::vector<ValueRef> inputs;
    for (const Value* input : node.inputs()) inputs.emplace_back(widened(node, input));
    const std::vector<const Value*> outputs(node.outputs().begin(), node.outputs().end());
    std::vector<std::string> names;
    names.reserve(outputs.size());
    for (const Value* output : outputs)
      names.push_back(output != nullptr ? model_.fresh_name(output->name() + "_float") : "");
    Node& twin = model_.edit(node.graph())
                     .add_node({node.domain(), node.op_type()}, inputs, names,
                               {node.attributes().begin(), node.attributes().end()}, &node);
    twin.set_name(node.name());
    inherit_origin(twin, node);
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (!is_narrow(outputs[i])) {
        if (outputs[i] != nullptr) twin.take_output(i, *outputs[i]);
        continue;
      }
      Node& cast = add_cast(node, *twin.output(i), rewrites::element_type_of(context_, outputs[i]));
      cast.take_output(0, *outputs[i]);
      bypassed_.push_back(&cast);
      if (may_skip_rounding) twins_[outputs[i]] = twin.output(i);
    }
    model_.edit(node.graph()).remove(node);
    context_.count_change();
    context_.refresh_shapes();
  }

  RewriteContext& context_;
  Model& model_;
  RoundingGuard rounding_;
  std::unordered_map<const Value*, const Value*> twins_;
  std::unordered_map<const Value*, const Value*> cast_;  ///< in the graph at hand
  std::vector<const Node*> bypassed_;
};

}  // namespace

void widen_narrow_floats(RewriteContext& context) {
  constexpr int first_opset_with_numbered_types = 6;
  if (can_write(context, "Cast") && opset_for(context, "Cast") >= first_opset_with_numbered_types)
    Widener(context).run();
}

}  // namespace onnxray::fusion
