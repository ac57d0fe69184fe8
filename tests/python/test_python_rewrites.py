import numpy as np

import onnxray
from command import fixture_plugin
from text_model import parse_model


def test_prepare_explains_a_miss():
    model = parse_model("g (float[n] x) => (y, r) { s = Sqrt(x)  r = Reciprocal(s)  y = Mul(x, r) }")
    assert onnxray.prepare(model).misses == {}
    (miss,) = onnxray.prepare(model, explain=["merge_reciprocals"]).misses["merge_reciprocals"]
    assert (miss.place, miss.message) == ("node 2 (Mul)", '"r" is an output of a graph')


def test_a_session_applies_rewrites(tmp_path):
    model, inputs = parse_model("g (float[n] x) => (y) { y = Relu(x) }"), {"x": np.zeros(1, np.float32)}
    pipeline = tmp_path / "pipeline.yaml"
    pipeline.write_text(f"{{plugins: [{fixture_plugin('wrong_rewrite')}], passes: [relu_into_exp]}}")
    assert onnxray.Session(model, pipeline=pipeline).run(inputs)["y"] == 1
    assert onnxray.Session(model, pipeline=pipeline, rewrites=[]).run(inputs)["y"] == 0
