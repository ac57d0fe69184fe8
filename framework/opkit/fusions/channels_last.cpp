// Keeps images channels-last from one layer to the next.
//
// A node that is converted becomes a Transpose of its channels-last twin. Readers that are converted too read the twin,
// so only the Transposes at the borders stay in use.

#include <algorithm>
#include <array>
#include <numeric>
#include <unordered_map>

#include "chain.h"
#include "onnxray/buffer_length.h"
#include "onnxray/opkit/broadcasting.h"

namespace onnxray::fusion {
namespace {

using namespace rewrites;

/// They treat each element, or the elements at one place of their operands, alike.
constexpr auto place_wise = std::to_array<std::string_view>(
    {"Abs", "Add", "Cast", "Cos",   "Div",        "Elu",  "Erf", "Exp",      "Identity", "Log", "Max", "Min",  "Mish",
     "Mul", "Neg", "Pow",  "PRelu", "Reciprocal", "Selu", "Sin", "Softplus", "Sqrt",     "Sub", "Sum", "Where"});

class LayoutPass {
 public:
  explicit LayoutPass(RewriteContext& context) : context_(context), model_(context.model()) {}

  void run() {
    // Outer graphs come first, so that a subgraph reads the twins that are computed around it.
    for (const Graph* graph : model_.graphs()) {
      transposed_.clear();
      for (const Node* node : std::vector(graph->nodes().begin(), graph->nodes().end())) visit(*node);
    }
    for (const Node* node : bypassed_) remove_if_dead(model_, node);
  }

 private:
  void visit(const Node& node) {
    const Shape* shape = node.is_removed() ? nullptr : shape_of(context_, node.output(0));
    if (shape == nullptr || (shape->size() != 3 && shape->size() != 4)) return;
    rank_ = std::ssize(*shape);
    node_ = &node;
    if (quantizes_for_convolution()) return convert_inputs({0}, {});
    if (std::ranges::any_of(node.outputs().subspan(1), std::identity())) return;
    if (node.domain() == domain && node.op_type() != "Elementwise" && node.op_type() != "Piecewise")
      return convert_fused();
    if (convert_pool() || convert_shuffle()) return;
    if (std::ranges::any_of(node.inputs(), [&](const Value* input) { return is_converted(input); })) convert_follower();
  }

  /// Floats are quicker to transpose than bytes.
  [[nodiscard]] bool quantizes_for_convolution() const {
    return is_op(context_, node_, "DynamicQuantizeLinear") &&
           std::ranges::any_of(node_->output(0)->uses(),
                               [](const Use& use) { return use.node->op_type() == "IntegerConv"; });
  }

  [[nodiscard]] bool is_converted(const Value* value) const { return twins_.contains(value); }

  [[nodiscard]] bool has_full_rank(const Value* value) const {
    return shape_of(context_, value) != nullptr && std::ssize(*shape_of(context_, value)) == rank_;
  }

  [[nodiscard]] bool has_one_element(const Value* value) const {
    return shape_of(context_, value) != nullptr && product(*shape_of(context_, value)) == 1;
  }

  [[nodiscard]] int64_t moved_axis(int64_t axis) const {
    if (axis < 0) axis += rank_;
    return axis == 0 ? 0 : axis == 1 ? rank_ - 1 : axis - 1;
  }

  [[nodiscard]] std::vector<Attribute> attributes_without(std::string_view name) const {
    std::vector<Attribute> attributes(node_->attributes().begin(), node_->attributes().end());
    std::erase_if(attributes, [&](const Attribute& attribute) { return attribute.name == name; });
    return attributes;
  }

  Node& add_node(const OpName& op, const std::vector<ValueRef>& inputs, const Value& like,
                 std::vector<Attribute> attributes) {
    return model_.edit(node_->graph())
        .add_node(op, inputs, {model_.fresh_name(like.name() + "_channels_last")}, std::move(attributes), node_);
  }

