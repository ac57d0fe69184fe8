"""Interfaces, runs, the ranking of layers, the text and the gate."""

import numpy as np
import onnx
import pytest
from networks import CONVOLUTIONS, with_weights
from onnx import numpy_helper

from command import fixture_plugin, onnxray, onnxray_json, refusal
from text_model import parse_model

RELU = "g (float[n, 4] x) => (y) { y = Relu(x) }"


def changes(found):
    return [f"{change['place']}: {change['message']}" for change in found["interface"]]


def test_renamed_inputs_and_outputs_are_listed_first(model_file):
    renamed = model_file("g (float[rows, 4] data) => (result) { result = Relu(data) }")
    assert onnxray("diff", model_file(RELU), renamed).stdout.splitlines()[:3] == [
        'input "x": B calls it "data"',
        'output "y": B calls it "result"',
        "equal: proved for all inputs",
    ]


def test_a_model_that_takes_fewer_sizes_is_equal_only_at_those(diff):
    fixed = RELU.replace("[n,", "[3,")
    found = diff(RELU, fixed)
    assert (found["verdict"], changes(found)) == ("close", ['input "x": B takes only n == 3'])
    assert set(found["runs"]) == {"x: float[3, 4]"}
    assert diff(RELU, fixed, "--dim", "n=3")["verdict"] == diff(fixed, RELU)["verdict"] == "equal"


def test_a_size_that_is_baked_into_a_node_is_found(diff):
    baked = "g (float[n, 4] x) => (y) <int64[2] s = {1, 4}> { r = Relu(x) y = Reshape(r, s) }"
    found = diff(RELU, baked)
    assert (found["verdict"], found["node"]) == ("differs", 1)
    found = diff(RELU, baked, "-i", "x=[[1, 2, 3, 4]]")
    assert found["verdict"] == "close" and found["runs"] == ["x: float[1, 4]"]


def test_lost_moved_and_added_outputs(diff):
    text = "g (float[n] x) => ({}) {{ p = Relu(x) q = Neg(x) }}"
    found = diff(text.format("p, q"), text.format("p"))
    assert (found["verdict"], changes(found)) == ("differs", ['output "q": B does not give it'])
    assert "node" not in found
    assert diff(text.format("p, q"), text.format("q, p"))["verdict"] == "close"
    assert diff(text.format("p"), text.format("p, q"))["verdict"] == "equal"


def test_another_default_is_a_difference(diff):
    text = "g (float[2] x, float[2] k) => (y) <float[2] k = {{1, {}}}> {{ y = Add(x, k) }}"
    assert [diff(text.format(2), text.format(k))["verdict"] for k in (2, 3)] == ["equal", "differs"]


@pytest.mark.parametrize(
    "inputs, reason",
    [
        ("float[n, 4] x, float[n] xx", 'input "xx": the models\' inputs cannot be matched: B needs it'),
        ("float[n, 5] x", "cannot be matched: in B it is float[n, 5], and was float[n, 4]"),
        ("float[n] x", "cannot be matched: in B it is float[n], and was float[n, 4]"),
    ],
)
def test_inputs_that_cannot_be_matched(inputs, reason, model_file):
    assert reason in refusal("diff", model_file(RELU), model_file(f"g ({inputs}) => (y) {{ y = Relu(x) }}"))


def test_a_file_that_is_no_model_is_named(model_file, tmp_path):
    (tmp_path / "junk.onnx").write_text("no model")
    assert "junk.onnx" in refusal("diff", model_file(RELU), tmp_path / "junk.onnx")


def test_each_node_gets_a_status_and_the_tolerance_decides(diff):
    a = "g (float[4] x) => (y) <float k = {2}> { r = Relu(x) m = Mul(r, k) y = Neg(m) }"
    b = a.replace("{2}", "{2.02}")
    found = diff(a, b, "-i", "x=1,2,3,4")
    assert (found["verdict"], found["node"]) == ("differs", 1)
    assert [entry["status"] for entry in found["nodes"]] == ["equal", "differs", "differs"]
    assert (found["nodes"][1]["counterpart"], found["nodes"][1]["error"]) == ("m", pytest.approx(0.01, rel=1e-3))
    found = diff(a, b, "-i", "x=1,2,3,4", "--tolerance", "0.02")
    assert [found["verdict"], *(entry["status"] for entry in found["nodes"])] == ["close", "equal", "close", "close"]


