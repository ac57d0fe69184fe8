import itertools
import shutil

import onnx
import pytest

from command import BUILD, ONNXRAY, onnxray, run_program
from text_model import parse_model


@pytest.fixture
def tmp_path(tmp_path_factory):
    """pytest would name the folder after the test, whose words a message would then hold just by giving a path."""
    return tmp_path_factory.mktemp("t")


@pytest.fixture
def model_file(tmp_path):
    """model_file(text or ModelProto, opset=21) saves a model and gives its path."""
    numbers = itertools.count()

    def save(model, opset=21):
        path = tmp_path / f"model{next(numbers)}.onnx"
        onnx.save(parse_model(model, opset) if isinstance(model, str) else model, path)
        return path

    return save


@pytest.fixture
def annotated(model_file):
    """annotated(text or ModelProto, *words, opset=21) gives the model that `analyze -o` writes."""

    def analyze(model, *words, opset=21):
        path = model_file(model, opset)
        onnxray("analyze", path, "-o", path, *words)
        return onnx.load(path)

    return analyze


@pytest.fixture
def moved_build(tmp_path):
    """A copy of the built command, library and plugins, to take parts away from."""
    tree = tmp_path / "moved trée"
    shutil.copytree(BUILD / "lib", tree / "lib")
    (tree / "bin").mkdir()
    shutil.copy(ONNXRAY, tree / "bin")
    return tree


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """A tree that was installed and then moved."""
    folder = tmp_path_factory.mktemp("installed")
    run_program("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved tree")
