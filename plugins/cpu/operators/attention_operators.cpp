// How each attention operator has its heads, its cache and its masks.

#include <algorithm>
#include <cmath>

#include "cpu/operators/attention.h"
#include "cpu/operators/integers.h"
#include "cpu/operators/loops.h"
#include "cpu/operators/operators.h"
#include "onnxray/opkit/group_query.h"

namespace onnxray::cpu {
namespace {

using Visible = Attention::Visible;

bool has_floats(const StepBuilder& node, std::initializer_list<size_t> inputs) {
  return std::ranges::all_of(inputs,
                             [&](size_t i) { return !node.has_input(i) || node.type(i) == ElementType::Float; });
}

/// The fourth output shows all scores, which these kernels never have at once.
bool suits(StepBuilder& node) {
  node.accept_empty_inputs();
  return node.output_type() == ElementType::Float && !node.has_output(3) && node.may_sum_in_any_order();
}

float usual_scale(int64_t size) { return 1 / std::sqrt(static_cast<float>(std::max<int64_t>(size, 1))); }
float scale_or_usual(float stated, int64_t size) { return stated != 0 ? stated : usual_scale(size); }

/// The past, and from each batch entry's start on the new rows, and then zeros; in the output if there is one.
Heads with_past(const ThreadPool& pool, const Heads& fresh, const Heads& past, const Slot& output, const Sizes& starts,
                int64_t length, int64_t half = 0) {
  if (!is_given(output) && past.length == 0 && length == fresh.length) return fresh;
  Heads present = is_given(output) ? Heads::split(output, half) : fresh.scratch(pool, length);
  const int64_t cost = (output.pitch != 0 ? fresh.length : present.length) * fresh.size;
  pool.split(fresh.batch * fresh.heads, cost, [&](int64_t begin, int64_t end) {
    for (int64_t task = begin; task < end; ++task) {
      const int64_t batch = task / fresh.heads;
      const int64_t head = task % fresh.heads;
      if (output.pitch == 0 && starts[batch] > 0) past.copy(batch, head, starts[batch], present, 0);
      fresh.copy(batch, head, fresh.length, present, starts[batch]);
      std::fill(present.at(batch, head, starts[batch] + fresh.length), present.at(batch, head, present.length), 0.0F);
    }
  });
  present.length = length;
  return present;
}

Heads appended(const Call& call, const Heads& fresh, size_t input, size_t output, int64_t half = 0) {
  const Heads past = Heads::split(call.input(input), half);
  return with_past(call.pool, fresh, past, call.output(output), Sizes(fresh.batch, past.length),
                   past.length + fresh.length, half);
}

ScoreBias bias_in(const Slot& slot) { return {slot.as(), slot.shape}; }

StepFunction make_fused_attention(StepBuilder& node) {
  const auto& heads_second = node.attribute<Sizes>("heads_second");
  for (const size_t input : {1, 2}) {
    if (heads_second[input] != 0) node.reads_cache({input, 2});
  }
  const auto hidden = node.flag("zero_nan") ? Attention::Hidden::ZeroWeights : Attention::Hidden::Spoil;
  return [heads_second, hidden, scale = node.attribute<float>("scale")](const Call& call) {
    const auto heads = [&](const Slot& x, size_t index) {
      if (heads_second[index] != 0) return Heads::split(x);
      return Heads::merged(x.as(), x.shape[0], x.shape[1], x.count(2), x.shape[2], x.shape[3]);
    };
    Attention job{heads(call.input(0), 0),
                  heads(call.input(1), 1),
                  heads(call.input(2), 2),
                  heads(call.output(), 3),
                  scale,
                  hidden};
    job.biases[0] = bias_in(call.input(3));
    job.run(call.pool);
  };
}

void set_mask(const Call& call, const Slot& mask, Attention& job) {
  job.biases[0] = bias_in(mask);
  if (mask.type != ElementType::Bool) return;
  const auto terms = call.pool.scratch<float>(mask.size);
  std::transform(mask.as<uint8_t>(), mask.as<uint8_t>() + mask.size, terms.get(),
                 [](uint8_t shows) { return shows != 0 ? 0 : -std::numeric_limits<float>::infinity(); });
  job.biases[0] = {terms.get(), mask.shape, terms};
  job.hidden = Attention::Hidden::AreNeverScored;
}

StepFunction make_standard_attention(StepBuilder& node) {
  enum : size_t { mask = 3, past_key, past_value, lengths };
  if (!suits(node) || !has_floats(node, {1, 2}) || !(has_floats(node, {mask}) || node.type(mask) == ElementType::Bool))
    return {};
  node.reads_cache({past_key, 2, 1});
  node.reads_cache({past_value, 2, 2});
  return [own = NodeContext(node), window = ops::KeyWindow(node)](const Call& call) {
    const auto heads = own.attribute<int64_t>("q_num_heads", 0);
    const auto key_heads = own.attribute<int64_t>("kv_num_heads", 0);
    const Heads q = Heads::of(call.input(0), heads);
    Attention job{q, appended(call, Heads::of(call.input(1), key_heads), past_key, 1),
                  appended(call, Heads::of(call.input(2), key_heads), past_value, 2), Heads::of(call.output(), heads),
                  own.attribute<float>("scale", usual_scale(q.size))};
    job.softcap = own.attribute<float>("softcap");
    set_mask(call, call.input(mask), job);
    const bool may_be_short = own.opset() >= 24 && !call.input(mask).shape.empty();
    const int64_t covered = may_be_short ? std::min(call.input(mask).shape.back(), job.k.length) : job.k.length;
    const auto past = own.has_input(past_key) ? std::optional(call.input(past_key).shape[2]) : std::nullopt;
    job.visible = window.over(q.length, covered, past,
                              own.has_input(lengths) ? tensor_of(call.input(lengths)).to_vector<int64_t>() : Sizes());
    job.run(call.pool);
  };
}

/// What com.microsoft's Attention, QAttention and MultiHeadAttention share.
class RuntimeAttention {
 public:
  RuntimeAttention(const NodeContext& node, size_t mask, size_t score_bias)
      : heads(node.attribute<int64_t>("num_heads")),
        mask_(mask),
        score_bias_(score_bias),
        scale_(node.attribute<float>("scale", 0)),
        penalty_(node.attribute<float>("mask_filter_value")),
        is_causal_(node.flag("unidirectional")) {}

