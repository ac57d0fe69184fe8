"""Trials of what opsets 25 to 29 changed, with the results by the formulas of the specification."""

import math
from itertools import product

import numpy as np

from trials import Dice, Fixed, Trial

dice = Dice(29)
real = dice.tensor


def giving(op_type, inputs, *outputs, **attributes):
    expected = [np.asarray(y, np.float32 if y.dtype == np.float64 else None) for y in map(np.asarray, outputs)]
    return Trial(op_type, inputs, attributes, len(outputs), expected=expected)


def shifts():
    for kind in np.int8, np.int32, np.int64:
        bits = np.iinfo(kind).bits
        pairs = list(product([np.iinfo(kind).min, -8, -1, 0, 5, np.iinfo(kind).max], [-1, 0, 1, bits - 1, bits, 70]))
        x, by = np.array(pairs, kind).T.copy()
        right = [a >> (b if 0 <= b < bits else bits) for a, b in pairs]
        left = [((a << b) + 2 ** (bits - 1)) % 2**bits - 2 ** (bits - 1) if b >= 0 else 0 for a, b in pairs]
        yield giving("BitShift", [x, by], np.array(right, kind), direction="RIGHT")
        yield giving("BitShift", [x, by], np.array(left, kind), direction="LEFT")


def elementwise():
    a, b = real(3, 5, low=-4, high=4), real(3, 5)
    yield giving("Expm1", [a], np.expm1(a))
    yield giving("Log1p", [b], np.log1p(b))
    yield giving("Mod", [a, b], np.mod(a, b))
    for alpha in 1.0, -0.5:
        yield giving("SwiGLU", [a, b], a / (1 + np.exp(-alpha * a)) * b, alpha=alpha)
    yield giving("GeGLU", [a, b], a / 2 * (1 + np.vectorize(math.erf)(a / 2**0.5)) * b)
    by_tanh = a / 2 * (1 + np.tanh((2 / np.pi) ** 0.5 * (a + 0.044715 * a**3)))
    yield giving("GeGLU", [a, b], by_tanh * b, approximate="tanh")
    centered = a - a.mean(1, keepdims=True)
    yield giving("MeanVarianceNormalization", [a], centered / (a.std(1, keepdims=True) + 0.5), axes=[1], epsilon=0.5)
    x = real(2, 3, 4, 6)
    depth = x.reshape(2, 3, 2, 2, 3, 2).transpose(0, 1, 3, 5, 2, 4).reshape(2, 12, 2, 3)
    yield giving("SpaceToDepth", [x], depth, blocksize=2, mode="CRD")
    yield giving("GatherND", [a, Fixed(np.array([[2, -1], [0, 1]], np.int32))], a[[2, 0], [-1, 1]])


def gemms():
    for shape, swaps_a, swaps_b, fixed in product([(4,), (3, 4), (2, 3, 4), (2, 1, 3, 4)], [0, 1], [0, 1], [0, 1]):
        a, b = real(*shape), real(4, 5)
        y = a @ b
        given = [a.swapaxes(-1, -2).copy() if swaps_a and a.ndim > 1 else a, b.T.copy() if swaps_b else b]
        for c in real(5), real(*[dice.pick(size, 1) for size in y.shape]):
            inputs = [given[0], *(Fixed(x) if fixed else x for x in (given[1], c))]
            alpha = dice.pick(1.0, 1.0, 0.5)
            yield giving("Gemm", inputs, alpha * y + c, transA=swaps_a, transB=swaps_b, alpha=alpha)


def windowed_attention():
    """With a past, or a cache that the caller keeps, the queries are the last of the keys."""
    q, k, v = real(2, 2, 3, 4), real(2, 2, 6, 4), real(2, 2, 6, 4)
    for cache, causal, left, right in product(["none", "past", "kept"], [0, 1], [-1, 1], [-1, 1]):
        ends = np.array([5, 2] if cache == "kept" else [6, 6])
        position = (0 if cache == "none" else ends[:, None, None, None] - 3) + np.arange(3)[:, None]
        ahead = np.arange(6) - position
        seen = (np.arange(6) < ends[:, None, None, None]) & (ahead <= (0 if causal else right if right >= 0 else 9))
        powers = np.exp(q @ k.swapaxes(2, 3) / 2) * (seen & (-ahead <= (left if left >= 0 else 9)))
        y = powers / np.maximum(powers.sum(3, keepdims=True), 1e-30) @ v
        attributes = {"is_causal": causal, "left_window_size": left, "right_window_size": right}
        if cache == "past":
            inputs = [q, k[:, :, 3:], v[:, :, 3:], None, k[:, :, :3], v[:, :, :3]]
            yield giving("Attention", inputs, y, k, v, **attributes)
        else:
            yield giving("Attention", [q, k, v, None, None, None, ends if cache == "kept" else None], y, **attributes)


