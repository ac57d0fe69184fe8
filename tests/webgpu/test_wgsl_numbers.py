"""What WGSL lacks or leaves open: integers of 64 and of 8 bits, halves, and exact functions. NumPy is the judge."""

import itertools

import numpy as np
import pytest
from adapter import ODD, WEBGPU
from onnx import helper

from device_runs import nearest_results
from installed_devices import needs_adapter
from trials import Dice, Trial

pytestmark = [needs_adapter, pytest.mark.filterwarnings("ignore::RuntimeWarning")]


def cast(x, dtype):
    return Trial("Cast", [x], {"to": helper.np_dtype_to_tensor_dtype(np.dtype(dtype))}), x.astype(dtype)


@pytest.mark.parametrize("dtype", [np.int64, np.uint64, np.int32, np.uint32, np.int8, np.uint16])
def test_integers_keep_all_their_bits(tmp_path, dtype):
    random, limits = Dice(1).random, np.iinfo(dtype)
    edges = np.array([0, 1, 2, 3, 2**31 - 1, 2**31, 2**32 - 1, 2**32, 2**53 + 1], np.uint64).astype(dtype)
    spread = random.integers(limits.min, limits.max, 20, dtype) >> random.integers(0, limits.bits, 20, dtype)
    numbers = np.concatenate([edges, -edges, np.array([limits.min, limits.max], dtype), spread])
    a, b = (np.array(side, dtype) for side in zip(*itertools.product(numbers, repeat=2), strict=True))
    divisors, small = np.where((b == 0) | (b == np.array(-1).astype(dtype)), dtype(7), b), b % dtype(limits.bits)
    functions = {"Add": np.add, "Sub": np.subtract, "Mul": np.multiply, "Max": np.maximum, "Less": np.less}
    cases = [(Trial(name, [a, b]), function(a, b)) for name, function in functions.items()]
    cases += [
        (Trial("Div", [a, divisors]), (a - np.fmod(a, divisors)) // divisors),
        (Trial("Mod", [a, divisors]), a % divisors),
        (Trial("Mod", [a, divisors], {"fmod": 1}), np.fmod(a, divisors)),
        (Trial("Abs", [a]), np.abs(a)),
        *(cast(numbers, other) for other in (np.float32, np.int64, np.uint8, np.bool_)),
    ]
    if limits.bits >= 32:
        cases.append((Trial("ReduceSum", [a], {"keepdims": 0}), a.sum(dtype=dtype)))
        cases.append((Trial("ReduceMin", [b], {"keepdims": 0}), b.min()))
    if limits.min == 0:
        cases.append((Trial("BitShift", [a, small], {"direction": "LEFT"}), a << small))
        cases.append((Trial("BitShift", [a, small], {"direction": "RIGHT"}), a >> small))
    elif limits.bits >= 32:
        cases.append((Trial("Pow", [a, small]), a**small))
    WEBGPU.assert_exact(tmp_path, cases)


def test_floats_are_rounded_and_cut_as_on_the_host(tmp_path):
    halves = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    finite = np.sort(halves[np.isfinite(halves)].astype(np.float32))
    ties = np.concatenate([(finite[1:] + finite[:-1]) / 2, np.float32([65519.9, 65520, -1e9, np.inf, np.nan, 1e-9])])
    large = np.float32([0.9, -0.9, 2**31, -(2**31) - 256, 2**40 + 2**20, -(2**62), 8388609, 16777218])
    a, b = Dice(2).tensor(2, 500) * np.float32(10) ** Dice(3).random.integers(-9, 20, (2, 500)).astype(np.float32)
    cases = [cast(halves, np.float32), cast(ties, np.float16), cast(np.nextafter(ties, np.inf), np.float16)]
    WEBGPU.assert_exact(tmp_path, [*cases, cast(large, np.int64), (Trial("Mod", [a, b], {"fmod": 1}), np.fmod(a, b))])


def test_functions_are_accurate_at_any_magnitude(tmp_path):
    sizes = np.concatenate([np.geomspace(1e-20, 1e37, 900), np.linspace(0, 3, 301), [88.7, 89.3, np.inf, np.nan]])
    x = np.concatenate([sizes, -sizes]).astype(np.float32)
    names = "Sin Cos Tan Asin Acos Atan Sinh Cosh Tanh Asinh Acosh Atanh Exp Log Sqrt".split()
    cases = [(Trial(name, [x]), getattr(np, name.lower().replace("a", "arc", name[0] == "A"))) for name in names]
    expected = [function(x.astype(np.float64)) for _, function in cases]
    base = np.float32([0, -0.0, 1, -1, 2, -2, 0.5, -3.5, 1.001, 1e-3, 1e10, np.inf, -np.inf, np.nan])[:, None]
    exponent = np.float32([0, 1, -1, 4, -3, 0.5, -2.5, 17, 101, 5000, np.inf, -np.inf, np.nan])
    trials = [*(trial for trial, _ in cases), Trial("Pow", [base, exponent])]
    expected.append(base.astype(np.float64) ** exponent)
    for trial, want, found in zip(trials, expected, WEBGPU.results(tmp_path, trials), strict=True):
        np.testing.assert_allclose(found, want.astype(np.float32), rtol=2e-5, atol=2e-38, err_msg=trial.op_type)


def test_exact_results_do_not_rest_on_rough_built_in_functions(tmp_path):
    halves = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    powers = np.arange(-126, 128, dtype=np.float32)
    small = Dice(4).random.integers(-1023, 1024, (4, 9)).astype(np.float16) * np.float16(2**-24)
    cases = [
        cast(halves, np.float32),
        (Trial("MatMul", [np.eye(4, dtype=np.float16), small]), small),
        (Trial("Pow", [np.float32([2]), powers]), np.ldexp(np.float32(1), powers.astype(int))),
        (Trial("Sigmoid", [np.float32([0])]), np.float32([0.5])),
    ]
    WEBGPU.assert_exact(tmp_path, [*nearest_results(), *cases], **ODD, ODD_ROUGH="1")


def test_a_long_running_sum_does_not_drift(tmp_path):
    x = np.full(200_000, 0.1, np.float32)
    (found,) = WEBGPU.results(tmp_path, [Trial("CumSum", [x, np.array(0)])])
    np.testing.assert_allclose(found, np.cumsum(x, dtype=np.float64), rtol=1e-6)
