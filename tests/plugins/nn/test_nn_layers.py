"""Normalizations, recurrent cells, attention, losses and optimizers with random attributes."""

import numpy as np
import pytest

from command import onnxray
from run_files import load_array
from text_model import parse_model
from trials import Dice, Fixed, Trial, compare, reference, run, run_words, runtime

TRAINING = "ai.onnx.preview.training"


def layer_normalization(dice):
    shape = dice.numbers(dice.number(1, 4), 2, 4)
    axis = dice.number(-len(shape), len(shape) - 1)
    x, scale, attributes = dice.tensor(*shape), dice.tensor(*shape[axis:]), {"axis": axis, "epsilon": 0.01}
    if dice.pick(True, False):
        return Trial("RMSNormalization", [x, scale], attributes)
    return Trial("LayerNormalization", [x, scale, dice.maybe(dice.tensor(*shape[axis:]))], attributes, 3)


def channel_normalization(dice):
    x = dice.tensor(2, 6, *dice.numbers(dice.number(1, 3), 2, 3))
    scale, bias, mean, variance = (dice.tensor(6, low=0.1) for _ in range(4))
    return dice.pick(
        Trial("BatchNormalization", [x, scale, bias, mean, variance], {"epsilon": 0.1}),
        Trial("BatchNormalization", [x, scale, bias, mean, variance], {"training_mode": 1, "momentum": 0.7}, 3),
        Trial("InstanceNormalization", [x, scale, bias]),
        Trial("GroupNormalization", [x, scale, bias], {"num_groups": dice.pick(1, 2, 3, 6)}),
        Trial("LpNormalization", [x], {"axis": dice.number(-3, 2), "p": dice.number(1, 2)}),
        Trial("MeanVarianceNormalization", [x], {"axes": dice.pick([0, 2], [1], [0, 1, 2])}),
        Trial("LRN", [dice.tensor(2, 6, 2, 3)], {"size": dice.pick(1, 3, 5), "alpha": 0.8, "bias": 1.5}),
        Trial("Dropout", [x, np.array(0.3, np.float32), np.array(False)], outputs=2),
    )


def old_batch_normalization(dice):
    spatial = dice.number(0, 1)
    parameters = [dice.tensor(*([3] if spatial else [3, 4]), low=0.1) for _ in range(4)]
    return Trial("BatchNormalization", [dice.tensor(2, 3, 4), *parameters], {"spatial": spatial})


def recurrent(dice):
    op_type, gates, functions = dice.pick(("RNN", 1, 1), ("GRU", 3, 2), ("LSTM", 4, 3))
    direction = dice.pick("forward", "reverse", "bidirectional")
    ways, (steps, batch, size, hidden) = 1 + (direction == "bidirectional"), dice.numbers(4, 1, 4)
    attributes = {"direction": direction, "hidden_size": hidden, "clip": dice.maybe(0.8)}
    if dice.pick(True, False):
        attributes["activations"] = [dice.pick("Tanh", "Sigmoid", "Softsign", "Relu") for _ in range(ways * functions)]
    optional = [
        dice.tensor(ways, 2 * gates * hidden),
        np.int32(dice.numbers(batch, 1, steps)),
        dice.tensor(ways, batch, hidden),
    ]
    if op_type == "GRU":
        attributes["linear_before_reset"] = dice.number(0, 1)
    if op_type == "LSTM":
        attributes["input_forget"] = dice.number(0, 1)
        optional += [dice.tensor(ways, batch, hidden), dice.tensor(ways, 3 * hidden)]
    weights = [dice.tensor(ways, gates * hidden, size), dice.tensor(ways, gates * hidden, hidden)]
    inputs = [dice.tensor(steps, batch, size), *weights, *map(dice.maybe, optional)]
    return Trial(op_type, inputs, attributes, 3 if op_type == "LSTM" else 2)


def attention(dice):
    batch, heads, sharers, queries, keys, size, value_size = dice.numbers(7, 1, 3)
    past = dice.maybe(dice.number(0, 3))
    shapes = [(heads * sharers, queries, size), (heads, keys, size), (heads, keys, value_size)]
    attributes = {"is_causal": dice.number(0, 1), "scale": dice.maybe(0.3), "softcap": dice.maybe(0.5)}
    attributes["qk_matmul_output_mode"] = dice.number(1 if attributes["softcap"] else 0, 3)
    if dice.pick(True, False):
        shapes = [(length, count * width) for count, length, width in shapes]
        attributes |= {"q_num_heads": heads * sharers, "kv_num_heads": heads}
    mask = dice.tensor(*dice.pick([], [batch, 1], [1, heads * sharers]), queries, dice.number(1, keys + (past or 0)))
    caches = [] if past is None else [dice.tensor(batch, heads, past, width) for width in (size, value_size)]
    inputs = [*(dice.tensor(batch, *shape) for shape in shapes), dice.maybe(mask), *caches]
    return Trial("Attention", inputs, attributes, 4)


