"""A rewrite changes rounding only where no step sees it, and no weight loses its precision."""

import numpy as np
import onnx
import pytest
from preparing import ops, prepare, with_weights

from command import onnxray
from text_model import parse_model

SCALED = "g (float[n, 4] x) => (y) <int64 trips = {{2}}, int64[1] k = {{1}}> {{ p = MatMul(x, W) q = Div(p, s) {} }}"
BRANCHES = "then_branch = a () => (u) {{ u = {} }}, else_branch = b () => (v) {{ v = Neg(x) }}"
CONDITION = "m = ReduceMax <keepdims = 0> (x) c = Less(m, s) "
LOOP = "y, w = Loop(trips, , q, x) <body = b (i, go, u, v) => (more, e, f) {{ more = Identity(go) {} }}>"


def prepared_ops(folder, model, *words):
    onnx.save(model, folder / "in.onnx")
    onnxray("prepare", folder / "in.onnx", "-o", folder / "out.onnx", *words)
    return ops(onnx.load(folder / "out.onnx")).split()


@pytest.mark.parametrize(
    "rest",
    [
        *(f"y = {name}(q)" for name in ["Floor", "Ceil", "Round", "Sign", "ArgMax", "NonZero", "Hardmax", "Acos"]),
        *(f"y = {name}(x, q)" for name in ["Less", "Equal", "GreaterOrEqual", "Pow", "Mod <fmod = 1>"]),
        *(f"y = Cast <to = {kind}> (q)" for kind in [7, 9, 17]),
        "y = CastLike(q, k)",
        "y = QuantizeLinear(q, s)",
        "v, y = TopK(q, k)",
        "y = com.example.Mystery(q)",
        "a = Tanh(q) b = MatMul(a, V) c = Transpose(b) y = Floor(c)",
        "a = SequenceConstruct(q) b = ConcatFromSequence <axis = 0> (a) y = Floor(b)",
        CONDITION + f"y = If(c) <{BRANCHES.format('Floor(q)')}>",
        CONDITION + f"r = If(c) <{BRANCHES.format('Abs(q)')}> y = Floor(r)",
        LOOP.format("e = Floor(v) f = Abs(u)"),
    ],
)
def test_a_division_stays_in_front_of_a_step(tmp_path, rest):
    assert "Div" in prepared_ops(tmp_path, with_weights(SCALED.format(rest), W=(4, 4), V=(4, 4), s=()))


@pytest.mark.parametrize(
    "rest",
    [
        "y = Softmax(q)",
        "y = Cast <to = 10> (q)",
        "c = IsNaN(q) y = Where(c, s, q)",
        "c = Less(x, s) y = Where(c, s, q)",
        "d = Shape(q) y = Expand(q, d)",
        CONDITION + f"y = If(c) <{BRANCHES.format('Abs(q)')}>",
        LOOP.format("e = Abs(u) f = Floor(v)"),
    ],
)
def test_it_goes_into_the_weights_otherwise(tmp_path, rest):
    assert "Div" not in prepared_ops(tmp_path, with_weights(SCALED.format(rest), W=(4, 4), s=()))


def test_a_step_inside_a_function_counts(tmp_path):
    text = f"""<ir_version: 10, opset_import: ["" : 21, "local" : 1]> {SCALED.format("y = local.Down(q)")}
        <domain: "local", opset_import: ["" : 21]> Down (a) => (b) {{ b = Floor(a) }}"""
    for words in ([], ["--skip", "inline_functions"]):
        assert "Div" in prepared_ops(tmp_path, with_weights(text, W=(4, 4), s=()), *words)


@pytest.mark.parametrize(("line", "stays"), [("", True), ("continuous: true", False)])
def test_an_operator_file_can_declare_continuity(tmp_path, line, stays):
    ports = "inputs:\n  X: T[a, b]\noutputs:\n  Y: T[a, b]"
    (tmp_path / "op.yaml").write_text(f"domain: com.example\nname: Mystery\n{ports}\n{line}\n")
    (tmp_path / "pipeline.yaml").write_text("operators: [op.yaml]\npasses: [fuse_scale]\n")
    model = with_weights(SCALED.format("y = com.example.Mystery(q)"), W=(4, 4), s=())
    assert ("Div" in prepared_ops(tmp_path, model, "--pipeline", tmp_path / "pipeline.yaml")) == stays


