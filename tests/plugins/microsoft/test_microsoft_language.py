"""The layers of recent language models: states, gates, branches, routers and hashes."""

from itertools import product

import numpy as np
import pytest
from microsoft_trials import check, check_and_load, dice, int32, node, real, whole

from command import onnxray
from run_files import load_array
from trials import build, run_words, runtime


def delta_nets():
    for rule, tokens in product(["gated_delta", "gated", "delta", "linear"], [(6,), (2, 3)]):
        decay = -abs(real(*tokens, 4)) if "gated" in rule else None
        beta = abs(real(*tokens, 4)) if "delta" in rule else None
        inputs = real(*tokens, 2, 3), real(*tokens, 2, 3), real(*tokens, 4, 5), None, decay, beta, real(2, 4, 5, 3)
        yield node("GatedDeltaNet", *inputs, update_rule=rule, outputs=2)
    gates = [("softplus", (), (4,)), ("qwen", (3,), (4,)), ("sigmoid", (3,), (4, 3)), ("kda", (3,), (12,))]
    for (gate, factors, biases), active in product(gates, [None, int32(0)]):
        yield node(
            "GatedDeltaNet",
            *(real(6, 32), None, None, int32(0, 4, 4, 6), real(6, 4, *factors), real(6, 4), real(3, 4, 5, 3)),
            *(real(4), real(*biases), int32(9, 1, 1), active),
            gate_activation=gate,
            gate_lower_bound=-2.0,
            beta_activation="sigmoid",
            qk_l2_norm=1,
            scale=0.7,
            state_update_capacity=3,
            outputs=3,
        )
    halves = [real(2, 3, 1, 4).astype(np.float16) for _ in range(3)]
    yield node("GatedDeltaNet", *halves, update_rule="linear", outputs=3, tolerance=2e-3)


def packed_convolutions():
    x, bounds = real(7, 3), int32(0, 1, 7)
    yield node("VarlenCausalConvWithState", x, real(3, 1, 4), bounds, None, real(2, 3, 3), outputs=2)
    yield node("VarlenCausalConvWithState", x, real(3, 1, 1), bounds, real(3), real(2, 3, 0), outputs=2)
    inputs = x, real(3, 1, 3), bounds, real(3), real(2, 3, 4), int32(2, 2)
    yield node("VarlenCausalConvWithState", *inputs, dilation=2, activation="silu", state_update_capacity=3, outputs=3)


def multimodal_rotations():
    positions = whole(np.int64, 3, 2, 5, low=0, high=8)
    for layout, interleaved in product([0, 1], repeat=2):
        common = {"mrope_layout": layout, "interleaved": interleaved, "mrope_section": [4, 2, 1], "num_heads": 2}
        tables = real(9, 7), real(9, 7)
        yield node("MRotaryEmbedding", real(2, 5, 28), positions, *tables, **common)
        yield node(
            "MRotaryEmbedding", real(2, 2, 5, 18), positions, *tables, rotary_embedding_dim=14, scale=0.5, **common
        )


def gates():
    x = real(2, 3, 8)
    yield node("GatedAdd", x, real(2, 3, 8), real(2, 3, 1))
    yield node("GatedAdd", *(part.astype(np.float16) for part in (x, real(2, 3, 8), real(2, 3, 1))), tolerance=0)
    yield node("ScaledSiLU", x, alpha=2.5)
    yield node("ScaledSiLU", x, real(), alpha=2.5)
    for activation in "silu", "swish", "sigmoid":
        yield node("GatedRMSNorm", x, real(4), real(2, 3, 8), activation=activation, epsilon=0.1)
    yield node("LinearAttentionGate", x, real(8), real(8))
    yield node("LinearAttentionGate", x, real(8), real(8), real(2, 3, 8), outputs=2)
    engram = real(2, 3, 4, 8), real(2, 3, 4, 8), x, real(4, 8), real(4, 8)
    yield node("EngramGate", *engram)
    yield node("EngramGate", 0 * engram[0], *engram[1:], tolerance=1e-6)
    yield node("EngramGate", *engram, real(4, 8), epsilon=0.1, outputs=2)


def branches():
    for x, layout in (real(2, 3, 4, 5), {}), (real(2, 3, 20), {"num_branches": 4}):
        for scale in None, real(5), real(20), real(4, 5):
            yield node("BranchwiseRMSNorm", x, scale, epsilon=0.1, **layout)
        for gate in real(2, 3, 4), real(2, 3, 4, 1), real(2, 3, 4, 5):
            yield node("HyperConnectionPreMix", x, gate, reduction_scale=0.5, **layout)
            yield node("HyperConnectionPostMix", x, real(2, 3, 5), gate, **layout)
            yield node("HyperConnectionPostMix", x, real(2, 3, 5), gate, real(2, 3, 4, 4), **layout)
    yield node("HyperConnectionPreMix", real(3, 20), real(3, 20), num_branches=4)