  /// For each axis of a twin, the one that it was.
  [[nodiscard]] Sizes twin_order() const {
    Sizes order(rank_);
    for (int64_t axis = 0; axis < rank_; ++axis) order[moved_axis(axis)] = axis;
    return order;
  }

  /// The `perm` of a Transpose; empty for any other node.
  [[nodiscard]] Sizes order_of(const Node* node) const {
    const Sizes order = is_op(context_, node, "Transpose") ? attribute_or(*node, "perm", Sizes()) : Sizes();
    return std::ranges::is_permutation(order, twin_order()) ? order : Sizes();
  }

  const Value* transposed(const Value& value) {
    Sizes order = twin_order();
    if (const Sizes earlier = order_of(value.producer()); !earlier.empty()) {
      for (int64_t& axis : order) axis = earlier[axis];
      if (std::ranges::is_sorted(order)) return value.producer()->input(0);
      return add_node(transpose_operator(context_), {value.producer()->input(0)}, value, {{"perm", order}}).output(0);
    }
    return add_node(transpose_operator(context_), {value}, value, {{"perm", order}}).output(0);
  }

  const Value* twin_of(const Value* value) {
    if (value == nullptr) return nullptr;
    if (is_converted(value)) return twins_[value];
    if (!transposed_.contains(value)) transposed_[value] = transposed(*value);
    return transposed_[value];
  }

  void convert(const OpName& op, const std::vector<ValueRef>& inputs, std::vector<Attribute> attributes) {
    Node& twin = add_node(op, inputs, *node_->output(0), std::move(attributes));
    for (size_t i = 1; i < node_->outputs().size(); ++i) {
      if (node_->output(i) != nullptr) twin.take_output(i, *node_->output(i));
    }
    twin.set_name(node_->name());
    inherit_origin(twin, *node_);
    twins_[node_->output(0)] = twin.output(0);
    Sizes order(rank_);
    for (int64_t axis = 0; axis < rank_; ++axis) order[axis] = moved_axis(axis);
    for (const Value* input : node_->inputs()) {
      if (input != nullptr) bypassed_.push_back(input->producer());
    }
    model_.edit(*node_).become(transpose_operator(context_), {twin.output(0)}, {{"perm", order}});
  }

  /// The same operator on the twins of these inputs.
  void convert_inputs(Positions images, std::vector<Attribute> attributes) {
    std::vector<ValueRef> inputs;
    for (const Value* input : node_->inputs())
      inputs.emplace_back(images.contains(inputs.size()) ? twin_of(input) : input);
    convert({node_->domain(), node_->op_type()}, inputs, std::move(attributes));
  }

  void convert_with(Positions images, std::string_view attribute, int64_t number) {
    std::vector<Attribute> attributes = attributes_without(attribute);
    attributes.push_back({std::string(attribute), number});
    convert_inputs(images, std::move(attributes));
  }

  void convert_fused() {
    if (node_->op_type() == "Conv") return convert_with({0, 4}, "channels_last", 1);
    if (node_->op_type() == "IntegerConv") return convert_with({0, 3}, "channels_last", 1);
    if (node_->op_type() == "QLinearConv" || node_->op_type() == "ConvTranspose")
      return convert_with({0}, "channels_last", 1);
    if (node_->op_type() == "ScaleShift" && is_converted(node_->input(0))) convert_with({0}, "axis", rank_ - 1);
  }

  bool convert_pool() {
    const bool is_largest = is_op(context_, node_, "MaxPool") || is_op(context_, node_, "GlobalMaxPool");
    if (!is_largest && !is_op(context_, node_, "AveragePool") && !is_op(context_, node_, "GlobalAveragePool"))
      return false;
    if (!is_ranked_float(context_, node_->input(0)) || context_.is_constant(*node_->input(0))) return false;
    std::vector<Attribute> attributes = attributes_without("storage_order");
    attributes.push_back({"largest", int64_t{is_largest ? 1 : 0}});
    convert(fused_operator(model_, "Pool"), {twin_of(node_->input(0))}, std::move(attributes));
    return true;
  }

