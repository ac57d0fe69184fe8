// Spelled-out attention into Attention. That operator broadcasts less than MatMul and Add do, and ONNX Runtime refuses
// it on empty tensors. So its operands are expanded and padded, wherever it is not proved that they fit as they are.

#include "attention_mask.h"
#include "onnxray/opkit/spelled_attention.h"
#include "onnxray/rewrite/turns.h"

namespace onnxray::rewrites {
namespace {

using fusion::attention_operands;
using fusion::AttentionOperands;
using fusion::Heads;
using fusion::Role;

/// The sizes that the operands share.
enum Extent : uint8_t { Batch, HeadCount, Queries, Keys, ValueSize, Own };

struct Operand {
  const Value* value = nullptr;
  Shape shape;
  /// What each axis broadcasts to.
  std::array<Extent, 4> extents = {};
  /// Attention itself broadcasts the axes before this one.
  size_t first_full_axis = 0;
};

/// Queries, keys or values as the model has them.
struct Source {
  Source(const RewriteContext& context, const Heads& heads) : heads(heads) {
    for (const int64_t axis : heads.axes) shape.push_back((*shape_of(context, heads.value))[axis]);
  }

  Heads heads;
  Shape shape;
  /// If they are repeated by an Expand that may broadcast other axes too. `shape` then has each head once.
  std::optional<Match> repetition;
};

/// No axis of `copies` is shorter than the target says, and `y` has as many elements. So none is longer, unless both
/// are empty.
bool reshape_merges_only_heads(Match& match) {
  const RewriteContext& context = match.context();
  const auto target = known_sizes(context, match["target"]);
  const auto merged = known_sizes(context, match["merged"]);
  if (!target || target->size() != 5 || !merged || (*merged)[1] != (*match.shape("y"))[1]) return false;
  return std::ranges::all_of(std::array{0, 3, 4}, [&](size_t axis) {
    const Dim& size = (*match.shape("y"))[axis == 0 ? 0 : axis - 1];
    return same_size(context, match.root(), (*match.shape("copies"))[axis], size) ||
           same_size(context, match.root(), (*target)[axis], size);
  });
}

Source earliest_source(const RewriteContext& context, const Heads& given, Role role) {
  static const Pattern repeated =
      Pattern("copies = Expand(spread, target); y = Reshape<allowzero=1>(copies, merged)")
          .where("rank(spread) == 5 and rank(copies) == 5 and shape(spread)[2] == 1 and is_fixed(shape(copies)[1:3])")
          .where("shape(y)[1] == shape(copies)[1] * shape(copies)[2] and shape(y)[1] > 0")
          .where(reshape_merges_only_heads);
  Source source(context, trace_back(context, given, role));
  if (role != Role::Queries && std::ranges::is_sorted(source.heads.axes))
    source.repetition = repeated.match(context, source.heads.value);
  if (source.repetition) source.shape[1] = (*source.repetition->shape("copies"))[1];
  return source;
}

bool are_grouped(const Source& keys, const Source& values) {
  return keys.shape[1].is_integer() && keys.shape[1] == values.shape[1];
}

/// By Role. Keys and values stay repeated unless that is done to both alike.
std::vector<Source> sources_of(const RewriteContext& context, const AttentionOperands& given) {
  const auto& [q, k, v] = given.heads;
  std::vector sources = {earliest_source(context, q, Role::Queries), earliest_source(context, k, Role::Keys),
                         earliest_source(context, v, Role::Values)};
  if (are_grouped(sources[1], sources[2])) return sources;
  for (const size_t index : {1, 2}) {
    const Source plain(context, given.heads[index]);
    if (sources[index].shape != plain.shape) sources[index] = plain;
  }
  return sources;
}

class AttentionWriter {
 public:
  AttentionWriter(const Match& match, const std::vector<Source>& sources, const AttentionMask& mask)
      : context_(match.context()),
        root_(match.root()),
        add_(context_.model(), root_),
        cleans_(match["cleaned"] != nullptr) {
    const Shape& result = *match.shape("y");
    whole_ = {result[0], result[1], result[2], (*match.shape("weights"))[3], result[3]};
    const Extent heads = are_grouped(sources[1], sources[2]) ? Own : HeadCount;
    operands_ = {{write(sources[0]), sources[0].shape, {Batch, HeadCount, Queries, Own}},
                 {write(sources[1]), sources[1].shape, {Batch, heads, Keys, Own}},
                 {write(sources[2]), sources[2].shape, {Batch, heads, Keys, ValueSize}}};
    // The product with the weights takes no other length.
    operands_[2].shape[2] = whole_[Keys];
    if (!mask.is_empty()) operands_.push_back({mask.write(add_), mask.shape(), {Batch, HeadCount, Queries, Keys}, 2});

    for (const Operand& operand : operands_) {
      const Value* value = padded(operand);
      if (inputs_.size() == 3) value = mask.keep_hidden_rows(add_, value);
      inputs_.push_back(expanded(operand, value));
    }
  }