def rotary_embedding(dice):
    batch, heads, length = dice.numbers(3, 1, 3)
    turned = dice.pick(0, 2, 4)
    attributes = {"interleaved": dice.number(0, 1), "rotary_embedding_dim": turned, "num_heads": heads}
    x = dice.pick(dice.tensor(batch, heads, length, 6), dice.tensor(batch, length, heads * 6))
    positions = dice.maybe(dice.tensor(batch, length, low=0, high=5, dtype=np.int64))
    table = [*([batch, length] if positions is None else [5]), (turned or 6) // 2]
    return Trial("RotaryEmbedding", [x, dice.tensor(*table), dice.tensor(*table), positions], attributes)


def linear_attention(dice):
    batch, length, heads, sharers, size, value_size = dice.numbers(6, 1, 3)
    rule = dice.pick("linear", "gated", "delta", "gated_delta")
    inputs = [dice.tensor(batch, length, heads * width) for width in (sharers * size, size, value_size)]
    inputs.append(dice.maybe(dice.tensor(batch, heads, size, value_size)))
    inputs.append(dice.tensor(batch, length, heads * dice.pick(1, size), high=0) if "gated" in rule else None)
    inputs.append(dice.tensor(batch, length, dice.pick(1, heads), low=0) if "delta" in rule else None)
    attributes = {"update_rule": rule, "q_num_heads": heads * sharers, "kv_num_heads": heads, "scale": dice.maybe(0.4)}
    return Trial("LinearAttention", inputs, attributes, 2)


def loss(dice):
    sizes = dice.numbers(dice.number(0, 2), 1, 3)
    labels = dice.tensor(5, *sizes, low=0, high=4, dtype=np.int64)
    attributes = {"reduction": dice.pick("none", "sum", "mean"), "ignore_index": dice.maybe(2)}
    op_type, outputs = dice.pick(("NegativeLogLikelihoodLoss", 1), ("SoftmaxCrossEntropyLoss", 2))
    inputs = [dice.tensor(5, 4, *sizes), labels, dice.maybe(dice.tensor(4, low=0.1))]
    return Trial(op_type, inputs, attributes, outputs)


def optimizer(dice):
    op_type, states, attributes = dice.pick(
        ("Adagrad", 1, {"decay_factor": 0.1, "epsilon": 0.01}),
        ("Momentum", 1, {"alpha": 0.9, "beta": 0.4, "mode": "standard"}),
        ("Adam", 2, {"alpha": 0.8, "beta": 0.9, "norm_coefficient_post": 0.1, "epsilon": 0.01}),
    )
    shapes = [dice.numbers(dice.number(1, 2), 1, 3) for _ in range(dice.number(2, 3))]
    inputs = [np.array(0.1, np.float32), np.array(dice.number(0, 3))]
    inputs += [dice.tensor(*shape, low=0) for shape in shapes * (states + 2)]
    return Trial(op_type, inputs, attributes | {"norm_coefficient": 0.1}, len(shapes) * (states + 1), domain=TRAINING)


@pytest.mark.parametrize(
    ("make", "opset", "count", "peer"),
    [
        (layer_normalization, 23, 20, runtime),
        (channel_normalization, 21, 40, runtime),
        (old_batch_normalization, 7, 6, runtime),
        (recurrent, 14, 50, runtime),
        (attention, 24, 40, reference),
        (rotary_embedding, 23, 15, reference),
        (linear_attention, 27, 20, reference),
        (loss, 22, 20, reference),
        (optimizer, 21, 12, reference),
    ],
)
def test_agrees_with_a_peer(tmp_path, make, opset, count, peer):
    dice = Dice(4)
    compare(tmp_path, [make(dice) for _ in range(count)], opset, peer)


def test_the_thresholded_relu_of_a_cell_passes_its_threshold(tmp_path):
    x, one = np.float32([[[0.5], [1], [2]]]), np.ones((1, 1, 1), np.float32)
    (y,) = run(tmp_path, [Trial("RNN", [x, one, one], {"activations": ["ThresholdedRelu"], "hidden_size": 1})], 22)
    assert y.ravel().tolist() == [0, 1, 2]


def test_dropout_in_training_scales_what_it_keeps(tmp_path):
    x = Dice(5).tensor(2000, low=1, high=2)
    trial = Trial("Dropout", [x, Fixed(np.array(0.25, np.float32)), Fixed(np.array(True))], {"seed": 1}, 2)
    y, kept = run(tmp_path, [trial], 22)
    assert 0.7 < kept.mean() < 0.8
    np.testing.assert_allclose(y, x * kept / 0.75, rtol=1e-6)


def test_gradient_sums_over_broadcast_axes(tmp_path):
    model = parse_model(f"""
        g (float[2, 3] a, float[3] b) => (float[2, 3] da, float[3] db) {{
            product = Mul(a, b)
            squashed = Tanh(product)
            y = Div(squashed, b)
            da, db = {TRAINING}.Gradient <xs = ["a", "b"], y = "y"> (a, b)
        }}""")
    a, b = Dice(6).tensor(2, 3), Dice(7).tensor(3, low=0.5)
    onnxray(*run_words(tmp_path, model, {"a": a, "b": b}))
    da, db = (load_array(tmp_path / f"output_{n}.pb") for n in range(2))
    slope = 1 - np.tanh(a * b) ** 2
    np.testing.assert_allclose(da, slope, atol=1e-5)
    np.testing.assert_allclose(db, (slope * a / b - np.tanh(a * b) / b**2).sum(axis=0), atol=1e-5)


def test_instance_normalization_reads_no_attribute_of_groups(tmp_path):
    x, scale = np.float32([[[1, 3], [8, 4]]]), np.float32([1, 1])
    (y,) = run(tmp_path, [Trial("InstanceNormalization", [x, scale, 0 * scale], {"num_groups": 0})], 22)
    np.testing.assert_allclose(y, [[[-1, 1], [1, -1]]], atol=1e-4)
