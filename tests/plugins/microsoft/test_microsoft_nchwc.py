"""The blocked images of com.microsoft.nchwc. Channels in multiples of 16 suit every processor that has them."""

import platform
from itertools import product

import numpy as np
import onnx
import onnxruntime
import pytest
from microsoft_trials import check_and_load, node, real
from onnx import numpy_helper

from command import onnxray, onnxray_json
from run_files import load_array
from text_model import evaluate, parse_model, shapes
from trials import Fixed, run_words, runtime

DOMAIN = "com.microsoft.nchwc"
on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86-64 implies a size of the blocks")


def layer(op_type, *inputs, **attributes):
    return node(op_type, *inputs, domain=DOMAIN, **attributes)


def layers():
    x = real(2, 32, 7, 6)
    for last, channels in product([0, 1], [4, 28, 32]):
        image = real(2, 3, 5, channels) if last else real(2, channels, 3, 5)
        yield layer("ReorderInput", image, channels_last=last, exact=False)
        yield layer("ReorderOutput", x, channels=32 - channels // 8, channels_last=last)
    yield layer("Conv", x, real(48, 32, 3, 2), real(48), pads=[1, 0, 2, 1], strides=[2, 1], dilations=[1, 2])
    yield layer("Conv", x, real(16, 32, 1, 1), None, real(2, 16, 7, 6), activation="Relu")
    yield layer("Conv", x, real(64, 16, 3, 3), group=2, activation="Clip", activation_params=[-1.0, 2.0])
    yield layer("Conv", x, real(32, 1, 3, 3), real(32), group=32, auto_pad="SAME_LOWER", strides=[2, 2])
    for channels in 1, 3:
        yield layer("Conv", real(2, channels, 7, 6), Fixed(real(32, channels, 3, 3)), activation="Sigmoid")
    for ceil in 0, 1:
        window = {"kernel_shape": [3, 3], "strides": [2, 2], "pads": [1, 0, 0, 0], "ceil_mode": ceil}
        yield layer("MaxPool", x, **window)
        yield layer("AveragePool", x, **window)
        yield layer("AveragePool", x, count_include_pad=1, **window)
    yield layer("MaxPool", x, kernel_shape=[2, 2], dilations=[2, 1])
    yield layer("GlobalMaxPool", x)
    yield layer("GlobalAveragePool", x)
    yield layer("Upsample", x, scales=[1, 1, 2, 3])
    for mode, scales in product(["asymmetric", "align_corners", "half_pixel"], [[1, 1, 2, 3], [1, 1, 1, 4]]):
        yield layer("Upsample", x, scales=scales, mode="linear", coordinate_transformation_mode=mode)


@on_x86
def test_results_are_those_of_onnx_runtime(tmp_path):
    check_and_load(tmp_path, list(layers()))


@pytest.mark.parametrize(("channels", "padded"), [(12, 16), (32, 32), (4, None), (24, None)])
def test_a_padded_size_is_claimed_only_if_all_processors_agree(annotated, channels, padded):
    model = annotated(f"g (float[n, {channels}, 2, 2] x) => (y) {{ y = {DOMAIN}.ReorderInput(x) }}")
    claim = shapes(model)["y"][1]
    assert (claim if isinstance(claim, int) else None) == padded


NETWORK = """g (float[n, 3, h, w] x) => (y, pooled, z) <float[4] twice = {1, 1, 2, 2}> {
    a = Conv<pads = [1, 1, 1, 1]>(x, stem, shift)  b = Relu(a)
    c = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(b)
    d = Conv<group = 32, pads = [1, 1, 1, 1]>(c, depthwise)  e = Conv(d, pointwise)  f = Add(e, c)
    outside = Erf(f)  g = Conv<pads = [1, 1, 1, 1]>(outside, wide)
    i = AveragePool<kernel_shape = [2, 2]>(g)  y = Resize<mode = "linear">(i, "", twice)
    pooled = GlobalAveragePool(g)
    few = Conv(g, narrow)  turned = Softmax<axis = 1>(few)  z = Conv(turned, back) }"""
WEIGHTS = {
    "narrow": (20, 32, 1, 1),
    "back": (10, 20, 1, 1),
    "stem": (32, 3, 3, 3),
    "shift": (32,),
    "depthwise": (32, 1, 3, 3),
    "pointwise": (32, 32, 1, 1),
    "wide": (32, 32, 3, 3),
}


@on_x86
def test_a_model_that_the_optimizer_saved(tmp_path):
    model, saved = parse_model(NETWORK), tmp_path / "optimized.onnx"
    model.graph.initializer.extend(numpy_helper.from_array(real(*shape) / 3, name) for name, shape in WEIGHTS.items())
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.optimized_model_filepath = str(saved)
    onnxruntime.InferenceSession(model.SerializeToString(), options)
    optimized = onnx.load(saved)
    blocked = {each.op_type for each in optimized.graph.node if each.domain == DOMAIN}
    assert blocked >= {"Conv", "MaxPool", "AveragePool", "Upsample", "ReorderInput", "ReorderOutput"}

    feeds, sizes = {"x": real(2, 3, 9, 12)}, {"n": 2, "h": 9, "w": 12}
    expected = runtime(model, feeds)
    for backend in "reference", "cpu":
        onnxray(*run_words(tmp_path, optimized, feeds, backend))
        for index, want in enumerate(expected):
            got = load_array(tmp_path / f"output_{index}.pb")
            np.testing.assert_allclose(got, want, atol=1e-4, strict=True)
    for verb in "analyze", "prepare":
        onnxray_json(verb, saved, "-o", tmp_path / "written.onnx")
        written = onnx.load(tmp_path / "written.onnx")
        for value, got, want in zip(written.graph.output, runtime(written, feeds), expected, strict=True):
            np.testing.assert_allclose(got, want, atol=1e-4, strict=True)
            assert tuple(evaluate(dim, sizes) for dim in shapes(written)[value.name]) == want.shape
    onnxray("verify", saved)


def blocked_filters(filters, block):
    """As the optimizer stores them: padded with zeros, with a block of filters innermost, behind one of channels."""
    count, channels = filters.shape[:2]
    inner = block if channels >= block else 1
    padded = np.pad(filters, [(0, -count % block), (0, -channels % inner), (0, 0), (0, 0)])
    parts = padded.reshape(len(padded) // block, block, padded.shape[1] // inner, inner, -1)
    return parts.transpose(0, 2, 4, 3, 1).reshape(padded.shape)


@pytest.mark.parametrize("block", [8, 16])
@pytest.mark.parametrize(
    ("channels", "count", "broadcasts"),
    [(16, 20, False), (3, 30, False), (32, 15, False), (8, 16, False), (24, 32, False), (16, 16, True)],
)
def test_the_size_of_the_blocks_is_read_from_the_model(tmp_path, block, channels, count, broadcasts):
    """The filters' count, their padding, a planar or padded input, or a Reshape shows it, whatever the processor."""
    feeds, filters = {"x": real(2, channels, 4, 5)}, real(count, channels, 3, 2)
    header = f"g (float[n, {channels}, 4, 5] x) => (y)"
    plain = parse_model(f"{header} {{ y = Conv(x, w) }}", w=filters)
    reorder = f"{DOMAIN}.ReorderInput" if channels >= block else "Identity"
    regroup = "five = Reshape(c, split)  d = Reshape(five, joined)" if broadcasts else "d = Identity(c)"
    saved = parse_model(f"""{header} <int64[5] split = {{0, -1, 0, 0, {block}}}, int64[4] joined = {{0, -1, 0, 0}}> {{
        b = {reorder}(x)  c = {DOMAIN}.Conv(b, w)  {regroup}  y = {DOMAIN}.ReorderOutput <channels = {count}> (d) }}""")
    saved.graph.initializer.append(numpy_helper.from_array(blocked_filters(filters, block), "w"))
    for backend in "reference", "cpu":
        onnxray(*run_words(tmp_path, saved, feeds, backend))
        got = load_array(tmp_path / "output_0.pb")
        np.testing.assert_allclose(got, runtime(plain, feeds)[0], atol=1e-4, strict=True)
