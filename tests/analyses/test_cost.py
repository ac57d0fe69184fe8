"""The `cost` analysis. Each expected count is worked out from the operator's definition."""

import json

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from command import ROOT, onnxray, onnxray_json, refusal
from text_model import evaluate, metadata, parse_model

THREE_LAYERS = ROOT / "examples/three_layers/model.onnx"
SIZES = {"n": 5, "s": 7, "p": 11}


def at(formula, **sizes):
    return None if formula is None else evaluate(formula, SIZES | sizes)


@pytest.fixture
def cost(model_file):
    return lambda model, *words, opset=21: onnxray_json("cost", model_file(model, opset), *words)


def one_node(inputs, call):
    return f"g ({inputs}) => (y) {{ y = {call} }}"


Q = "float q, uint8 z"
MS = "com.microsoft"
PRODUCTS = [
    ("float[n, 1, s, 3] a, float[2, 3, 4] b", "MatMul(a, b)", 5 * 2 * 7 * 4 * 3),
    ("float[3] a, float[n, 3, 4] b", "MatMul(a, b)", 5 * 4 * 3),
    ("float[3, n] a, float[4, 3] b", "Gemm <transA = 1, transB = 1> (a, b)", 5 * 4 * 3),
    ("uint8[n, 3] a, uint8[3, 4] b", "MatMulInteger(a, b)", 5 * 4 * 3),
    (f"uint8[n, 3] a, uint8[3, 4] b, {Q}", "QLinearMatMul(a, q, z, b, q, z, q, z)", 5 * 4 * 3),
    ("float[n, 4, s] x, float[6, 2, 3] w", "Conv <group = 2, strides = [2], pads = [1, 1]> (x, w)", 5 * 6 * 4 * 2 * 3),
    ("float[n, 4, s] x, float[4, 3, 2] w", "ConvTranspose <group = 2, strides = [2]> (x, w)", 5 * 4 * 7 * 3 * 2),
    (f"uint8[1, 2, s, s] x, uint8[3, 2, 3, 3] w, {Q}", "QLinearConv(x, q, z, w, q, z, q, z)", 3 * 25 * 18),
    ("float[n, s, 3] a, float[n, p, 3] b", 'Einsum <equation = "bik,bjk->bij"> (a, b)', 5 * 7 * 11 * 3),
    ("float[n, 2] a, float[2, 3] b, float[3, s] c", 'Einsum <equation = "ij,jk,kl"> (a, b, c)', 30 + 5 * 3 * 7),
    ("float[n] a, float[s] b", 'Einsum <equation = "i,j->ij"> (a, b)', 0),
    ("float[s, n, 3] x, float[1, 8, 3] w, float[1, 8, 2] r", "LSTM <hidden_size = 2> (x, w, r)", 35 * 8 * (3 + 2)),
    ("float[n, 4, s, 8] a, float[n, 2, p, 8] k, float[n, 2, p, 6] v", "Attention(a, k, v)", 5 * 4 * 7 * 11 * (8 + 6)),
    ("float[3, n, s] a, float[n, 3, 4] b", f"{MS}.FusedMatMul <transA = 1, transBatchA = 1> (a, b)", 5 * 7 * 4 * 3),
    ("float[n, 2, s] x, float[3, 2, 1] w", f'{MS}.FusedConv <activation = "Relu"> (x, w)', 5 * 3 * 7 * 2),
    ("float[n, 3] a, uint8[3, 4] b, float q", f"{MS}.DynamicQuantizeMatMul(a, b, q)", 5 * 4 * 3),
    ("float[n, 32] a, uint8[4, 1, 16] b, float[4] q",
     f"{MS}.MatMulNBits <K = 32, N = 4, bits = 4, block_size = 32> (a, b, q)", 640),
    ("float[n, s, 4] x, float[4, 24] w, float[24] b",
     f"{MS}.Attention <num_heads = 2> (x, w, b)", 35 * 96 + 2 * 35 * 7 * 8),
    ("float[n, s, 8] a, float[n, p, 8] k, float[n, p, 4] v",
     f"{MS}.MultiHeadAttention <num_heads = 2> (a, k, v)", 35 * 11 * 12),
    ("float[n, 4] x, float[n, 8] r, float[8, 6, 4] u, float[8, 4, 6] d",
     f"{MS}.MoE <k = 2> (x, r, u, , d)", 5 * 2 * 48),
    ("float[n, 2] x", "ai.onnx.ml.LinearRegressor <targets = 2, coefficients = [1.0, 2.0, 3.0, 4.0]> (x)", 20),
]  # fmt: skip


