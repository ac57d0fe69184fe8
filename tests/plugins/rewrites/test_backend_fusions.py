"""The backends' fusions in subgraphs and beside redefined operators, and a pipeline's rewrites in `run`."""

import numpy as np
import onnx
import pytest
from preparing import with_weights

from command import fixture_plugin, onnxray, onnxray_json, refusal
from plain_runtime import open_session
from run_files import load_array, traced_steps

WEIGHTS = {"w": (4, 4, 3, 3), "m": (6, 6)} | dict.fromkeys(["scale", "shift", "mean", "variance"], (4,))
X = np.float32(np.random.default_rng(0).standard_normal((1, 4, 6, 6)))


def layers(x, y):
    return f"""c = Conv <pads = [1, 1, 1, 1]> ({x}, w)  n = BatchNormalization(c, scale, shift, mean, variance)
        s = Add(n, {x})  r = Relu(s)  p = MaxPool <kernel_shape = [1, 1]> (r)  t = MatMul(p, m)  {y} = Tanh(t)"""


def run(folder, nodes, *words):
    """The result, and the operators of the steps."""
    text = f"g (float[1, 4, 6, 6] x, bool flag) => (float[1, 4, 6, 6] y) <int64 two = {{2}}> {{ {nodes} }}"
    onnx.save(with_weights(text, **WEIGHTS), folder / "model.onnx")
    np.save(folder / "x.npy", X)
    inputs = ["-i", f"x={folder / 'x.npy'}", "-i", "flag=true"]
    onnxray("run", folder / "model.onnx", *inputs, "--outputs", folder, "--trace", folder / "trace.json", *words)
    steps = traced_steps(folder / "trace.json")
    return load_array(folder / "output_0.pb"), steps


def in_if(x):
    return f"""y = If <then_branch = t () => (a) {{ {layers(x, "a")} }},
                       else_branch = e () => (b) {{ b = Conv <pads = [1, 1, 1, 1]> ({x}, w) }}> (flag)"""


@pytest.mark.parametrize(
    "nodes",
    [
        in_if("x"),
        "first = Conv <pads = [1, 1, 1, 1]> (x, w) " + in_if("first"),
        f"""y = Loop <body = b (int64 i, bool go, float[1, 4, 6, 6] a) => (bool again, float[1, 4, 6, 6] z)
            {{ again = Identity(go)  {layers("a", "z")} }}> (two, flag, x)""",
    ],
    ids=["if", "captured twin", "loop"],
)
def test_layers_are_fused_in_subgraphs(tmp_path, nodes):
    result, steps = run(tmp_path, nodes)
    assert {"Conv", "Pool", "Linear"} <= set(steps)
    assert not {"BatchNormalization", "Add", "Relu", "Tanh"} & set(steps)
    (wanted,) = open_session(onnx.load(tmp_path / "model.onnx")).run(None, {"x": X, "flag": np.array(True)})
    np.testing.assert_allclose(result, wanted, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize(
    ("redefined", "left"),
    [
        ("Relu", "Conv Relu Pool Linear"),
        ("Tanh", "Conv Pool Linear Tanh"),
        ("Add", "Conv Add Relu Pool Linear"),
        ("BatchNormalization", "Conv BatchNormalization Elementwise Pool Linear"),
        ("Conv", "Conv ScaleShift Elementwise Pool Linear"),
        ("Transpose", "Conv Pool Linear"),
    ],
)
def test_a_redefined_operator_stops_only_its_own_fusions(tmp_path, monkeypatch, redefined, left):
    monkeypatch.setenv("REDEFINED", redefined)
    words = [layers("x", "u") + " y = Softmax(u)", "--plugin", fixture_plugin("redefining")]
    result, steps = run(tmp_path, *words)
    assert [step for step in steps if step != "Transpose"] == [*left.split(), "Softmax"]
    np.testing.assert_allclose(result, run(tmp_path, *words, "--backend", "reference")[0], rtol=1e-3, atol=1e-4)


def test_run_applies_the_rewrites_of_a_pipeline(tmp_path, model_file):
    path = model_file("g (float[n] x) => (y) { y = Relu(x) }")
    words = ["run", path, "-i", "x=0,0", "--plugin", fixture_plugin("wrong_rewrite")]
    assert onnxray_json(*words)["outputs"][0]["data"] == [0, 0]
    (tmp_path / "pipeline.yaml").write_text("{dims: {n: 2}, passes: [bind_dims, relu_into_exp]}")
    words += ["--pipeline", tmp_path / "pipeline.yaml"]
    assert onnxray_json(*words)["outputs"][0]["data"] == [1, 1]
    assert '"x"' in refusal(*[str(word).replace("x=0,0", "x=0,0,0") for word in words])


def test_prepare_explains_a_miss(tmp_path, model_file):
    path = model_file("g (float[n] x) => (y, r) { s = Sqrt(x)  r = Reciprocal(s)  y = Mul(x, r) }")
    words = ["prepare", path, "-o", tmp_path / "out.onnx", "--explain", "merge_reciprocals"]
    assert 'node 2 (Mul): "r" is an output of a graph' in onnxray(*words).stdout
    assert "not among those that run" in refusal(*words, "--skip", "merge_reciprocals")
