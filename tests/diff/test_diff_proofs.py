"""Pairs that are equal by the specification, and pairs that only look so."""

import numpy as np
import onnx
import pytest
from networks import with_weights
from onnx import numpy_helper

from command import onnxray, refusal
from text_model import parse_model
from trials import runtime

CONSTANTS = """<float zero = {0}, float one = {1}, float two = {2}, float c41 = {41}, float r41 = {0.024390243},
  float big = {12582912}, float huge = {1e30}, float minute = {1e-30}, int64[1] i0 = {0}, int64[1] i1 = {1},
  int64[1] i2 = {2}, int64[1] i4 = {4}, int64[1] all = {-1}, int64 s1 = {1}, bool yes = {1}, int64[2] ones = {1, 1}>"""


def model(body):
    graph = f"g (float[n, 4] x, float[n, 4] z, float[4, 4] s, bool c) => (y) {CONSTANTS} {{ {body} }}"
    return with_weights(graph, w=(4, 4), b=4, column=(4, 1))


def branch(then, otherwise):
    return f"y = If(c) <then_branch = t () => (u) {{ u = {then} }}, else_branch = e () => (v) {{ v = {otherwise} }}>"


def loop(step):
    return f"""count = Squeeze(i2) y = Loop(count, yes, x)
      <body = l (int64 i, bool go, float[n, 4] sum) => (go, next) {{ next = {step} }}>"""


EXACT = [
    ("a = Relu(x) y = Add(a, z)", "other = Relu(x) y = Add(z, other)"),
    ("y = Relu(x)", "unread = Softmax(z) y = Relu(x)"),
    ("y = LeakyRelu(x)", "y = LeakyRelu <alpha = 0.01> (x)"),
    ("t = Transpose(x) r = Relu(t) y = Transpose(r)", "y = Relu(x)"),
    ("u = Unsqueeze(x, i0) y = Reshape(u, all)", "y = Reshape(x, all)"),
    ("a, d = Split <axis = 1, num_outputs = 2> (x) y = Neg(d)", "d = Slice(x, i2, i4, all) y = Neg(d)"),
    ("y = Gather <axis = 1> (x, s1)", "d = Slice(x, i1, i2, i1) y = Squeeze(d, i1)"),
    ("size = Shape(x) e = Expand(b, size) y = Mul(x, e)", "y = Mul(x, b)"),
    ("d = Cast <to = 11> (x) y = Cast <to = 1> (d)", "m = Mul(x, one) t = Tile(m, ones) y = Dropout(t)"),
    ("t = Transpose(w) k = Transpose(t) y = MatMul(x, k)", "y = MatMul(x, w)"),
    ("y = Softmax <axis = 1> (x)", "y = Softmax(x)"),
    (branch("Relu(x)", "Neg(z)"), branch("Relu(x)", "Neg(z)").replace("(u) { u", "(p) { p")),
    (branch("Relu(x)", "Neg(z)").replace("If(c)", "If(yes)"), "y = Relu(x)"),
    (branch("Add(x, z)", "Softmax(x)"), branch("Add(z, x)", "Softmax <axis = 1> (x)")),
    (loop("Add(sum, z)"), loop("Add(sum, z)").replace("sum", "total")),
    ("r = RandomUniformLike(x) y = Add(x, r)", "noise = RandomUniformLike(x) y = Add(noise, x)"),
    ("y = vendor.Unknown <k = 1> (x)", "a = Identity(x) y = vendor.Unknown <k = 1> (a)"),
]
ROUNDED = [
    ("y = Div(x, c41)", "y = Mul(x, r41)"),
    ("p = MatMul(x, w) y = Add(p, b)", "t = Transpose(w) y = Gemm <transB = 1> (x, t, b)"),
    ("p = MatMul(x, w) y = Mul(p, b)", "k = Mul(w, b) y = MatMul(x, k)"),
    ("a = Abs(z) r = Sqrt(a) i = Div(one, r) y = Mul(i, x)", "a = Abs(z) r = Sqrt(a) y = Div(x, r)"),
]
UNLIKE = [
    # These differ in rounding that matters, or only for rare numbers.
    ("q = Div(x, c41) y = Floor(q)", "q = Mul(x, r41) y = Floor(q)"),
    ("p = MatMul(x, w) a = Add(p, big) y = Sub(a, big)", "y = MatMul(x, w)"),
    ("a = Mul(x, huge) y = Mul(a, minute)", "y = Identity(x)"),
    ("a = Add(x, zero) y = Div(one, a)", "y = Div(one, x)"),
    ("m = Max(x, z) y = Div(one, m)", "m = Max(z, x) y = Div(one, m)"),  # ONNX Runtime's Max of 0 and -0 is the first
    ("h = Cast <to = 10> (x) y = Cast <to = 1> (h)", "y = Identity(x)"),
    # Axes of one name may have two sizes, and a size may be 0.
    ("size = Shape(z) y = Expand(x, size)", "y = Identity(x)"),
    ("y = Identity(x)", "first = Gather(x, i0) y = Identity(x)"),
    # Pad takes no int32, Ceil no integer, and Mod no other flag.
    (
        "k = Concat <axis = 0> (ones, ones) y = Pad(x, k)",
        "k = Concat <axis = 0> (ones, ones) narrow = Cast <to = 6> (k) y = Pad(x, narrow)",
    ),
    ("y = Shape(x)", "k = Cast <to = 7> (x) whole = Ceil(k) y = Shape(whole)"),
    ("m = Mod <fmod = 1> (x, two) y = Shape(m)", "m = Mod <fmod = 2> (x, two) y = Shape(m)"),
    # These have the same shapes.
    ("y = Transpose(s)", "y = Identity(s)"),
    ("y = Add(s, b)", "k = Unsqueeze(b, i1) y = Add(s, k)"),
    ("p = MatMul(s, w) y = Mul(p, column)", "k = Mul(w, column) y = MatMul(s, k)"),
    ("p = MatMul(s, w) y = Add(p, b)", "p = MatMul(s, w) k = Unsqueeze(b, i1) y = Add(p, k)"),
    ("y = MatMul(x, w)", "k = Mul(w, two) y = MatMul(x, k)"),
    ("y = Gemm(s, w)", "y = Gemm <transB = 1> (s, w)"),
    ("y = Softmax <axis = 0> (s)", "y = Softmax(s)"),
    ("y = Slice(x, i0, i2, i1)", "y = Slice(x, i0, i4, i1, i2)"),
    ("y = Identity(b)", "k = Reshape(s, all) p = ArgMax(k) y = Reshape(b, p)"),
    ("a = NonZero(x) y = Shape(a)", "a = NonZero(z) y = Shape(a)"),
    ("r = RandomNormalLike(x) y = Sub(r, r)", "r = RandomNormalLike(x) t = RandomNormalLike(x) y = Sub(r, t)"),
    (branch("Relu(x)", "Neg(x)"), branch("Neg(x)", "Relu(x)")),
    (branch("Relu(x)", "Neg(x)"), branch("Relu(x) unread = Gather(x, i2)", "Neg(x)")),
    (loop("Add(sum, z)"), loop("Add(x, z)")),
]


