"""What happens to models and sessions when their files change."""

import os

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

import onnxray
from text_model import parse_model

SIDE = 400
each_storage = pytest.mark.parametrize("is_external", [False, True])


def save(path, weight, is_external):
    """Writes in place, as most programs do. The product's weights get packed, and the table's stay where they are."""
    model = parse_model(
        f"g (float[n, {SIDE}] x, int64[1] i) => (y) {{ p = MatMul(x, w) r = Gather(t, i) y = Add(p, r) }}"
    )
    for name in "wt":
        model.graph.initializer.append(numpy_helper.from_array(np.full((SIDE, SIDE), weight, np.float32), name))
    if (path.parent / "w.bin").exists():
        os.truncate(path.parent / "w.bin", 0)
    if is_external:
        with open(path.parent / "w.bin", "wb") as file:
            for tensor in model.graph.initializer:
                onnx.external_data_helper.set_external_data(tensor, "w.bin", file.tell(), len(tensor.raw_data))
                file.write(tensor.raw_data)
                tensor.ClearField("raw_data")
    path.write_bytes(model.SerializeToString())
    return path


def weight_in(session):
    (total,) = np.unique(session.run({"x": np.ones((2, SIDE), np.float32), "i": [SIDE - 1]})["y"])
    return total / (SIDE + 1)


@each_storage
@pytest.mark.parametrize("backend", ["cpu", "reference"])
@pytest.mark.parametrize("folder_for_copies", [".", "absent"])
def test_a_session_owns_its_bytes(tmp_path, monkeypatch, is_external, backend, folder_for_copies):
    monkeypatch.setenv("TMPDIR", str(tmp_path / folder_for_copies))
    path = save(tmp_path / "m.onnx", 1, is_external)
    session = onnxray.Session(path, backend=backend)
    assert {file.name for file in tmp_path.iterdir()} <= {"m.onnx", "w.bin"}
    save(path, 2, is_external)
    assert (weight_in(session), weight_in(onnxray.Session(path))) == (1, 2)
    for file in tmp_path.iterdir():
        os.truncate(file, 0)
    assert weight_in(session) == 1
    session.model.save(tmp_path / "rescued.onnx")
    assert weight_in(onnxray.Session(tmp_path / "rescued.onnx")) == 1


@each_storage
def test_a_session_that_maps_its_files_notices_an_overwrite(tmp_path, is_external):
    path = save(tmp_path / "m.onnx", 1, is_external)
    session = onnxray.Session(path, map_files=True)
    assert weight_in(session) == 1
    os.truncate(tmp_path / "w.bin" if is_external else path, 0)
    with pytest.raises(onnxray.Error, match="overwritten"):
        weight_in(session)


def test_no_result_comes_from_a_file_that_was_overwritten_during_the_analysis(tmp_path):
    path = save(tmp_path / "m.onnx", 1, False)
    os.utime(path, (0, 0))
    registry = onnxray.Registry()
    registry.add_analysis("overwrite", lambda context: save(path, 2, False) and None)
    with pytest.raises(onnxray.Error, match="overwritten"):
        onnxray.analyze(path, passes=["overwrite"], registry=registry)


def test_a_model_never_takes_the_data_of_its_successor(tmp_path):
    model = onnxray.Model(save(tmp_path / "m.onnx", 1, True))
    (tmp_path / "next").mkdir()
    for file in save(tmp_path / "next/m.onnx", 2, True).parent.iterdir():
        file.replace(tmp_path / file.name)
    with pytest.raises(onnxray.Error, match="has changed since"):
        onnxray.Session(model)
    with pytest.raises(onnxray.Error, match="has changed since"):
        model.save(tmp_path / "copy.onnx")


def test_saving_never_replaces_the_weights(tmp_path):
    path = save(tmp_path / "m.onnx", 1, True)
    with pytest.raises(onnxray.Error, match="external data"):
        onnxray.prepare(path).model.save(tmp_path / "w.bin")
    assert weight_in(onnxray.Session(path)) == 1
