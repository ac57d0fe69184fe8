"""Tuned kernels against NumPy's doubles, on subnormals, huge numbers, infinities, NaN and both zeros."""

import math

import numpy as np
import pytest

from backends import model_with, on_tuned_backends, run_on

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

SIZES = [
    0,
    1e-45,
    1e-40,
    1.2e-38,
    1e-20,
    1e-7,
    0.3,
    1,
    3.83,
    4,
    9,
    20,
    87,
    88.5,
    89,
    90,
    103,
    105,
    2e19,
    3.4e38,
    np.inf,
]
SPECIAL = np.float32([*SIZES, *np.negative(SIZES), -0.0, np.nan])
SMALLEST = 1.5e-45
erf, erfc = np.vectorize(math.erf), np.vectorize(math.erfc)


def numbers():
    random = np.random.default_rng(0)
    any_size = 10 ** random.uniform(-45, 38, 500) * random.choice([-1, 1], 500)
    return np.float32([*SPECIAL, *any_size, *random.uniform(-110, 110, 500), *random.uniform(-5, 5, 500)])


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def softplus(x):
    return np.logaddexp(0, x)


def softmax(x):
    powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def faults(backend, folder, cases, **feeds):
    """`cases` has the expected result for each text of nodes, in which @ stands for a name of the case's own."""
    ports = ", ".join(f"float{list(array.shape)} {name}" for name, array in feeds.items())
    body = " ".join(text.replace("@", f"y{n}") for n, text in enumerate(cases))
    text = f"g ({ports}) => ({', '.join(f'y{n}' for n in range(len(cases)))}) {{ {body} }}"
    model = model_with(text, low=-1, high=6, two=2, three=3, half=0.5)
    found = []
    for (case, exact), got in zip(cases.items(), run_on(backend, folder, model, **feeds), strict=True):
        wanted, slack = exact if isinstance(exact, tuple) else (exact, 0)
        wanted = np.float32(wanted)
        wrong = ~np.isclose(got, wanted, rtol=1e-5, atol=2 * SMALLEST + slack, equal_nan=True)
        if "keeps_sign" in case:
            wrong |= (wanted == 0) & (np.signbit(got) != np.signbit(wanted))
        if wrong.any():
            found.append(f"{case}: {got[wrong][:4]} for {wanted[wrong][:4]}, at {np.flatnonzero(wrong)[:4]}")
    return found


@on_tuned_backends
def test_functions_of_one_number(tmp_path, backend):
    x = np.float64(numbers())
    # Gelu's definition adds 1 to a number near -1, and a product with a subnormal sigmoid keeps few bits.
    cases = {
        "[keeps_sign_1] @ = Neg(x)": -x,
        "[keeps_sign_2] @ = Abs(x)": np.abs(x),
        "[keeps_sign_3] @ = Sqrt(x)": np.sqrt(x),
        "[keeps_sign_4] @ = Reciprocal(x)": 1 / x,
        "[keeps_sign_5] @ = Tanh(x)": np.tanh(x),
        "[keeps_sign_6] @ = Erf(x)": erf(x),
        "[keeps_sign_7] @ = LeakyRelu <alpha = 0.5> (x)": np.where(x < 0, x / 2, x),
        "[keeps_sign_8] @ = Clip(x, low, high)": np.where(x == 0, x, np.clip(x, -1, 6)),
        "@ = Relu(x)": np.maximum(x, 0),
        "@ = Exp(x)": np.exp(x),
        "@ = Log(x)": np.log(x),
        "@ = Sigmoid(x)": sigmoid(x),
        "@ = Softplus(x)": softplus(x),
        "@ = Elu(x)": np.where(x < 0, np.expm1(x), x),
        "@ = Pow(x, two)": x**2,
        "@ = Pow(x, three)": x**3,
        "@ = Pow(x, half)": np.power(x, np.full_like(x, 0.5)),
        "@ = HardSigmoid(x)": (np.clip(x / 5 + 0.5, 0, 1), 1e-7),
        "@ = HardSwish(x)": (x * np.clip(x / 6 + 0.5, 0, 1), 1e-6),
        "@ = Mish(x)": (x * np.tanh(softplus(x)), 300 * SMALLEST),
        "@s = Sigmoid(x) @ = Mul(x, @s)": (x * sigmoid(x), 300 * SMALLEST),
        "@ = Gelu(x)": (x / 2 * erfc(-x / 2**0.5), 2e-6),
        '@ = Gelu <approximate = "tanh"> (x)': (x * sigmoid((8 / np.pi) ** 0.5 * (x + 0.044715 * x**3)), 1e-7),
    }
    assert not faults(backend, tmp_path, cases, x=numbers())


