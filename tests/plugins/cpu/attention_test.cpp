#include <doctest/doctest.h>

#include "plugins/cpu/trial.h"

namespace onnxray::testing {
namespace {

/// The sizes of one call.
struct Form {
  explicit Form(Trial& trial)
      : batch(trial.size_or_empty(2)),
        key_heads(trial.number(1, 2)),
        heads(key_heads * trial.number(1, 2)),
        size(trial.pick({2, 8, 20})),
        queries(trial.pick({1, 2, 7, 53})),
        past(trial.pick<int64_t>({0, 1, trial.odd_size()})) {}

  int64_t batch;
  int64_t key_heads;
  int64_t heads;
  int64_t size;
  int64_t queries;
  int64_t past;
};

/// `name`, or nothing.
const char* perhaps(Trial& trial, const char* name) { return trial.maybe() ? name : ""; }

void add_past(Trial& trial, const Form& form, int64_t heads, bool spoils_keys = true) {
  const Sizes shape = {form.batch, heads, form.past, form.size};
  trial.input("PK", spoils_keys ? trial.spoiled(trial.random(shape)) : trial.random(shape));
  trial.input("PV", trial.spoiled(trial.random(shape)));
}

TEST_CASE("cpu: Attention, with masks, windows and a cache") {
  for_each_trial(100, [](Trial& trial) {
    const Form form(trial);
    const bool is_merged = trial.maybe();
    const auto heads = [&](int64_t count) {
      return trial.random(is_merged ? Sizes{form.batch, form.queries, count * form.size}
                                    : Sizes{form.batch, count, form.queries, form.size});
    };
    trial.opset = 25;
    trial.input("Q", heads(form.heads));
    trial.input("K", heads(form.key_heads));
    trial.input("V", trial.spoiled(heads(form.key_heads)));
    const bool has_past = trial.maybe();
    const int64_t keys = form.queries + (has_past ? form.past : 0);
    add_past(trial, form, form.key_heads);
    trial.input("M", trial.random(trial.pick({Sizes{form.queries, keys}, Sizes{form.batch, 1, 1, keys},
                                              Sizes{form.heads, 1, trial.number(1, keys)}}),
                                  trial.pick({ElementType::Float, ElementType::Bool})));
    trial.input("L", trial.integers({form.batch}, ElementType::Int64, 0, keys));
    trial.node(
        "Y, NK, NV = Attention <q_num_heads = {}, kv_num_heads = {}, is_causal = {}, softcap = {}, left_window_size = "
        "{}> (Q, K, V, {}, {})",
        form.heads, form.key_heads, trial.number(0, 1), trial.pick({"0.0", "0.0", "0.7"}), trial.pick({-1, -1, 4}),
        perhaps(trial, "M"), has_past ? "PK, PV" : ", , L");
    trial.outputs = "Y, NK, NV";
    trial.check_tuned();
  });
}

void add_runtime_masks(Trial& trial, const Form& form, int64_t keys) {
  const Sizes shape = trial.pick({Sizes{form.batch}, Sizes{form.batch, keys}, Sizes{form.batch, form.queries, keys}});
  // A query whose keys all have the penalty would see how float rounds it.
  Tensor mask = trial.integers(shape, ElementType::Int32, shape.size() == 1 ? 1 : 0, shape.size() == 1 ? keys : 1);
  for (int64_t at = 0; shape.size() > 1 && at < mask.size(); at += keys) mask.mutable_data<int32_t>()[at] = 1;
  trial.input("M", mask);
  trial.input("S", trial.random({1, form.heads, form.queries, keys}));
}

TEST_CASE("cpu: MultiHeadAttention") {
  for_each_trial(60, [](Trial& trial) {
    const Form form(trial);
    const int64_t width = form.heads * form.size;
    const bool has_past = trial.maybe();
    const bool is_split = !has_past && trial.maybe();
    trial.input("Q", trial.spoiled(trial.random({form.batch, form.queries, width})));
    for (const char* name : {"K", "V"})
      trial.input(name, trial.random(is_split ? Sizes{form.batch, form.heads, form.queries, form.size}
                                              : Sizes{form.batch, form.queries, width}));
    trial.weight("B", trial.random({3 * width}));
    add_past(trial, form, form.heads, false);
    add_runtime_masks(trial, form, form.queries + (has_past ? form.past : 0));
    trial.node(
        "Y, NK, NV = com.microsoft.MultiHeadAttention <num_heads = {}, unidirectional = {}> (Q, K, V, {}, {}, {}{})",
        form.heads, trial.number(0, 1), perhaps(trial, "B"), perhaps(trial, "M"), has_past ? perhaps(trial, "S") : "S",
        has_past ? ", PK, PV" : "");
    trial.outputs = "Y, NK, NV";
    trial.check_tuned();
  });
}

TEST_CASE("cpu: attention that projects its input, in floats and in bytes") {
  for_each_trial(40, [](Trial& trial) {
    const Form form(trial);
    const int64_t depth = trial.odd_size();
    const int64_t columns = 3 * form.heads * form.size;
    trial.input("X", trial.random({form.batch, form.queries, depth}, ElementType::Float, -0.3, 0.3));
    trial.input("P", trial.random({2, form.batch, form.heads, form.past, form.size}));
    trial.weight("B", trial.random({columns}));
    add_runtime_masks(trial, form, form.queries + form.past);
    const std::string attributes = fmt::format("<num_heads = {}, unidirectional = {}>", form.heads, trial.number(0, 1));
    if (trial.maybe()) {
      trial.weight("W", trial.random({depth, columns}));
      trial.node("Y, N = com.microsoft.Attention {} (X, W, B, {}, P, S)", attributes, perhaps(trial, "M"));
    } else {
      trial.weight("W", trial.random({depth, columns}, ElementType::Int8));
      trial.weight("ws", trial.random({columns}, ElementType::Float, 1e-3, 9e-3));
      trial.weight("wz", trial.random({columns}, ElementType::Int8));
      trial.node("q, s, z = DynamicQuantizeLinear(X)");
      trial.node("Y, N = com.microsoft.QAttention {} (q, W, B, s, ws, {}, z, wz, P)", attributes, perhaps(trial, "M"));
    }
    trial.outputs = "Y, N";
    trial.check_tuned();
  });
}

TEST_CASE("cpu: GroupQueryAttention, on a cache that is full, padded or has room") {
  for_each_trial(80, [](Trial& trial) {
    const Form form(trial);
    const bool is_packed = trial.maybe();
    const int64_t total = form.queries + trial.pick({form.past, trial.number(0, form.past)});
    trial.input(
        "Q", trial.random({form.batch, form.queries, (form.heads + (is_packed ? 2 * form.key_heads : 0)) * form.size}));
    for (const char* name : {"K", "V"})
      trial.input(name, trial.spoiled(trial.random({form.batch, form.queries, form.key_heads * form.size})));
    add_past(trial, form, form.key_heads);
    trial.input("last", trial.integers({form.batch}, ElementType::Int32, total == form.queries ? 0 : form.queries - 1,
                                       total - 1));
    trial.input("total", Tensor::of<int32_t>({}, {static_cast<int32_t>(total)}));
    const int64_t pairs = trial.number(1, form.size / 2);
    for (const char* name : {"cos", "sin"}) trial.weight(name, trial.random({total + 3, pairs}));
    trial.node(
        "Y, NK, NV = com.microsoft.GroupQueryAttention <num_heads = {}, kv_num_heads = {}, do_rotary = {}, "
        "rotary_interleaved = {}, local_window_size = {}, softcap = {}> (Q, {}, PK, PV, last, total, cos, sin)",
        form.heads, form.key_heads, trial.number(0, 1), trial.number(0, 1), trial.pick({-1, -1, 5}),
        trial.pick({"0.0", "0.0", "2.0"}), is_packed ? ", " : "K, V");
    trial.outputs = "Y, NK, NV";
    trial.check_tuned();
  });
}

TEST_CASE("cpu: rotary embeddings") {
  for_each_trial(40, [](Trial& trial) {
    const Form form(trial);
    const int64_t pairs = trial.number(1, form.size / 2);
    trial.opset = 23;
    trial.input("X",
                trial.spoiled(trial.random(trial.maybe() ? Sizes{form.batch, form.queries, form.heads * form.size}
                                                         : Sizes{form.batch, form.heads, form.queries, form.size})));
    trial.input("P", trial.integers({form.batch, form.queries}, ElementType::Int64, 0, 69));
    trial.input("offset", trial.integers({1}, ElementType::Int64, 0, 9));
    for (const char* name : {"cos", "sin"}) trial.weight(name, trial.random({70, pairs}));
    for (const char* name : {"own_cos", "own_sin"}) trial.input(name, trial.random({form.batch, form.queries, pairs}));
    const auto [domain, inputs] =
        trial.pick<std::pair<const char*, const char*>>({{"", "cos, sin, P"},
                                                         {"", "own_cos, own_sin"},
                                                         {"com.microsoft.", "P, cos, sin"},
                                                         {"com.microsoft.", "offset, cos, sin"}});
    trial.node("Y = {}RotaryEmbedding <num_heads = {}, interleaved = {}, rotary_embedding_dim = {}> (X, {})", domain,
               form.heads, trial.number(0, 1), 2 * pairs, inputs);
    trial.check_tuned();
  });
}

TEST_CASE("cpu: layer normalizations of sums") {
  for_each_trial(30, [](Trial& trial) {
    const Sizes shape = {trial.size_or_empty(3), trial.number(1, 9), trial.odd_size() + 3};
    for (const char* name : {"G", "B", "C"}) trial.weight(name, trial.random({shape[2]}));
    trial.outputs = "Y, S";
    if (trial.maybe()) {
      trial.input("X", trial.spoiled(trial.random(shape)));
      trial.input("R", trial.random(trial.maybe() ? shape : Sizes{shape[1], shape[2]}));
      trial.node("Y, , , S = com.microsoft.{}",
                 trial.pick({"SkipLayerNormalization(X, R, G, B, C)", "SkipLayerNormalization(X, R, G)",
                             "SkipSimplifiedLayerNormalization(X, R, G, C)"}));
      return trial.check_tuned();
    }
    for (const char* name : {"I", "T", "P"})
      trial.input(name, trial.integers({shape[0], shape[1]}, ElementType::Int32, 0, 8));
    trial.input("M", trial.integers({shape[0], shape[1]}, ElementType::Int32, 0, 1));
    for (const char* name : {"words", "places", "kinds"}) trial.weight(name, trial.random({9, shape[2]}));
    trial.node("Y, L, S = com.microsoft.EmbedLayerNormalization(I, {}, words, places, kinds, G, B, {})",
               perhaps(trial, "T"), trial.pick({"M", "M, P", ", P"}));
    trial.outputs += ", L";
    trial.check_tuned();
  });
}

}  // namespace
}  // namespace onnxray::testing
