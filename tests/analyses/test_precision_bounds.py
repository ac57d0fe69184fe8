"""Each range rule's bounds must hold in runs of ONNX Runtime."""

import numpy as np
import onnx
import pytest

from command import onnxray_json
from trials import Dice, Fixed, Trial, build, floats, integers, runtime

UNARY = """Abs Acos Acosh Asin Asinh Atan Atanh Ceil Celu Cos Cosh Elu Erf Exp Floor Gelu HardSigmoid HardSwish
    Log Mish Neg Reciprocal Relu Round Selu Shrink Sigmoid Sign Sin Sinh Softplus Softsign Sqrt Tan Tanh ThresholdedRelu
    LeakyRelu Softmax LogSoftmax Hardmax Transpose Flatten Trilu Dropout Det LpNormalization ArgMax"""
BINARY = "Add Sub Mul Div Pow Min Max Sum Mean PRelu MatMul Gemm"
REDUCTIONS = "L1 L2 LogSum LogSumExp Max Mean Min Prod Sum SumSquare"


class Spread(Dice):
    def data(self, *shape):
        """Numbers in a random range, many of them at its ends, where bounds are met."""
        low, high = sorted(self.random.choice([-6, -2, -1, -0.3, 0, 0.2, 1, 1.5, 4], 2, replace=False))
        return np.array(np.clip(self.tensor(*shape, low=2 * low - high, high=2 * high - low), low, high), np.float32)

    def weights(self, *shape):
        return self.pick(Fixed, np.asarray)(self.data(*shape))


def elementwise_trials(dice):
    data = dice.data
    yield from (Trial(op, [data(6, 6)]) for op in UNARY.split())
    yield from (Trial(op, [data(6, 6), dice.weights(6, 6)]) for op in BINARY.split())
    yield from (Trial("Pow", [data(30), floats(power)]) for power in (2, 3, 0.5, -1, -2, 0))
    yield from (Trial(op, [data(30)], {"alpha": -1.5}) for op in ("Elu", "LeakyRelu", "HardSigmoid", "Selu"))
    yield from (Trial("Reduce" + name, [data(20, 3), integers(1)]) for name in REDUCTIONS.split())
    whole = lambda: (data(30) * 40).astype(np.int8)  # noqa: E731
    yield from (Trial(op, [whole(), whole() | 1]) for op in ("Add", "Mul", "Div", "Mod"))
    yield Trial("Mod", [data(30), data(30)], {"fmod": 1})
    yield Trial("Clip", [data(30), data(), dice.maybe(data())])
    yield Trial("Where", [data(30) > 0, data(30), data(30)])
    yield Trial("Cast", [data(30)], {"to": dice.pick(6, 10, 11)})
    yield Trial("CumSum", [data(9, 4), Fixed(np.array(1))], {"exclusive": dice.number(0, 1)})
    yield Trial("QuantizeLinear", [data(30), Fixed(np.array(0.03, np.float32)), Fixed(np.array(9, np.int8))])
    yield Trial("DequantizeLinear", [whole(), Fixed(np.array(0.03, np.float32)), Fixed(np.array(9, np.int8))])
    yield Trial("DynamicQuantizeLinear", [data(30)], outputs=3)


def layer_trials(dice):
    data, weights = dice.data, dice.weights
    image = lambda: data(2, 4, 5, 5)  # noqa: E731
    window = {"kernel_shape": [2, 2], "pads": [dice.number(0, 1)] * 4}
    yield Trial("Conv", [image(), weights(6, 2, 2, 2), weights(6)], window | {"group": 2})
    yield Trial("ConvTranspose", [image(), weights(4, 3, 2, 2), weights(6)], {"group": 2, "strides": [2, 1]})
    yield from (Trial(op, [image()], window) for op in ("MaxPool", "AveragePool", "LpPool"))
    yield from (Trial(op, [image()]) for op in ("GlobalAveragePool", "GlobalMaxPool", "MeanVarianceNormalization"))
    yield Trial("LRN", [image()], {"size": 3, "bias": 0.5})
    yield Trial("BatchNormalization", [image(), weights(4), weights(4), weights(4), Fixed(abs(data(4)))])
    yield Trial("InstanceNormalization", [image(), weights(4), weights(4)])
    yield Trial("LayerNormalization", [data(30, 3), weights(3), weights(3)], outputs=3)
    yield Trial("RMSNormalization", [data(30, 3), weights(3)])
    yield Trial("Resize", [image(), None, floats(1, 1, 1.5, 2)], {"mode": "linear"})
    yield Trial("Pad", [data(3), integers(1, 2), data()])
    yield Trial("Concat", [data(3), data(2)], {"axis": 0})
    yield Trial("TopK", [data(5, 4), integers(2)], outputs=2)
    yield Trial("ScatterElements", [data(3), integers(0, 0, 0, 2), data(4)], {"reduction": dice.pick("add", "max")})
    yield Trial("Gemm", [weights(3, 9), weights(8, 3), data(8)], {"transA": 1, "transB": 1, "alpha": -2.0, "beta": 0.5})
    yield Trial("Einsum", [data(2, 9, 3), data(2, 3, 9)], {"equation": dice.pick("...ij,...jk", "bij,bjk->ik")})
    for op, gates in (("RNN", 1), ("GRU", 3), ("LSTM", 4)):
        inputs = [data(4, 2, 3), data(1, 2 * gates, 3), data(1, 2 * gates, 2), None, None, data(1, 2, 2)]
        yield Trial(op, inputs, {"hidden_size": 2}, outputs=3 if op == "LSTM" else 2)
    yield Trial("DFT", [data(1, 8, 2)], {"inverse": dice.number(0, 1)})
    yield Trial("STFT", [data(1, 16, 1), Fixed(np.array(2)), dice.maybe(data(8)), Fixed(np.array(8))])
    yield Trial("Attention", [data(1, 2, 3, 4) for _ in range(3)])
    yield Trial("RotaryEmbedding", [data(1, 2, 3, 4), data(1, 3, 2), data(1, 3, 2)])


