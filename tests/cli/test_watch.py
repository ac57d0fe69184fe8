"""`run --show` and `run --stop-at`."""

import json

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from command import onnxray, onnxray_json, refusal

CHAIN = """g (float[2] x) => (y) <float[2, 2] w = {1, 2, 3, 4}, float[2] b = {-10, 1}> {
  product = MatMul(x, w) biased = Add(product, b) y = Relu(biased) size = Shape(x) }"""
# It is x, its square, its fourth power, ...
SQUARING = """g (float[1] x) => (y) <int64 n = {4}> {
  [again] y = Loop(n, , x) <body = b (int64 i, bool go, float[1] old) => (bool on, float[1] square) {
    on = Identity(go) [times] square = Mul(old, old) }> }"""
HIDDEN = "g (float[3] x) => (y) { [grow] big = Exp(x) [root] odd = Sqrt(x) y = Sigmoid(big) }"


def shown(*words):
    return {entry["name"]: entry["data"] for entry in onnxray_json("run", *words)["shown"]}


@pytest.mark.parametrize("backend", ["cpu", "reference"])
def test_it_shows_what_a_backend_would_fuse_or_fold(model_file, backend):
    words = [word for name in ("product", "biased", "size", "b", "x", "y") for word in ("--show", name)]
    found = shown(model_file(CHAIN), "-i", "x=1,2", "--backend", backend, *words)
    assert found == {"product": [7, 10], "biased": [-3, 11], "size": [2], "b": [-10, 1], "x": [1, 2], "y": [0, 11]}


def test_the_text_has_the_range_and_the_outputs(model_file):
    lines = onnxray("run", model_file(CHAIN), "-i", "x=1,2", "--show", "biased").stdout.splitlines()
    assert [line.split()[0] for line in lines] == ["biased", "from", "y"] and lines[1] == "  from -3 to 11, mean 4"


def test_it_saves_them_beside_the_outputs(model_file, tmp_path):
    words = ("run", model_file(CHAIN), "-i", "x=1,2", "--show", "product", "--outputs", tmp_path / "out")
    onnxray(*words)
    onnxray(*words, "--format", "npy")
    tensor = onnx.load_tensor(tmp_path / "out/shown_0.pb")
    assert (tensor.name, numpy_helper.to_array(tensor).tolist()) == ("product", [7, 10])
    assert [np.load(tmp_path / f"out/{name}_0.npy").tolist() for name in ("shown", "output")] == [[7, 10], [0, 11]]


def test_values_of_subgraphs_and_functions(model_file):
    assert shown(model_file(SQUARING), "-i", "x=2", "--show", "square") == {"square": [[4], [16], [256], [65536]]}
    path = model_file("""<ir_version: 10, opset_import: ["" : 21, "my" : 1]> g (float[1] x, bool c) => (y) {
      y = If(c) <then_branch = t () => (float[1] p) { p = my.F(x) },
                 else_branch = e () => (float[1] q) { q = Abs(x) }> }
    <domain: "my", opset_import: ["" : 21]> F (a) => (b) { minus = Neg(a) b = Exp(minus) }""")
    assert shown(path, "-i", "x=2", "-i", "c=true", "--show", "minus", "--show", "q") == {"minus": [-2], "q": None}


def test_bad_names(model_file):
    assert 'did you mean "square"?' in refusal("run", model_file(SQUARING), "-i", "x=2", "--show", "sqare")
    assert "no node computes it" in refusal("run", model_file(SQUARING), "-i", "x=2", "--show", "old")


def test_it_stops_at_the_first_even_if_no_output_shows_it(model_file):
    words = ("run", model_file(HIDDEN), "-i", "x=1,1000,-4", "--stop-at")
    assert 'node 0 "grow" (Exp): "big" is the first value with an infinity, at [1]' in refusal(*words, "non-finite")
    message = refusal(*words, "nan")
    assert 'node 1 "root" (Sqrt): "odd" is the first value with a NaN, at [2]' in message
    assert 'it reads "x": from -4 to 1000' in message


def test_it_names_the_iteration(model_file):
    message = refusal("run", model_file(SQUARING), "-i", "x=1e6", "--stop-at", "non-finite")
    assert '"times" (Mul)' in message and 'in iteration 2 of node 0 "again" (Loop)' in message


def test_it_names_an_input_or_a_weight(model_file, tmp_path):
    np.save(tmp_path / "x.npy", np.float32([1, np.nan]))
    assert 'input "x": "x" is the first' in refusal(
        "run", model_file(CHAIN), "-i", f"x={tmp_path}/x.npy", "--stop-at", "nan"
    )
    message = refusal("run", model_file(CHAIN.replace("3, 4", "3, nan")), "-i", "x=1,2", "--stop-at", "nan")
    assert "node 0 (MatMul)" in message and 'it reads "w": from 1 to 3, mean 2, 1 NaN' in message


def test_a_stopped_run_shows_its_values_and_a_clean_one_goes_on(model_file, tmp_path):
    words = ("run", model_file(HIDDEN), "--stop-at", "nan", "--show", "odd", "--outputs", tmp_path)
    stopped = json.loads(onnxray(*words, "-i", "x=1,4,-4", "--json", status=1).stdout)
    assert stopped["stopped"]["place"] == 'node 1 "root" (Sqrt)' and stopped["shown"][0]["data"][:2] == [1, 2]
    assert not (tmp_path / "output_0.pb").exists()
    assert [output["name"] for output in onnxray_json(*words, "-i", "x=1,4,9")["outputs"]] == ["y"]