@pytest.mark.parametrize("inputs, call, macs", PRODUCTS, ids=[call.split("(")[0] for _, call, _ in PRODUCTS])
def test_multiply_accumulates(cost, inputs, call, macs):
    found = cost(one_node(inputs, call), opset=23)
    assert (at(found["macs"]), at(found["nodes"][0]["macs"]), found["uncounted"]) == (macs, macs, [])


def test_grouped_attention_meets_the_keys_of_the_stated_length(cost):
    found = cost(f"""g (float[1, s, 32] a, float[1, s, 16] k, float[1, 2, p, 8] past, int32[1] last, bool[n] mask)
      => (y) {{
      size = Size(mask) total = Cast <to = 6> (size)
      y, pk, pv = {MS}.GroupQueryAttention <num_heads = 4, kv_num_heads = 2> (a, k, k, past, past, last, total) }}""")
    assert at(found["macs"], n=18) == 2 * 4 * 7 * 18 * 8


@pytest.mark.parametrize(
    "inputs, call, other_ops, bytes_moved",
    [
        ("float[n, 3] a, float[3] b", "Add(a, b)", 15, 4 * (15 + 3 + 15)),
        ("float16[n] a", "Mul(a, a)", 5, 2 * (5 + 5)),
        ("float[n] a, float[n] b", "Sum(a, b, a)", 10, 4 * 15),
        ("float[n, s] a", "ReduceMax(a)", 35, 4 * 36),
        ("float[1, 1, 8] a", "MaxPool <kernel_shape = [3]> (a)", 18, 4 * (8 + 6)),
        ("float[1000, 4] table, int64[n] i", "Gather(table, i)", 0, 2 * 80 + 40),
        ("float[n, s] a", "Flatten(a)", 0, 0),
        ("float[n, s] a", "Shape(a)", 0, 16),
        ("float[n, s] a", "Transpose(a)", 0, 280),
    ],
)
def test_other_arithmetic_and_bytes(cost, inputs, call, other_ops, bytes_moved):
    found = cost(one_node(inputs, call))
    assert [at(found[key]) for key in ("macs", "other_ops", "bytes_moved")] == [0, other_ops, bytes_moved]


def test_weights_count_once_where_they_meet_data(cost):
    found = cost("""g (float[n, 2] x) => (y) <int8[2, 2] w = {1, 2, 3, 4}, float q = {2}, float[3] unused = {1, 2, 3}> {
      real = DequantizeLinear(w, q) h = MatMul(x, real) y = MatMul(h, real) }""")
    assert [node["parameters"] for node in found["nodes"]] == [0, 5, 0]
    assert (found["parameters"], found["weight_bytes"]) == (5, 8)


@pytest.mark.parametrize("source", ["initializer", "Constant", "call"])
def test_packed_weights_count_as_the_numbers_in_them(cost, source):
    product = f"{MS}.MatMulNBits <K = 32, N = 4, bits = 4, block_size = 32> (a, b, q)"
    text = one_node("float[n, 32] a", product)
    if source == "call":
        text = f"""<ir_version: 10, opset_import: ["" : 21, "{MS}" : 1, "local" : 1]>
          {one_node("float[n, 32] a", "local.Product(a, b, q)")}
          <domain: "local", opset_import: ["{MS}" : 1]> Product (a, b, q) => (y) {{ y = {product} }}"""
    model = parse_model(text)
    weights = {"b": np.zeros((4, 1, 16), np.uint8), "q": np.ones(4, np.float32)}
    if source == "Constant":
        packed = numpy_helper.from_array(weights.pop("b"))
        model.graph.node.insert(0, onnx.helper.make_node("Constant", [], ["b"], value=packed))
    model.graph.initializer.extend(numpy_helper.from_array(data, name) for name, data in weights.items())
    found = cost(model)
    assert (found["parameters"], found["weight_bytes"]) == (128 + 4, 64 + 16)


def branch(condition):
    return f"""g (float[n, 3] x, float[3, 3] w, bool flag) => (y) <int64 limit = {{12}}> {{
      size = Size(x) small = Less(size, limit)
      y = If({condition}) <then_branch = t () => (a) {{ h = MatMul(x, w) a = MatMul(h, w) }},
                          else_branch = e () => (b) {{ b = MatMul(x, w) }}> }}"""


