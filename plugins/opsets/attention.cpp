// Attention and rotary embeddings in terms of MatMul, Softmax and the like.

#include <algorithm>
#include <cmath>

#include "rules.h"

namespace onnxray::opsets {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr int64_t to_the_end = std::numeric_limits<int32_t>::max();

/// [batch, heads, length, size]
struct Heads {
  const Value* value;
  int64_t count;
  int64_t size;
};

/// From [batch, length, width].
Heads split_heads(NodeEditor& edit, const Value* packed, int64_t width, int64_t count) {
  require(count > 0 && width > 0, "it has no heads");
  return {edit.transpose(edit.reshape(packed, {0, 0, count, width / count}), {0, 2, 1, 3}), count, width / count};
}

const Value* merge_heads(NodeEditor& edit, const Heads& heads) {
  return edit.reshape(edit.transpose(heads.value, {0, 2, 1, 3}), {0, 0, heads.count * heads.size});
}

/// An input of rank 4, or one of rank 3 with as many heads as the attribute says.
Heads heads_of(NodeEditor& edit, size_t index, const char* attribute) {
  const Value* input = edit.input(index);
  if (edit.rank(input) == 3) return split_heads(edit, input, edit.fixed_size(input, 2), edit.integer(attribute, 0));
  require(edit.rank(input) == 4, "its inputs are packed");
  return {input, edit.fixed_size(input, 1), edit.fixed_size(input, 3)};
}

/// The steps of one attention, in the type that it is computed in.
class Scores {
 public:
  Scores(NodeEditor& edit, const Heads& query, const Heads& key, float scale)
      : edit_(edit), stored_(edit.type(edit.input(0))), type_(working_type(stored_)), heads_(query.count) {
    edit.rounds_otherwise();
    const Value* product =
        edit.make("MatMul", {for_each_query(query), edit.transpose(for_each_query(key), {0, 1, 3, 2})});
    scores_ = edit.make("Mul", {product, number(scale != 0 ? scale : 1 / std::sqrt(static_cast<double>(query.size)))});
  }

  void cap(double limit) {
    if (limit > 0)
      scores_ = edit_.make("Mul", {edit_.make("Tanh", {edit_.make("Div", {scores_, number(limit)})}), number(limit)});
  }
  void add(const Value* bias) {
    if (bias != nullptr) scores_ = edit_.make("Add", {scores_, edit_.cast(bias, edit_.type(bias), type_)});
  }
  /// Adds `penalty` where `is_shown` is false.
  void hide(const Value* is_shown, double penalty) {
    const Value* bias =
        std::isinf(penalty)
            ? edit_.make("Where", {is_shown, number(0), number(penalty)})
            : edit_.make("Mul", {edit_.cast(edit_.make("Not", {is_shown}), ElementType::Bool, type_), number(penalty)});
    scores_ = edit_.make("Add", {scores_, bias});
  }
  /// With `may_hide_all`, a query that sees no key gets zeros.
  void softmax(bool may_hide_all) {
    const Value* weights = edit_.make("Softmax", {scores_}, {{"axis", int64_t{3}}});
    if (may_hide_all) {
      const Value* sees_none = edit_.make("Less", {edit_.reduce("ReduceMax", scores_, {3}), number(lowest_of(type_))});
      weights = edit_.make("Where", {sees_none, number(0), weights});
    }
    scores_ = weights;
  }
  [[nodiscard]] const Value* stored() const { return edit_.cast(scores_, type_, stored_); }
  [[nodiscard]] Heads weigh(const Heads& value) const {
    return {edit_.cast(edit_.make("MatMul", {scores_, for_each_query(value)}), type_, stored_), heads_, value.size};
  }

 private:
  [[nodiscard]] const Value* number(double value) const { return edit_.scalar(type_, value); }

  /// Repeats grouped heads.
  [[nodiscard]] const Value* for_each_query(const Heads& heads) const {
    const Value* value = edit_.cast(heads.value, stored_, type_);
    if (heads.count == heads_) return value;
    require(heads.count > 0 && heads_ % heads.count == 0, "its heads do not fall into groups");
    Integers picks = integers_from(0, heads_);
    for (int64_t& pick : picks) pick /= heads_ / heads.count;
    return edit_.make("Gather", {value, edit_.constant(picks)}, {{"axis", int64_t{1}}});
  }

