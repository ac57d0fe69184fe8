"""Builds the examples, outside the checkout, against a tree that was installed and then moved."""

import json
import shutil

import onnx
import pytest

from command import BUILD, ROOT, onnxray, run_program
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