@pytest.mark.parametrize("a, b", EXACT + ROUNDED)
def test_equal_pairs_are_proved_without_a_run(a, b, diff):
    found = diff(model(a), model(b))
    assert (found["verdict"], found["runs"]) == ("equal", []), found["unproved"]
    assert found["up_to_rounding"] == ((a, b) in ROUNDED)


@pytest.mark.parametrize("a, b", UNLIKE)
def test_unlike_pairs_are_not_proved(a, b, diff):
    found = diff(model(a), model(b))
    assert found["verdict"] != "equal" and found["unproved"]


@pytest.mark.parametrize(
    "check",
    [
        "Gather(table, i)",
        "Reshape(table, i)",
        "Div(i, i)",
        "Mod(i, i)",
        "Resize(table, , x)",
        "If(c) <then_branch = t () => (u) { u = Gather(table, i) }, else_branch = e () => (v) { v = Neg(x) }>",
    ],
)
def test_a_node_that_fails_on_some_data_counts_though_no_output_needs_it(check, diff):
    text = "g (float[1] x, int64[1] i, bool c) => (y) <float[2] table = {{1, 2}}> {{ {} y = Relu(x) }}"
    plain, checked = text.format(""), text.format(f"unread = {check}")
    index = 0 if check.startswith(("Div", "Mod")) else 7
    feeds = {"x": np.float32([-1]), "i": np.int64([index]), "c": np.array(True)}
    runtime(parse_model(plain), feeds)
    with pytest.raises(Exception, match="ONNXRuntimeError"):
        runtime(parse_model(checked), feeds)
    assert "may fail on some data" in diff(plain, checked)["unproved"][0]["message"]
    assert diff(checked, plain)["verdict"] == diff(checked, checked)["verdict"] == "equal"


@pytest.mark.parametrize(
    ("check", "length"),
    [
        ("Mod(one, zero)", 1),
        ("Div(one, zero)", 1),
        ("Div(one, size)", 0),
        ("Mod(size, size)", 0),
        ("Squeeze(one, size)", 3),
        ("Unsqueeze(one, size)", 3),
        ("ReduceSum(one, size)", 3),
        ("CumSum(one, size)", 3),
        ("Gather(one, size)", 3),
        ("Slice(one, zero, one, size)", 3),
        ("Slice(one, zero, one, zero, size)", 0),
        ("TopK(one, size)", 3),
        ("Reshape(one, size)", 3),
    ],
)
def test_so_does_one_that_fails_on_constants_or_sizes(check, length, diff):
    text = "g (float[n] x) => (y) <int64[1] zero = {{0}}, int64[1] one = {{1}}> {{ size = Shape(x) {} y = Relu(x) }}"
    outputs = "unread, places" if check.startswith("TopK") else "unread"
    plain, checked = text.format(""), text.format(f"{outputs} = {check}")
    feeds = {"x": np.ones(length, np.float32)}
    runtime(parse_model(plain), feeds)
    with pytest.raises(Exception, match="ONNXRuntimeError"):
        runtime(parse_model(checked), feeds)
    assert diff(plain, checked)["verdict"] != "equal"
    assert diff(checked, plain)["verdict"] == diff(checked, checked)["verdict"] == "equal"