  NodeEditor& edit_;
  ElementType stored_;
  ElementType type_;
  int64_t heads_;
  const Value* scores_ = nullptr;
};

/// Throws Obstacle for any input or attribute but these.
void require_only(const NodeEditor& edit, std::initializer_list<size_t> inputs,
                  std::initializer_list<std::string_view> attributes) {
  for (size_t index = 0; index < edit.node.inputs().size(); ++index) {
    require(edit.input(index) == nullptr || std::ranges::count(inputs, index) != 0,
            "there is no rule for its input " + std::to_string(index));
  }
  for (const Attribute& attribute : edit.node.attributes()) {
    const bool is_off = edit.integer(attribute.name, 1) == 0 && !attribute.name.ends_with("window_size");
    require(is_off || std::ranges::count(attributes, attribute.name) != 0,
            "there is no rule for its attribute " + in_quotes(attribute.name));
  }
}

void attention(NodeEditor& edit) {
  require_only(
      edit, {0, 1, 2, 3, 4, 5},
      {"is_causal", "kv_num_heads", "q_num_heads", "qk_matmul_output_mode", "scale", "softcap", "softmax_precision"});
  require(edit.type(edit.input(0)) == edit.type(edit.input(2)), "its queries and values differ in type");
  require(!edit.has("scale") || edit.real("scale", 0) > 0, "its scale is not positive");
  const Value* mask = edit.input(3);
  if (mask != nullptr && edit.node.opset() >= 24) require_whole_mask(edit);
  const int64_t stage = std::clamp<int64_t>(edit.integer("qk_matmul_output_mode", 0), 0, 3);
  const bool hides = edit.integer("is_causal", 0) != 0 || (mask != nullptr && edit.type(mask) == ElementType::Bool);
  require(!hides || stage != 2 || !edit.gives(3), "runtimes differ on the hidden scores that it gives");
  const Heads query = heads_of(edit, 0, "q_num_heads");
  Heads key = heads_of(edit, 1, "kv_num_heads");
  Heads value = heads_of(edit, 2, "kv_num_heads");
  const Value* past = edit.input(4);
  if (past != nullptr) {
    key.value = edit.concat({past, key.value}, 2);
    value.value = edit.concat({edit.input(5), value.value}, 2);
  }

  Scores scores(edit, query, key, edit.real("scale", 0));
  Values stages = {scores.stored()};
  scores.cap(edit.real("softcap", 0));
  stages.push_back(scores.stored());
  if (mask != nullptr && edit.type(mask) == ElementType::Bool) {
    scores.hide(mask, -infinity);
  } else {
    scores.add(mask);
  }
  if (edit.integer("is_causal", 0) != 0) {
    const Value* rows = edit.unsqueeze(edit.positions(edit.size(query.value, 2)), {1});
    if (past != nullptr) rows = edit.make("Add", {rows, edit.size(past, 2)});
    scores.hide(edit.make("Not", {edit.make("Less", {rows, edit.positions(edit.size(key.value, 2))})}), -infinity);
  }
  stages.push_back(scores.stored());
  scores.softmax(mask != nullptr);
  stages.push_back(scores.stored());
  const Heads result = scores.weigh(value);
  edit.replace({edit.rank(edit.input(0)) == 3 ? merge_heads(edit, result) : result.value, key.value, value.value,
                stages[stage]});
}

/// The end of com.microsoft's Attention and MultiHeadAttention. The mask has the keys' ends, or a mark for each key.
void attend_with_padding(NodeEditor& edit, const std::vector<Heads>& parts, const Value* keys, const Value* mask) {
  Scores scores(edit, parts[0], parts[1], edit.real("scale", 0));
  scores.add(edit.input(5));
  if (mask != nullptr) {
    const Shape shape = edit.shape(mask);
    const Shape given = edit.shape(keys);
    const Value* is_shown = nullptr;
    if (shape.size() == 1) {
      require(edit.proves(eq(shape[0], given[0])), "its mask is not proved to have one length for each sequence");
      const Value* places = edit.cast(edit.positions(edit.size(keys, 1)), ElementType::Int64, ElementType::Int32);
      is_shown = edit.make("Less", {places, edit.unsqueeze(mask, {1, 2, 3})});
    } else {
      require(shape.size() == 2 && edit.proves(eq(shape[1], given[1])),
              "its mask is not proved to have a mark for each key");
      is_shown = edit.make("Greater", {edit.unsqueeze(mask, {1, 2}), edit.scalar(ElementType::Int32, 0)});
    }
    scores.hide(is_shown, edit.real("mask_filter_value", -10000));
  }
  scores.softmax(false);
  edit.replace({merge_heads(edit, scores.weigh(parts[2]))});
}

void self_attention(NodeEditor& edit) {
  require_only(edit, {0, 1, 2, 3, 5}, {"mask_filter_value", "num_heads", "qkv_hidden_sizes", "scale"});
  Integers widths = edit.list("qkv_hidden_sizes");
  if (widths.empty()) widths.assign(3, edit.fixed_size(edit.input(1), 1) / 3);
  std::vector<Heads> parts;
  for (int64_t start = 0; const int64_t width : widths) {
    const Value* part = edit.make("MatMul", {edit.input(0), edit.slice(edit.input(1), 1, start, start + width)});
    if (edit.input(2) != nullptr) part = edit.make("Add", {part, edit.slice(edit.input(2), 0, start, start + width)});
    parts.push_back(split_heads(edit, part, width, edit.integer("num_heads", 0)));
    start += width;
  }
  attend_with_padding(edit, parts, edit.input(0), edit.input(3));
}

void multi_head_attention(NodeEditor& edit) {
  require_only(edit, {0, 1, 2, 3, 4, 5}, {"mask_filter_value", "num_heads", "scale"});
  std::vector<Heads> parts;
  for (int64_t start = 0; const size_t index : {0, 1, 2}) {
    const Value* part = edit.input(index);
    require(part != nullptr && edit.rank(part) == 3, "its inputs are packed");
    const int64_t width = edit.fixed_size(part, 2);
    if (edit.input(3) != nullptr) part = edit.make("Add", {part, edit.slice(edit.input(3), 0, start, start + width)});
    parts.push_back(split_heads(edit, part, width, edit.integer("num_heads", 0)));
    start += width;
  }
  attend_with_padding(edit, parts, edit.input(1), edit.input(4));
}

void rotary_embedding(NodeEditor& edit) {
  edit.rounds_otherwise();
  Heads heads = heads_of(edit, 0, "num_heads");
  const int64_t given = edit.integer("rotary_embedding_dim", 0);
  const int64_t turned = given > 0 ? given : heads.size;
  const int64_t pairs = turned / 2;
  require(pairs > 0 && turned % 2 == 0, "its elements do not fall into pairs");
  const auto table = [&](size_t index) {
    const Value* rows = edit.input(index);
    require(edit.fixed_size(rows, -1) == pairs, "its tables are wider than the part that it turns");
    return edit.unsqueeze(edit.input(3) != nullptr ? edit.make("Gather", {rows, edit.input(3)}) : rows, {1});
  };
  const Value* cosines = table(1);
  const Value* sines = table(2);
  const bool interleaves = edit.integer("interleaved", 0) != 0;
  const Value* x = interleaves ? edit.slice(heads.value, 3, 0, turned, 2) : edit.slice(heads.value, 3, 0, pairs);
  const Value* y = interleaves ? edit.slice(heads.value, 3, 1, turned, 2) : edit.slice(heads.value, 3, pairs, turned);
  Values parts = {edit.make("Sub", {edit.make("Mul", {x, cosines}), edit.make("Mul", {y, sines})}),
                  edit.make("Add", {edit.make("Mul", {x, sines}), edit.make("Mul", {y, cosines})})};
  if (interleaves)
    parts = {edit.reshape(edit.concat({edit.unsqueeze(parts[0], {4}), edit.unsqueeze(parts[1], {4})}, 4),
                          {0, 0, 0, turned})};
  if (turned < heads.size) parts.push_back(edit.slice(heads.value, 3, turned, to_the_end));
  heads.value = parts.size() == 1 ? parts[0] : edit.concat(parts, 3);
  edit.replace({edit.rank(edit.input(0)) == 3 ? merge_heads(edit, heads) : heads.value});
}

}  // namespace

void require_whole_mask(const NodeEditor& edit) {
  const Shape mask = edit.shape(edit.input(3));
  const Shape key = edit.shape(edit.input(1));
  const Dim keys = key.at(key.size() - 2) + (edit.input(4) != nullptr ? edit.shape(edit.input(4)).at(2) : 0);
  require(mask.empty() || edit.proves(eq(mask.back(), keys)), "its mask is not proved to be as long as the keys");
}

void add_attention(Decompositions& rules) {
  rules["Attention"] = attention;
  rules["RotaryEmbedding"] = rotary_embedding;
  rules["com.microsoft.Attention"] = self_attention;
  rules["com.microsoft.MultiHeadAttention"] = multi_head_attention;
}

}  // namespace onnxray::opsets
