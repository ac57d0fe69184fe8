"""The examples and ready pipelines of release 0.1 still work, and the files that it wrote still open whole."""

import shutil
from pathlib import Path

import onnx
import pytest

from command import onnxray, onnxray_json, run_program
from text_model import graphs, metadata, shapes

FROZEN = Path(__file__).parent / "fixtures/0.1"
ANNOTATED = FROZEN / "stored/annotated.onnx"
PREPARED = FROZEN / "stored/prepared.onnx"
SCALED_LINEAR = FROZEN / "examples/scaled_linear"


@pytest.fixture(scope="module")
def examples(prefix):
    sources = shutil.copytree(FROZEN / "examples", prefix.parent / "examples")
    run_program("cmake", "-S", sources, "-B", sources / "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    run_program("cmake", "--build", sources / "build", "--parallel", 2)
    return sources / "build"


def test_the_host_programs(examples, tmp_path):
    lines = run_program(examples / "five_analyses/five_analyses", tmp_path / "out.onnx").splitlines()
    assert lines[-4:] == [
        "Z = Reshape: float[3, 4], weight",
        "  releases relu_out",
        "  releases x_shape",
        "  overwrites relu_out",
    ]
    assert "Y is float[8, rows // 2]" in run_program(examples / "node_by_node/node_by_node")
    assert run_program(examples / "run_model/run_model").splitlines() == ["Y = 3", "Y = 0 7"]


def test_the_operator_plugin(examples):
    assert "0 tests failed out of 2" in run_program("ctest", "--output-on-failure", cwd=examples / "scaled_linear")


def test_the_analysis_plugin(examples, model_file):
    path = model_file("g (float[n, 6] X, float[6, 7] W) => (Y) { Y = MatMul(X, W) }")
    assert (
        onnxray_json("analyze", path, "--pipeline", examples / "multiply_adds/pipeline.yaml")["multiply_adds"] == "42*n"
    )


def test_the_operator_file():
    words = SCALED_LINEAR / "model.onnx", "--pipeline", SCALED_LINEAR / "pipeline.yaml"
    assert "float[N, 3]" in onnxray("analyze", *words).stdout
    assert "float[2, 3]" in onnxray("run", *words, "--backend", "opencl", "--dim", "N=2").stdout


@pytest.mark.parametrize("pipeline", sorted(FROZEN.glob("config/*.yaml")), ids=lambda path: path.stem)
def test_the_pipelines(pipeline, tmp_path):
    command = "prepare" if pipeline.stem == "prepare" else "analyze"
    onnxray(command, FROZEN / "examples/five_analyses/model.onnx", "--pipeline", pipeline, "-o", tmp_path / "out.onnx")
    assert shapes(onnx.load(tmp_path / "out.onnx"))["Z"] == [3, 4]


@pytest.mark.parametrize("path", [ANNOTATED, PREPARED], ids=lambda path: path.stem)
def test_the_claims_in_a_stored_model_are_read_and_hold(path):
    assert onnxray("verify", path).stderr == ""


def test_a_false_claim_in_the_stored_format_is_found(tmp_path):
    model = onnx.load(ANNOTATED)
    relu = next(node for node in model.graph.node if node.op_type == "Relu")
    next(entry for entry in relu.metadata_props if entry.key == "onnx_light.release_after").value = "50%25%3Bodd"
    relu.metadata_props.add(key="onnx_light.lifetime_names_encoding", value="percent")
    onnx.save(model, tmp_path / "false.onnx")
    done = onnxray("verify", tmp_path / "false.onnx", status=1)
    assert '"50%;odd"' in done.stdout + done.stderr


def test_annotating_again_keeps_every_shape_and_entry(tmp_path):
    """Only the assumption that no size is 0 may go, as no user stated it and the shapes hold without it."""

    def entries(model):
        unstated = "onnxray.assumes", "batch >= 1 and seq >= 1 and past >= 0"
        parts = [
            part for graph in graphs(model.graph) for part in [graph, *graph.node, *graph.value_info, *graph.output]
        ]
        return [metadata(part).items() - {unstated} for part in [model, *parts]]

    assert onnxray("analyze", ANNOTATED, "-o", tmp_path / "again.onnx").stderr == ""
    stored, again = onnx.load(ANNOTATED), onnx.load(tmp_path / "again.onnx")
    assert shapes(again) == shapes(stored)
    assert all(old <= new for old, new in zip(entries(stored), entries(again), strict=True))


def test_a_prepared_model_keeps_its_assumptions(tmp_path):
    onnxray("analyze", PREPARED, "-o", tmp_path / "again.onnx")
    assert "batch == 2" in metadata(onnx.load(tmp_path / "again.onnx").graph)["onnxray.assumes"].split(" and ")
