from itertools import product

import numpy as np
import onnx
from microsoft_trials import check, int32, node, positive, real, scale, whole, zero

from command import onnxray
from run_files import load_array
from trials import Fixed, build, run_words, runtime


def padding_masks(queries, keys):
    marks = np.ones((2, keys), np.int32)
    marks[0, -1] = marks[1, 1] = 0
    return [None, int32(keys, keys - 1), marks, np.repeat(marks[:, None], queries, 1)]


def test_attention(tmp_path):
    x, w, bias, past = real(2, 3, 5), real(5, 24), real(24), real(2, 2, 2, 2, 4)
    trials = [
        node("Attention", x, w, bias, mask, past, num_heads=2, unidirectional=causal, outputs=2)
        for mask, causal in product([*padding_masks(3, 5), int32(5, 4, 1, 0)], [0, 1])
    ]
    trials += [
        node("Attention", x, w, bias, num_heads=4, scale=0.3),
        node("Attention", x, w, bias, num_heads=2, outputs=2),
        node("Attention", x, w, bias, int32(2, 3), num_heads=2, mask_filter_value=-1.0),
        node("Attention", x, w, bias, None, None, real(1, 2, 3, 3), num_heads=2, qkv_hidden_sizes=[6, 6, 12]),
        node("Attention", x, w, bias, None, real(2, 2, 2, 0, 4), num_heads=2, outputs=2),
    ]
    for columns in (), (24,):
        weights = Fixed(whole(np.int8, 5, 24, low=-60, high=60))
        trials.append(
            node(
                "QAttention",
                whole(np.uint8, 2, 3, 5),
                weights,
                bias,
                scale(0.01),
                Fixed(positive(*columns)),
                int32(5, 4),
                zero(np.uint8, 128),
                Fixed(whole(np.int8, *columns, low=-4, high=4)),
                past,
                num_heads=2,
                unidirectional=1,
                outputs=2,
            )
        )
    check(tmp_path, trials)


def peer_outputs(trial):
    return runtime(*build([trial], 21)[:2])


def test_attention_in_a_shared_buffer(tmp_path):
    x, w, bias, buffer = real(2, 1, 5), real(5, 24), real(24), real(2, 2, 2, 6, 4)
    y, present = peer_outputs(node("Attention", x, w, bias, None, buffer[..., :2, :], num_heads=2, outputs=2))
    filled = np.concatenate([present, buffer[..., 3:, :]], 3)
    q, k, v = np.split(x @ w + bias, 3, -1)
    check(
        tmp_path,
        [
            node(
                "Attention",
                x,
                w,
                bias,
                None,
                buffer,
                None,
                int32(2),
                num_heads=2,
                past_present_share_buffer=1,
                outputs=2,
                expected=[y, filled],
            ),
            node(
                "MultiHeadAttention",
                q,
                k,
                v,
                None,
                None,
                None,
                *buffer,
                int32(2),
                num_heads=2,
                outputs=3,
                expected=[y, *filled],
            ),
        ],
    )


def test_multi_head_attention(tmp_path):
    q, k, v, bias = real(2, 3, 8), real(2, 3, 8), real(2, 3, 8), real(24)
    trials = [
        node(
            "MultiHeadAttention",
            q,
            k,
            v,
            bias,
            mask,
            None,
            real(2, 2, 2, 4),
            real(2, 2, 2, 4),
            num_heads=2,
            unidirectional=causal,
            outputs=3,
        )
        for mask, causal in product(padding_masks(3, 5), [0, 1])
    ]
    plain = peer_outputs(node("MultiHeadAttention", q, k, v, bias, num_heads=2))
    packed = np.stack([part.reshape(2, 3, 2, 4) for part in (q, k, v)], 3)
    trials += [
        node(
            "MultiHeadAttention",
            q,
            real(2, 5, 8),
            real(2, 5, 6),
            real(22),
            None,
            real(2, 1, 3, 5),
            num_heads=2,
            scale=0.7,
        ),
        node("MultiHeadAttention", q, real(2, 2, 5, 4), real(2, 2, 5, 4), bias, num_heads=2),
        node("MultiHeadAttention", q, k, v, None, None, real(1, 2, 3, 3), num_heads=2, outputs=3),
        node("MultiHeadAttention", packed, None, None, bias, num_heads=2, expected=plain),
        node("MultiHeadAttention", q, packed[:, :, :, 1:], None, bias, num_heads=2, expected=plain),
    ]
    check(tmp_path, trials)


