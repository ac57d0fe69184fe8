"""`cost`, `extract`, `show_values` and `first_non_finite`."""

import numpy as np
import pytest

import onnxray
from command import ROOT
from text_model import parse_model

MODEL = ROOT / "examples/three_layers/model.onnx"
INPUTS = {"h0": np.ones((1, 2, 4), np.float32), "mask": np.ones((1, 2, 1), bool)}


def test_cost_has_formulas_numbers_and_limits():
    assert onnxray.cost(MODEL).macs == "200*batch*seq"
    assert onnxray.cost(MODEL, dims={"batch": 1, "seq": (1, 9)}).bounds["macs"].limit == 1800
    bound = onnxray.cost(MODEL, dims={"batch": 1, "seq": 3})
    assert (bound.nodes[1].macs, bound.operators["MatMul"].macs, bound.outside_layers.macs) == (96, 600, 24)
    assert [(layer.name, layer.parameters) for layer in bound.stacks[0]] == [(f"layer.{i}", 64) for i in range(3)]


def test_cost_is_a_gate(tmp_path):
    (tmp_path / "gate.yaml").write_text("require: {parameters: 10}")
    with pytest.raises(onnxray.GateError, match="require parameters"):
        onnxray.cost(MODEL, pipeline=tmp_path / "gate.yaml")


def test_a_part_gives_what_the_whole_does_and_leaves_it_alone():
    whole = onnxray.Model(MODEL)
    part = onnxray.extract(whole, ["h1", "keep"], "h2")
    assert part.outputs["h2"].shape == ("batch", "seq", 4) and list(whole.outputs) == ["scores"]
    inner = onnxray.show_values(whole, INPUTS, ["h1", "keep", "h2"])
    expected = inner.pop("h2")
    np.testing.assert_allclose(onnxray.Session(part).run(inner)["h2"], expected, rtol=1e-6)
    with pytest.raises(onnxray.Error, match='the cut leaves "keep" undefined'):
        onnxray.extract(whole, "h1", "h2")


def test_the_first_number_that_is_not_finite():
    model = parse_model("g (float[2] x) => (y) { big = Exp(x) y = Sub(big, big) }")
    assert onnxray.first_non_finite(model, {"x": [0, 1]}) is None
    assert onnxray.first_non_finite(model, {"x": [0, 100]}).place == "node 0 (Exp)"
    assert onnxray.first_non_finite(model, {"x": [0, 100]}, infinities=False).place == "node 1 (Sub)"
