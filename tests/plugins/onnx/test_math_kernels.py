"""What onnx's own operator tests leave out of the arithmetic kernels, against ONNX Runtime and NumPy."""

import ml_dtypes
import numpy as np
import pytest
from onnx import TensorProto

from command import refusal
from trials import Dice, Fixed, Trial, build, compare, integers, reference, run, run_words, runtime

BIG = 2**62 + 1


def int64s(*numbers):
    return np.array(numbers, np.int64)


def float32s(*numbers):
    return np.array(numbers, np.float32)


def assert_exactly(folder, trials, opset, peer=runtime):
    """Each element must be the peer's, or the expected one, to the last bit."""
    wanted = [(trial, want) for trial in trials for want in trial.expected or peer(*build([trial], opset)[:2])]
    for got, (trial, want) in zip(run(folder, trials, opset), wanted, strict=True):
        assert (got.dtype, got.shape) == (want.dtype, want.shape), trial
        assert str(got.tolist()) == str(want.tolist()), trial


def test_broadcasting_with_sizes_of_0_and_1(tmp_path):
    dice = Dice(1)

    def operands(count):
        shape = dice.numbers(dice.number(0, 4), 0, 3)
        own = lambda: [dice.pick(size, size, 1) for size in shape[dice.number(0, len(shape)) :]]  # noqa: E731
        return [dice.tensor(*own(), low=0.5, high=2) for _ in range(count)]

    trials = [Trial(op, operands(2)) for op in ("Add", "Sub", "Mul", "Div", "Pow", "Less", "Equal") for _ in range(6)]
    trials += [Trial(op, operands(2)) for op in ("Min", "Max", "Sum", "Mean") for _ in range(4)]
    for _ in range(8):
        condition, yes, no = operands(3)
        trials.append(Trial("Where", [np.asarray(condition > 1), yes, no]))
    compare(tmp_path, trials, 21)