@on_tuned_backends
def test_the_logarithm_undoes_a_subnormal_exponential(tmp_path, backend):
    x = np.float32([[-90, 0], [-88, 0], [-92.5, 0]])
    cases = {f"@e = {name}(x) @ = Log(@e)": (x, 1e-4) for name in ("Exp", "Softmax")}
    assert not faults(backend, tmp_path, cases, x=x)


@on_tuned_backends
def test_functions_of_two_numbers(tmp_path, backend):
    a, b = np.meshgrid(SPECIAL, SPECIAL)
    x, z = np.float64(a), np.float64(b)
    cases = {
        "[keeps_sign_1] @ = Add(a, b)": x + z,
        "[keeps_sign_2] @ = Sub(a, b)": x - z,
        "[keeps_sign_3] @ = Mul(a, b)": x * z,
        "[keeps_sign_4] @ = Div(a, b)": x / z,
        "@ = Max(a, b)": np.maximum(x, z),
        "@ = Min(a, b)": np.minimum(x, z),
        "@ = PRelu(a, b)": np.where(x < 0, x * z, x),
        "@ = Pow(a, b)": x**z,
    }
    assert not faults(backend, tmp_path, cases, a=a, b=b)


@on_tuned_backends
@pytest.mark.parametrize("length", [2, 19])
def test_rows_and_windows(tmp_path, backend, length):
    rows = np.random.default_rng(0).choice(SPECIAL[np.abs(SPECIAL) < 1e30], (1, 400, 1, length))
    rows[0, :40, 0, -1] = np.tile([np.inf, -np.inf, 3e38, -3e38], 10)
    rows[0, 40] = -np.inf
    rows[0, 41] = 1e-40
    x = np.float64(rows)
    mean = x.mean(-1, keepdims=True), np.nan_to_num(np.abs(x).max(-1, keepdims=True), posinf=0) * 1e-6
    shifted = np.float64(rows - rows.max(-1, keepdims=True))
    cases = {
        "@ = Softmax(x)": softmax(shifted),
        "@ = LogSoftmax(x)": (shifted - np.log(np.exp(shifted).sum(-1, keepdims=True)), 1e-6),
        f"@ = MaxPool <kernel_shape = [1, {length}]> (x)": x.max(-1, keepdims=True),
        "@ = GlobalMaxPool(x)": x.max(-1, keepdims=True),
        f"@ = AveragePool <kernel_shape = [1, {length}]> (x)": mean,
        "@ = GlobalAveragePool(x)": mean,
    }
    assert not faults(backend, tmp_path, cases, x=rows)


@on_tuned_backends
def test_nan_spoils_only_its_own_row(tmp_path, backend):
    rows = np.float32(np.random.default_rng(0).standard_normal((1, 19, 1, 19)))
    rows[0, ::2, 0, ::2][np.diag_indices(10)] = np.nan
    x = np.float64(rows)
    cases = {"@ = Softmax(x)": softmax(x), "@ = GlobalAveragePool(x)": (x.mean(-1, keepdims=True), 1e-6)}
    assert not faults(backend, tmp_path, cases, x=rows)