def routers():
    yield node("MoEGroupRouter", real(2, 3, 12), real(12), top_k=2)
    yield node("MoEGroupRouter", real(9, 12), real(12), top_k=4, n_group=4, topk_group=2, router_sentinel=-9.0)
    yield node("MoEGroupRouter", real(9, 12), real(12), top_k=2, n_group=3, group_topk=1)
    yield node("MoEGroupRouter", 0 * real(1, 12), 0 * real(12), top_k=4, n_group=4, topk_group=2)


def ngram_hashes():
    sizes = {"max_ngram_size": 4, "n_head_per_ngram": 2, "pad_id": 7}
    for dtype, has_past, ends, has_segments in product([np.int32, np.int64], [0, 1], [None, 0, 1], [0, 1]):
        ids, factors = whole(dtype, 2, 9, low=0, high=4), whole(dtype, 4)
        moduli = whole(dtype, 6, low=50, high=99)
        past = whole(dtype, 2, 3, low=0, high=4) if has_past else None
        more = whole(dtype, 6, low=0, high=99) if has_past else None, None if ends is None else np.array(2, dtype)
        segments = int32([1, 1, 1, 1, 1, 2, 1, 1, 3], [4, 5, 5, 5, 5, 5, 5, 6, 6]) if has_segments else None
        common = sizes | {"reset_on_eos": ends or 0, "tolerance": 0}
        yield node("NGramHashMapping", ids, factors, moduli, past, *more, segments, outputs=2, **common)
        marks = (segments.ravel(), int32([1, 0, 1], [1, 1, 1]) if has_past else None) if has_segments else (None, None)
        inputs = ids.ravel(), factors, moduli, int32(0, 2, 18), past, *more, *marks, int32(3, 2)
        if has_segments:
            yield node("VarlenNGramHashMapping", *inputs, state_update_capacity=3, outputs=4, **common)
        else:
            yield node("VarlenNGramHashMapping", *inputs[:-1], outputs=2, **common)


def decoding_steps():
    for size in 1, 2, 3, 9:
        yield node("NGramRepeatBlock", whole(np.int64, 6, 7, low=0, high=2), real(6, 4), ngram_size=size)
    for _ in range(12):
        source, start = whole(np.int64, 8, low=0, high=2), dice.number(0, 8)
        guess = np.append(source[start:], 1) + (whole(np.int64, 9 - start, low=0, high=3) == 0)
        inputs = source, whole(np.int64, 3, low=0, high=2), np.array([start]), dice.maybe(guess)
        yield node("BifurcationDetector", *inputs, outputs=2, exact=inputs[3] is None)
    for costs in real(5, 9), real(1, 7, 3), real(1, 1), np.round(2 * real(8, 8)), 0 * real(3, 4):
        yield node("DynamicTimeWarping", costs, exact=False)


FAMILIES = delta_nets, packed_convolutions, multimodal_rotations, gates, branches, routers, ngram_hashes, decoding_steps


@pytest.mark.parametrize("family", FAMILIES)
def test_results_are_those_of_onnx_runtime(tmp_path, family):
    check_and_load(tmp_path, list(family()))


def test_a_router_gives_all_scores(tmp_path):
    trial = node("MoEGroupRouter", real(3, 256), real(4), real(4, 256) / 8, top_k=2, outputs=3)
    model, feeds, _ = build([trial], 21)
    model.graph.node[0].output[0] = ""
    del model.graph.output[0]
    onnxray(*run_words(tmp_path, model, feeds))
    for index, want in enumerate(runtime(model, feeds)):
        got = load_array(tmp_path / f"output_{index}.pb")
        np.testing.assert_allclose(got, want, atol=1e-5, strict=True)


def test_experts_with_activations_that_only_cuda_has(tmp_path):
    x, routes, first, second = real(6, 8), real(6, 4), real(4, 10, 8), real(4, 8, 5)
    best = routes.argmax(1)
    hidden = first[best] @ x[..., None]

    def expert(weights, middle, **attributes):
        y = (second[best] @ middle)[..., 0]
        return node("MoE", x, routes, weights, None, second, normalize_routing_weights=1, expected=[y], **attributes)

    def gelu(z):
        return z / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (z + 0.044715 * z**3)))

    geglu = {"activation_type": "geglu", "swiglu_limit": 0.1, "activation_beta": 1.0}
    trials = [
        expert(first, gelu(hidden[:, ::2]) * hidden[:, 1::2], swiglu_fusion=1, **geglu),
        expert(first, gelu(hidden[:, :5]) * hidden[:, 5:], swiglu_fusion=2, **geglu),
        expert(first[:, :5], np.maximum(hidden[:, :5], 0) ** 2, activation_type="relu2"),
    ]
    check(tmp_path, trials)
