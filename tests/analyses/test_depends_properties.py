"""Whatever `depends` claims of random nodes and graphs holds in ONNX Runtime. ONNXRAY_SEEDS=FIRST:END tries others."""

import os

import numpy as np
import pytest

from command import onnxray_json
from dependence import check_claims
from random_graphs import FAR, NAMES, REFUSALS, RandomGraph, peer
from trials import Dice, Fixed, Trial, build, floats, integers

SEEDS = range(*map(int, os.environ.get("ONNXRAY_SEEDS", "0:12").split(":")))
MICROSOFT = {"domain": "com.microsoft"}


def sliding(dice):
    taps, padding = dice.number(1, 4), dice.pick("NOTSET", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER")
    attributes = {"kernel_shape": [taps], "strides": [dice.number(1, 3)], "auto_pad": padding}
    if padding == "NOTSET":
        attributes |= {"pads": dice.numbers(2, 0, taps - 1), "dilations": [dice.number(1, 2)]}
    return taps, attributes


def window_trials(dice):
    signal = lambda: dice.tensor(2, 2, dice.number(7, 11))  # noqa: E731
    for op in ("Conv", "Conv", "ConvTranspose", "ConvTranspose"):
        taps, attributes = sliding(dice)
        yield Trial(op, [signal(), Fixed(dice.tensor(2, 2, taps))], attributes)
    yield Trial(
        "ConvTranspose",
        [dice.tensor(1, 1, 4), Fixed(dice.tensor(1, 1, 4))],
        {"strides": [2], "output_shape": [dice.number(7, 10)]},
    )
    for op in ("AveragePool", "LpPool", "MaxPool"):
        yield Trial(op, [signal()], sliding(dice)[1] | {"ceil_mode": dice.number(0, 1)})
    for mode in ("nearest", "nearest", "linear", "cubic"):
        attributes = {
            "mode": mode,
            "coordinate_transformation_mode": dice.pick(
                "half_pixel", "asymmetric", "pytorch_half_pixel", "half_pixel_symmetric", "align_corners"
            ),
            "nearest_mode": dice.pick("floor", "ceil", "round_prefer_floor", "round_prefer_ceil"),
            "antialias": int(mode != "nearest" and dice.pick(False, True)),
        }
        scales = floats(1, 1, dice.pick(2, 3, 1.5, 0.5, 0.25), dice.pick(1, 2, 5))
        yield Trial("Resize", [dice.tensor(2, 1, 12, 4), None, scales], attributes)
    for mode in ("constant", "edge", "reflect", "wrap"):
        yield Trial("Pad", [dice.tensor(3, 9), integers(0, dice.number(-1, 3), 0, dice.number(-1, 3))], {"mode": mode})
    yield Trial("STFT", [dice.tensor(2, 14, 1), Fixed(np.array(dice.number(1, 3))), Fixed(dice.tensor(4))])
    yield Trial("DepthToSpace", [dice.tensor(2, 4, 3, 2)], {"blocksize": 2, "mode": dice.pick("DCR", "CRD")})
    yield Trial("SpaceToDepth", [dice.tensor(2, 1, 4, 6)], {"blocksize": 2})
    yield Trial("GridSample", [dice.tensor(2, 2, 3, 3), dice.tensor(2, 2, 2, 2)])


def movement_trials(dice):
    cube, axis = lambda: dice.tensor(3, 4, 3), lambda: dice.number(-3, 2)
    indices = lambda *shape: dice.random.integers(0, 3, shape)  # noqa: E731
    yield Trial("Slice", [cube(), integers(dice.number(-5, 4)), integers(FAR), integers(axis()), integers(2)])
    yield Trial("Slice", [cube(), integers(dice.number(-5, 5)), integers(-FAR), integers(axis()), integers(-1)])
    yield Trial(
        "Gather", [cube(), dice.pick(indices(2, 3), integers(0, 2), integers(-1), integers(2, 1))], {"axis": axis()}
    )
    yield Trial("GatherElements", [cube(), indices(2, 2, 2)], {"axis": axis()})
    yield Trial("GatherND", [cube(), indices(3, 2, dice.number(1, 2))], {"batch_dims": dice.number(0, 1)})
    yield Trial("ScatterElements", [cube(), indices(1, 2, 1), dice.tensor(1, 2, 1)], {"axis": axis()})
    yield Trial("OneHot", [indices(3, 2), Fixed(np.array(3)), floats(0, 1)], {"axis": axis()})
    yield Trial("Split", [cube()], {"axis": 1, "num_outputs": 2}, outputs=2)
    yield Trial("Trilu", [cube()], {"upper": dice.number(0, 1)})
    yield Trial("Where", [dice.tensor(dice.pick(1, 4), 1) > 0, cube(), dice.tensor(dice.pick(1, 3))])


def layer_trials(dice):
    cube, axis, flag = lambda: dice.tensor(3, 4, 3), lambda: dice.number(-3, 2), lambda: dice.number(0, 1)
    yield Trial(
        "MatMul",
        [dice.pick(cube(), dice.tensor(3), dice.tensor(1, 2, 3)), dice.pick(dice.tensor(3, 3, 2), dice.tensor(3))],
    )
    squares = lambda count: [dice.tensor(3, 3) for _ in range(count)]  # noqa: E731
    yield Trial("Gemm", squares(3), {"transA": flag(), "transB": flag()})
    yield Trial("FusedMatMul", squares(2), {"transA": flag(), "transB": flag()}, **MICROSOFT)
    yield Trial("Einsum", squares(2), {"equation": dice.pick("ij,jk->ki", "ii,ij->ij", "...j,...j->...")})
    yield Trial("ReduceSum", [cube(), integers(axis())], {"keepdims": flag()})
    yield Trial("ArgMax", [cube()], {"axis": axis(), "keepdims": flag()})
    yield Trial("CumSum", [cube(), Fixed(np.array(axis()))], {"exclusive": flag(), "reverse": flag()})
    yield Trial("TopK", [cube(), integers(2)], {"axis": axis()}, outputs=2)
    yield from (Trial(op, [cube()], {"axis": axis()}) for op in ("Softmax", "LogSoftmax", "LpNormalization"))
    yield Trial("LayerNormalization", [cube(), dice.tensor(3)], outputs=3)
    yield Trial("InstanceNormalization", [cube(), dice.tensor(4), dice.tensor(4)])
    statistics = [dice.tensor(4, low=1, high=2) for _ in range(4)]
    yield Trial("BatchNormalization", [cube(), *statistics])
    yield Trial("BatchNormalization", [cube(), *statistics], {"training_mode": 1}, outputs=3)
    yield Trial("DynamicQuantizeLinear", [cube()], outputs=3)
    yield Trial("SkipLayerNormalization", [cube(), dice.tensor(dice.pick(1, 3), 4, 3), dice.tensor(3)], **MICROSOFT)
    direction = dice.pick("forward", "reverse", "bidirectional")
    count = 1 + (direction == "bidirectional")
    weights = [Fixed(dice.tensor(count, 6, size)) for size in (3, 2)]
    lengths = dice.maybe(np.array([3, 1, 2, 3], np.int32))
    attributes = {"hidden_size": 2, "direction": direction}
    yield Trial("GRU", [cube(), *weights, None, lengths, dice.tensor(count, 4, 2)], attributes, outputs=2)


def attention_trials(dice):
    tokens, cache = lambda: dice.tensor(2, 4, 16), lambda: dice.tensor(2, 2, 3, 8)
    causal, marks = dice.number(0, 1), dice.maybe(np.array([[1] * 7, [0, 0, 0, 0, 1, 1, 1]], np.int32))
    qkv = lambda: [tokens(), tokens(), tokens()]  # noqa: E731
    attributes = {"q_num_heads": 2, "kv_num_heads": 2, "is_causal": causal}
    yield Trial("Attention", [*qkv(), dice.maybe(dice.tensor(2, 1, 4, 7)), cache(), cache()], attributes, outputs=3)
    attributes = {"num_heads": 2, "unidirectional": causal}
    yield Trial("MultiHeadAttention", [*qkv(), None, marks, None, cache(), cache()], attributes, outputs=3, **MICROSOFT)
    inputs = [tokens(), Fixed(dice.tensor(16, 48)), Fixed(dice.tensor(48)), marks, dice.tensor(2, 2, 2, 3, 8)]
    yield Trial("Attention", inputs, attributes, outputs=2, **MICROSOFT)
    inputs = [*qkv(), None, None, Fixed(np.array([3, 3], np.int32)), Fixed(np.array(4, np.int32))]
    yield Trial("GroupQueryAttention", inputs, {"num_heads": 2, "kv_num_heads": 2}, outputs=3, **MICROSOFT)
    positions, tables = dice.random.integers(0, 5, (2, 4)), [Fixed(dice.tensor(5, 4)) for _ in range(2)]
    yield Trial("RotaryEmbedding", [tokens(), *tables, positions], {"num_heads": 2})
    yield Trial("RotaryEmbedding", [dice.tensor(2, 2, 4, 8), positions, *tables], **MICROSOFT)


@pytest.mark.parametrize("make", [window_trials, movement_trials, layer_trials, attention_trials])
def test_each_rule_holds(model_file, make):
    excluded = {}
    for seed in SEEDS[::6]:
        for trial in make(Dice(seed)):
            model, feeds, sizes = build([trial], 23)
            run = peer(model)
            if run(feeds) is None:
                continue
            # Some rules tell more at bound sizes.
            for words in ([], [f"--dim={name}={size}" for name, size in sizes.items()]):
                answer = onnxray_json("depends", model_file(model), *words)
                excluded[trial.op_type] = excluded.get(trial.op_type, 0) + check_claims(answer, run, feeds, sizes)
    assert {op for op, count in excluded.items() if count == 0} <= {"DynamicQuantizeLinear"}
    assert excluded.keys() == {trial.op_type for trial in make(Dice(0))}


def running_sum(g):
    name, _, axis = g.tensor()
    return g.add("CumSum", name, axis, reverse=g.pick(0, 1))


def flip(g):
    name, _, axis = g.tensor()
    return g.add("Slice", name, [-1], [-FAR], [axis], [g.pick(-1, -1, -2)])


def convolve(g):
    name, _, _ = g.tensor()
    rows = g.add("Flatten", name, axis=g.values[name].ndim - 1)
    weights = np.ones((1, 1, g.pick(1, 2, 3)), np.float32)
    attributes = {"strides": [g.pick(1, 2, 3)], "pads": [g.pick(0, 1, 2), g.pick(0, 1)]}
    return g.add(g.pick("Conv", "ConvTranspose"), g.add("Unsqueeze", rows, [1]), weights, **attributes)


def in_rows(g):
    """Merges axes, works on the result, and splits them again."""
    name, rank, _ = g.tensor(2)
    rows = g.add("Flatten", name, axis=g.random.randrange(rank + 1))
    rows = g.add("CumSum", rows, g.pick(0, 1), reverse=g.pick(0, 1))
    return g.add("Reshape", rows, g.add("Shape", name), allowzero=1)


def multiply(g):
    left = g.tensor(2)[0]
    return g.add("MatMul", g.pick(left, g.add("Trilu", left, [g.pick(-1, 0, 1)], upper=g.pick(0, 1))), g.tensor()[0])


def gather_by_data(g):
    name, _, axis = g.tensor()
    signs = g.add("Cast", g.add("Greater", g.tensor()[0], np.float32(0)), to=7)
    return g.add("Gather", name, signs, axis=axis)


def gather_by_position(g):
    name, _, axis = g.tensor()
    count = g.scalar(g.extent(name, axis))
    positions = g.add("Sub", g.add("Range", g.pick(0, 1), count, g.pick(1, 2)), g.pick(0, 0, 1))
    return g.add("Gather", name, positions, axis=axis)


STEPS = [running_sum, flip, convolve, convolve, in_rows, multiply, gather_by_data, gather_by_position]


def test_claims_hold_on_random_graphs_at_small_and_empty_sizes(model_file):
    excluded = 0
    for seed in SEEDS:
        graph = RandomGraph(seed, 4)
        for _ in range(10):
            graph.attempt(graph.random.choice(STEPS), graph.data)
        try:
            run = peer(graph.model())
        except REFUSALS:
            continue
        answer = onnxray_json("depends", model_file(graph.model()))
        for sizes in [
            graph.home,
            *({name: graph.pick(0, 1, 1, 2, 5, size) for name, size in graph.home.items()} for _ in NAMES),
        ]:
            excluded += check_claims(answer, run, graph.feeds(sizes), sizes)
    assert excluded > 100 * len(SEEDS)