def microsoft_trials(dice):
    data, weights = dice.data, dice.weights
    rows = lambda: data(2, 9, 4)  # noqa: E731
    levels = lambda *shape: dice.tensor(*shape, low=0, high=255, dtype=np.uint8)  # noqa: E731
    for op, inputs, attributes in [
        ("DynamicQuantizeMatMul", [rows(), levels(4, 3), data(1), levels(1)], {}),
        ("MatMulIntegerToFloat", [levels(9, 4), levels(4, 3), data(1), data(3), levels(1), levels(3), data(3)], {}),
        ("MatMulNBits", [data(9, 16), Fixed(levels(3, 1, 8)), Fixed(data(3))], {"K": 16, "N": 3, "block_size": 16}),
        ("RotaryEmbedding", [data(1, 2, 3, 4), integers(0), data(3, 2), data(3, 2)], {}),
        ("BiasGelu", [rows(), weights(4)], {}),
        ("FastGelu", [rows()], {}),
        ("QuickGelu", [rows()], {}),
        ("SkipLayerNormalization", [rows(), rows(), weights(4), weights(4), weights(4)], {}),
        ("SkipSimplifiedLayerNormalization", [rows(), rows(), weights(4)], {}),
        ("FusedMatMul", [rows(), weights(5, 4)], {"transB": 1, "alpha": 0.5}),
        ("FusedConv", [data(1, 2, 4, 4), weights(3, 2, 2, 2), weights(3)], {"activation": "Relu"}),
        ("MultiHeadAttention", [rows(), rows(), rows(), data(12)], {"num_heads": 2}),
        ("Attention", [rows(), weights(4, 12), weights(12)], {"num_heads": 2}),
    ]:
        yield Trial(op, inputs, attributes, domain="com.microsoft")


@pytest.mark.parametrize("trials_of", [elementwise_trials, layer_trials, microsoft_trials])
def test_bounds_hold(tmp_path, trials_of):
    dice = Spread(1)
    trials = [trial for _ in range(12) for trial in trials_of(dice)]
    model, feeds, sizes = build(trials, 23)
    for value in model.graph.input:
        for dim in value.type.tensor_type.shape.dim:
            dim.dim_value = sizes[dim.dim_param]
    onnx.save(model, tmp_path / "model.onnx")
    stated = [f"--range={name}={float(x.min())!r}:{float(x.max())!r}" for name, x in feeds.items()]
    report = onnxray_json("precision", tmp_path / "model.onnx", *stated)
    possible = {value["name"]: value.get("possible") for value in report["values"]}

    owners = [trial for trial in trials for _ in range(trial.outputs)]
    faults, bounded = [], set()
    for value, trial, result in zip(model.graph.output, owners, runtime(model, feeds), strict=True):
        low, high = possible[value.name]
        numbers = result[~np.isnan(result)].astype(np.float64)
        slack = 1e-5 * (1 + np.abs(numbers[np.isfinite(numbers)]).max(initial=0))
        if (low is not None and (numbers < low - slack).any()) or (high is not None and (numbers > high + slack).any()):
            faults.append(f"{trial}: {numbers.min()} to {numbers.max()} is outside {low} to {high}")
        if low is not None and high is not None:
            bounded.add(trial.op_type)
    assert not faults, "\n".join(faults)
    assert bounded == {trial.op_type for trial in trials}


@pytest.mark.parametrize(
    ("equation", "terms"), [("...j,...j", 4), ("a...j,a...j->a", 12), ("...j,...j->j", 6), ("aij,aij->...a", 12)]
)
def test_einsum_counts_its_terms(tmp_path, equation, terms):
    """By the specification, every axis that the output lacks is summed, those of an ellipsis too."""
    model = onnx.parser.parse_model(f"""<ir_version: 9, opset_import: ["": 17]>
        g (float[2, 3, 4] a, float[2, 3, 4] b) => (y) {{ y = Einsum<equation = "{equation}">(a, b) }}""")
    onnx.save(model, tmp_path / "model.onnx")
    report = onnxray_json("precision", tmp_path / "model.onnx", "--range=a=0:1", "--range=b=0:1")
    possible = {value["name"]: value.get("possible") for value in report["values"]}
    assert possible["y"] == pytest.approx([0, terms], abs=1e-3)
