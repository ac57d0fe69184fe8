"""`extract`. ONNX Runtime runs the whole and the part, which must agree."""

import random

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import numpy_helper

from command import onnxray, onnxray_json, refusal
from text_model import metadata, parse_model, shapes

TWO_LAYERS = """g (float[batch, 2] x, float[batch, 1] mask) => (float[batch, 3] y)
    <float[2, 4] w0 = {1, 2, 3, 4, 5, 6, 7, 8}, float[4, 3] w1 = {1, 0, 2, 0, 3, 0, 4, 0, 5, 0, 6, 7}> {
  [first] a = MatMul(x, w0)
  hidden = Relu(a)
  keep = Abs(mask)
  b = MatMul(hidden, w1)
  [masking] y = Mul(b, keep)
}"""
FEED = {"x": np.float32([[1, -2], [3, 4]]), "mask": np.float32([[-1], [2]])}


@pytest.fixture
def part(model_file, tmp_path):
    def cut(model, *words):
        path = tmp_path / "part.onnx"
        onnxray("extract", model_file(model), "-o", path, *words)
        onnx.checker.check_model(path, full_check=True)
        return onnx.load(path)

    return cut


def names(values):
    return [value.name for value in values]


def values_in(model, feed):
    """What ONNX Runtime gives for each value of the main graph."""
    model = parse_model(model) if isinstance(model, str) else onnx.ModelProto.FromString(model.SerializeToString())
    inner = {name for node in model.graph.node for name in node.output} - set(names(model.graph.output))
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in sorted(inner))
    session = onnxruntime.InferenceSession(model.SerializeToString())
    return feed | dict(zip(names(model.graph.output), session.run(None, feed), strict=True))


def assert_agrees(part, whole, feed):
    expected = values_in(whole, feed)
    found = values_in(part, {name: expected[name] for name in names(part.graph.input) if name in expected})
    for name in names(part.graph.output):
        np.testing.assert_array_equal(found[name], expected[name])


def test_the_part_has_its_nodes_weights_and_proved_shapes(part):
    cut = part(TWO_LAYERS, "--from", "hidden", "--to", "b")
    assert [node.op_type for node in cut.graph.node] == ["MatMul"] and names(cut.graph.initializer) == ["w1"]
    assert shapes(cut) == {"hidden": ["batch", 4], "b": ["batch", 3]}
    assert_agrees(cut, TWO_LAYERS, FEED)


@pytest.mark.parametrize(
    "words, inputs, outputs",
    [
        ("--to hidden", ["x"], ["hidden"]),
        ("--to keep --to a --to keep", ["x", "mask"], ["keep", "a"]),
        ("--from keep --from hidden", ["keep", "hidden"], ["y"]),
        ("--from b --from mask", ["b", "mask"], ["y"]),
        ("--from mask --from x", ["mask", "x"], ["y"]),
        ("--from a --to a --to b", ["a"], ["a", "b"]),
    ],
)
def test_inputs_and_outputs_come_in_the_order_asked_for(part, words, inputs, outputs):
    cut = part(TWO_LAYERS, *words.split())
    assert (names(cut.graph.input), names(cut.graph.output)) == (inputs, outputs)
    assert_agrees(cut, TWO_LAYERS, FEED)


def test_a_weight_can_become_an_input(part):
    cut = part(TWO_LAYERS, "--from", "x", "--from", "w0", "--to", "a")
    assert not cut.graph.initializer and shapes(cut)["w0"] == [2, 4]


def test_one_output_of_a_node_that_stays_can_be_an_input(part):
    text = "g (float[4] x) => (float[2] y) { a, b = Split <num_outputs = 2> (x) y = Sub(a, b) }"
    cut = part(text, "--from", "x", "--from", "b")
    assert values_in(cut, {"x": np.float32([5, 6, 7, 8]), "b": np.float32([1, 1])})["y"].tolist() == [4, 5]


def test_subgraphs_read_the_new_input_and_only_called_functions_stay(part):
    text = """<ir_version: 10, opset_import: ["" : 21, "my" : 1]>
    g (float[n] x, bool c) => (float[n] y) {
      h = my.Early(x)
      y = If(c) <then_branch = t () => (float[n] p) { p = my.Late(h) },
                 else_branch = e () => (float[n] q) { q = Identity(h) }>
    }
    <domain: "my", opset_import: ["" : 21]> Early (a) => (b) { b = Exp(a) }
    <domain: "my", opset_import: ["" : 21]> Late (a) => (b) { b = Neg(a) }"""
    cut = part(text, "--from", "h", "--from", "c")
    assert names(cut.functions) == ["Late"]
    for branch in (True, False):
        assert_agrees(cut, text, {"x": np.float32([1, 2]), "c": np.array(branch)})


RESHAPED = """g (float[n, 4] x) => (float[n, 4] y) <int64[1] all = {-1}> {
  size = Shape(x) flat = Reshape(x, all) h = Relu(flat) y = Reshape(h, size) }"""


def test_sizes_that_are_bound_need_no_input(part, model_file, tmp_path):
    assert '"size"' in refusal("extract", model_file(RESHAPED), "--from", "h", "-o", tmp_path / "no.onnx")
    cut = part(RESHAPED, "--from", "h", "--dim", "n=2")
    assert names(cut.graph.input) == ["h"] and shapes(cut) == {"h": [8], "y": [2, 4]}
    assert_agrees(cut, RESHAPED, {"x": np.arange(8, dtype=np.float32).reshape(2, 4)})