  /// Returns the Attention node.
  Node& replace_root(float scale) {
    Model& model = context_.model();
    Node& attention = model.edit(*add_("Attention", {inputs_.begin(), inputs_.end()}, {{"scale", scale}})->producer());
    attention.set_name(root_.name());
    model.edit(root_).set_name("");
    const Value* result = attention.output(0);
    if (cleans_) result = without_nan_weights(result);
    if (!holds_at(context_, root_, ge(whole_[Keys], min(whole_[Queries], 1))))
      result = add_("Where", {add_("Equal", {size_of(Keys), add_.integers({0})}), add_.real(0), result});
    give_result(result);
    return attention;
  }

 private:
  [[nodiscard]] bool may_be_empty(const Dim& size) const { return !holds_at(context_, root_, ge(size, 1)); }
  [[nodiscard]] bool is_whole(const Operand& operand, size_t axis) const {
    return same_size(context_, root_, operand.shape[axis], whole_[operand.extents[axis]]);
  }

  /// As [batch, heads, length, size].
  [[nodiscard]] const Value* write(const Source& source) const {
    if (const std::optional<Match>& match = source.repetition) {
      const int64_t group = (*match->shape("copies"))[2].integer();
      const Value* target = add_("Div", {(*match)["target"], add_.integers({1, 1, group, 1, 1})});
      const Value* merged = add_("Div", {(*match)["merged"], add_.integers({1, group, 1, 1})});
      return add_("Reshape", {add_("Expand", {(*match)["spread"], target}), merged}, {{"allowzero", 1}});
    }
    const Heads& heads = source.heads;
    return std::ranges::is_sorted(heads.axes) ? heads.value : add_("Transpose", {heads.value}, {{"perm", heads.axes}});
  }

  /// The size in a run, as a list of one.
  const Value* size_of(Extent extent) {
    const Value*& size = sizes_[extent];
    if (size != nullptr) return size;
    if (whole_[extent].is_integer()) return size = add_.integers({whole_[extent].integer()});
    std::vector<std::pair<const Value*, int64_t>> sources;
    for (const Operand& operand : operands_) {
      const int64_t axis = std::ranges::find(operand.extents, extent) - operand.extents.begin();
      if (axis == std::ssize(operand.extents) || operand.shape[axis] == 1) continue;
      if (is_whole(operand, axis)) return size = add_.sizes(operand.value, axis, axis + 1);
      sources.emplace_back(operand.value, axis);
    }
    for (const auto& [value, axis] : sources) {
      const Value* next = add_.sizes(value, axis, axis + 1);
      size = size == nullptr ? next : add_("Where", {add_("Equal", {size, add_.integers({1})}), next, size});
    }
    return size = size != nullptr ? size : add_.integers({1});
  }

  /// An empty axis gets one element of 0.
  [[nodiscard]] const Value* padded(const Operand& operand) const {
    if (std::ranges::none_of(operand.shape, [&](const Dim& size) { return may_be_empty(size); })) return operand.value;
    const Value* shape = add_("Shape", {operand.value});
    const Value* behind = add_("Sub", {add_("Max", {shape, add_.integers({1})}), shape});
    return add_("Pad", {operand.value, add_.join({add_.integers({0, 0, 0, 0}), behind})});
  }