  /// Reshape into groups of channels, Transpose and Reshape back: a Gather of channels.
  bool convert_shuffle() {
    static const Pattern shuffle =
        Pattern("parts = Reshape<...>(x, ...); y = Reshape<...>(shared Transpose<perm=[0, 2, 1, 3, 4]>(parts), ...)")
            .where("rank(x) == 4 and shape(y) == shape(x) and shape(x)[1] == shape(parts)[1] * shape(parts)[2]")
            .where("shape(parts) == shape(x)[:1] + shape(parts)[1:3] + shape(x)[2:]");
    const std::optional<Match> match = shuffle.match(context_, node_->output(0));
    if (!match || !is_converted((*match)["x"]) || !can_write(context_, "Gather")) return false;
    const Shape& parts = *match->shape("parts");
    if (!parts[1].is_integer() || !parts[2].is_integer()) return false;
    const int64_t groups = parts[1].integer();
    Sizes sources(buffer_length(groups * parts[2].integer()));
    for (int64_t c = 0; c < std::ssize(sources); ++c) sources[c] = c % groups * parts[2].integer() + c / groups;
    convert("Gather", {twin_of((*match)["x"]), add_integers(model_, *node_, "channels", sources)},
            {{"axis", rank_ - 1}});
    return true;
  }

  void convert_follower() {
    const auto is = [&](std::string_view op_type) { return is_op(context_, node_, {"", op_type}); };
    const auto is_of_runtime = [&](const char* name) { return is_op(context_, node_, {"com.microsoft", name}); };
    const auto is_single = [&](const Value* value) { return value == nullptr || has_one_element(value); };
    const auto inputs = node_->inputs();
    if (is("Concat") && std::ranges::all_of(inputs, [&](const Value* input) { return has_full_rank(input); })) {
      convert_with(Positions::all(), "axis", moved_axis(attribute_or<int64_t>(*node_, "axis", 1)));
    } else if (activation_of(context_, *node_) || is("Clip") || is("QuantizeLinear") || is("DequantizeLinear")) {
      const bool is_uniform = std::ranges::all_of(inputs.subspan(1), is_single) && !node_->find_attribute("block_size");
      if (is_uniform && is_converted(inputs[0])) convert_inputs({0}, attributes_without({}));
    } else if (is_of_runtime("QLinearAdd") || is_of_runtime("QLinearMul")) {
      if (has_full_rank(inputs[0]) && has_full_rank(node_->input(3))) convert_inputs({0, 3}, {});
    } else if (is("Transpose")) {
      read_twin_transposed();
    } else if (is("ReduceMean") || is("ReduceSum") || is("ReduceMax") || is("ReduceMin") || is("Slice")) {
      convert_listed_axes(is("Slice"));
    } else if (is("Resize") || is("Upsample") || is("Pad")) {
      convert_per_axis(is("Pad"));
    } else if (node_->domain() == domain ||
               (node_->opset() >= ops::first_opset_with_broadcasting && std::ranges::any_of(place_wise, is))) {
      convert_place_wise();
    }
  }

  void read_twin_transposed() {
    Sizes order = order_of(node_);
    if (order.empty() || !can_write(context_, "Identity")) return;
    for (int64_t& axis : order) axis = moved_axis(axis);
    bypassed_.push_back(node_->input(0)->producer());
    const Value* twin = twins_[node_->input(0)];
    std::ranges::is_sorted(order) ? model_.edit(*node_).become("Identity", {twin})
                                  : model_.edit(*node_).become("Transpose", {twin}, {{"perm", order}});
  }

  [[nodiscard]] std::vector<ValueRef> inputs_with_twin() {
    std::vector<ValueRef> inputs(node_->inputs().begin(), node_->inputs().end());
    inputs[0] = twins_[node_->input(0)];
    return inputs;
  }

