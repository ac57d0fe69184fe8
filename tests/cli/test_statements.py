"""What a user states about the inputs: how it binds, where it is recorded, and that a run enforces it."""

import numpy as np
import onnx
import pytest

from command import first_output, onnxray, onnxray_json, refusal
from text_model import metadata, parse_model, shapes
from trials import runtime

IMAGE = "g (float[?, 3, ?, ?] x) => (float[] y) { y = Relu(x) }"
HEAD = "g (float[n] x) => (float[?] y) <int64[1] from = {0}, int64[1] to = {4}> { y = Slice(x, from, to) }"
MERGED = """g (float[n] x, bool[1] twice) => (float[?] y) {
    y = If(twice) <then_branch = a () => (float[?] t) { t = Concat <axis = 0> (x, x) },
                   else_branch = b () => (float[?] e) { e = Neg(x) }> }"""
DECODER = """g (float[seq] x, float[past] cache, float["past + seq"] mask) => (float[] y) {
    all = Concat <axis = 0> (cache, x)  y = Mul(all, mask) }"""


def renamed(text, name):
    model = parse_model(text)
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = name
    return model


def test_nameless_axes_get_names_in_the_inputs(annotated):
    found = shapes(annotated(IMAGE))
    assert found["x"] == found["y"] == ["x_0", 3, "x_1", "x_2"]


@pytest.mark.parametrize(
    "words",
    [
        ["--dim", "x_0=1", "--dim", "x_2=8"],
        ["--shape", "x=1,3,?,8"],
        ["--shape", "x=[1, 3, -1, 8]"],
        ["--shape", "x=1,?,?,?", "--dim", "x_2=8"],
    ],
)
def test_they_are_bound_by_those_names_or_by_position(annotated, words):
    found = shapes(annotated(IMAGE, *words))
    assert found["x"] == found["y"] == [1, 3, "x_1", 8]


def test_a_shape_gives_an_input_its_rank(annotated):
    assert shapes(annotated("g (float[] x) => (float[] y) { y = Relu(x) }", "--shape", "x=2,?"))["y"] == [2, "x_1"]


def test_a_shape_binds_no_other_axis_of_the_same_name(annotated):
    text = "g (float[n, n] x, float[n] w) => (float[] y, float[] z) { y = Relu(x)  z = Relu(w) }"
    found = shapes(annotated(text, "--shape", "x=2,5"))
    assert (found["y"], found["w"], found["z"]) == ([2, 5], ["n"], ["n"])


def test_an_axis_that_a_weight_fixes_does_not_fix_its_namesakes(annotated):
    model = annotated('g (float["None", "None"] x, float[4, 8] w) => (float[] y) { y = MatMul(x, w) }')
    assert shapes(model)["y"] == ["None", 8]
    assert runtime(model, {"x": np.ones((3, 4), "f"), "w": np.ones((4, 8), "f")})[0].shape == (3, 8)


def test_a_name_that_is_a_sum_follows_its_parts(annotated):
    assert shapes(annotated(DECODER, "--dim", "past=7", "--dim", "seq=1"))["mask"] == [8]
    assert shapes(annotated(DECODER, "--shape", "cache=7", "--shape", "x=2"))["mask"] == [9]
    assert shapes(annotated(DECODER, "--dim", "seq=1"))["mask"] == ["past + seq"]
    assert shapes(annotated(DECODER, "--dim", "past=7", "--dim", "seq=1", "--shape", "mask=1"))["mask"] == [1]
    ranged = annotated(DECODER, "--dim", "past=0:100", "--dim", "seq=1:4")
    assert "{past + seq} <= 104" in metadata(ranged.graph)["onnxray.assumes"]


def test_a_value_chooses_the_branch(model_file, tmp_path):
    path = model_file(MERGED)
    onnxray("analyze", path, "-o", tmp_path / "annotated.onnx", "--value", "twice=true")
    assert shapes(onnx.load(tmp_path / "annotated.onnx"))["y"] == ["2*n"]
    onnxray("prepare", path, "-o", tmp_path / "prepared.onnx", "--value", "twice=true", "--verify")
    prepared = onnx.load(tmp_path / "prepared.onnx")
    assert [node.op_type for node in prepared.graph.node] == ["Concat"]
    assert [value.name for value in prepared.graph.input] == ["x", "twice"]
    for written in ("annotated.onnx", "prepared.onnx"):
        assert first_output(tmp_path / written, "-i", "x=1,2") == [1, 2, 1, 2]
        assert "twice == [1]" in refusal("run", tmp_path / written, "-i", "x=1,2", "-i", "twice=false")
    assert 'input "twice"' in refusal("analyze", tmp_path / "prepared.onnx", "--value", "twice=false")


def test_a_float_value_is_read_back_as_it_was_stated(model_file):
    path = model_file("g (float[3] x, float[k] scales) => (float[3] y) { y = Mul(x, scales) }")
    onnxray("prepare", path, "-o", path, "--value", "scales=0.667,1,0.8")
    assert shapes(onnx.load(path))["scales"] == [3]
    assert np.allclose(first_output(path, "-i", "x=1,1,1", "-i", "scales=0.667,1,0.8"), [0.667, 1, 0.8])


def test_a_pipeline_states_the_same(annotated, tmp_path):
    (tmp_path / "pipeline.yaml").write_text("shapes: {x: [3]}\nvalues: {twice: true}\n")
    assert shapes(annotated(MERGED, "--pipeline", tmp_path / "pipeline.yaml"))["y"] == [6]