  const Value* expanded(const Operand& operand, const Value* value) {
    const auto fits = [&](size_t axis) {
      return axis < operand.first_full_axis || operand.extents[axis] == Own || is_whole(operand, axis);
    };
    if (std::ranges::all_of(std::array{0, 1, 2, 3}, fits)) return value;
    std::vector<ValueRef> target;
    for (size_t axis = 0; axis < operand.shape.size(); ++axis)
      target.emplace_back(fits(axis) ? add_.integers({1}) : size_of(operand.extents[axis]));
    return add_("Expand", {value, add_("Max", {add_.join(target), add_.integers({1})})});
  }

  /// A row of weights is NaN throughout or nowhere. If it is set to 0, the result is 0 times the values: 0 in a column
  /// of finite ones, and NaN in any other. A NaN that does not come from the weights is in such a column, so it stays.
  [[nodiscard]] const Value* without_nan_weights(const Value* result) const {
    const Value* unweighted = add_("ReduceSum", {add_("Mul", {inputs_[2], add_.real(0)}), add_.integers({2})});
    const Operand& values = operands_[2];
    if (values.extents[1] == Own && values.shape[1] != 1 && values.shape[1] != whole_[HeadCount]) {
      // Each head serves a group of queries.
      const Value* group = add_("Div", {add_.sizes(result, 1, 2), add_.sizes(unweighted, 1, 2)});
      const Value* spread = add_("Unsqueeze", {unweighted, add_.integers({2})});
      const Value* copies = add_("Expand", {spread, add_.join({group, add_.integers({1, 1})})});
      unweighted = add_("Reshape", {copies, add_.join({add_.sizes(result, 0, 2), add_.integers({1, -1})})});
    }
    return add_("Where", {add_("IsNaN", {result}), unweighted, result});
  }

  void give_result(const Value* result) {
    Integers axes;
    std::vector<ValueRef> ends;
    for (int64_t axis = 0; const Extent extent : {Batch, HeadCount, Queries, ValueSize}) {
      if (may_be_empty(whole_[extent])) {
        axes.push_back(axis);
        ends.emplace_back(size_of(extent));
      }
      ++axis;
    }
    if (axes.empty()) return become(context_.model(), root_, "Identity", {result});
    become(context_.model(), root_, "Slice",
           {result, add_.integers(Integers(axes.size())), add_.join(ends), add_.integers(axes)});
  }