  void run(const Call& call, const Heads& q, const Heads& k, const Heads& v, int64_t past) const {
    Attention job{q, k, v, Heads::of(call.output(), heads), scale_or_usual(scale_, q.size)};
    job.biases = {padding(call, q, k.length), bias_in(call.input(score_bias_))};
    if (is_causal_) {
      job.visible = [&](int64_t, int64_t query) {
        return Visible{0, query + 1 == q.length ? k.length : past + query + 1};
      };
      job.scores_others = true;
    }
    job.run(call.pool);
  }

  int64_t heads;

 private:
  [[nodiscard]] ScoreBias padding(const Call& call, const Heads& q, int64_t keys) const {
    const Slot& given = call.input(mask_);
    if (!is_given(given) || ops::is_ignored_mask({given.shape.begin(), given.shape.end()})) return {};
    const ops::PaddingMask mask(tensor_of(given), {q.batch, heads, q.length, keys});
    const Sizes shape = {q.batch, 1, mask.varies_by_query() ? q.length : 1, keys};
    const auto terms = call.pool.scratch<float>(element_count(shape));
    float* next = terms.get();
    for (int64_t row = 0; row < shape[0] * shape[2]; ++row) {
      for (int64_t key = 0; key < keys; ++key) *next++ = mask.shows(row / shape[2], row % shape[2], key) ? 0 : penalty_;
    }
    return {terms.get(), shape, terms};
  }

