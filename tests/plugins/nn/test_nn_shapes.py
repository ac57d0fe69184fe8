"""What the rules say where a run cannot tell: unknown sizes, requirements, and differences from ONNX Runtime."""

import numpy as np
import onnx
import pytest

from command import onnxray, onnxray_json
from text_model import evaluate, metadata, shapes
from trials import Fixed, Trial, build, floats, integers, runtime


def line(length):
    return Fixed(np.ones((1, 1, length), np.float32))


SAME = {"auto_pad": "SAME_UPPER"}
CEILED = {"auto_pad": "VALID", "ceil_mode": 1}

# A node, then its output's length by onnx's specification or inference, and in ONNX Runtime.
# docs/runtime-differences.md lists them.
DIFFERENCES = [
    (Trial("MaxPool", [line(5)], {"kernel_shape": [2], "strides": [2], **CEILED}), 2, 3),
    (Trial("MaxPool", [line(5)], {"kernel_shape": [2], "dilations": [2], **SAME}), 5, 4),
    (Trial("ConvTranspose", [line(3), line(1)], {"strides": [2], **SAME}), 6, 5),
    (Trial("Resize", [line(10), None, floats(1, 1, 0.7)]), 6, 7),
    (
        Trial(
            "Resize",
            [Fixed(np.ones((1, 1, 22, 11), np.float32)), None, None, integers(13, 13)],
            {"axes": [2, 3], "keep_aspect_ratio_policy": "not_larger"},
        ),
        7,
        6,
    ),
]


@pytest.mark.parametrize(("trial", "specified", "in_runtime"), DIFFERENCES)
def test_a_size_on_which_runtimes_disagree_gets_a_name_and_a_warning(model_file, trial, specified, in_runtime):
    model = build([trial], 19)[0]
    assert runtime(model, {})[0].shape[-1] == in_runtime != specified
    path = model_file(model)
    assert "ONNX Runtime" in onnxray("analyze", path, "-o", path).stderr
    assert shapes(onnx.load(path))["y0_0"][-1].isidentifier()
    onnxray("prepare", model_file(model), "-o", path)
    assert runtime(onnx.load(path), {})[0].shape[-1] == in_runtime


@pytest.mark.parametrize("pool", ["MaxPool", "AveragePool"])
def test_a_window_that_is_too_large_counts_as_in_runtimes(annotated, model_file, pool):
    text = f"g (float[1, 1, n] x) => (float[] y) {{ y = {pool} <kernel_shape = [4], strides = [3]> (x) }}"
    model, path = annotated(text), model_file(text)
    for n in range(1, 9):
        x = np.arange(n, dtype=np.float32).reshape(1, 1, n)
        [wanted] = runtime(onnx.load(path), {"x": x})
        assert evaluate(shapes(model)["y"][2], {"n": n}) == wanted.shape[2]
        for backend in ("reference", "cpu"):
            [got] = onnxray_json("run", path, "-i", str(x.tolist()), "--backend", backend)["outputs"]
            assert np.allclose(np.ravel(got["data"]), wanted.ravel())


def test_a_scale_that_float_rounding_decides_gives_a_fresh_name(annotated):
    model = annotated("g (float[h, w] x) => (float[] y) <float[2] s = {0.7, 0.5}> { y = Resize(x, , s) }")
    height, width = shapes(model)["y"]
    assert height.isidentifier() and height not in ("h", "w")
    assert width == "w // 2"


def test_unknown_scales_leave_the_other_axes(annotated):
    model = annotated("g (float[n, 3, h] x, float[1] s) => (float[] y) { y = Resize <axes = [2]> (x, , s) }")
    batch, channels, height = shapes(model)["y"]
    assert (batch, channels) == ("n", 3) and height != "h"


def test_weights_tell_the_rank_of_an_image(annotated):
    model = annotated("g (float[] x, float[8, 3, 3, 3] w) => (float[] y) { y = Conv(x, w) }")
    assert len(shapes(model)["y"]) == 4 and shapes(model)["y"][1] == 8


def test_a_convolution_requires_room_for_its_kernel(model_file):
    path = model_file("g (float[1, 1, n] x, float[1, 1, 4] w) => (float[] y) { y = Conv <dilations = [3]> (x, w) }")
    assert [need["condition"] for need in onnxray_json("analyze", path)["requirements"]] == ["n >= 10"]


def test_an_early_batch_normalization_is_bounded_by_the_batch_moments(model_file):
    path = model_file(
        """g (float[2, 1] x) => (float[] y) <float[1] one = {1}, float[1] zero = {0}> {
            y = BatchNormalization(x, one, zero, zero, one)
        }""",
        opset=6,
    )
    values = {value["name"]: value for value in onnxray_json("precision", path, "--range=x=0:1")["values"]}
    assert values["y"]["possible"][0] <= -1  # what the batch [0, 1] makes of its 0


def test_a_cache_may_start_empty(annotated):
    model = annotated(
        """g (float[1, 2, seq, 4] x, float[1, 2, past, 4] cache) => (float[] y, float[] keys, float[] values) {
            y, keys, values = Attention(x, x, x, , cache, cache)
        }""",
        opset=23,
    )
    assert evaluate(shapes(model)["keys"][2], {"past": 5, "seq": 3}) == 8
    assert evaluate(shapes(model)["keys"][2], {"past": 0, "seq": 3}) == 3


@pytest.mark.parametrize(("training", "constant"), [(0, "1"), (1, None)])
def test_dropout_is_constant_only_outside_training(annotated, training, constant):
    model = annotated(f"g () => (float[] y) <float[2] x = {{1, 2}}, bool t = {{{training}}}> {{ y = Dropout(x, , t) }}")
    assert metadata(model.graph.output[0]).get("onnx_light.constant") == constant
