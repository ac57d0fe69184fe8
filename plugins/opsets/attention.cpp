// Attention and rotary embeddings in terms of MatMul, Softmax and the like.

#include <algorithm>
#include <cmath>

#include "onnxray/opkit/group_query.h"
#include "rules.h"

namespace onnxray::opsets {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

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
    if (bias != nullptr) add_term(edit_.cast(bias, edit_.type(bias), type_));
  }
  /// Adds `penalty` where `is_shown` is false.
  void hide(const Value* is_shown, double penalty) {
    const Value* bias =
        std::isinf(penalty)
            ? edit_.make("Where", {is_shown, number(0), number(penalty)})
            : edit_.make("Mul", {edit_.cast(edit_.make("Not", {is_shown}), ElementType::Bool, type_), number(penalty)});
    add_term(bias);
  }
  /// With `may_hide_all`, a query that sees no key gets zeros. As in ONNX Runtime, the lowest float hides a key too.
  void softmax(bool may_hide_all) {
    const Value* weights = edit_.make("Softmax", {scores_}, {{"axis", int64_t{3}}});
    if (may_hide_all) {
      // The bias tells this. Comparing the scores would add a discontinuity, which forbids other rounding.
      const Value* best = edit_.reduce("ReduceMax", bias_, {-1});
      const double lowest = lowest_of(stored_);
      const double least_shown =
          type_ == ElementType::Double ? std::nextafter(lowest, 0.0) : std::nextafter(static_cast<float>(lowest), 0.0F);
      const Value* sees_none = edit_.make("Less", {best, number(least_shown)});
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

  void add_term(const Value* term) {
    scores_ = edit_.make("Add", {scores_, term});
    bias_ = bias_ != nullptr ? edit_.make("Add", {bias_, term}) : term;
  }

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
  const Value* bias_ = nullptr;
};

/// Throws Obstacle for any input or attribute but these.
void require_only(const NodeEditor& edit, std::initializer_list<size_t> inputs,
                  std::initializer_list<std::string_view> attributes) {
  for (size_t index = 0; index < edit.node.inputs().size(); ++index) {
    require(edit.input(index) == nullptr || std::ranges::count(inputs, index) != 0,
            "there is no rule for its input " + std::to_string(index));
  }
  for (const Attribute& attribute : edit.node.attributes()) {
    const bool is_off = edit.integer(attribute.name, 1) == 0;
    require(is_off || std::ranges::count(attributes, attribute.name) != 0,
            "there is no rule for its attribute " + in_quotes(attribute.name));
  }
}

void attention(NodeEditor& edit) {
  require_only(edit, {0, 1, 2, 3, 4, 5},
               {"is_causal", "kv_num_heads", "q_num_heads", "qk_matmul_output_mode", "scale", "softcap",
                "softmax_precision", "left_window_size", "right_window_size"});
  require(edit.type(edit.input(0)) == edit.type(edit.input(2)), "its queries and values differ in type");
  require(!edit.has("scale") || edit.real("scale", 0) > 0, "its scale is not positive");
  const Value* mask = edit.input(3);
  require(mask == nullptr || edit.rank(mask) > 0, "its mask has no axes");
  if (mask != nullptr && edit.node.opset() >= 24) require_whole_mask(edit);
  const int64_t stage = std::clamp<int64_t>(edit.integer("qk_matmul_output_mode", 0), 0, 3);
  const int64_t left = edit.integer("left_window_size", -1);
  const int64_t right = edit.integer("is_causal", 0) != 0 ? 0 : edit.integer("right_window_size", -1);
  const bool hides = left >= 0 || right >= 0 || (mask != nullptr && edit.type(mask) == ElementType::Bool);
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
  if (left >= 0 || right >= 0) {
    const Value* rows = edit.unsqueeze(edit.positions(edit.size(query.value, 2)), {1});
    if (past != nullptr) rows = edit.make("Add", {rows, edit.size(past, 2)});
    const Value* ahead = edit.make("Sub", {edit.positions(edit.size(key.value, 2)), rows});
    if (right >= 0)
      scores.hide(edit.make("Not", {edit.make("Greater", {ahead, edit.integer_scalar(right)})}), -infinity);
    if (left >= 0) scores.hide(edit.make("Not", {edit.make("Less", {ahead, edit.integer_scalar(-left)})}), -infinity);
  }
  stages.push_back(scores.stored());
  scores.softmax(mask != nullptr || left >= 0);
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

/// Turns the first `pairs` pairs of each head. The tables are [batch, length, pairs].
Heads rotated(NodeEditor& edit, Heads heads, const Values& tables, int64_t pairs, bool interleaves) {
  edit.rounds_otherwise();
  const int64_t turned = 2 * pairs;
  const Value* cosines = edit.unsqueeze(tables[0], {1});
  const Value* sines = edit.unsqueeze(tables[1], {1});
  const Value* x = interleaves ? edit.slice(heads.value, 3, 0, turned, 2) : edit.slice(heads.value, 3, 0, pairs);
  const Value* y = interleaves ? edit.slice(heads.value, 3, 1, turned, 2) : edit.slice(heads.value, 3, pairs, turned);
  Values parts = {edit.make("Sub", {edit.make("Mul", {x, cosines}), edit.make("Mul", {y, sines})}),
                  edit.make("Add", {edit.make("Mul", {x, sines}), edit.make("Mul", {y, cosines})})};
  if (interleaves)
    parts = {edit.reshape(edit.concat({edit.unsqueeze(parts[0], {4}), edit.unsqueeze(parts[1], {4})}, 4),
                          {0, 0, 0, turned})};
  if (turned < heads.size) parts.push_back(edit.slice(heads.value, 3, turned, heads.size));
  heads.value = parts.size() == 1 ? parts[0] : edit.concat(parts, 3);
  return heads;
}

/// The cosines in an input and the sines in the next: their rows at `positions`, or all if that is null.
Values rotary_tables(NodeEditor& edit, size_t first, const Value* positions, int64_t pairs) {
  Values tables = {edit.input(first), edit.input(first + 1)};
  for (const Value*& table : tables) {
    require(edit.fixed_size(table, -1) == pairs, "its tables are wider than the part that it turns");
    if (positions != nullptr) table = edit.make("Gather", {table, positions});
  }
  return tables;
}

/// The end of both operators named RotaryEmbedding. `usual` elements turn unless an attribute says otherwise.
void give_rotated(NodeEditor& edit, Heads heads, int64_t usual, size_t first_table, const Value* positions) {
  const int64_t given = edit.integer("rotary_embedding_dim", 0);
  const int64_t turned = given > 0 ? given : usual;
  require(turned > 0 && turned % 2 == 0, "its elements do not fall into pairs");
  heads = rotated(edit, heads, rotary_tables(edit, first_table, positions, turned / 2), turned / 2,
                  edit.integer("interleaved", 0) != 0);
  edit.replace({edit.rank(edit.input(0)) == 3 ? merge_heads(edit, heads) : heads.value});
}

void rotary_embedding(NodeEditor& edit) {
  const Heads heads = heads_of(edit, 0, "num_heads");
  give_rotated(edit, heads, heads.size, 1, edit.input(3));
}

/// That of com.microsoft, whose tables tell the size of a head, and whose positions may be a single offset.
void runtime_rotary_embedding(NodeEditor& edit) {
  require_only(edit, {0, 1, 2, 3}, {"interleaved", "num_heads", "rotary_embedding_dim", "scale"});
  const Value* x = edit.input(0);
  const int64_t usual = 2 * edit.fixed_size(edit.input(2), 1);
  require(usual > 0, "its tables are empty");
  const bool counts_heads = edit.rank(x) == 3 && edit.integer("rotary_embedding_dim", 0) == 0;
  const Heads heads = counts_heads ? split_heads(edit, x, edit.fixed_size(x, 2), edit.fixed_size(x, 2) / usual)
                                   : heads_of(edit, 0, "num_heads");
  const Value* positions = edit.input(1);
  if (edit.rank(positions) < 2)
    positions = edit.make("Add", {edit.reshape(positions, {1, 1}), edit.positions(edit.size(x, -2))});
  give_rotated(edit, heads, usual, 2, positions);
}

/// Where the tokens of GroupQueryAttention lie in its cache, as `ops::CacheUse` says. Columns have a row for each
/// sequence of the batch.
class Cache {
 public:
  explicit Cache(NodeEditor& edit)
      : edit_(edit),
        total_(edit.reshape(wide(ops::gqa_input::total_length), {})),
        ends_(add(edit.reshape(wide(ops::gqa_input::last_keys), {-1, 1}), edit.integer_scalar(1))),
        is_prompt_(edit.make("Equal", {total_, edit.size(edit.input(0), 1)})),
        past_(edit.input(ops::gqa_input::past_key) != nullptr ? edit.size(edit.input(ops::gqa_input::past_key), 2)
                                                              : edit.integer_scalar(0)),
        slots_(edit.positions(where_less(past_, total_, total_, past_))) {}

  /// The position of each token, as [batch, length].
  [[nodiscard]] const Value* positions(const Heads& tokens) const {
    return add(starts(tokens), edit_.positions(edit_.size(tokens.value, 2)));
  }

  /// The filled part of the past, then the new keys or values, then zeros.
  [[nodiscard]] Heads present(const Value* past, const Heads& fresh) const {
    // One list has a row of zeros, the new tokens of all sequences, and their past.
    const auto rows_of = [&](const Value* heads) {
      return edit_.reshape(edit_.transpose(heads, {0, 2, 1, 3}), {-1, fresh.count, fresh.size});
    };
    Values rows = {edit_.constant(Tensor(edit_.type(edit_.input(0)), {1, fresh.count, fresh.size})),
                   rows_of(fresh.value)};
    if (past != nullptr) rows.push_back(rows_of(past));
    const Value* batch = edit_.size(fresh.value, 0);
    const Value* count = edit_.size(fresh.value, 2);
    const Value* sequences = edit_.unsqueeze(edit_.positions(batch), {1});
    const Value* one = edit_.integer_scalar(1);
    const Value* zero = edit_.integer_scalar(0);
    const Value* token = edit_.make("Sub", {slots_, starts(fresh)});
    const Value* new_row = add(add(mul(sequences, count), one), token);
    const Value* old_row = add(add(mul(sequences, past_), add(mul(batch, count), one)), slots_);
    const Value* picks = where_less(token, zero, old_row, where_less(token, count, new_row, zero));
    return {edit_.transpose(edit_.make("Gather", {edit_.concat(rows, 0), picks}), {0, 2, 1, 3}), fresh.count,
            fresh.size};
  }

  /// Which slots each query sees, as [batch, 1, length or 1, slots].
  [[nodiscard]] const Value* visible(const Heads& query) const {
    const Value* end = ends_;
    if (edit_.integer("causal", 1) != 0) {
      const Value* next = add(positions(query), edit_.integer_scalar(1));
      end = where_less(next, ends_, next, ends_);
    }
    end = edit_.unsqueeze(end, {1, 3});
    const Value* is_before = edit_.make("Less", {slots_, end});
    const int64_t window = edit_.integer("local_window_size", -1);
    require(window != 0, "its window is empty");
    if (window < 0) return is_before;
    const Value* is_near = edit_.make("Greater", {slots_, add(end, edit_.integer_scalar(-1 - window))});
    return edit_.make("And", {is_before, is_near});
  }

 private:
  [[nodiscard]] const Value* wide(size_t index) const {
    return edit_.cast(edit_.input(index), edit_.type(edit_.input(index)), ElementType::Int64);
  }
  [[nodiscard]] const Value* add(const Value* a, const Value* b) const { return edit_.make("Add", {a, b}); }
  [[nodiscard]] const Value* mul(const Value* a, const Value* b) const { return edit_.make("Mul", {a, b}); }
  [[nodiscard]] const Value* where_less(const Value* a, const Value* b, const Value* then,
                                        const Value* otherwise) const {
    return edit_.make("Where", {edit_.make("Less", {a, b}), then, otherwise});
  }
  /// A column. A prompt starts at 0, and is padded at its end.
  [[nodiscard]] const Value* starts(const Heads& tokens) const {
    return edit_.make("Sub", {edit_.make("Where", {is_prompt_, total_, ends_}), edit_.size(tokens.value, 2)});
  }

  NodeEditor& edit_;
  const Value* total_;
  const Value* ends_;
  const Value* is_prompt_;
  const Value* past_;
  const Value* slots_;
};

void group_query_attention(NodeEditor& edit) {
  namespace in = ops::gqa_input;
  require_only(edit,
               {in::query, in::key, in::value, in::past_key, in::past_value, in::last_keys, in::total_length,
                in::cosines, in::sines},
               {"causal", "do_rotary", "k_quant_type", "kv_num_heads", "local_window_size", "num_heads",
                "rotary_interleaved", "scale", "smooth_softmax", "softcap", "v_quant_type"});
  require(edit.text("k_quant_type", "NONE") == "NONE" && edit.text("v_quant_type", "NONE") == "NONE",
          "its cache is quantized");
  require(edit.integer("smooth_softmax", -1) != 1, "there is no rule for its smooth softmax");
  const Integers counts = {edit.integer("num_heads", 0), edit.integer("kv_num_heads", 0),
                           edit.integer("kv_num_heads", 0)};
  require(counts[0] > 0 && counts[1] > 0, "it has no heads");
  const bool is_packed = edit.input(in::key) == nullptr;
  const int64_t size = edit.fixed_size(edit.input(0), 2) / (counts[0] + (is_packed ? 2 * counts[1] : 0));
  std::vector<Heads> parts;
  for (int64_t start = 0; const int64_t count : counts) {
    const Value* part =
        is_packed ? edit.slice(edit.input(0), 2, start, start + count * size) : edit.input(parts.size());
    parts.push_back(split_heads(edit, part, count * size, count));
    start += count * size;
  }
  const Cache cache(edit);
  if (edit.integer("do_rotary", 0) != 0) {
    const int64_t pairs = edit.fixed_size(edit.input(in::cosines), 1);
    for (const size_t part : {in::query, in::key}) {
      parts[part] = rotated(edit, parts[part], rotary_tables(edit, in::cosines, cache.positions(parts[part]), pairs),
                            pairs, edit.integer("rotary_interleaved", 0) != 0);
    }
  }
  const Heads keys = cache.present(edit.input(in::past_key), parts[in::key]);
  const Heads values = cache.present(edit.input(in::past_value), parts[in::value]);
  Scores scores(edit, parts[in::query], keys, edit.real("scale", 0));
  scores.cap(edit.real("softcap", 0));
  scores.hide(cache.visible(parts[in::query]), -infinity);
  scores.softmax(false);
  edit.replace({merge_heads(edit, scores.weigh(values)), keys.value, values.value});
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
  rules["com.microsoft.RotaryEmbedding"] = runtime_rotary_embedding;
  rules["com.microsoft.GroupQueryAttention"] = group_query_attention;
  rules["com.microsoft.Attention"] = self_attention;
  rules["com.microsoft.MultiHeadAttention"] = multi_head_attention;
}

}  // namespace onnxray::opsets