def test_a_fault_is_found_behind_another_spelling(diff):
    a = "g (float[n, 9] x) => (y) { s = Softsign(x) t = Exp(s) y = Sin(t) }"
    b = """g (float[n, 9] x) => (y) <float one = {1}> {
      p = Abs(x) q = Add(p, one) r = Div(x, q) u = Exp(r) y = Cos(u) }"""
    found = diff(a, b)
    assert [entry["status"] for entry in found["nodes"]] == ["unmatched", "unmatched", "close", "close", "differs"]
    assert found["node"] == 4


def test_a_wrong_rewrite_is_caught(model_file, tmp_path):
    original = model_file(RELU)
    onnxray("prepare", original, "-o", tmp_path / "wrong.onnx", "--plugin", fixture_plugin("wrong_rewrite"))
    assert onnxray("diff", original, tmp_path / "wrong.onnx", status=1).stdout.startswith("differs")


def test_the_coarsest_layer_ranks_first_though_later_ones_inherit_its_error(diff):
    def chain(steps):
        layers = [
            f"p{i} = MatMul(a{i}, w{i}) "
            + (f"q{i} = QuantizeLinear(p{i}, s{i}, z) a{i + 1} = DequantizeLinear(q{i}, s{i}, z)" if steps else
               f"a{i + 1} = Identity(p{i})")
            for i in range(3)
        ]  # fmt: skip
        scales = "".join(f"float s{i} = {{{step}}}, " for i, step in enumerate(steps))
        text = f"g (float[32, 8] a0) => (a3) <{scales} int8 z = {{0}}> {{ {' '.join(layers)} }}"
        return with_weights(text, w0=(8, 8), w1=(8, 8), w2=(8, 8))

    found = diff(chain([]), chain([0.03, 0.4, 0.06]), "--tolerance", "0.5")
    assert found["verdict"] == "close" and found["ranking"][:3] == [5, 8, 2]
    assert found["nodes"][8]["error"] > 3 * found["nodes"][8]["added_error"]


def test_a_float16_copy_gets_converted_data(diff):
    half = onnx.ModelProto.FromString(CONVOLUTIONS.SerializeToString())
    half.graph.input[0].type.tensor_type.elem_type = onnx.TensorProto.FLOAT16
    for tensor in half.graph.initializer:
        if tensor.data_type == onnx.TensorProto.FLOAT:
            tensor.CopyFrom(numpy_helper.from_array(np.float16(numpy_helper.to_array(tensor)), tensor.name))
    found = diff(CONVOLUTIONS, half, "--tolerance", "0.03")
    assert found["verdict"] == "close" and "it is float16[batch, 3, height, 6]" in changes(found)[0]
    assert 1e-5 < found["outputs"][0]["error"] < 0.03 and found["ranking"]


@pytest.mark.parametrize(
    "node, failing", [("Relu(x)", []), ("Max(x, zero)", ["equal_to"]), ("Abs(x)", ["equal_to", "close_to"])]
)
def test_the_gate(node, failing, model_file, tmp_path):
    name = model_file(RELU).name
    (tmp_path / "gate.yaml").write_text(f"require: {{equal_to: {name}, close_to: {name}}}")
    other = model_file(f"g (float[n, 4] x) => (y) <float zero = {{0}}> {{ y = {node} }}")
    words = ("analyze", other, "--pipeline", tmp_path / "gate.yaml")
    if not failing:
        assert not onnxray_json(*words).get("failures")
    else:
        message = refusal(*words)
        assert [key for key in ("equal_to", "close_to") if key in message] == failing


def test_layers_that_stay_in_integers_are_ranked(diff):
    numbers = np.random.default_rng(0).integers(-4, 5, (2, 8, 8))
    a = parse_model("g (float[32, 8] x) => (y) { p = MatMul(x, w0) y = MatMul(p, w1) }")
    b = parse_model("""g (float[32, 8] x) => (y) <float fine = {0.008}, float step = {0.125}, float coarse = {0.3},
      float last = {0.04}, int8 z = {0}> { q = QuantizeLinear(x, fine, z)
      r = QLinearMatMul(q, fine, z, w0, step, z, coarse, z) s = QLinearMatMul(r, coarse, z, w1, step, z, last, z)
      y = DequantizeLinear(s, last, z) }""")
    for index, weights in enumerate(numbers):
        a.graph.initializer.append(numpy_helper.from_array(np.float32(weights / 8), f"w{index}"))
        b.graph.initializer.append(numpy_helper.from_array(np.int8(weights), f"w{index}"))
    found = diff(a, b, "--tolerance", "0.5")
    assert found["nodes"][1]["counterpart"] == "p" and 0.02 < found["nodes"][1]["added_error"] < 0.15
    assert 1 in found["ranking"][:2]
