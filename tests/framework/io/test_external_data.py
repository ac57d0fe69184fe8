import os

import numpy as np
import onnx
import pytest
from onnx import TensorProto, numpy_helper

from command import onnxray, refusal
from run_files import load_array
from text_model import parse_model, shapes

WEIGHTS = np.arange(400, dtype=np.float32)


@pytest.fixture
def home(tmp_path):
    (tmp_path / "home").mkdir()
    (tmp_path / "home/w.bin").write_bytes(b"pad" + WEIGHTS.tobytes())
    return tmp_path / "home"


def save(folder, **entries):
    model = parse_model("g () => (float[n] y) { y = Neg(w) }")
    weight = model.graph.initializer.add(name="w", data_type=TensorProto.FLOAT, dims=WEIGHTS.shape)
    weight.data_location = TensorProto.EXTERNAL
    for key, value in {"location": "w.bin", "offset": 3, "length": WEIGHTS.nbytes, **entries}.items():
        weight.external_data.add(key=key, value=str(value))
    (folder / "m.onnx").write_bytes(model.SerializeToString())
    return folder / "m.onnx"


def run_words(path):
    return "run", path, "--backend", "reference", "--outputs", path.parent / "out"


def assert_runs(path):
    onnxray(*run_words(path))
    assert np.array_equal(load_array(path.parent / "out/output_0.pb"), -WEIGHTS)


def references(path):
    return onnx.load(path, load_external_data=False).graph.initializer[0].external_data


def test_in_the_same_folder_the_data_is_left_alone(home):
    onnxray("analyze", save(home), "-o", home / "out.onnx")
    assert references(home / "out.onnx") == references(home / "m.onnx")
    assert sorted(file.name for file in home.iterdir()) == ["m.onnx", "out.onnx", "w.bin"]
    assert_runs(home / "out.onnx")


def test_it_still_resolves_from_another_folder(home, tmp_path):
    onnxray("analyze", save(home), "-o", tmp_path / "out.onnx")
    (home / "w.bin").unlink()
    assert np.array_equal(numpy_helper.to_array(onnx.load(tmp_path / "out.onnx").graph.initializer[0]), WEIGHTS)


@pytest.mark.parametrize("command", ["analyze", "prepare"])
def test_only_a_run_needs_the_data(home, tmp_path, command):
    (home / "w.bin").unlink()
    onnxray(command, save(home), "-o", tmp_path / "out.onnx")
    assert shapes(onnx.load(tmp_path / "out.onnx", load_external_data=False))["y"] == [400]
    assert references(tmp_path / "out.onnx") == references(home / "m.onnx")
    assert '"w.bin" is missing' in refusal(*run_words(home / "m.onnx"))


def test_a_hub_cache_has_model_and_data_as_links_into_one_store(home, tmp_path):
    snapshot = tmp_path / "snapshots/main"
    snapshot.mkdir(parents=True)
    (snapshot / "m.onnx").symlink_to(save(home).rename(home / "1f3a"))
    (snapshot / "w.bin").symlink_to((home / "w.bin").rename(home / "9c2e"))
    assert_runs(snapshot / "m.onnx")
    stored = (home / "1f3a").read_bytes()
    onnxray("analyze", snapshot / "m.onnx", "-o", snapshot / "m.onnx")
    assert (home / "1f3a").read_bytes() == stored
    assert_runs(snapshot / "m.onnx")


@pytest.mark.parametrize("location", ["../w.bin", "a/../../w.bin", "{outer}/w.bin"])
def test_a_location_outside_the_folder_is_refused(home, tmp_path, location):
    (home / "w.bin").rename(tmp_path / "w.bin")
    assert "outside the model's folder" in refusal("info", save(home, location=location.format(outer=tmp_path)))


@pytest.mark.parametrize("location", ["w.bin", "up/w.bin"])
def test_a_link_out_of_the_folder_is_neither_read_nor_copied(home, tmp_path, location):
    (home / "w.bin").symlink_to((home / "w.bin").rename(tmp_path / "w.bin"))
    (home / "up").symlink_to(tmp_path)
    path = save(home, location=location)
    assert "leads outside the model's folder" in refusal(*run_words(path))
    assert "leads outside the model's folder" in refusal("analyze", path, "-o", tmp_path / "out.onnx")


@pytest.mark.parametrize(
    ("entries", "words"),
    [
        ({"offset": 4}, "which has only 1603"),
        ({"offset": 2**64 - 1}, "which has only 1603"),
        ({"offset": -1}, "no number of bytes"),
        ({"length": 8}, "need 1600"),
        ({"location": ""}, "no location"),
        ({"location": "pipe"}, "no regular file"),
    ],
)
def test_ranges_and_files_are_checked(home, entries, words):
    os.mkfifo(home / "pipe")
    assert words in refusal(*run_words(save(home, **entries)))
