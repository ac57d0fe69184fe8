"""What the rules demand of input sizes, and what is refused."""

from dataclasses import replace

import numpy as np
import pytest
from microsoft_trials import int32, node, quantized, real, scale, whole, zero

from command import onnxray_json, refusal
from text_model import evaluate, shapes
from trials import Fixed, build, run, run_words

X = real(1, 2, 8)
BYTES = whole(np.uint8, 2, 1, 8)
TABLE = real(4, 8)


def group_query(last_key, total, **attributes):
    past = real(1, 1, 2, 8)
    return node(
        "GroupQueryAttention",
        X,
        X,
        X,
        past,
        past,
        int32(last_key),
        int32(total),
        **{"num_heads": 1, "kv_num_heads": 1, "outputs": 3, **attributes},
    )


def packed_product(*rest, **attributes):
    return node("MatMulNBits", real(1, 16), BYTES, real(2), *rest, **{"K": 16, "N": 2, "block_size": 16, **attributes})


def causal_conv(**attributes):
    return node("CausalConvWithState", X, real(2, 1, 3), outputs=2, **attributes)


def linear_attention(**attributes):
    return node(
        "LinearAttention", X, X, X, q_num_heads=1, kv_num_heads=1, update_rule="linear", outputs=2, **attributes
    )


def delta_net(bounds):
    return node("GatedDeltaNet", X, X, X, bounds, update_rule="linear")


def sparse(starts, length):
    past = X[None]
    inputs = X, X, X, past, past, int32(starts), int32([0]), int32(2), int32(length)
    return node("SparseAttention", *inputs, num_heads=1, kv_num_heads=1, sparse_block_size=16, outputs=3)


def paged(past, *rest, **attributes):
    cache = real(1, 2, 1, 8)
    inputs = X[0], X[0], X[0], cache, cache, int32(0, 2), int32(past), int32([0]), None, None, *rest
    return node("PagedAttention", *inputs, num_heads=1, kv_num_heads=1, **attributes)


def quantized_experts(**attributes):
    layer = whole(np.uint8, 2, 8, 4), real(2, 8)
    return node("QMoE", X, real(2, 2), *layer, None, *layer, **attributes)


