"""What Windows does in its own way: names, open files and the standard streams."""

import json

import numpy as np
import onnx
import pytest
from port import onnxray

from text_model import parse_model

# Every byte is in the weights, and the file is large enough to be mapped.
WEIGHTS = np.arange(400_000).astype(np.uint8)


def weighty_model():
    return parse_model("g (uint8[400000] x) => (y) { y = Add(x, w) }", w=WEIGHTS)


def assert_annotated(model):
    np.testing.assert_array_equal(onnx.numpy_helper.to_array(model.graph.initializer[0]), WEIGHTS)
    assert model.graph.node[0].metadata_props


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "mes modèles 模型 🙂").mkdir()
    return folder


def windows_name(path):
    return "Z:" + str(path).replace("/", "\\")


def test_names_with_spaces_and_any_letters(folder):
    onnx.save(weighty_model(), folder / "été.onnx", save_as_external_data=True, location="весы.bin")
    (folder / "étapes.yaml").write_text("passes: [shape, constant, release]")
    (folder / "résultat").mkdir()
    model, pipeline, out = (windows_name(folder / name) for name in ["été.onnx", "étapes.yaml", "résultat/出.onnx"])
    onnxray("analyze", model, "--pipeline", pipeline, "-o", out)
    assert_annotated(onnx.load(folder / "résultat/出.onnx"))
    assert json.loads(onnxray("analyze", "été.onnx", "--json", cwd=folder).stdout)["model"] == "été.onnx"
    assert "無.onnx: cannot open the file" in onnxray("info", "無.onnx", status=1, cwd=folder).stderr.decode()


def test_a_mapped_model_is_replaced(folder):
    onnx.save(weighty_model(), folder / "model.onnx")
    onnxray("analyze", "model.onnx", "-o", "MODEL.onnx", cwd=folder)
    (file,) = folder.iterdir()
    assert_annotated(onnx.load(file))


def test_weights_are_not_replaced_under_another_case(folder):
    onnx.save(weighty_model(), folder / "model.onnx", save_as_external_data=True, location="weights.bin")
    assert b"external data" in onnxray("analyze", "model.onnx", "-o", "WEIGHTS.BIN", status=1, cwd=folder).stderr
    assert (folder / "weights.bin").read_bytes() == WEIGHTS.tobytes()


@pytest.mark.parametrize("location", ["..\\secret.bin", "Z:secret.bin", "\\secret.bin", "NUL"])
def test_external_data_stays_in_the_models_folder(folder, location):
    (folder.parent / "secret.bin").write_bytes(WEIGHTS.tobytes())
    model = weighty_model()
    onnx.external_data_helper.set_external_data(model.graph.initializer[0], location)
    model.graph.initializer[0].ClearField("raw_data")
    (folder / "model.onnx").write_bytes(model.SerializeToString())
    assert b"external data" in onnxray("run", "model.onnx", "--seed", 1, status=1, cwd=folder).stderr


def test_the_standard_streams_are_binary():
    written = onnxray("analyze", "/dev/stdin", "-o", "/dev/stdout", input=weighty_model().SerializeToString()).stdout
    assert_annotated(onnx.load_from_string(written))
    assert b"\r" not in onnxray("--help").stdout


def test_output_can_be_thrown_away(folder):
    onnx.save(weighty_model(), folder / "model.onnx")
    onnxray("analyze", "model.onnx", "-o", "NUL", cwd=folder)
    assert [file.name for file in folder.iterdir()] == ["model.onnx"]
