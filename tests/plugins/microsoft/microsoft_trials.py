"""Trials of com.microsoft's operators. Expected values come from ONNX Runtime, or a formula where it has no kernel."""

import numpy as np
import onnx

from trials import Dice, Fixed, Trial, build, compare, runtime

dice = Dice(11)


def node(op_type, *inputs, outputs=1, tolerance=1e-4, expected=None, exact=True, domain="com.microsoft", **attributes):
    if expected is not None:
        expected = [np.asarray(output, np.float32 if output.dtype == np.float64 else None) for output in expected]
    return Trial(op_type, list(inputs), attributes, outputs, exact, domain, tolerance=tolerance, expected=expected)


def check(folder, trials, opset=21):
    compare(folder, trials, opset)


def check_and_load(folder, trials, opset=21):
    """Also checks that ONNX Runtime, whose inference may differ from its kernels, runs the annotated model alike."""
    check(folder, trials, opset)
    model, feeds, _ = build(trials, opset)
    for got, want in zip(runtime(onnx.load(folder / "annotated.onnx"), feeds), runtime(model, feeds), strict=True):
        np.testing.assert_array_equal(got, want)


def real(*shape):
    return dice.tensor(*shape)


def positive(*shape):
    return dice.tensor(*shape, low=0.01, high=0.03)


def whole(dtype, *shape, low=None, high=None):
    limits = np.iinfo(dtype)
    low, high = limits.min if low is None else low, limits.max if high is None else high
    return np.asarray(dice.random.integers(low, high, shape, dtype, endpoint=True))


def int32(*numbers):
    return np.array(numbers, np.int32)


def scale(number):
    return Fixed(np.array(number, np.float32))


def zero(dtype, number=3):
    return Fixed(np.array(number, dtype))


def quantized(dtype, *shape, step=0.0213):
    """A tensor with its scale and zero point."""
    return whole(dtype, *shape), scale(step), zero(dtype, -3 if np.iinfo(dtype).min < 0 else 120)


def softmax(x, axis=-1):
    powers = np.exp(x - x.max(axis, keepdims=True))
    return powers / powers.sum(axis, keepdims=True)