  size_t mask_;
  size_t score_bias_;
  float scale_;
  float penalty_;
  bool is_causal_;
};

StepFunction make_multi_head_attention(StepBuilder& node) {
  enum : size_t { bias = 3, mask, score_bias, past_key, past_value, past_length, beams };
  if (!suits(node) || !node.has_input(1) || !node.has_input(2) || node.has_input(past_length) || node.has_input(beams))
    return {};
  node.reads_cache({past_key, 2, 1});
  node.reads_cache({past_value, 2, 2});
  return [attention = RuntimeAttention(node, mask, score_bias)](const Call& call) {
    std::array<Heads, 3> parts;
    const float* terms = call.input(bias).as();
    for (size_t input = 0; input < parts.size(); ++input) {
      const Slot& x = call.input(input);
      Heads& own = parts[input] = Heads::of(x, attention.heads);
      if (terms == nullptr || x.shape.size() == 4) continue;  // projected before, with their bias
      own.owner = call.pool.scratch<float>(x.size);
      own.data = own.owner.get();
      for (int64_t at = 0; at < x.size; at += own.stride)
        combine(call.kernels(), Operation::Add, x.as() + at, terms, own.data + at, own.stride);
      terms += own.stride;
    }
    attention.run(call, parts[0], appended(call, parts[1], past_key, 1), appended(call, parts[2], past_value, 2),
                  Heads::split(call.input(past_key)).length);
  };
}

/// Attention and QAttention. `project` multiplies input 0 by the weights.
StepFunction self_attention(StepBuilder& node, const RuntimeAttention& attention, size_t past,
                            std::function<void(const Call&, const Destination&)> project) {
  node.reads_cache({past, 3, 1});
  return [=, project = std::move(project), columns = node.shape(1)[1].integer()](const Call& call) {
    const Slot& y = call.output();
    const auto all = call.pool.scratch<float>(y.count(0, 2) * columns);
    if (y.count(0, 2) > 0) project(call, {all.get(), columns, call.input(2).as()});
    const int64_t width = (columns - y.shape[2]) / 2;
    const auto part = [&](int64_t index) {
      return Heads::merged(all.get() + index * width, y.shape[0], y.shape[1], columns, attention.heads,
                           (index == 2 ? y.shape[2] : width) / attention.heads);
    };
    attention.run(call, part(0), appended(call, part(1), past, 1, 0), appended(call, part(2), past, 1, 1),
                  Heads::split(call.input(past)).length);
  };
}

bool suits_self_attention(StepBuilder& node) {
  return suits(node) && node.has_weights(1) && !node.flag("do_rotary") && !node.flag("past_present_share_buffer");
}

StepFunction make_self_attention(StepBuilder& node) {
  if (!suits_self_attention(node)) return {};
  const Panels panels = pack_matrix(node.resources(), node.take(1), false);
  return self_attention(node, {node, 3, 5}, 4, [panels](const Call& call, const Destination& destination) {
    multiply(call.pool, Rows::of(call.input(0).data, call.input(0).count(0, 2), panels.lines, panels.lines), panels,
             destination);
  });
}

StepFunction make_quantized_attention(StepBuilder& node) {
  enum : size_t { x_scale = 3, w_scale, mask, x_zero, w_zero, past };
  if (!suits_self_attention(node) || !is_byte(node.type(0)) || !has_plain_weights(node, 1, {w_scale, w_zero}))
    return {};
  const ScaledWeights weights(node, 1, w_scale, w_zero);
  return self_attention(node, {node, mask, Operator::many}, past,
                        [weights](const Call& call, const Destination& destination) {
                          weights.multiply(call.pool, matrix_geometry(call.input(0)), bytes_in(call, 0, x_zero),
                                           *call.input(x_scale).as(), destination);
                        });
}

class GroupQueryAttention {
 public:
  explicit GroupQueryAttention(const NodeContext& node)
      : heads_(node.attribute<int64_t>("num_heads")),
        key_heads_(node.attribute<int64_t>("kv_num_heads")),
        window_(node.attribute<int64_t>("local_window_size")),
        scale_(node.attribute<float>("scale", 0)),
        softcap_(node.attribute<float>("softcap")),
        is_causal_(node.flag("causal")),
        rotates_(node.flag("do_rotary")),
        interleaved_(node.flag("rotary_interleaved")) {}

  static bool only_appends(const execution::Call& call) {
    using namespace ops::gqa_input;
    const int64_t past = call.input(past_key).shape[2];
    const int64_t fresh = call.input(is_given(call.input(key)) ? key : query).shape[1];
    const ops::CacheUse use = cache_use(call);
    return use.total == past + fresh && std::ranges::count(use.starts(fresh), past) == std::ssize(use.ends);
  }

