"""No command changes weights that some model needs."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, numpy_helper

from command import first_output, onnxray
from text_model import parse_model


def save(path, weight, location="m.onnx.data", body="y = Mul(x, w)", count=512):
    model = parse_model(f"g (float[1] x) => (y) {{ {body} }}")
    tensor = model.graph.initializer.add(name="w", data_type=TensorProto.FLOAT, dims=[count])
    tensor.data_location = TensorProto.EXTERNAL
    tensor.external_data.add(key="location", value=location)
    (path.parent / location).parent.mkdir(parents=True, exist_ok=True)
    (path.parent / location).write_bytes(np.full(count, weight, np.float32).tobytes())
    path.write_bytes(model.SerializeToString())
    return path


def weight_of(path):
    (weight,) = np.unique(numpy_helper.to_array(onnx.load(path).graph.initializer[0]))
    return weight


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("command", ["analyze", "prepare"])
def test_a_data_file_in_the_way_is_left_to_its_model(tmp_path, command):
    kept = save(tmp_path / "out/kept.onnx", 1)
    onnxray(command, save(tmp_path / "new/m.onnx", 2), "-o", tmp_path / "out/m.onnx")
    assert (weight_of(kept), weight_of(tmp_path / "out/m.onnx")) == (1, 2)


def test_a_model_that_was_made_from_the_old_output_keeps_its_weights(tmp_path):
    out, derived = tmp_path / "m.onnx", tmp_path / "derived.onnx"
    onnxray("analyze", save(tmp_path / "first/m.onnx", 1), "-o", out)
    onnxray("analyze", out, "-o", derived)
    onnxray("analyze", save(tmp_path / "second/m.onnx", 2), "-o", out)
    assert (weight_of(derived), weight_of(out)) == (1, 2)


def test_writing_the_same_weights_again_adds_no_file(tmp_path):
    save(tmp_path / "kept.onnx", 1)
    words = ["analyze", save(tmp_path / "new/m.onnx", 2, count=100_000), "-o", tmp_path / "m.onnx"]
    onnxray(*words)
    once = contents(tmp_path)
    onnxray(*words)
    assert contents(tmp_path) == once


def test_new_data_never_takes_the_name_of_data_that_is_absent(tmp_path):
    path = save(tmp_path / "new/m.onnx", 2, "w.bin", "y = Mul(v, w)")
    model = onnx.load(path, load_external_data=False)
    absent = model.graph.initializer.add()
    absent.CopyFrom(model.graph.initializer[0])
    absent.name, absent.external_data[0].value = "v", "m.onnx.data"
    path.write_bytes(model.SerializeToString())
    onnxray("analyze", path, "-o", tmp_path / "m.onnx")
    assert not (tmp_path / "m.onnx.data").exists()


WRITERS = [
    ["report", "-o"],
    ["analyze", "-o"],
    ["analyze", "--format", "dot", "-o"],
    ["prepare", "-o"],
    ["run", "--trace"],
]


@pytest.mark.parametrize("words", WRITERS)
@pytest.mark.parametrize("target", ["w.bin", "link", "again/w.bin", "other.onnx_data"])
def test_no_output_replaces_weights(tmp_path, words, target):
    # `prepare` folds these weights away, but the model that it read still needs them.
    path = save(tmp_path / "m.onnx", 2, "w.bin", "s = ReduceSum(w) y = Mul(x, s)")
    save(tmp_path / "other.onnx", 1, "other.onnx_data")
    (tmp_path / "link").symlink_to("w.bin")
    (tmp_path / "again").symlink_to(".")
    before = contents(tmp_path)
    assert "external data" in onnxray(words[0], path, *words[1:], tmp_path / target, status=1).stderr
    assert contents(tmp_path) == before


@pytest.mark.parametrize(("model", "location"), [("m.onnx", "output_0.pb"), ("output_0.pb", "w.bin")])
def test_the_outputs_of_a_run_replace_neither_model_nor_weights(tmp_path, model, location):
    path = save(tmp_path / model, 2, location)
    before = contents(tmp_path)
    assert "output_0.pb: this file " in onnxray("run", path, "--outputs", tmp_path, status=1).stderr
    assert contents(tmp_path) == before


@pytest.mark.parametrize(("model", "location"), [("m.onnx", "output_1.pb"), ("output_1.pb", "w.bin")])
def test_nor_do_chosen_values_that_outnumber_the_outputs(tmp_path, model, location):
    path = save(tmp_path / model, 2, location, "p = Mul(x, w) y = Neg(p)")
    before = contents(tmp_path)
    words = "run", path, "--only", "p", "--only", "y", "--outputs", tmp_path
    assert "output_1.pb: this file " in onnxray(*words, status=1).stderr
    assert contents(tmp_path) == before


def test_a_run_can_map_the_files(tmp_path):
    path = save(tmp_path / "m.onnx", 2, count=100_000)
    assert set(first_output(path, "-i", "3", "--map-files")) == {6}