@pytest.mark.parametrize(
    ("text", "words", "named"),
    [
        (IMAGE, ["--shape", "x=1,3,8"], 'input "x"'),
        (IMAGE, ["--shape", "x=1,4,8,8"], 'input "x"'),
        (IMAGE, ["--shape", "z=1,3,8,8"], 'no input "z"'),
        (MERGED, ["--value", "twice=0.5"], 'input "twice"'),
        (MERGED, ["--value", "twice=2"], 'input "twice"'),
        (MERGED, ["--value", "twice=true,false"], 'input "twice"'),
        (MERGED, ["--value", "twice=maybe"], "twice"),
        (MERGED, ["--value", "x=true"], 'input "x"'),
        (DECODER, ["--shape", "x=2", "--shape", "cache=3", "--shape", "mask=4"], 'input "mask"'),
        ("g (float[n] x) => (a, b) { a, b = Split(x) }", ["--dim", "n=3"], 'input "x"'),
    ],
)
@pytest.mark.parametrize("command", ["analyze", "prepare"])
def test_what_does_not_fit_names_the_input_and_writes_nothing(model_file, tmp_path, command, text, words, named):
    assert named in refusal(command, model_file(text, 13), "-o", tmp_path / "out.onnx", *words)
    assert not (tmp_path / "out.onnx").exists()


@pytest.mark.parametrize("name", ["n", "n{0}", "rows and more", "a} >= 9 and {b"])
@pytest.mark.parametrize("command", ["analyze", "prepare"])
def test_a_run_enforces_a_range_whatever_its_name(model_file, command, name):
    path = model_file(renamed(HEAD, name))
    onnxray(command, path, "-o", path, "--dim", f"{name}=1:4")
    assert first_output(path, "-i", "x=1,2,3,4") == [1, 2, 3, 4]
    assert "at most 4" in refusal("run", path, "-i", "x=1,2,3,4,5")
    assert "at least 1" in refusal("run", path, "-i", "x=[]")


def test_inputs_outside_a_range_make_no_claim_false(model_file):
    path = model_file(renamed(HEAD, "rows and more"))
    onnxray("analyze", path, "-o", path, "--dim", "rows and more=1:4")
    assert onnxray_json("verify", path, "-i", "x=1,2,3,4,5,6")["faults"] == []


def test_a_range_stays_with_the_shapes_until_it_is_stated_anew(model_file, tmp_path):
    path = model_file(HEAD)
    (tmp_path / "constant.yaml").write_text("passes: [constant]\n")
    onnxray("analyze", path, "-o", path, "--dim", "n=1:4")
    for words in (["--pipeline", tmp_path / "constant.yaml"], []):
        onnxray("analyze", path, "-o", path, *words)
        model = onnx.load(path)
        assert (shapes(model)["y"], metadata(model.graph)["onnxray.assumes"]) == (["n"], "n >= 1 and n <= 4")
    onnxray("analyze", path, "-o", path, "--dim", "n=0:")
    assert shapes(onnx.load(path))["y"] == ["min(n, 4)"]
    assert not metadata(onnx.load(path).graph)


def test_a_bound_size_may_be_stated_again_but_not_changed(model_file):
    path = model_file(HEAD)
    onnxray("analyze", path, "-o", path, "--dim", "n=3")
    first = path.read_bytes()
    onnxray("analyze", path, "-o", path, "--dim", "n=3")
    assert path.read_bytes() == first
    assert "bound to" in refusal("analyze", path, "--dim", "n=2")


def test_a_size_that_depends_on_data_takes_a_bound(model_file, annotated):
    path = model_file("g (int64[1] count) => (float[] y) { y = ConstantOfShape(count) }")
    [name] = shapes(annotated(onnx.load(path)))["y"]
    assert onnxray_json("plan", path)["dynamic"] == ["y"]
    assert onnxray_json("plan", path, "--dim", f"{name}=:1000")["buffers"]["y"]["bytes"] == 4000


def test_weights_that_are_listed_as_inputs_can_be_made_constants(model_file, tmp_path):
    path = model_file("g (float[n, 4] x, int64[3] t = {-1, 2, 2}) => (float[] y) { y = Reshape(x, t) }")
    out = tmp_path / "out.onnx"
    assert "--constant-weights" in onnxray("prepare", path, "-o", out).stderr
    assert len(onnx.load(out).graph.input) == 2
    assert onnxray("prepare", path, "-o", out, "--constant-weights").stderr == ""
    assert shapes(onnx.load(out)) == {"x": ["n", 4], "y": ["n", 2, 2]}


@pytest.mark.parametrize(
    ("kind", "value"), [("uint64", np.uint64(2**64 - 1)), ("float", np.float32(-0.0)), ("double", np.float64(-0.0))]
)
def test_a_stated_value_is_recorded_bit_for_bit(model_file, kind, value):
    path = model_file(f"g ({kind}[1] k, {kind}[n] x) => ({kind}[n] y) {{ y = Add(x, k) }}")
    for _ in range(2):  # the second time, it is compared with the record
        onnxray("prepare", path, "-o", path, "--value", f"k={value}")
        assert metadata(onnx.load(path).graph)["onnxray.assumes"] == f"k == [{value}]"