  void operator()(const Call& call) const {
    using namespace ops::gqa_input;
    const ops::CacheUse use = cache_use(call);
    std::array parts = {part(call, query), part(call, key), part(call, value)};
    for (size_t input = query; input <= key && rotates_; ++input) parts[input] = rotated(call, parts[input], use);
    for (const size_t input : {key, value}) {
      const Heads past = Heads::split(call.input(past_key + input - key));
      parts[input] = with_past(call.pool, parts[input], past, call.output(input),
                               use.starts_behind(parts[input].length, past.length), use.total);
    }
    Attention job{parts[0], parts[1], parts[2], Heads::of(call.output(), heads_),
                  scale_or_usual(scale_, parts[0].size)};
    job.softcap = softcap_;
    job.biases[0] = bias_in(call.input(score_bias));
    job.visible = [&, starts = use.starts(job.q.length)](int64_t batch, int64_t token) {
      const int64_t end = is_causal_ ? std::min(starts[batch] + token + 1, use.ends[batch]) : use.ends[batch];
      return Visible{window_ < 0 ? 0 : end - window_, end};
    };
    job.run(call.pool);
  }

 private:
  static ops::CacheUse cache_use(const execution::Call& call) {
    using namespace ops::gqa_input;
    return {tensor_of(call.input(total_length)), tensor_of(call.input(last_keys)), call.input(query).shape[1]};
  }

  [[nodiscard]] Heads part(const Call& call, size_t input) const {
    const int64_t heads = input == 0 ? heads_ : key_heads_;
    if (is_given(call.input(1))) return Heads::of(call.input(input), heads);
    Heads all = Heads::of(call.input(0), heads_ + 2 * key_heads_);
    all.data = all.at(0, input == 0 ? 0 : input == 1 ? heads_ : heads_ + key_heads_);
    all.heads = heads;
    return all;
  }

  [[nodiscard]] Heads rotated(const Call& call, const Heads& x, const ops::CacheUse& use) const {
    using namespace ops::gqa_input;
    if (x.batch * x.length * x.size == 0) return x;
    const Slot& table = call.input(cosines);
    const Rotation rotation{
        table.as(),     call.input(sines).as(), std::min(table.shape[0], call.input(sines).shape[0]),
        table.shape[1], table.shape[1],         interleaved_};
    const Tensor ids = tensor_of(call.input(position_ids));
    Heads turned = x.scratch(call.pool, x.length);
    rotation.apply(call.pool, x, use.positions(is_given(call.input(position_ids)) ? &ids : nullptr, x.length), turned);
    return turned;
  }

  int64_t heads_;
  int64_t key_heads_;
  int64_t window_;
  float scale_;
  float softcap_;
  bool is_causal_;
  bool rotates_;
  bool interleaved_;
};

StepFunction make_group_query_attention(StepBuilder& node) {
  using namespace ops::gqa_input;
  const auto is_plain = [&](const char* name) { return node.attribute<std::string>(name) == "NONE"; };
  if (!suits(node) || !has_floats(node, {past_key, past_value, cosines, sines}) || node.has_input(sinks) ||
      node.attribute<int64_t>("smooth_softmax") == 1 || !is_plain("k_quant_type") || !is_plain("v_quant_type")) {
    return {};
  }
  node.reads_cache({past_key, 2, 1}, GroupQueryAttention::only_appends);
  node.reads_cache({past_value, 2, 2}, GroupQueryAttention::only_appends);
  return GroupQueryAttention(node);
}

}  // namespace

void add_attention(StepMakers& table) {
  table["onnxray.fused:Attention"] = make_fused_attention;
  table["ai.onnx:Attention"] = make_standard_attention;
  table["com.microsoft:Attention"] = make_self_attention;
  table["com.microsoft:QAttention"] = make_quantized_attention;
  table["com.microsoft:MultiHeadAttention"] = make_multi_head_attention;
  table["com.microsoft:GroupQueryAttention"] = make_group_query_attention;
}

}  // namespace onnxray::cpu
