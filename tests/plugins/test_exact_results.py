"""Fusions and tuned kernels keep the results that a model computes exactly."""

import numpy as np
import pytest

from backends import model_with, on_tuned_backends, run_on
from run_files import traced_steps
from trials import runtime

WHOLE = np.arange(1, 257, dtype=np.float32)
MULTIPLES = (41 * WHOLE).reshape(1, 1, 16, 16)
IMAGES = "g (float[n, c, h, w] x) => (float[?, ?, ?, ?] y)"
PLANE = "g (float[1, 1, 16, 16] x) => (float[?, ?, ?, ?] y)"
CONV = "g (float[n, 16, 20, 20] x) => (float[n, 16, 20, 20] y) {{ c = Conv <pads = [1, 1, 1, 1]> (x, w) {} }}"


def trained(*shape):
    return np.random.default_rng(1).standard_normal(shape) / 10


def assert_same(backend, folder, model, **feeds):
    for got, wanted in zip(run_on(backend, folder, model, **feeds), runtime(model, feeds), strict=True):
        np.testing.assert_array_equal(got, wanted, strict=True)


@on_tuned_backends
@pytest.mark.parametrize(
    ("body", "weights"),
    [
        ("c = Conv(x, w) q = Mul(c, s) y = Floor(q)", {"w": [[[[11]]]], "s": 1 / 451}),
        ("c = Conv(x, w, b) q = Add(c, t) y = Sign(q)", {"w": [[[[1]]]], "b": [100.1], "t": -141.1}),
        ("c = Conv(x, w) a = Mul(c, s) b = Add(a, t) y = Sub(b, t)", {"w": [[[[1]]]], "s": 0.25, "t": 1.5 * 2**23}),
        ("c = Conv(x, w, b) y = Add(c, t)", {"w": [[[[0.25]]]], "b": [1.5 * 2**23], "t": -1.5 * 2**23}),
        ("a = Mul(x, s) b = Sub(a, t) y = Sign(b)", {"s": 1 / 41, "t": WHOLE.reshape(16, 16)}),
    ],
    ids=["scale", "two terms", "rounding by terms", "rounding by a bias", "no fused multiply-add"],
)
def test_each_node_rounds_its_own_result(tmp_path, backend, body, weights):
    assert_same(backend, tmp_path, model_with(f"{PLANE} {{ {body} }}", **weights), x=MULTIPLES)


@on_tuned_backends
@pytest.mark.parametrize(
    "mean", ["AveragePool <kernel_shape = [1, 41]>", "GlobalAveragePool", "ReduceMean <axes = [3]>"]
)
def test_the_mean_of_equal_numbers_is_that_number(tmp_path, backend, mean):
    x = np.broadcast_to(WHOLE.reshape(1, -1, 1, 1), (1, 256, 1, 41)).copy()
    (y,) = run_on(backend, tmp_path, model_with(f"{IMAGES} {{ m = {mean} (x) y = Floor(m) }}", 17), x=x)
    np.testing.assert_array_equal(y.ravel(), WHOLE)


@on_tuned_backends
def test_a_half_is_rounded_before_the_next_node(tmp_path, backend):
    x, s = np.float16(WHOLE), np.float16(1 / WHOLE)
    model = model_with("g (float16[n] x, float16[n] s) => (float16[n] y) { p = Mul(x, s) y = Floor(p) }")
    np.testing.assert_array_equal(run_on(backend, tmp_path, model, x=x, s=s)[0], np.floor(x * s))


@on_tuned_backends
@pytest.mark.parametrize(("weight", "factor", "pixel"), [(1e-30, 1e-14, 1e30), (1e30, 1e10, 1e-20)])
def test_a_scale_does_not_push_weights_out_of_range(tmp_path, backend, weight, factor, pixel):
    model = model_with(f"{PLANE} {{ c = Conv(x, w) y = Mul(c, s) }}", w=[[[[weight]]]], s=factor)
    (y,) = run_on(backend, tmp_path, model, x=MULTIPLES * np.float32(pixel))
    np.testing.assert_allclose(y, np.float64(MULTIPLES) * pixel * weight * factor, rtol=1e-6)


@pytest.mark.parametrize(
    ("name", "function"), [("Exp", np.exp), ("Tanh", np.tanh), ("Sigmoid", lambda x: 1 / (1 + np.exp(-x)))]
)
def test_a_function_in_front_of_a_comparison_is_rounded_correctly(tmp_path, name, function):
    x = np.float32(np.random.default_rng(0).uniform(-5, 5, 2000))
    model = model_with(f"g (float[n] x, float[n] t) => (bool[n] y) {{ f = {name}(x) y = Equal(f, t) }}")
    assert run_on("cpu", tmp_path, model, x=x, t=np.float32(function(np.float64(x))))[0].all()


def test_a_layer_between_a_fusion_and_a_step_keeps_the_fusion(tmp_path):
    text = """g (float[1, 16, 1, 1] x) => (int64[1, 1, 1, 1] y) {
        c = Conv(x, w) s = Mul(c, f) a = Sigmoid(s) d = Conv(a, v) y = ArgMax <axis = 1> (d)
    }"""
    counts = []
    for last in (trained(16, 16, 1, 1), np.eye(16).reshape(16, 16, 1, 1)):
        model = model_with(text, w=trained(16, 16, 1, 1), f=0.3, v=last)
        assert_same("cpu", tmp_path, model, x=np.float32(trained(1, 16, 1, 1)))
        counts.append(len(traced_steps(tmp_path / "trace.json")))
    assert counts[0] + 2 <= counts[1]


@pytest.mark.parametrize("end", ["y = Identity(c)", "y = Floor(c)"])
def test_a_convolution_counts_neighbours_exactly(tmp_path, end):
    mask = np.float32(np.random.default_rng(0).integers(0, 2, (2, 16, 20, 20)))
    assert_same("cpu", tmp_path, model_with(CONV.format(end), w=np.ones((16, 16, 3, 3))), x=mask)


@pytest.mark.parametrize("pixel", [np.nan, np.inf, -np.inf, -3e38, -9999, 1e9])
def test_an_outlier_touches_only_its_neighbours(tmp_path, pixel):
    x = np.float32(np.random.default_rng(0).standard_normal((2, 16, 20, 20)))
    x[1, 3, 9, 6] = pixel
    model = model_with(CONV.format("y = Identity(c)"), w=trained(16, 16, 3, 3))
    np.testing.assert_allclose(run_on("cpu", tmp_path, model, x=x)[0], runtime(model, {"x": x})[0], 1e-3, 1e-5)


def test_a_convolution_of_zeros_is_zero_beside_other_numbers(tmp_path):
    x = np.zeros((1, 16, 20, 20), np.float32)
    x[:, :, 5:10, 6:11] = 1
    model = model_with(CONV.format("y = Identity(c)"), w=trained(16, 16, 3, 3))
    np.testing.assert_array_equal(run_on("cpu", tmp_path, model, x=x)[0] == 0, runtime(model, {"x": x})[0] == 0)


def test_equal_windows_tie_in_front_of_a_step(tmp_path):
    end = "p = MaxPool <kernel_shape = [3, 3], pads = [1, 1, 1, 1]> (c) e = Equal(c, p) y = Cast <to = 1> (e)"
    model = model_with(CONV.format(end), w=trained(16, 16, 3, 3))
    (y,) = run_on("cpu", tmp_path, model, x=np.full((1, 16, 20, 20), 0.7, np.float32))
    assert y[:, :, 2:-2, 2:-2].all()