ROOT = "square = Mul(d, d) v = ReduceMean(square, last) e = Add(v, one) r = Sqrt(e) q = Div(d, r)"


@pytest.mark.parametrize(
    ("body", "gone"),
    [
        ("c = Conv(x, K) q = BatchNormalization(c, row, row, row, row)", "BatchNormalization"),
        ("c = Conv(x, K, row) q = Add(c, one)", "Add"),
        ("r = Sqrt(x) i = Reciprocal(r) q = Mul(x, i)", "Reciprocal"),
        ("m = ReduceMean(x, last) d = Sub(x, m) " + ROOT, "Sqrt"),
        ("d = Abs(x) " + ROOT, "Sqrt"),
        ("a = Div(x, root) e = Erf(a) p = Add(e, one) t = Mul(x, p) q = Mul(t, half)", "Erf"),
        ("f = Reshape(x, flat) g = Gemm(f, W, row) q = Reshape(g, whole)", "Gemm"),
        ("l = Log(row) q = Mul(x, l)", "Log"),
    ],
)
def test_each_rewrite_that_rounds_otherwise_asks(tmp_path, body, gone):
    for last, stays in [("Floor", True), ("Tanh", False)]:
        text = f"""g (float[2, 4, 4] x) => (y) <int64[1] last = {{-1}}, int64[2] flat = {{8, 4}}, float one = {{1}},
            int64[3] whole = {{2, 4, 4}}, float half = {{0.5}}, float root = {{1.4142135}}>
            {{ {body} y = {last}(q) }}"""
        assert (gone in prepared_ops(tmp_path, with_weights(text, 23, K=(4, 4, 1), W=(4, 4), row=(4,)))) == stays


def test_exact_constants_are_folded_in_front_of_a_step(tmp_path):
    text = """g (float[n] x) => (float[n] y) <float a = {2}, float b = {3}> {
        p = Pow(a, b) r = Sqrt(p) d = Div(r, b) q = Mul(x, d) y = Floor(q)
    }"""
    assert ops(prepare(tmp_path, text)) == "Mul Floor"


def test_a_reciprocal_that_may_overflow_stays(tmp_path):
    text = "g (float[n] x, float[n] d) => (float[n] y) { r = Reciprocal(d) y = Mul(x, r) }"
    assert ops(prepare(tmp_path, text)) == "Reciprocal Mul"


def test_terms_that_round_a_number_stay_apart(tmp_path):
    text = """g (float[n, 4] x) => (float[n, 4] y) <float big = {12582912}> {
        p = MatMul(x, W) a = Add(p, big) y = Sub(a, big)
    }"""
    assert ops(prepare(tmp_path, with_weights(text, W=(4, 4)))).endswith("Sub")


@pytest.mark.parametrize(
    ("kind", "weight", "scale"), [(np.float16, 1e-3, 1e-3), (np.float32, 1e-30, 1e-12), (np.float32, 1e30, 1e12)]
)
def test_weights_do_not_become_subnormal_or_infinite(tmp_path, kind, weight, scale):
    name = "float16" if kind == np.float16 else "float"
    model = parse_model(f"g ({name}[n, 1, 2] x) => (y) {{ c = Conv(x, w) y = BatchNormalization(c, s, o, o, o) }}")
    for key, numbers in {"w": [[[weight]]], "s": [scale], "o": [1]}.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(kind(numbers), key))
    assert prepared_ops(tmp_path, model) == ["Conv", "BatchNormalization"]


def test_rows_that_may_be_empty_are_not_normalized_by_one_operator(tmp_path):
    text = f"""g (float[n, m] x, float[m] s) => (float[n, m] y) <int64[1] last = {{-1}}, float one = {{1}}> {{
        mean = ReduceMean(x, last) d = Sub(x, mean) {ROOT} y = Mul(q, s)
    }}"""
    assert "Sqrt" in ops(prepare(tmp_path, text, "--dim", "m=0:", sizes=[{"n": 2, "m": 0}, {"n": 2, "m": 3}]))