def sums():
    x = real(3, 4, low=-500, high=500)
    x[0, :2], x[1, 1], x[2, 2] = -np.inf, np.inf, np.nan
    with np.errstate(invalid="ignore"):
        yield giving("LogCumSumExp", [x], np.logaddexp.accumulate(x, 1), axis=-1)
        yield giving("LogCumSumExp", [x], np.logaddexp.accumulate(x, 0))
    x, weights, bias, groups = real(3, 4), real(2, 4, 5), real(2, 5), np.array([[0, 1], [1, 1], [1, 0]])
    y = np.einsum("mk,mskn->msn", x, weights[groups])
    yield giving("GroupedMatMul", [x, weights, groups], y)
    yield giving(
        "GroupedMatMul", [x, weights.swapaxes(1, 2), groups.astype(np.int32), bias], y + bias[groups], transB=1
    )


def windows():
    size = Fixed(np.array(8))
    yield giving("HammingWindow", [size], np.hamming(9)[:8])
    yield giving("HammingWindow", [size], 3 * np.hanning(8), periodic=0, alpha=1.5, beta=1.5)


def means():
    data, updates = np.array([1, 2, 3, 4], np.float32), np.arange(1, 7, dtype=np.float32)
    yield giving("ScatterElements", [data, np.array([0, 1, 0, 1, 2, 1]), updates], [5 / 3, 3.5, 4, 4], reduction="mean")
    top = 2**63 - 1
    data, updates = np.array([[-1, top], [7, 7]]), np.array([[-1, top], [1, top - 1]])
    rows = np.array([[0], [-2]], np.int32)
    yield giving("ScatterND", [data, rows, updates], [[-1, top - 1], [7, 7]], reduction="mean")


def packings():
    """The examples of the specification."""
    for codes, words, kind, attributes in [
        (range(8), [136, 198, 250], np.uint8, {"bits": 3}),
        ([[1, 31], [2, 0], [3, 16]], [[65, 31], [12, 64]], np.uint8, {"bits": 5, "axis": 0}),
        ([1, 2, 3], [3137], np.uint32, {"bits": 5}),
        ([0, 1, 2, 0, 1, 2, 2, 2, 2, 2, 1, 2], [102, 242, 7], np.uint8, {"radix": 3, "group_size": 5}),
    ]:
        codes, words = np.array(codes, np.uint8), np.array(words, kind)
        yield giving("Pack", [codes], words, output_type=2 if kind == np.uint8 else 12, **attributes)
        yield giving("Unpack", [words, Fixed(np.array(len(codes)))], codes, **attributes)


def streaming():
    x, w, past = real(2, 3, 2), real(3, 1, 3), real(2, 3, 4)
    line = np.concatenate([past, x], 2)
    y = sum(w[:, :, tap] * line[:, :, 2 * tap : 2 * tap + 2] for tap in range(3))
    yield giving("CausalConvWithState", [x, w, None, past], y, line[:, :, 2:], dilation=2)

    q, k, v = real(2, 3, 2 * 4), real(2, 3, 2 * 4), real(2, 3, 6 * 5)
    queries, keys = (part.reshape(2, 3, 2, 4).repeat(3, 2) for part in (q, k))
    states = np.einsum("bthi,bthj->bthij", keys, v.reshape(2, 3, 6, 5)).cumsum(1)
    y = np.einsum("bthi,bthij->bthj", queries, states).reshape(2, 3, 30) / 2
    heads = {"q_num_heads": 2, "kv_num_heads": 2, "v_num_heads": 6}
    yield giving("LinearAttention", [q, k, v], y, states[:, -1], states, update_rule="linear", **heads)


ON_EVERY_BACKEND = [shifts, elementwise, gemms, windowed_attention]
ON_THE_HOST = [sums, windows, means, packings, streaming]
