import json
import os
import pty
import subprocess

import onnx
import pytest

from command import ONNXRAY, ROOT, onnxray, onnxray_json, refusal
from sample_models import BRANCHES, FIVE_ANALYSES, ODD_NAME, ODD_NAME_PRINTED, PATCHES, SCALED_LINEAR, save_odd_names
from text_model import metadata, shapes


def on_terminal(*words, **variables):
    ours, theirs = pty.openpty()
    environment = {key: value for key, value in os.environ.items() if key != "NO_COLOR"} | {"TERM": "xterm"}
    subprocess.run([ONNXRAY, *words], stdout=theirs, env=environment | variables, check=True)
    text = os.read(ours, 1 << 16).decode()
    os.close(ours)
    os.close(theirs)
    return text


def test_the_graph_is_printed_in_aligned_lines():
    done = onnxray("analyze", FIVE_ANALYSES)
    lines = [line for line in done.stdout.splitlines() if " = " in line and line[0].isdigit()]
    assert [line.split()[1] for line in lines] == ["two", "const_prod", "added", "relu_out", "x_shape", "Z"]
    assert len({line.find("float[") for line in lines if "Shape(X)" not in line}) == 1
    assert "int64[2]" in lines[4]
    assert done.stderr == ""
    assert "\x1b" not in done.stdout


def test_a_terminal_gets_colour_unless_it_declines():
    assert "\x1b[" in on_terminal("analyze", FIVE_ANALYSES)
    assert "\x1b[" not in on_terminal("analyze", FIVE_ANALYSES, NO_COLOR="1")


def test_json_has_shapes_and_requirements(model_file):
    found = onnxray_json("analyze", model_file(PATCHES))
    assert found["analyses"] == ["shape", "shape_tag", "constant", "release", "inplace"]
    assert found["values"]["patches"]["shape"] == ["batch", "height // 4", 24]
    assert ("height % 4 == 0", "fold") in [(item["condition"], item["node"]) for item in found["requirements"]]


def test_subgraphs_are_shown(model_file):
    path = model_file(BRANCHES)
    assert "    b = Neg(X)" in onnxray("analyze", path).stdout
    branches = {graph["attribute"]: graph for graph in onnxray_json("analyze", path)["nodes"][0]["subgraphs"]}
    assert branches["else_branch"]["values"]["b"]["shape"] == ["n"]


def test_writing_leaves_the_model_and_is_repeatable(model_file, tmp_path):
    path = model_file(PATCHES)
    before = path.read_bytes()
    summary = onnxray("analyze", path, "-o", tmp_path / "once.onnx").stdout
    onnxray("analyze", tmp_path / "once.onnx", "-o", tmp_path / "twice.onnx")
    assert "7 of 7 values exact" in summary
    assert path.read_bytes() == before
    assert (tmp_path / "once.onnx").read_bytes() == (tmp_path / "twice.onnx").read_bytes()
    onnx.checker.check_model(tmp_path / "once.onnx", full_check=True)


def test_dim_binds_and_is_recorded(annotated):
    model = annotated(PATCHES, "--dim", "height=8", "--dim", "batch=1:4")
    assert shapes(model)["Y"] == ["batch", 4, 24]
    assert shapes(model)["X"] == ["batch", 8, 6]
    assumed = metadata(model.graph)["onnxray.assumes"]
    holds = [eval(assumed, {"batch": batch, "height": height}) for batch, height in [(4, 8), (5, 8), (1, 4)]]
    assert holds == [True, False, False]


def test_dim_that_breaks_a_requirement_or_names_nothing_is_refused(model_file):
    assert '"fold"' in refusal("analyze", model_file(PATCHES), "--dim", "height=6")
    assert 'did you mean "height"' in refusal("analyze", model_file(PATCHES), "--dim", "hieght=8")


def test_an_unknown_operator_warns_unless_the_pipeline_is_strict():
    warning = onnxray("analyze", SCALED_LINEAR).stderr
    error = refusal("analyze", SCALED_LINEAR, "--pipeline", ROOT / "config/strict.yaml")
    assert warning.startswith("warning: ")
    assert all("com.example" in message and "ScaledLinear" in message for message in (warning, error))


def test_an_operator_in_yaml_gives_its_shape():
    found = onnxray_json("analyze", SCALED_LINEAR, "--pipeline", SCALED_LINEAR.with_name("pipeline.yaml"))
    assert found["values"]["Y"]["type"] == "float[N, 3]"


@pytest.mark.parametrize("pipeline", sorted((ROOT / "config").glob("*.yaml")), ids=lambda path: path.name)
def test_the_ready_pipelines_run(pipeline, tmp_path):
    command = "prepare" if pipeline.stem == "prepare" else "analyze"
    onnxray(command, FIVE_ANALYSES, "--pipeline", pipeline, "-o", tmp_path / "out.onnx")
    assert shapes(onnx.load(tmp_path / "out.onnx"))["Z"] == [3, 4]


def test_the_default_pipeline_is_the_default():
    explicit = onnxray_json("analyze", SCALED_LINEAR, "--pipeline", ROOT / "config/default.yaml")
    assert explicit == onnxray_json("analyze", SCALED_LINEAR)


def test_several_models_give_a_line_each_past_a_bad_one(tmp_path):
    bad = tmp_path / "bad.onnx"
    bad.write_text("no model")
    done = onnxray("analyze", FIVE_ANALYSES, bad, SCALED_LINEAR, status=1)
    first, second, third = map(json.loads, done.stdout.splitlines())
    assert first == onnxray_json("analyze", FIVE_ANALYSES)
    assert second["model"] == str(bad) and second["error"]["message"] in done.stderr
    assert third["model"] == str(SCALED_LINEAR) and len(third["warnings"]) == 1
    assert len(onnxray("analyze", FIVE_ANALYSES, "--json", FIVE_ANALYSES).stdout.splitlines()) == 2


def test_odd_names_stay_text(tmp_path):
    path = save_odd_names(tmp_path / "odd.onnx")
    for words in (["analyze"], ["info"], ["why", "Y"]):
        text = onnxray(words[0], path, *words[1:]).stdout
        assert ODD_NAME_PRINTED in text and "in\\xff" in text and "\x1b" not in text
    assert list(onnxray_json("analyze", path)["values"]) == ["in\ufffd", ODD_NAME, "Y"]


def test_no_requirement_holds_for_all_sizes(model_file):
    """Each element is gathered from its own place, which exists at any size."""
    path = model_file("""g (float[n, m] x) => (y)
        <int64 zero = {0}, int64 one = {1}, int64[2] down = {1, 2}, int64[2] across = {0, 2}, int64[1] last = {1}> {
        shape = Shape(x)  n = Gather(shape, zero)  m = Gather(shape, one)  grid = Concat <axis = 0> (shape, last)
        r = Range(zero, n, one)  column = Unsqueeze(r, down)  rows = Expand(column, grid)
        c = Range(zero, m, one)  row = Unsqueeze(c, across)  columns = Expand(row, grid)
        indices = Concat <axis = -1> (rows, columns)  y = GatherND(x, indices) }""")
    assert onnxray_json("analyze", path)["requirements"] == []