def test_a_branch_that_data_decide_has_bounds(cost):
    found = cost(branch("flag"), "--dim", "n=1:10")
    assert found["macs"] is None and found["bounds"]["macs"] == {"least": "9*n", "most": "18*n", "limit": 180}
    assert found["operators"][0]["operator"] == "MatMul" and found["operators"][0]["bounds"]["macs"]["most"] == "18*n"
    assert [cost(branch("flag"), "--value", f"flag={flag}")["macs"] for flag in ("true", "false")] == ["18*n", "9*n"]


def test_a_branch_that_sizes_decide_is_exact(cost):
    formula = cost(branch("small"))["macs"]
    assert [at(formula, n=n) for n in (3, 4)] == [18 * 3, 9 * 4]


def loop(arguments, condition="Identity(go)", body="new = MatMul(old, w)"):
    return f"""g (float[n, 3] x, float[3, 3] w, bool flag, int64 count) => (y)
      <int64 six = {{6}}, int64 zero = {{0}}, int64 one = {{1}}, bool yes = {{1}}> {{ size = Size(x)
      y = Loop({arguments}, x) <body = b (int64 i, bool go, old) => (bool on, new) {{
        next = Add(i, one) on = {condition} {body} }}> }}"""


@pytest.mark.parametrize(
    "text, trips",
    [(loop("six, "), 6), (loop("size, yes"), 15), (loop('"", yes', "Less(next, size)"), 15), (loop("zero, "), 0)],
)
def test_a_loop_counts_its_body_for_each_iteration(cost, text, trips):
    assert at(cost(text)["macs"]) == trips * 5 * 9


def test_work_that_grows_with_the_iteration_is_bounded(cost):
    body = "r = Range(zero, next, one) dot = MatMul(r, r) new = Identity(old)"
    bounds = cost(loop("six, ", body=body))["bounds"]["macs"]
    assert at(bounds["least"]) <= sum(range(1, 7)) <= at(bounds["most"]) <= 6 * 6


def test_a_loop_that_data_end_has_bounds_or_a_reason(cost):
    assert cost(loop("six, yes", "Identity(flag)"))["bounds"]["macs"] == {"least": "0", "most": "54*n", "limit": None}
    found = cost(loop('"", yes', "Identity(flag)"))
    assert found["macs"] is None and [gap["message"] for gap in found["uncounted"]] == [
        "nothing bounds how often its graph runs"
    ]


def test_a_state_that_grows_is_never_counted_too_low(cost):
    found = cost(loop("six, ", body="h = MatMul(old, w) new = Concat <axis = 0> (h, x)"))
    bounds = found["bounds"]["macs"] if found["macs"] is None else {"least": found["macs"], "most": found["macs"]}
    real = sum(9 * 5 * rows for rows in range(1, 7))
    assert at(bounds["least"]) <= real and (bounds["most"] is None or at(bounds["most"]) >= real)


def test_scans_and_calls(cost):
    found = cost("""<ir_version: 10, opset_import: ["" : 21, "my" : 1]>
    g (float[n, s, 3] x, float[3, 4] w) => (y, z) {
      y = Scan <num_scan_inputs = 1, scan_input_axes = [1], body = b (row) => (out) { out = my.Dense(row, w) }> (x)
      z = my.Dense(x, w) }
    <domain: "my", opset_import: ["" : 21]> Dense (a, b) => (c) { c = MatMul(a, b) }""")
    assert [at(node["macs"]) for node in found["nodes"]] == [420, 420]
    assert [(own["operator"], own["count"], at(own["macs"])) for own in found["operators"]][0] == ("MatMul", 2, 840)


CUSTOM = "g (float[n, 3] x, float[3, 4] w) => (y, h) { h = MatMul(x, w) y = my.Dense <repeats = 2> (x, w) }"
DENSE = """domain: my
name: Dense
attributes: {repeats: int}
inputs: {x: "T[n, k]", w: "T[k, m]"}
outputs: {y: "T[n, m]"}
"""


def with_operator(tmp_path, text, rest=""):
    (tmp_path / "dense.yaml").write_text(text)
    (tmp_path / "pipeline.yaml").write_text(f"operators: [dense.yaml]\n{rest}")
    return "--pipeline", tmp_path / "pipeline.yaml"