CASES = [
    (group_query(9, 4), "seqlens_k"),
    (group_query(-5, 4), "seqlens_k"),
    (group_query(8, 9), "the past holds 2"),
    (group_query(1, -1), "total_sequence_length"),
    (group_query(3, 4, kv_num_heads=0), "kv_num_heads"),
    (group_query(3, 4, num_heads=2**62), "num_heads"),
    (group_query(3, 4, do_rotary=1), "input 7"),
    (node("Attention", X, real(8, 24), num_heads=3), "heads"),
    (node("Attention", X, real(8, 24), num_heads=1, qkv_hidden_sizes=[2**62] * 3), "qkv_hidden_sizes"),
    (node("Attention", X, real(8, 24), None, int32(1, 1, 1), num_heads=1), "mask"),
    (
        node(
            "Attention",
            X,
            real(8, 24),
            None,
            None,
            real(2, 1, 1, 3, 8),
            None,
            int32(2),
            num_heads=1,
            past_present_share_buffer=1,
        ),
        "cache",
    ),
    (node("MultiHeadAttention", X, X, X, real(23), num_heads=1), "bias"),
    (
        node("MultiHeadAttention", X, X, X, None, None, None, X[None], X[None], int32(-1), num_heads=1),
        "past_sequence_length",
    ),
    (node("RotaryEmbedding", X, np.array([[0, 4]]), real(4, 4), real(4, 4)), "position 4"),
    (node("RotaryEmbedding", X, np.array([2**63 - 1]), real(4, 4), real(4, 4)), "position"),
    (node("RotaryEmbedding", X, np.array([0]), TABLE, TABLE), "tables"),
    (node("EmbedLayerNormalization", int32([0, -1]), None, TABLE, TABLE, None, real(8), real(8)), "index -1"),
    (node("SkipLayerNormalization", X, X, real(7)), "gamma"),
    (node("GroupNorm", X[None], real(8), real(8), groups=0, activation=0), "groups"),
    (node("BiasGelu", X, real(3)), "bias"),
    (node("FusedGemm", TABLE, TABLE, transB=1, activation="Sort"), "Sort"),
    (packed_product(bits=64), "bits"),
    (packed_product(block_size=0), "block_size"),
    (packed_product(N=3), "the size of"),
    (packed_product(K=2**62), "K is"),
    (packed_product(None, np.full(16, 1, np.int32)), "g_idx"),
    (node("GatherBlockQuantized", BYTES[:, 0], np.array([0]), real(2, 1), block_size=-1), "block_size"),
    (node("MatMulIntegerToFloat", BYTES, whole(np.uint8, 8, 2), scale(1), real(3)), "scale"),
    (node("QLinearConcat", scale(1), zero(np.uint8), *quantized(np.uint8, 2), BYTES, axis=0), "scale"),
    (
        node("QLinearConcat", scale(1), zero(np.uint8), *quantized(np.uint8, 2, 2), *quantized(np.uint8, 0, 2), axis=1),
        "gap",
    ),
    (node("CausalConvWithState", real(2, 3, 5, 5), real(3, 1, 2, 2), ndim=2, outputs=2), "one axis"),
    (node("QLinearSoftmax", *quantized(np.uint8, 2), scale(1), zero(np.uint8), axis=3, opset=13), "axis 3"),
    (node("MoE", X, real(2, 2), real(2, 4, 8), None, real(2, 8, 4), k=3), "number of experts"),
    (node("MoE", X, real(2, 2), real(2, 3, 8), None, real(2, 8, 4)), "weights"),
    (node("Gelu", X, approximate="tanh"), 'with the attribute "approximate"'),
    (node("Gelu", X, causal=1), 'with the attribute "causal"'),
    (group_query(3, 4, causal=0, local_window_size=2), "needs causal"),
    (group_query(3, 4, sliding_window_cache=1, local_window_size=2), "with sliding_window_cache other than 0"),
    (packed_product(weight_prepacked=1), "with weight_prepacked other than 0"),
    (causal_conv(state_length=5), "with state_length other than 0"),
    (quantized_experts(activation_type="mish"), 'with activation_type "mish"'),
    (causal_conv(channels_last=1), "with channels_last other than 0"),
    (causal_conv(state_window=2), "with state_window other than 0"),
    (linear_attention(state_window=2), "with state_window other than 0"),
    (quantized_experts(quant_type="fp4"), 'with quant_type "fp4"'),
    (quantized_experts(weights_prepacked=1), "weights_prepacked"),
    (delta_net(int32(0, 2)), "cumulative lengths"),
    (delta_net(int32(0, 5, 1)), "cumulative lengths"),
    (sparse([0, 9], 2), "block_row_indices"),
    (sparse([0], 2), "no row 0"),
    (sparse([0, 1], 3), "key_total_sequence_lengths"),
    (paged(1), "past_seqlens"),
    (paged(0, int32(0, 2)), "slot_mapping"),
    (paged(0, k_quant_type="PER_TENSOR"), "quantized cache"),
    (
        node("MRotaryEmbedding", X, np.full((3, 1, 2), 4), *[real(4, 4)] * 2, num_heads=1, mrope_section=[2, 1, 1]),
        "position 4",
    ),
    (
        node("NGramHashMapping", int32([1]), int32(3, 5), int32(0), max_ngram_size=2, n_head_per_ngram=1, pad_id=0),
        "vocab_sizes",
    ),
    (node("NGramRepeatBlock", np.array([[8]]), TABLE[:1], ngram_size=1), "token 8"),
    (node("CropAndResize", X[None], real(1, 4), int32(1), int32(2, 2)), "batch_indices"),
    (node("WordConvEmbedding", int32([1, 4]), X[None], real(1), TABLE), "character 4"),
    (node("GatherPacked", BYTES[0], int32(0), K=32, packed_type=99), "with packed_type 99"),
    (node("GatedAdd", X, X, X, real(8, 1)), "with 4 inputs"),
    (node("Inverse", X), "square"),
    (node("Trilu", X, strict=1), 'with the attribute "strict"'),
    (node("ConvTransposeWithDynamicPads", X, real(2, 1, 3), np.array([0, 0]), auto_pad="VALID"), "with auto_pad"),
    (node("ReorderOutput", real(1, 4, 2, 2), channels=4, domain="com.microsoft.nchwc"), "blocks"),
    (node("MultiHeadAttention", X, X, X, num_heads=1, unidirectional=2), "unidirectional other than 0 or 1"),
    (
        node("RotaryEmbedding", X, np.array([0]), real(9, 1), real(9, 1), num_heads=1, rotary_embedding_dim=1),
        "must be even",
    ),
]


