import json

import pytest

from command import onnxray


@pytest.fixture
def diff(model_file):
    """diff(a, b, *words, opset=21) gives the JSON for two models, each a text or a ModelProto."""

    def compare(a, b, *words, opset=21):
        done = onnxray("diff", model_file(a, opset), model_file(b, opset), "--json", *words, status=None)
        assert done.stdout, done.stderr
        found = json.loads(done.stdout)
        assert done.returncode == (found["verdict"] == "differs")
        return found

    return compare