def test_an_operator_without_a_rule_leaves_the_total_open(cost, tmp_path):
    for words, reason in (((), "is not defined"), (with_operator(tmp_path, DENSE), "has no cost rule")):
        found = cost(CUSTOM, *words)
        assert found["macs"] is None and found["bounds"]["macs"] == {"least": "12*n", "most": None, "limit": None}
        assert [(gap["place"], gap["message"]) for gap in found["uncounted"]] == [
            ("node 1 (Dense)", f"my:Dense {reason}")
        ]


def test_an_operator_file_gives_a_rule(cost, tmp_path):
    node = cost(CUSTOM, *with_operator(tmp_path, DENSE + "cost: {macs: repeats*n*k*m, other_ops: size(y)}"))["nodes"][1]
    assert [at(node[key]) for key in ("macs", "other_ops", "bytes_moved")] == [120, 20, 4 * (15 + 12 + 20)]
    node = cost(CUSTOM, *with_operator(tmp_path, DENSE + "cost: {macs: n, bytes_moved: 8, at_most: true}"))["nodes"][1]
    assert (node["macs"], node["bounds"]["macs"]["most"], node["bytes_moved"]) == (None, "n", "8")


@pytest.mark.parametrize("section, message", [("{mac: n}", 'did you mean "macs"'), ("{macs: n*kk}", '"kk"')])
def test_mistakes_in_a_rule_have_their_line(model_file, tmp_path, section, message):
    said = refusal("cost", model_file(CUSTOM), *with_operator(tmp_path, f"{DENSE}cost: {section}"))
    assert "dense.yaml:6" in said and message in said


def test_counts_that_overflow_are_not_claimed(cost):
    found = cost(one_node("float[n, n] a", "MatMul(a, a)"), "--dim", f"n={2**22}")
    assert found["macs"] is None and found["uncounted"]


def test_bound_sizes_give_numbers_in_every_view():
    text = onnxray("cost", THREE_LAYERS, "--dim", "batch=2", "--dim", "seq=10", "--all").stdout
    assert text.splitlines()[0].split() == ["multiply-accumulates", str(20 * (3 * 64 + 8))]
    assert "each of 3 up to layer.2" in text and '"layer.0/up" (MatMul)' in text


def test_analyze_and_the_report_show_each_node(tmp_path):
    (tmp_path / "pipeline.yaml").write_text("passes: [cost]")
    words = (THREE_LAYERS, "--pipeline", tmp_path / "pipeline.yaml")
    found = onnxray_json("analyze", *words, "-o", tmp_path / "out.onnx")
    assert (found["cost"]["macs"], found["nodes"][1]["cost"]["macs"]) == ("200*batch*seq", "32*batch*seq")
    assert metadata(onnx.load(tmp_path / "out.onnx").graph.node[1]) == {"onnxray.macs": "32*batch*seq"}
    onnxray("report", *words, "-o", tmp_path / "report.html")
    assert "32*batch*seq MACs" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("command", ["analyze", "cost"])
@pytest.mark.parametrize(
    "text, failures",
    [
        ("dims: {batch: 1, seq: '1:10'}\nrequire: {macs: 2k, parameters: 200, other_ops: 1M, bytes_moved: 1MiB}", []),
        ("dims: {batch: 1, seq: '1:10'}\nrequire: {macs: 1999, parameters: 199}", ["macs", "parameters"]),
        ("dims: {batch: 1, seq: 10}\nrequire: {other_ops: 10, bytes_moved: 1kB}", ["other_ops", "bytes_moved"]),
        ("dims: {batch: 1}\nrequire: {macs: 1T}", ["macs"]),
    ],
)
def test_gates(tmp_path, command, text, failures):
    (tmp_path / "gate.yaml").write_text(text)
    done = onnxray(command, THREE_LAYERS, "--pipeline", tmp_path / "gate.yaml", "--json", status=int(bool(failures)))
    assert [failure["require"] for failure in json.loads(done.stdout)["failures"]] == failures


def test_a_gate_says_why_it_cannot_pass(model_file, tmp_path):
    gate = tmp_path / "gate.yaml"
    gate.write_text("require: {macs: 1T}")
    assert 'dimension "seq": it has no upper limit' in refusal("analyze", THREE_LAYERS, "--pipeline", gate)
    assert "my:Dense is not defined" in refusal("analyze", model_file(CUSTOM), "--pipeline", gate, "--dim", "n=1")
    for count in ("lots", "-1", "4GB", "1e30"):
        gate.write_text(f"require:\n  macs: {count}")
        assert "gate.yaml:2: a count is a number" in refusal("analyze", THREE_LAYERS, "--pipeline", gate)
