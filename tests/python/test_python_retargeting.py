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


def test_attention_that_is_left_is_explained_unasked():
    model = parse_model("""g (float[1, 1, 2, 2] x) => (float[1, 1, 2, 2] y) {
        scores = MatMul(x, x)  weights = Softmax(scores)  z = MatMul(weights, x)  y = Floor(z) }""")
    (miss,) = onnxray.prepare(model, opset=23).misses["fuse_attention"]
    assert "reaches a discontinuity" in miss.message
