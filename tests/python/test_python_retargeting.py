import pytest

import onnxray
from text_model import parse_model

MODEL = parse_model("g (float[n] x) => (y) { y = Gelu(x) }")


def operators(prepared):
    return {node.op_type for node in prepared.model.graph.nodes}


def test_prepare_takes_an_opset_and_a_target():
    assert "Erf" in operators(onnxray.prepare(MODEL, opset=13))
    assert {"Gelu", "Erf"} & operators(onnxray.prepare(MODEL, target="wonnx")) == set()
    with pytest.raises(onnxray.Error, match="cannot be made to meet"):
        onnxray.prepare(MODEL, target="udon")
