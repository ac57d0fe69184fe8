"""Sizes that pass through arithmetic, comparisons and casts, and the shapes of the arithmetic operators."""

import itertools

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from command import onnxray_json
from text_model import evaluate, shapes
from trials import Dice, runtime

CONSTANTS = """<int64[1] zero = {0}, int64[1] one = {1}, int64[1] two = {2}, int64[1] seven = {7},
    int64[1] far = {9223372036854775807}, int64[1] prime = {1000003}, int64 first = {0}, int64 step = {1},
    float[1] half = {0.5}, float[1] three = {3}, float[1] near = {0.7}, float[1] odd = {0.3}>"""


def sized(body):
    """`body` computes v from n and m, the sizes of the input, or from f, which is n as a float."""
    return f"""g (float[n, m] x, int64[1] data) => (y) {CONSTANTS} {{
        both = Shape(x) n = Shape<end=1>(x) m = Shape<start=1>(x) f = Cast<to=1>(n)
        {body}
        whole = Cast<to=7>(v) y = ConstantOfShape(whole) }}"""


@pytest.mark.parametrize(
    ("body", "size"),
    [
        ("a = Mul(n, two) v = Add(a, m)", "2*n + m"),
        ("a = Sub(n, seven) b = Div(a, two) v = Add(b, seven)", "int((n - 7) / 2) + 7"),
        ("a = Neg(n) v = Mod(a, seven)", "-n % 7"),
        ("a = Neg(n) b = Mod<fmod=1>(a, seven) v = Abs(b)", "n % 7"),
        ("v = ReduceProd(both)", "n*m"),
        ("v = ReduceMax(both)", "max(n, m)"),
        ("a = CumSum(both, first) v = ReduceSum(a)", "2*n + m"),
        ("v = Clip(n, two, seven)", "min(max(n, 2), 7)"),
        ("c = Less(n, m) v = Where(c, n, m)", "min(n, m)"),
        ("c = Equal(n, two) d = Greater(m, seven) e = Not(d) b = Or(c, e) v = Where(b, m, one)",
         "m if n == 2 or m <= 7 else 1"),
        ("a = Mul(f, half) v = Ceil(a)", "(n + 1) // 2"),
        ("a = Mul(f, half) v = Round(a)", "round(n / 2)"),
        ("a = Div(f, three) v = Ceil(a)", "(n + 2) // 3"),
        ("a = Div(f, three) b = Add(a, three) v = Floor(b)", "n // 3 + 3"),
        ("a = Div(f, three) v = Add(a, half)", "(2*n + 3) // 6"),
        ("a = Div(f, three) b = Mul(a, half) v = Round(b)", "round(n / 6)"),
        ("v = Mul(f, near)", "7*n // 10"),
        ("a = Div(f, near) v = Ceil(a)", "(10*n + 6) // 7"),
        ("v = BitwiseAnd(n, seven)", "n & 7"),
        ("a = Neg(two) v = BitwiseAnd(a, n)", "n & -2"),
        ("a = Mul(f, f) v = Sqrt(a)", "n"),
        ("a = Cast<to=6>(n) b = Cast<to=6>(m) v = Mul(a, b)", "n*m"),
    ],
)  # fmt: skip
def test_size_is_followed(annotated, body, size):
    [claim] = shapes(annotated(sized(body), "--dim", "n=:4096"))["y"]
    for n, m in itertools.product(range(16), (1, 2, 9)):
        assert evaluate(claim, {"n": n, "m": m}) == eval(size), claim


@pytest.mark.parametrize(
    "body",
    [
        "v = Mul(f, odd)",
        "a = Div(f, three) v = Mul(a, three)",
        "a = Div(f, three) v = Add(a, a)",
        "v = Sqrt(f)",
        "v = Cast<to=2>(n)",
        "v = Cast<to=10>(n)",
        "a = Add(n, far) v = Max(a, one)",
        "a = Mul(n, prime) b = Mul(a, prime) c = Mul(b, prime) v = Mod(c, seven)",
        "a = Mul(data, data) c = Less(a, zero) v = Where(c, n, m)",
    ],
)
def test_size_that_may_round_or_wrap_is_not_claimed(annotated, body):
    [claim] = shapes(annotated(sized(body)))["y"]
    with pytest.raises(NameError):
        evaluate(claim, {"n": 1, "m": 1})


def test_shifted_positions_bound_a_lookup(model_file):
    model = f"""g (float[n] x, float[512] table) => (y) {CONSTANTS} {{
        n = Size(x) r = Range(first, n, step) a = Mul(r, two) b = Add(seven, a) c = Cast<to=6>(b)
        y = Gather(table, c) }}"""
    needs = [need["condition"] for need in onnxray_json("analyze", model_file(model))["requirements"]]
    assert [n for n in (1, 253, 254) if all(evaluate(need, {"n": n}) for need in needs)] == [1, 253]


