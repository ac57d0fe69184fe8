"""Builds the examples, outside the checkout, against a tree that was installed and then moved."""

import json
import shutil
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest

from command import BUILD, ROOT, onnxray, run_program
from run_files import traced_steps
from text_model import metadata, shapes


@pytest.fixture(scope="module")
def examples(prefix):
    sources = shutil.copytree(ROOT / "examples", prefix.parent / "examples")
    run_program("cmake", "-S", sources, "-B", sources / "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    run_program("cmake", "--build", sources / "build", "--parallel", 2)
    return sources / "build"


def test_nothing_points_back_at_the_checkout(prefix):
    plugins = json.loads(onnxray("plugins", "--json", program=prefix / "bin/onnxray").stdout)["plugins"]
    assert len(plugins) == len(list((BUILD / "lib/onnxray/plugins").glob("*.so")))
    assert all(plugin["path"].startswith(str(prefix)) for plugin in plugins)
    assert not any(str(ROOT) in file.read_text() for file in prefix.rglob("*.cmake"))
    assert (prefix / "share/onnxray/config/default.yaml").is_file()


def test_five_analyses(examples, tmp_path):
    assert run_program(examples / "five_analyses/five_analyses", tmp_path / "out.onnx").splitlines() == [
        "two = Constant: float[], weight, constant",
        "const_prod = Mul: float[4], weight, constant",
        "  releases two",
        "  last reads W",
        "added = Add: float[3, 4], weight",
        "  releases const_prod",
        "relu_out = Relu: float[3, 4], weight",
        "  releases added",
        "  overwrites added",
        "x_shape = Shape: int64[2], shape",
        "  last reads X",
        "Z = Reshape: float[3, 4], weight",
        "  releases relu_out",
        "  releases x_shape",
        "  overwrites relu_out",
    ]
    onnx.checker.check_model(tmp_path / "out.onnx", full_check=True)
    assert shapes(onnx.load(tmp_path / "out.onnx"))["Z"] == [3, 4]


def test_node_by_node(examples):
    assert run_program(examples / "node_by_node/node_by_node").splitlines() == [
        "registered com.example:PairUp",
        "pairs is float[rows // 2, 8]",
        "Y is float[8, rows // 2]",
    ]


def test_run_model(examples):
    assert run_program(examples / "run_model/run_model").splitlines() == ["Y = 3", "Y = 0 7"]


def test_scaled_linear_passes_its_own_tests(examples):
    assert "0 tests failed out of 2" in run_program("ctest", "--output-on-failure", cwd=examples / "scaled_linear")


def test_a_pipeline_picks_up_the_multiply_adds_analysis(prefix, examples, model_file):
    path = model_file("""g (float[n, 3, 8, 8] X, float[5, 3, 3, 3] K, float[6, 7] W) => (Y) {
      a = Conv(X, K)
      Y = MatMul(a, W)
    }""")
    pipeline = examples / "multiply_adds/pipeline.yaml"
    done = onnxray("analyze", path, "-o", path, "--json", "--pipeline", pipeline, program=prefix / "bin/onnxray")
    counts = [5 * 6 * 6 * 27, 5 * 6 * 7 * 6]
    assert json.loads(done.stdout)["multiply_adds"] == f"{sum(counts)}*n"
    assert [metadata(node) for node in onnx.load(path).graph.node] == [
        {"example.multiply_adds": f"{count}*n"} for count in counts
    ]


def test_taint_crosses_branches_loops_and_calls(prefix, examples, model_file):
    path = model_file("""<ir_version: 10, opset_import: ["" : 21, "local" : 1]>
    g (float[1] secret, float[1] x, int64 n) => (chosen, early, late, hidden, clean, size) <float[1] zero = {0}> {
      flag = Greater(secret, zero)
      chosen = If(flag) <then_branch = t () => (a) { a = Neg(x) }, else_branch = e () => (b) { b = Abs(x) }>
      early, late, idle = Loop(n, , x, x, x) <body = body (int64 i, bool go, p, q, r) => (more, p2, q2, r2) {
        more = Identity(go)
        p2 = Add(p, secret)
        q2 = Identity(p)
        r2 = Relu(r)
      }>
      hidden, open = local.Both(secret, x)
      clean, also = local.Both(x, x)
      size = Shape(secret)
    }
    <domain: "local", opset_import: ["" : 21]>
    Both (u, v) => (y, z) { y = Neg(u) z = Neg(v) }""")
    pipeline = examples / "taint/pipeline.yaml"
    found = json.loads(
        onnxray("analyze", path, "--json", "--pipeline", pipeline, program=prefix / "bin/onnxray").stdout
    )
    tainted = {name for name, value in found["values"].items() if value["taint"]}
    assert tainted == {"secret", "flag", "chosen", "early", "late", "hidden"}


def squeezenet_with_random_weights():
    """The Model Zoo's, as onnx ships it. Its weights there are all alike, and would hide a wrong convolution."""
    model = onnx.load(Path(onnx.__file__).parent / "backend/test/data/light/light_squeezenet.onnx")
    shapes = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    random = np.random.default_rng(1)
    for node in [node for node in model.graph.node if node.op_type == "ConstantOfShape"]:
        shape = shapes[node.input[0]]
        weights = random.normal(0, np.sqrt(2 / np.prod(shape[1:])) if len(shape) > 1 else 0.1, shape)
        model.graph.initializer.append(onnx.numpy_helper.from_array(weights.astype(np.float32), node.output[0]))
        model.graph.node.remove(node)
    model.ir_version = 4
    return model


def test_the_conv_backend_runs_a_zoo_model(prefix, examples, tmp_path):
    model = squeezenet_with_random_weights()
    onnx.save(model, tmp_path / "model.onnx")
    image = np.random.default_rng(2).normal(size=(1, 3, 224, 224)).astype(np.float32)
    np.save(tmp_path / "image.npy", image)
    words = [
        "run",
        tmp_path / "model.onnx",
        "-i",
        f"data_0={tmp_path / 'image.npy'}",
        "--json",
        "--trace",
        tmp_path / "trace.json",
    ]
    words += ["--backend", "conv", "--plugin", examples / "conv_backend/libconv_backend.so"]
    printed = onnxray(*words, program=prefix / "bin/onnxray").stdout
    expected = onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"data_0": image})[0]
    np.testing.assert_allclose(json.loads(printed)["outputs"][0]["data"], expected, rtol=1e-3, atol=1e-7)
    steps = set(traced_steps(tmp_path / "trace.json"))
    assert "Part0" in steps and not steps & {"Conv", "Relu"}


@pytest.mark.parametrize(("source", "most"), [("taint/taint.cpp", 30), ("conv_backend/conv_backend.cpp", 80)])
def test_the_examples_stay_short(source, most):
    assert len((ROOT / "examples" / source).read_text().splitlines()) <= most