def test_indices_of_two_types_are_not_those_of_one(diff):
    text = "g (float[4] x) => (y) <{}[1] start = {{1}}, int64[1] end = {{3}}> {{ y = Slice(x, start, end) }}"
    with pytest.raises(Exception, match="bound to different types"):
        runtime(parse_model(text.format("int32")), {"x": np.ones(4, np.float32)})
    assert "in one type" in diff(text.format("int64"), text.format("int32"))["unproved"][0]["message"]


def test_a_loop_is_stopped_before_it_fills_the_memory(model_file):
    text = """g (float[4096] x) => (last, all) <int64 twice = {{2}}> {{
        last, all = Loop({}, "", x) <body = b (int64 i, bool c, float[?] p) => (bool d, float[?] q, float[?] r) {{
            d = Identity(c)  q = Concat <axis = 0> (p, x)  r = Neg(x) }}> }}"""
    assert "(Loop): it was stopped" in refusal("diff", model_file(text.format("twice")), model_file(text.format('""')))


def test_the_last_bit_of_a_weight_counts_where_nothing_was_folded(diff):
    a, b = (model("p = MatMul(x, w) q = Add(p, b) y = Mul(q, c41)") for _ in range(2))
    weights = next(tensor for tensor in b.graph.initializer if tensor.name == "w")
    array = numpy_helper.to_array(weights).copy()
    array[3, 3] = np.nextafter(array[3, 3], np.float32(9))
    weights.CopyFrom(numpy_helper.from_array(array, "w"))
    assert diff(a, b)["verdict"] == "close"


def test_an_operator_that_changed_its_meaning_is_not_equal_across_opsets(model_file):
    text = "g (float[2, 3, 4] x) => (y) {{ y = Softmax <axis = {}> (x) }}"
    for axis, status in ((1, 1), (2, 0)):
        printed = onnxray("diff", model_file(text.format(axis), 11), model_file(text.format(axis), 13), status=status)
        assert printed.stdout.startswith("differs" if status else "equal")


def test_a_call_equals_its_body(diff):
    called = onnx.parser.parse_model("""<ir_version: 10, opset_import: ["" : 21, "local" : 1]>
      g (float[n] x) => (y) { y = local.Leak <slope = 0.3> (x) }
      <domain: "local", opset_import: ["" : 21]>
      Leak <slope> (a) => (b) { b = LeakyRelu <alpha: float = @slope> (a) }""")
    for slope, verdict in ((0.3, "equal"), (0.4, "differs")):
        assert diff(called, f"g (float[n] x) => (y) {{ y = LeakyRelu <alpha = {slope}> (x) }}")["verdict"] == verdict


@pytest.mark.parametrize(
    "a, b, reason",
    [
        ("p = Sigmoid(x) y = Bernoulli(p)", "p = Sigmoid(z) y = Bernoulli(p)", "random numbers"),
        ("y = vendor.Unknown <k = 1> (x)", "y = vendor.Unknown <k = 2> (x)", "no plugin defines vendor:Unknown"),
    ],
)
def test_without_a_proof_or_a_run_there_is_no_verdict(a, b, reason, model_file):
    message = refusal("diff", model_file(model(a)), model_file(model(b)))
    assert reason in message and "nor are they proved equal" in message


def test_a_gradient_is_not_judged_by_its_inputs_alone(model_file):
    text = """g (float[2] x, float[2] k) => (dx) {{ f = {}(x, k)
      dx = ai.onnx.preview.training.Gradient <xs = ["x"], zs = ["k"], y = "f"> (x, k) }}"""
    assert "proved equal" in refusal("diff", model_file(text.format("Add")), model_file(text.format("Mul")))


def test_what_a_branch_knows_about_sizes_stays_in_it(diff):
    text = """g (float[n] x) => (y, inner) <int64 one = {{1}}, int64[1] single = {{1}}> {{
      size = Size(x) is_one = Equal(size, one)
      inner = If(is_one) <then_branch = t () => (u) {{ u = Softmax(x) }}, else_branch = e () => (v) {{ v = Neg(x) }}>
      p = Softmax(x) y = {} }}"""
    assert diff(text.format("Identity(p)"), text.format("Reshape(p, single)"))["verdict"] == "differs"


@pytest.mark.parametrize("last, verdict", [("Sum(x, r)", "close"), ("Sub(x, r)", "differs")])
def test_both_models_run_on_the_same_noise(last, verdict, diff):
    a, b = (model(f"r = RandomNormalLike(x) y = {node}") for node in ("Add(x, r)", last))
    assert diff(a, b)["verdict"] == verdict


def test_a_loop_that_never_ends_is_stopped(model_file):
    endless = model(loop("Identity(sum)").replace("Loop(count,", 'Loop("",'))
    assert "(Loop): it was stopped" in refusal("diff", model_file(model(loop("Identity(sum)"))), model_file(endless))