def test_the_scores_have_the_declared_type(tmp_path):
    x = real(1, 2, 8).astype(np.float16)
    model, feeds, _ = build([node("MultiHeadAttention", x, x, x, num_heads=1, outputs=4)], 21)
    model.graph.output[3].type.tensor_type.elem_type = onnx.TensorProto.FLOAT
    onnxray(*run_words(tmp_path, model, feeds))
    scores = load_array(tmp_path / "output_3.pb")
    np.testing.assert_allclose(scores, runtime(model, feeds)[3], atol=1e-4, strict=True)
    onnxray("analyze", tmp_path / "model.onnx", "-o", tmp_path / "annotated.onnx")
    assert onnx.load(tmp_path / "annotated.onnx").graph.output[3].type.tensor_type.elem_type == onnx.TensorProto.FLOAT


def group_query(length, held, last_keys, total, *rest, packed=False, outputs=3, **attributes):
    batch = len(last_keys)
    fresh = [real(batch, length, 128), None, None] if packed else [real(batch, length, n) for n in (64, 32, 32)]
    past = [None if held is None else real(batch, 2, held, 16) for _ in range(2)]
    lengths = int32(*last_keys), Fixed(np.array(total, np.int32))
    return node(
        "GroupQueryAttention",
        *fresh,
        *past,
        *lengths,
        *rest,
        num_heads=4,
        kv_num_heads=2,
        outputs=outputs,
        **attributes,
    )


def test_group_query_attention(tmp_path):
    steps = [
        (3, None, [2, 2], 3),
        (3, 0, [2, 2], 3),
        (3, 7, [2], 3),
        (1, 4, [4, 2], 5),
        (1, 8, [4, 3], 5),
        (2, 3, [4], 5),
    ]
    tables = real(9, 8), real(9, 8)
    trials = []
    for step in steps:
        length, _, last_keys, total = step
        batch = len(last_keys)
        trials += [
            group_query(*step),
            group_query(*step, packed=True, local_window_size=2, softcap=0.5, scale=0.4),
            group_query(*step, *tables, do_rotary=1, smooth_softmax=1),
            group_query(
                *step,
                *tables,
                whole(np.int64, batch, length, low=0, high=4),
                do_rotary=1,
                rotary_interleaved=1,
                packed=True,
            ),
            group_query(*step, None, None, None, real(batch, 1, length, total), real(4), softcap=0.5),
            group_query(*step, outputs=4, qk_output=1),
            group_query(*step, outputs=4, qk_output=2),
        ]
    check(tmp_path, trials)


def test_rotary_embedding(tmp_path):
    trials = []
    for x, positions, interleaved in product(
        [real(2, 3, 16), real(2, 2, 3, 8)], [np.array([2]), whole(np.int64, 2, 3, low=0, high=5)], [0, 1]
    ):
        trials += [
            node("RotaryEmbedding", x, positions, real(6, 4), real(6, 4), interleaved=interleaved),
            node(
                "RotaryEmbedding",
                x,
                positions,
                real(6, 2),
                real(6, 2),
                interleaved=interleaved,
                num_heads=2,
                rotary_embedding_dim=4,
            ),
        ]
    check(tmp_path, trials)


def test_layers_with_a_state(tmp_path):
    trials = [
        node(
            "CausalConvWithState",
            real(2, 3, 5),
            real(3, 1, 4),
            real(3),
            real(2, 3, 3),
            activation="silu",
            ndim=1,
            outputs=2,
        )
    ]
    for queries, keys, values in (4, 2, 2), (2, 2, 4), (4, 1, 2), (1, 2, 4):
        inputs = real(2, 3, queries * 3), real(2, 3, keys * 3), real(2, 3, values * 5), real(2, values, 3, 5)
        gates = -positive(2, 3, values), real(2, 3, values)
        trials.append(node("LinearAttention", *inputs, *gates, q_num_heads=queries, kv_num_heads=values, outputs=2))
    check(tmp_path, trials)