def test_integers_never_pass_through_doubles(tmp_path):
    a, b = int64s(BIG, -BIG, -7, 7, -7), int64s(3, 3, 2, -2, -2)
    huge = np.array([2**64 - 1, 2**63 + 1], np.uint64)
    trials = [Trial(op, [a, b]) for op in ("Add", "Sub", "Mul", "Div", "Mod", "Max", "Min", "BitwiseXor")]
    trials += [
        Trial("Mod", [a, b], {"fmod": 1}, expected=[np.fmod(a, b)]),
        Trial("Greater", [int64s(BIG), int64s(BIG - 1)]),
        Trial("Div", [huge, np.array([2, 3], np.uint64)], expected=[huge // np.array([2, 3], np.uint64)]),
        Trial("Div", [int64s(-(2**63)), int64s(-1)], expected=[int64s(-(2**63))]),
        Trial("Pow", [int64s(3, -1, 2), int64s(39, -3, -1)], expected=[int64s(3**39, -1, 0)]),
        Trial("Abs", [a]),
        Trial("Clip", [a, np.array(-BIG + 1), np.array(BIG - 1)]),
        Trial("CumSum", [a, Fixed(np.array(0))]),
        Trial("MatMul", [a[None, 1:], b[1:, None]], expected=[a[None, 1:] @ b[1:, None]]),
        Trial("ArgMax", [int64s(BIG - 1, BIG, BIG - 1)], expected=[int64s(1)]),
        Trial("ReduceSum", [int64s(BIG, 2)], expected=[int64s(BIG + 2)]),
        Trial("ReduceMin", [huge[:1]], expected=[huge[:1]]),
        Trial("ReduceMin", [int64s()], expected=[int64s(2**63 - 1)]),
        Trial("ReduceMean", [int64s(-3, -4)]),
        Trial("Add", [np.array([100, -100], np.int8)] * 2, expected=[np.array([-56, 56], np.int8)]),
        Trial("BitShift", [huge, np.array([64, 1], np.uint64)], {"direction": "LEFT"}, expected=[np.uint64([0, 2])]),
    ]
    assert_exactly(tmp_path, trials, 21)


def test_nan_and_infinities(tmp_path):
    x, y = float32s(np.nan, 1, np.inf, -np.inf), float32s(1, np.nan, 2, 2)
    trials = [Trial(op, [x, y]) for op in ("Max", "Min", "Less", "GreaterOrEqual", "Equal")]
    trials += [
        Trial("Clip", [x, np.float32(3)[...], np.float32(2)[...]]),
        Trial("Sigmoid", [float32s(-1e30, 1e30)], expected=[float32s(0, 1)]),
        Trial("Softplus", [float32s(-1e30, 1e30)], expected=[float32s(0, 1e30)]),
        Trial("Softmax", [float32s(-np.inf, 1e30)], expected=[float32s(0, 1)]),
        Trial("ReduceLogSumExp", [float32s(-np.inf, -np.inf)], expected=[float32s(-np.inf)]),
        Trial("ReduceMax", [y], expected=[float32s(np.nan)]),
    ]
    assert_exactly(tmp_path, trials, 21)


def test_early_opsets_place_the_second_operand_at_an_axis(tmp_path):
    dice = Dice(2)
    a, b, slope = dice.tensor(2, 3, 4, 5), dice.tensor(3, 4), dice.tensor(3)
    trials = [
        Trial("Sub", [a, b], {"broadcast": 1, "axis": 1}, expected=[a - b[:, :, None]]),
        Trial("Less", [a, a[0, 0]], {"broadcast": 1}, expected=[a < a[0, 0]]),
        Trial("PRelu", [a, slope], expected=[np.where(a < 0, a * slope[:, None, None], a)]),
        Trial("Clip", [a], {"max": 0.25}, expected=[np.minimum(a, np.float32(0.25))]),
    ]
    compare(tmp_path, trials, 6)
    (tmp_path / "first").mkdir()
    compare(tmp_path / "first", [Trial("Cast", [a], {"to": "DOUBLE"}, expected=[a.astype(np.float64)])], 1)


@pytest.mark.parametrize("opset", [11, 18])
def test_reductions_and_softmax(tmp_path, opset):
    dice = Dice(opset)
    trials = []
    for name in ("L1", "L2", "LogSum", "LogSumExp", "Max", "Mean", "Min", "Prod", "Sum", "SumSquare"):
        for _ in range(5):
            x = dice.tensor(*dice.numbers(3, 1, 3), low=0.5, high=2)
            axes = dice.pick([], [0], [-1], [2, 0], [1, -1])
            keeps = {"keepdims": dice.number(0, 1)}
            if opset == 18:
                trials.append(Trial("Reduce" + name, [x, integers(*axes)], keeps))
            else:
                trials.append(Trial("Reduce" + name, [x], keeps | {"axes": axes or None}))
    for op in ("Softmax", "LogSoftmax", "Hardmax", "ArgMax", "ArgMin"):
        trials += [Trial(op, [dice.tensor(2, 3, 4)], {"axis": axis}) for axis in (None, 0, 1, -1)]
    compare(tmp_path, trials, opset)


def test_matrix_products(tmp_path):
    dice = Dice(3)
    pairs = [([3], [3]), ([3], [2, 3, 4]), ([2, 1, 5, 3], [4, 3, 2]), ([2, 3], [3]), ([2, 0], [0, 3])]
    pairs += [([0, 3], [3, 2]), ([131, 130], [130, 133])]
    trials = [Trial("MatMul", [dice.tensor(*a), dice.tensor(*b)]) for a, b in pairs]
    for c in ([], [4], [2, 1], [2, 4]):
        inputs = [dice.tensor(3, 2), dice.tensor(4, 3), dice.tensor(*c)]
        trials.append(Trial("Gemm", inputs, {"transA": 1, "transB": 1, "alpha": 0.5, "beta": -2.0}))
    trials += [Trial("Det", [dice.tensor(2, 4, 4)]), Trial("Det", [np.float32([[0, 1], [1, 0]])])]
    compare(tmp_path, trials, 21)


def test_einsum(tmp_path):
    dice = Dice(4)
    equations = {
        "bhqd,bhkd->bhqk": [[2, 3, 4, 5], [2, 3, 6, 5]],
        "ij,jk,kl": [[2, 3], [3, 4], [4, 5]],
        "ba": [[2, 3]],
        "aB,Bc -> ca": [[2, 3], [3, 4]],
        "ii": [[3, 3]],
        "iji,k->j": [[2, 3, 2], [4]],
        "...ij,...jk": [[2, 1, 3, 4], [5, 4, 2]],
        "i...j->j...": [[2, 3, 4, 5]],
        "ij,ij->i": [[2, 1], [2, 3]],
        "ij,jk->ik": [[2, 0], [0, 3]],
        ",i->i": [[], [3]],
    }
    trials = []
    for equation, shapes in equations.items():
        inputs = [dice.tensor(*shape) for shape in shapes]
        trials.append(Trial("Einsum", inputs, {"equation": equation}, expected=[np.einsum(equation, *inputs)]))
    compare(tmp_path, trials, 21)


def test_quantization_rounds_as_onnx_runtime(tmp_path):
    dice = Dice(5)
    scalar = lambda number, dtype=np.float32: np.array(number, dtype)  # noqa: E731
    halves = (np.arange(-300, 300, dtype=np.float32) + np.float32(0.5)) * np.float32(0.1)
    a, b = dice.tensor(2, 9, 33, low=0, high=255, dtype=np.uint8), dice.tensor(33, 17, low=0, high=255, dtype=np.uint8)
    zero, zeros = scalar(121, np.uint8), dice.tensor(17, low=100, high=150, dtype=np.uint8)
    scales = dice.tensor(17, low=0.01, high=0.02)
    trials = [
        Trial("QuantizeLinear", [halves, scalar(0.1), scalar(-3, np.int8)]),
        Trial("QuantizeLinear", [dice.tensor(3, 17), scales, zeros], {"axis": -1}),
        Trial("QuantizeLinear", [dice.tensor(2, 5), dice.tensor(2, 3, low=0.01, high=0.02)], {"block_size": 2}),
        Trial("DequantizeLinear", [b, scales, zeros]),
        Trial("DynamicQuantizeLinear", [dice.tensor(500, low=-3, high=7)], outputs=3),
        Trial("DynamicQuantizeLinear", [float32s(0, 0)], outputs=3),
        Trial("MatMulInteger", [a, b, zero, zeros]),
        Trial("QLinearMatMul", [a, scalar(0.02), zero, b, scales, zeros, scalar(0.3), zero]),
    ]
    assert_exactly(tmp_path, trials, 21)


def test_float_convolution_rounds_after_each_step(tmp_path):
    # Each of the small products is lost in float32, though their sum would not be.
    x = np.float32([1, 2**-24, 2**-24, 2**-24]).reshape(1, 4, 1, 1).repeat(8, axis=3)
    assert_exactly(tmp_path, [Trial("Conv", [x, np.ones((2, 4, 1, 1), np.float32)], expected=[x[:, [0, 0]]])], 21)


def test_casts(tmp_path):
    texts = np.array(["1e-5", "+INF", "-inf", "NaN", "314.15926"], object)
    trials = [
        Trial("Cast", [texts], {"to": TensorProto.FLOAT}),
        Trial("Cast", [np.array([str(BIG), "-3", "100.5"], object)], {"to": TensorProto.INT64}),
        Trial("Cast", [float32s(0.1, -2, 1e20, np.nan, -np.inf)], {"to": TensorProto.STRING}),
        Trial("Cast", [int64s(BIG, -1)], {"to": TensorProto.STRING}),
        Trial("Cast", [int64s(200, -129, 2**40)], {"to": TensorProto.INT8}),
        Trial("Cast", [int64s(256, 0)], {"to": TensorProto.BOOL}),
        Trial("Cast", [float32s(-2.9, 2.9)], {"to": TensorProto.INT32}),
        Trial("Cast", [np.uint64([2**64 - 1])], {"to": TensorProto.FLOAT}),
        Trial("Cast", [int64s(70000, 2049)], {"to": TensorProto.FLOAT16}),
    ]
    assert_exactly(tmp_path, trials, 21)


def test_casts_to_8_bit_floats_by_version(tmp_path):
    x = float32s(np.inf, 1e9)
    for opset, first in ((21, np.nan), (24, 240)):
        want = np.array([first, 240], ml_dtypes.float8_e4m3fnuz)
        assert_exactly(tmp_path, [Trial("Cast", [x], {"to": TensorProto.FLOAT8E4M3FNUZ}, expected=[want])], opset)
    modes = [{"to": TensorProto.FLOAT8E8M0, "round_mode": mode} for mode in ("up", "down", "nearest")]
    assert_exactly(tmp_path, [Trial("Cast", [float32s(0.3, 1, 1.4, 1.5, 100)], mode) for mode in modes], 24, reference)


def test_cast_to_exponents_checks_the_range_before_it_rounds(tmp_path):
    least, largest = 2.0**-127, 2.0**127
    x = np.array([0, 0.8 * least, least, largest, 1.2 * largest, np.inf])
    wanted = {0: [np.nan, np.nan, least, largest, np.nan, np.nan], 1: [least] * 3 + [largest] * 3}
    trials = [
        Trial(
            "Cast",
            [x],
            {"to": TensorProto.FLOAT8E8M0, "round_mode": mode, "saturate": saturate},
            expected=[np.array(want, ml_dtypes.float8_e8m0fnu)],
        )
        for mode in ("up", "down", "nearest")
        for saturate, want in wanted.items()
    ]
    assert_exactly(tmp_path, trials, 24)


def test_random_numbers_have_their_distribution(tmp_path):
    count = 20000
    trials = [
        Trial("RandomNormal", [], {"shape": [count], "mean": 3.0, "scale": 2.0, "seed": 1.0}),
        Trial("RandomUniformLike", [np.zeros(count, np.int64)], {"low": 2.0, "high": 4.0, "dtype": 11, "seed": 2.0}),
        Trial("Bernoulli", [np.full(count, 0.2, np.float32)], {"seed": 3.0}),
        Trial("Multinomial", [float32s(0, -np.inf, np.log(3))[None]], {"sample_size": count, "seed": 4.0}),
    ]
    normal, uniform, coins, classes = run(tmp_path, trials, 21)
    assert (normal.mean(), normal.std()) == pytest.approx((3, 2), abs=0.06)
    assert uniform.dtype == np.float64 and 2 <= uniform.min() < 2.01 and 3.99 < uniform.max() < 4
    assert set(coins) == {0, 1} and coins.mean() == pytest.approx(0.2, abs=0.02)
    assert classes.dtype == np.int32 and np.bincount(classes[0]) / count == pytest.approx([0.25, 0, 0.75], abs=0.02)
    assert np.array_equal(run(tmp_path, trials, 21)[0], normal)


ONES = np.ones((2, 3), np.float32)


@pytest.mark.parametrize(
    ("trial", "cause"),
    [
        (Trial("Div", [int64s(1), int64s(0)]), "divisor must not be 0"),
        (Trial("Mod", [int64s(1), int64s(0)]), "divisor must not be 0"),
        (Trial("Add", [ONES, int64s(1)]), "one element type"),
        (Trial("BitwiseAnd", [ONES, ONES]), "must be integers"),
        (Trial("BitShift", [int64s(1), int64s(1)], {"direction": "UP"}), "LEFT or RIGHT"),
        (Trial("Cast", [np.array(["one"], object)], {"to": 1}), '"one" is not a number'),
        (Trial("Cast", [ONES], {"to": 99}), "99 is no element type"),
        (Trial("Clip", [ONES, float32s()]), "one element"),
        (Trial("ArgMax", [np.ones((0, 2), np.float32)]), "empty"),
        (Trial("ReduceSum", [ONES, int64s(2)]), "axis 2 is out of range"),
        (Trial("CumSum", [ONES, int64s(-3)]), "axis -3 is out of range"),
        (Trial("Einsum", [ONES], {"equation": "ij,jk"}), "2 terms for 1 inputs"),
        (Trial("Einsum", [ONES], {"equation": "ij->ii"}), "letter i is repeated"),
        (Trial("Einsum", [ONES], {"equation": "i.j"}), "only letters"),
        (Trial("Einsum", [ONES], {"equation": "ii"}), "diagonal"),
        (Trial("QuantizeLinear", [ONES, float32s(1, 2)]), "scale or zero point"),
        (Trial("MatMulInteger", [ONES.astype("u1"), ONES.T.astype("u1"), float32s(0)]), "one element type"),
        (Trial("ConvInteger", [np.ones((1, 1, 2), "u1")] * 2 + [np.zeros((), "i1")]), "one element type"),
    ],
    ids=str,
)
def test_refusals(tmp_path, trial, cause):
    message = refusal(*run_words(tmp_path, *build([trial], 21)[:2]))
    assert cause in message and trial.op_type in message