  const RewriteContext& context_;
  const Node& root_;
  NodeWriter add_;
  bool cleans_;                               ///< weights that are NaN become 0
  Shape whole_;                               ///< by Extent
  std::array<const Value*, Own> sizes_ = {};  ///< by Extent
  std::vector<Operand> operands_;
  std::vector<const Value*> inputs_;
};

/// The shape of the new keys or values, if `whole` is a cache with those behind it, which can wait for `attention`.
const Shape* appended_to_cache(const RewriteContext& context, const Node& attention, const Value* whole) {
  static const Pattern appended =
      Pattern("Concat<axis=axis>(past, added)")
          .where("(axis == 2 or axis == -2) and shape(added)[2] > 0")
          .where("shape(past)[:2] == shape(added)[:2] and shape(past)[3] == shape(added)[3]");
  const std::optional<Match> match = appended.match(context, whole);
  const auto can_wait = [&](const Use& use) {
    return &use.node->graph() == &attention.graph() &&
           (use.node->index() >= attention.index() || is_op(context, use.node, "Shape"));
  };
  const bool is_cache = match && &whole->graph() == &attention.graph() &&
                        std::ranges::all_of(whole->uses(), can_wait) &&
                        std::ranges::count(attention.inputs(), whole) == 1;
  return is_cache ? match->shape("added") : nullptr;
}

/// Has the Shape nodes that read the output of `join` work from its inputs.
void measure_parts(const RewriteContext& context, const Node& join) {
  const std::span<const Use> uses = join.output(0)->uses();
  for (const Use& use : std::vector(uses.begin(), uses.end())) {
    const Node& reader = *use.node;
    if (!is_op(context, &reader, "Shape")) continue;
    const NodeWriter add(context.model(), reader);
    const Value* growth = add("Mul", {add("Shape", {join.input(1)}), add.integers({0, 0, 1, 0})});
    const Value* sizes = add("Add", {add("Shape", {join.input(0)}), growth});
    const Value* start = add.integers({attribute_or<int64_t>(reader, "start", 0)});
    become(context.model(), reader, "Slice", {sizes, start, add.integers({attribute_or<int64_t>(reader, "end", 4)})});
  }
}

void take_cache(const RewriteContext& context, Node& attention) {
  constexpr size_t from_new_to_past = 3;
  const Shape* keys = appended_to_cache(context, attention, attention.input(1));
  const Shape* values = appended_to_cache(context, attention, attention.input(2));
  if (keys == nullptr || values == nullptr || !same_size(context, attention, (*keys)[2], (*values)[2])) return;
  for (const size_t index : {1, 2}) {
    const Node& join = *attention.input(index)->producer();
    measure_parts(context, join);
    attention.set_input(index, join.input(1));
    attention.set_input(index + from_new_to_past, join.input(0));
    attention.take_output(index, *join.output(0));
    context.model().edit(attention.graph()).remove(join);
  }
}

bool write_attention(Match& match) {
  const RewriteContext& context = match.context();
  const std::optional<AttentionMask> mask = AttentionMask::find(
      context, match["logits"], [&](const Value* scores) { return attention_operands(match, scores).has_value(); });
  if (!mask) {
    return match.refuse(in_quotes(match["logits"]->name()) +
                        " is not a scaled and masked product of tensors with four axes that nothing else reads");
  }
  if (mask->selects() && !context.option<bool>("finite_scores")) {
    return match.refuse(
        "a Where hides scores even if they are NaN or infinite, which Attention cannot; if they never are, set the "
        "option finite_scores");
  }
  const AttentionOperands operands = attention_operands(match, mask->scores()).value();
  const std::vector<Source> sources = sources_of(context, operands);
  const double scale = operands.scale * sources[0].heads.factor * sources[1].heads.factor;
  if (scale <= 0 || !holds_in_full(ElementType::Float, scale)) return match.refuse("the scale is no positive float");
  take_cache(context, AttentionWriter(match, sources, *mask).replace_root(static_cast<float>(scale)));
  return true;
}

/// Whether it is the result of a Softmax, perhaps cleaned or converted.
bool are_weights(const RewriteContext& context, const Value* value) {
  const auto is_softmax = [&](const Value* each) { return made_by(context, each, "Softmax") != nullptr; };
  const Node* node = value == nullptr ? nullptr : value->producer();
  const bool adjusts = is_op(context, node, "Where") || is_op(context, node, "Cast") || is_op(context, node, "Mul");
  return adjusts ? std::ranges::any_of(node->inputs(), is_softmax) : is_softmax(value);
}

}  // namespace

void fuse_attention(RewriteContext& context) {
  if (waits_for_others(context)) return;
  // Only a block of attention is worth an explanation.
  for (const Node* node : all_nodes(context.model())) {
    if (context.explains() && is_op(context, node, "MatMul") && !are_weights(context, node->input(0)))
      context.explain(*node, "", std::numeric_limits<size_t>::max());
  }
  fusion::attention_pattern("logits")
      .where(can_write_all({"Attention", "Add",   "Concat", "Div", "Equal",     "Expand",    "Identity",
                            "IsInf",     "IsNaN", "Max",    "Mul", "Pad",       "ReduceMax", "ReduceSum",
                            "Reshape",   "Shape", "Slice",  "Sub", "Transpose", "Unsqueeze", "Where"}))
      .where("rank(y) == 4")
      .replace(write_attention)
      .apply(context);
}

}  // namespace onnxray::rewrites
