import itertools

import onnx
import pytest

from command import onnxray
from text_model import parse_model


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
