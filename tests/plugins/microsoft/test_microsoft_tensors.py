"""Operators on plain tensors and images, and those that ai.onnx took over or dropped."""

from itertools import product

import ml_dtypes
import numpy as np
import pytest
from microsoft_trials import check, check_and_load, int32, node, real, whole

from trials import Fixed, integers


def forerunners():
    x = real(2, 3, 4)
    yield node("GatherND", x, Fixed(int32([1, 2], [0, -1])))
    yield node("Trilu", x, np.array(1), upper=0)
    for mode in "constant", "reflect", "edge":
        yield node("Pad", x, integers(0, 1, 2, 0, 2, -1), mode=mode)
    yield node("Pad", x, Fixed(np.array([[1, 0, 0, 0, 0, 1]])), real(1))
    for mode, padding in zip(["bilinear", "nearest", "bicubic"], ["border", "reflection", "zeros"], strict=True):
        yield node("GridSample", real(2, 3, 4, 5), 1.3 * real(2, 3, 2, 2), mode=mode, padding_mode=padding)
    for dtype in np.int16, np.int64, np.float32:
        start, limit, delta = (np.array(number, dtype) for number in (2, 9, 3))
        yield node("Range", start, limit, exact=False)
        yield node("Range", start, limit, delta, exact=False)
    yield node("Range", integers(2), integers(9))


def movements():
    x = real(2, 7, 4)
    yield node("SampleOp", x)
    for axis in 0, 3, -1, -4:
        yield node("ExpandDims", x, Fixed(np.array(axis, np.int32)))
    yield node("ExpandDims", x, np.array(1, np.int32), exact=False)
    yield node("UnfoldTensor", x, size=4)
    yield node("UnfoldTensor", whole(np.int64, 2, 7, 4), size=3, step=3, dim=1)
    yield node("Unique", np.round(3 * real(12)), outputs=3, exact=False)
    yield node("Unique", np.array([0, -0.0, 1], np.float32), outputs=3, exact=False)


def hashes():
    for dtype in np.int32, np.uint32, np.int64, np.uint64:
        yield node("MurmurHash3", whole(dtype, 2, 3), seed=42)
    yield node("MurmurHash3", real(5), positive=0)
    yield node("MurmurHash3", real(5).astype(np.float64))
    yield node("MurmurHash3", np.array(["", "a", "né", "four", "a longer text"], object), seed=-1)


def matrices():
    yield node("Inverse", real(2, 3, 4, 4) + 3 * np.eye(4, dtype=np.float32)[::-1])
    yield node("Inverse", np.array([[0, 2], [4, 0]], np.float32))
    yield node("MatMulInteger16", whole(np.int16, 2, 3, 9), whole(np.int16, 9, 4))


def images():
    boxes = np.array([[0, 0, 1, 1], [0.2, 0.9, 0.7, 0.1], [-0.3, 0.3, 0.8, 1.4]], np.float32)
    for mode, size in product(["bilinear", "nearest"], [(3, 4), (1, 6)]):
        inputs = real(2, 3, 5, 7), boxes, int32(1, 0, 1), Fixed(int32(*size))
        yield node("CropAndResize", *inputs, mode=mode, extrapolation_value=9.0)
    yield node("ConvTransposeWithDynamicPads", real(2, 4, 5), real(4, 3, 3), integers(1, 0))
    inputs = real(2, 4, 5, 3), real(4, 3, 3, 2), integers(1, 0, 2, 1), real(6)
    yield node(
        "ConvTransposeWithDynamicPads", *inputs, group=2, strides=[2, 3], dilations=[1, 2], output_padding=[1, 1]
    )


def lookups():
    words = int32([1, 2, 3, 4, 1], [2, 0, 0, 0, 0], [4, 3, 3, 0, 0])
    yield node("WordConvEmbedding", words, real(6, 1, 2, 3), real(6), real(5, 3))
    rows = np.array([[2, 0], [-1, 3]])
    for number, dtype in (0, np.float32), (1, np.float16), (30, ml_dtypes.bfloat16):
        table = Fixed(real(3, 32).astype(dtype).view(np.uint8))
        yield node("GatherPacked", table, rows, packed_type=number, K=32, output_dtype=1)
    blocks = {2: (32, 18), 6: (32, 22), 8: (32, 34), 13: (256, 176), 14: (256, 210), 16: (256, 66), 17: (256, 74)}
    blocks |= {18: (256, 98), 20: (32, 18), 22: (256, 82), 23: (256, 136), 42: (64, 18)}
    for number, (elements, size) in blocks.items():
        table = Fixed(whole(np.uint8, 3, 2 * size) & 0xBF)  # no scale is infinite or NaN
        yield node("GatherPacked", table, rows, packed_type=number, K=2 * elements, output_dtype=1)


def attention_lstms():
    for direction, attended in product(["forward", "reverse", "bidirectional"], [None, 7]):
        ways = 2 if direction == "bidirectional" else 1
        cell = real(4, 2, 3), real(ways, 20, 3 + (attended or 6)), real(ways, 20, 5), real(ways, 40), int32(4, 2)
        state = real(ways, 2, 5), real(ways, 2, 5), real(ways, 15)
        memory = real(ways, 5, 8), real(ways, 6, 8), real(ways, 8), real(2, 9, 6), int32(5, 9)
        last = real(ways, 11, 7) if attended else None
        yield node("AttnLSTM", *cell, *state, *memory, last, direction=direction, hidden_size=5, outputs=3)


FAMILIES = forerunners, movements, hashes, matrices, images, lookups, attention_lstms


@pytest.mark.parametrize("family", FAMILIES)
def test_results_are_those_of_onnx_runtime(tmp_path, family):
    check_and_load(tmp_path, list(family()))


def test_operators_in_the_default_domain(tmp_path):
    x = real(3, 5)
    trials = [
        node("Scale", x, scale=1.5, domain=""),
        node("DynamicSlice", x, integers(1, -4), integers(9, -1), domain=""),
        node("DynamicSlice", x, integers(1), integers(3), integers(1), domain=""),
        node("MemcpyFromHost", x, domain="", expected=[x]),
        node("MemcpyToHost", x, domain="", expected=[x]),
    ]
    check(tmp_path, trials, opset=9)


def test_weights_in_one_blob(tmp_path):
    """ONNX Runtime has this kernel only for some processors."""
    a, scales, codes = real(2, 3, 40), real(5, 2, 1), whole(np.uint8, 5, 2, 32, high=15)
    trials = []
    for kind, zeros in (0, np.full((5, 2, 1), 8, np.uint8)), (1, whole(np.uint8, 5, 2, 1, high=15)):
        blob = np.concatenate([scales.view(np.uint8), zeros[..., :kind], codes[..., :16] | codes[..., 16:] << 4], 2)
        weights = (scales * (codes.astype(int) - zeros)).reshape(5, 64)[:, :40].T
        trials.append(
            node("MatMulFpQ4", a, Fixed(blob.ravel()), integers(40, 5), blk_quant_type=kind, expected=[a @ weights])
        )
    check(tmp_path, trials)