@pytest.mark.parametrize(
    ("inputs", "node", "shape"),
    [
        ("float[a, 1, c] x, int64[1] k", "ReduceSum(x, k)", [None, 1, None]),
        ("float[a, a, c] x, int64[1] k", "ReduceSum<keepdims=0>(x, k)", ["a", None]),
        ("float[a, b] x, int64[0] k", "ReduceSum<noop_with_empty_axes=1>(x, k)", ["a", "b"]),
        ("float[] x", "ReduceMax<keepdims=0>(x)", []),
        ("float[a, b] x, float[] w", "Gemm(x, w)", ["a", None]),
        ("float[a, 1, b, k] x, float[5, k, 2] w", "MatMul(x, w)", ["a", 5, "b", 2]),
    ],
)
def test_shape_with_unknown_operands(annotated, inputs, node, shape):
    claim = shapes(annotated(f"g ({inputs}) => (y) {{ y = {node} }}"))["y"]
    assert [size if isinstance(size, int) or size in ("a", "b", "c") else None for size in claim] == shape


class RandomArithmetic:
    """Random expressions over two sizes, in int64 and float."""

    def __init__(self, seed):
        self.dice = Dice(seed)
        self.graph = helper.make_graph([], "g", [helper.make_tensor_value_info("x", TensorProto.BOOL, ["n", "m"])], [])

    def node(self, op, *inputs, **attributes):
        name = f"v{len(self.graph.node)}"
        self.graph.node.append(helper.make_node(op, inputs, [name], **attributes))
        return name

    def constant(self, dtype, *choices):
        return self.node("Constant", value=numpy_helper.from_array(np.array([self.dice.pick(*choices)], dtype)))

    def size(self):
        return self.node("Shape", "x", **self.dice.pick({"end": 1}, {"start": 1}))

    def either(self, operand, depth):
        test = self.node(self.dice.pick("Less", "Equal", "GreaterOrEqual"), operand(depth), operand(0))
        return self.node("Where", test, operand(depth), operand(0))

    def integer(self, depth):
        if depth == 0:
            return self.size() if self.dice.number(0, 2) else self.constant(np.int64, -5, -1, 0, 1, 2, 9)
        op = self.dice.pick(
            "Add", "Sub", "Sub", "Mul", "Min", "Max", "Div", "Mod", "Neg", "Sign", "Where", "Cast", "Cast"
        )
        if op in ("Div", "Mod"):
            divisor = self.dice.pick(self.size, lambda: self.constant(np.int64, -3, 2, 4))()
            fmod = {"fmod": self.dice.number(0, 1)} if op == "Mod" else {}
            return self.node(op, self.integer(depth - 1), divisor, **fmod)
        if op == "Where":
            return self.either(self.integer, depth - 1)
        if op == "Cast":
            return self.node(op, self.real(depth), to=TensorProto.INT64)
        return self.node(op, self.integer(depth - 1), *([] if op in ("Neg", "Sign") else [self.integer(depth - 1)]))

    def real(self, depth):
        if depth == 0:
            return self.node("Cast", self.integer(0), to=TensorProto.FLOAT)
        op = self.dice.pick("Add", "Sub", "Mul", "Div", "Div", "Max", "Floor", "Ceil", "Round", "Abs", "Neg", "Where")
        if op == "Where":
            return self.either(self.real, depth - 1)
        if op in ("Floor", "Ceil", "Round", "Abs", "Neg"):
            return self.node(op, self.real(depth - 1))
        return self.node(op, self.real(depth - 1), self.constant(np.float32, 0.5, -2, 3, 1.5, 7, 0.7, -0.25))


@pytest.mark.parametrize("seed", range(4))
def test_random_size_arithmetic_agrees_with_onnx_runtime(annotated, seed):
    source = RandomArithmetic(seed)
    results = [source.integer(3) for _ in range(40)]
    parts = [source.node("Relu", name) for result in results for name in (result, source.node("Neg", result))]
    model = helper.make_model(source.graph, ir_version=10, opset_imports=[helper.make_opsetid("", 21)])
    model.graph.node.extend(helper.make_node("ConstantOfShape", [part], [part + "_sized"]) for part in parts)
    model.graph.output.extend(onnx.ValueInfoProto(name=part + "_sized") for part in parts)
    claims = shapes(annotated(model))

    del model.graph.output[:], model.graph.node[-len(parts) :]
    model.graph.output.extend(onnx.ValueInfoProto(name=part) for part in parts)
    for node in model.graph.node:
        if node.op_type == "Relu":  # ONNX Runtime has none for int64
            node.op_type = "Max"
            node.input.append("nought")
    model.graph.initializer.append(numpy_helper.from_array(np.zeros(1, np.int64), "nought"))
    exact = set()
    for n, m in [(1, 1), (2, 1), (3, 3), (4, 9), (5, 2), (6, 21), (7, 6), (10, 15), (21, 4), (1001, 334)]:
        for part, [want] in zip(parts, runtime(model, {"x": np.zeros((n, m), bool)}), strict=True):
            [claim] = claims[part + "_sized"]
            try:
                assert evaluate(claim, {"n": n, "m": m}) == want, f"{part} is claimed to be {claim} at {n}, {m}"
                exact.add(part)
            except NameError:
                pass
    assert len(exact) > len(parts) * 0.6