  /// A reduction is quick only over axes that are neighbours.
  void convert_listed_axes(bool slices) {
    const size_t input = slices ? 3 : 1;
    Sizes axes = listed_integers(context_, *node_, "axes", input).value_or(Sizes());
    const auto is_axis = [&](int64_t axis) { return -rank_ <= axis && axis < rank_; };
    if (axes.empty() || !std::ranges::all_of(axes, is_axis) || !is_converted(node_->input(0)) ||
        !has_full_rank(node_->input(0)))
      return;
    for (int64_t& axis : axes) axis = moved_axis(axis);
    const bool suits = slices ? node_->input(1) == nullptr ||
                                    rewrites::element_type_of(context_, node_->input(1)) == ElementType::Int64
                              : std::ranges::max(axes) - std::ranges::min(axes) + 1 == std::ssize(axes);
    if (!suits) return;
    std::vector<ValueRef> inputs = inputs_with_twin();
    std::vector<Attribute> attributes = attributes_without("axes");
    if (node_->input(input) != nullptr) {
      inputs[input] = add_integers(model_, *node_, "axes", axes);
    } else {
      attributes.push_back({"axes", axes});
    }
    convert({node_->domain(), node_->op_type()}, inputs, std::move(attributes));
  }

  /// The scales or sizes of Resize, and the pads of Pad, are gathered in the twin's order.
  void convert_per_axis(bool pads) {
    const bool crops = attribute_or<std::string>(*node_, "coordinate_transformation_mode", "") == "tf_crop_and_resize";
    if (!is_converted(node_->input(0)) || node_->inputs().size() < 2 || node_->find_attribute("axes") != nullptr ||
        crops || (pads && node_->input(3) != nullptr) || !can_write(context_, "Gather")) {
      return;
    }
    Sizes order = twin_order();
    for (int64_t axis = 0; pads && axis < rank_; ++axis) order.push_back(order[axis] + rank_);
    std::vector<size_t> lists;
    for (const size_t input : pads || node_->opset() < 11 ? std::vector<size_t>{1} : std::vector<size_t>{2, 3}) {
      const Shape* shape = shape_of(context_, node_->input(input));
      if (shape != nullptr && *shape == Shape{std::ssize(order)}) {
        lists.push_back(input);
      } else if (node_->input(input) != nullptr && (shape == nullptr || product(*shape) != 0)) {
        return;
      }
    }
    std::vector<ValueRef> inputs = inputs_with_twin();
    for (const size_t input : lists) {
      const Value& list = *node_->input(input);
      inputs[input] = add_node("Gather", {list, add_integers(model_, *node_, "order", order)}, list, {}).output(0);
    }
    convert({node_->domain(), node_->op_type()}, inputs, attributes_without({}));
  }

  void convert_place_wise() {
    const auto suits = [&](const Value* input) {
      return has_full_rank(input) || has_one_element(input) || stored_constant(context_, input);
    };
    if (!std::ranges::all_of(node_->inputs(), suits)) return;
    std::vector<ValueRef> inputs;
    for (const Value* input : node_->inputs()) {
      const TensorPtr stored = stored_constant(context_, input);
      if (has_one_element(input) && !(is_converted(input) && has_full_rank(input))) {
        inputs.emplace_back(input);
      } else if (has_full_rank(input)) {
        inputs.emplace_back(twin_of(input));
      } else {
        Sizes sizes = stored->shape();
        sizes.insert(sizes.begin(), rank_ - sizes.size(), 1);
        inputs.emplace_back(transposed(add_constant(model_, *node_, "operand", stored->load().reshaped(sizes))));
      }
    }
    convert({node_->domain(), node_->op_type()}, inputs, attributes_without({}));
  }

  RewriteContext& context_;
  Model& model_;
  const Node* node_ = nullptr;  ///< the one at hand, and the rank of its result
  int64_t rank_ = 0;
  std::unordered_map<const Value*, const Value*> twins_;       ///< those that are computed channels-last
  std::unordered_map<const Value*, const Value*> transposed_;  ///< the others, in the graph at hand
  std::vector<const Node*> bypassed_;
};

}  // namespace

void make_channels_last(RewriteContext& context) { LayoutPass(context).run(); }

}  // namespace onnxray::fusion