@pytest.mark.parametrize(("trial", "cause"), CASES, ids=[f"{trial.op_type}: {cause}" for trial, cause in CASES])
def test_a_wild_node_is_refused(tmp_path, trial, cause):
    message = refusal(*run_words(tmp_path, *build([trial], 21)[:2]))
    assert f"({trial.op_type})" in message
    assert cause in message


@pytest.mark.parametrize("call", ["Gelu<stride = 2>(x)", "Gelu(x, x)"])
def test_a_newer_form_is_unknown_and_not_a_branch_that_fails(annotated, call):
    model = annotated(f"""
        g (float[4] x, bool flag) => (float[] y) {{
          y = If(flag) <then_branch = yes () => (float[] a) {{ a = com.microsoft.{call} }},
                        else_branch = no () => (float[] b) {{ b = Neg(x) }}>
        }}""")
    assert not model.graph.output[0].type.tensor_type.HasField("shape")


def test_a_neutral_attribute_changes_nothing(tmp_path):
    pairs = [
        (group_query(3, 4), {"causal": 1, "sliding_window_cache": 0, "qk_norm_epsilon": 1e-6}),
        (packed_product(), {"weight_prepacked": 0, "__note": "anything"}),
        (causal_conv(), {"channels_last": 0, "dilation": 1, "state_window": 0}),
        (linear_attention(), {"state_window": 0}),
        (quantized_experts(), {"accuracy_level": 4, "quant_type": "int", "weights_prepacked": -1}),
    ]
    plain = run(tmp_path, [trial for trial, _ in pairs], 21)
    marked = run(tmp_path, [replace(trial, attributes=trial.attributes | more) for trial, more in pairs], 21)
    for got, want in zip(marked, plain, strict=True):
        np.testing.assert_array_equal(got, want)


def test_the_present_is_as_long_as_a_shared_buffer_or_the_total(annotated):
    model = annotated("""
        g (float[1, seq, 24] qkv, float[1, 1, past, 8] k, float[1, 1, past, 8] v, int32[1] last, bool[total] mask)
            => (float[] y, float[] keys, float[] values) {
          size = Shape(mask)
          length = Cast<to = 6>(size)
          y, keys, values = com.microsoft.GroupQueryAttention<num_heads = 1, kv_num_heads = 1>(
              qkv, "", "", k, v, last, length)
        }""")
    length = shapes(model)["keys"][2]
    assert [evaluate(length, {"seq": 1, "past": past, "total": 3}) for past in (0, 2, 9)] == [3, 3, 9]


LONG = Fixed(np.empty((1, 2**20, 0), np.float32))
LINE = Fixed(np.ones((1, 2**16, 1), np.uint8))


@pytest.mark.parametrize(
    ("trial", "shape"),
    [
        (node("MultiHeadAttention", LONG, LONG, LONG, num_heads=1), [1, 2**20, 0]),
        (node("NhwcMaxPool", LINE, kernel_shape=[2**16], pads=[2**15, 2**15 - 1]), [1, 2**16, 1]),
    ],
    ids=["attention", "pooling"],
)
def test_a_costly_constant_has_its_shape_but_is_not_computed(annotated, trial, shape):
    assert shapes(annotated(build([trial], 21)[0]))["y0_0"] == shape


def test_a_past_may_be_empty(model_file):
    path = model_file("""
        g (float[1, 1, 8] x, float[1, 2, past, 4] k, float[1, 2, past, 4] v)
            => (float[] y, float[] keys, float[] values) {
          y, keys, values = com.microsoft.MultiHeadAttention<num_heads = 2>(x, x, x, "", "", "", k, v)
        }""")
    assert "past >= 1" not in str(onnxray_json("analyze", path))


def test_the_position_embedding_limits_the_length(model_file):
    path = model_file("""
        g (int32[batch, seq] ids, float[9, 4] words, float[512, 4] places, float[4] gamma) => (float[] y) {
          y = com.microsoft.EmbedLayerNormalization(ids, "", words, places, "", gamma, gamma)
        }""")
    assert [need["condition"] for need in onnxray_json("analyze", path)["requirements"]] == ["seq <= 512 or batch == 0"]