def test_outputs_claim_only_what_holds_for_the_part(part):
    cut = part(RESHAPED, "--from", "h", "--from", "size")
    assert shapes(cut)["h"] == ["4*n"] and 4 not in shapes(cut)["y"]
    assert values_in(cut, {"h": np.ones(8, np.float32), "size": np.int64([8, 1])})["y"].shape == (8, 1)


def test_stated_ranges_are_recorded_and_annotations_are_dropped(part, annotated):
    cut = part(annotated(TWO_LAYERS), "--from", "hidden", "--to", "b", "--dim", "batch=1:8")
    assert metadata(cut.graph)["onnxray.assumes"] == "batch >= 1 and batch <= 8"
    assert [metadata(node) for node in cut.graph.node] == [{}]


def test_weights_of_an_old_file_stay_among_its_inputs(part):
    text = """<ir_version: 3, opset_import: ["" : 8]> g (float[2] x, float[2] v, float[2] w) => (float[2] y)
        <float[2] v = {1, 2}, float[2] w = {3, 4}> { h = Mul(x, v) y = Add(h, w) }"""
    cut = part(text, "--from", "h")
    assert cut.ir_version == 3 and sorted(names(cut.graph.input)) == ["h", "w"]


def test_external_weights_of_the_part_alone_are_copied(tmp_path):
    model = parse_model(TWO_LAYERS)
    for weight in model.graph.initializer:
        weight.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(weight), weight.name))
    onnx.save(model, tmp_path / "whole.onnx", save_as_external_data=True, location="whole.data", size_threshold=0)
    (tmp_path / "far").mkdir()
    onnxray("extract", tmp_path / "whole.onnx", "--from", "hidden", "--to", "b", "-o", tmp_path / "far/part.onnx")
    assert (tmp_path / "far/part.onnx.data").stat().st_size == 4 * 3 * 4
    assert_agrees(onnx.load(tmp_path / "far/part.onnx"), TWO_LAYERS, FEED)


@pytest.mark.parametrize("seed", range(10))
def test_random_cuts_agree_or_name_what_is_missing(seed, model_file, tmp_path):
    draw = random.Random(seed)
    values, lines = ["x", "z"], []
    for i in range(12):
        lines.append(f"v{i} = {draw.choice(['Add', 'Sub', 'Max'])}({', '.join(draw.choices(values[-5:], k=2))})")
        values.append(f"v{i}")
    text = f"g (float[n] x, float[n] z) => (float[n] v11) {{ {' '.join(lines)} }}"
    command = [
        "extract",
        model_file(text),
        "-o",
        tmp_path / "part.onnx",
        *(f"--from={v}" for v in draw.sample(values[:9], 2)),
    ]
    said = onnxray(*command, status=None).stderr
    missing = [line.split('"')[1] for line in said.splitlines() if " is read by " in line or " is an output " in line]
    onnxray(*command, *(f"--from={name}" for name in missing))
    assert_agrees(onnx.load(tmp_path / "part.onnx"), text, {"x": np.float32([1, 7]), "z": np.float32([-3, 2])})


@pytest.mark.parametrize(
    "words, message",
    [
        ("--to hiden", 'no value "hiden"; did you mean "hidden"?'),
        ("--from first", 'that is the node which gives "a"'),
        ("--from hidden", '"keep" is read by node 4 "masking" (Mul), and comes from the input "mask"'),
        ("--from b --to a", '"a" is an output of the part, and comes from the input "x"'),
    ],
)
def test_bad_cuts_are_refused(model_file, tmp_path, words, message):
    assert message in refusal("extract", model_file(TWO_LAYERS), "-o", tmp_path / "part.onnx", *words.split())
    assert not (tmp_path / "part.onnx").exists()


def test_other_refusals_and_warnings(model_file, tmp_path):
    out = ("-o", tmp_path / "part.onnx")
    assert "say where to cut" in onnxray("extract", model_file(TWO_LAYERS), *out, status=2).stderr
    unknown = model_file("g (float[2] x) => (float[2] y) { h = my.Op(x) y = Relu(h) }")
    assert 'the type of "h" is unknown' in refusal("extract", unknown, *out, "--from", "h")
    branch = "t () => (float[2] inner) { inner = Neg(x) }"
    nested = model_file(
        f"g (float[2] x, bool c) => (y) {{ y = If(c) <then_branch = {branch}, else_branch = {branch}> }}"
    )
    assert 'node 0 (If): "inner" is inside this node' in refusal("extract", nested, *out, "--to", "inner")
    idle = onnxray("extract", model_file(TWO_LAYERS), *out, "--from", "x", "--from", "mask", "--to", "a")
    assert 'input "mask": no output of the part depends on it' in idle.stderr


def test_a_pipeline_cuts_then_runs_its_passes_and_gate(part, model_file, tmp_path):
    pipeline = tmp_path / "cut.yaml"
    pipeline.write_text("extract: {from: a, to: [b]}\nshapes: {x: [5, 2], mask: [5, 1]}\npasses: [shape, release]")
    cut = part(TWO_LAYERS, "--pipeline", pipeline)
    assert shapes(cut)["hidden"] == [5, 4] and metadata(cut.graph.node[1])["onnx_light.release_after"] == "hidden"
    pipeline.write_text("extract: {from: a, to: b}\nrequire: {operators: [MatMul]}")
    command = ("extract", model_file(TWO_LAYERS), "-o", tmp_path / "gated.onnx", "--pipeline", pipeline)
    assert "Relu is not among the operators" in refusal(*command) and not (tmp_path / "gated.onnx").exists()
    assert onnxray_json(*command, "--from", "hidden")["inputs"] == [{"name": "hidden", "type": "float[batch, 4]"}]
    pipeline.write_text("extract:\n  form: a")
    assert "cut.yaml:2" in refusal(*command)
