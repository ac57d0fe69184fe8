import pytest

import onnxray
from text_model import parse_model


def scaled(factor, rows="n"):
    return parse_model(f"g (float[{rows}, 2] x) => (y) <float k = {{{factor}}}> {{ r = Relu(x) y = Mul(r, k) }}")


def test_diff_proves_or_locates():
    assert onnxray.diff(scaled(2), scaled(2, rows=3), dims={"n": 3}).verdict == "equal"
    found = onnxray.diff(scaled(2), scaled(3), inputs={"x": [[1, 2]]})
    assert not found and (found.verdict, found.node, found.runs) == ("differs", 1, ("x: float[1, 2]",))
    assert [node.status for node in found.nodes] == ["equal", "differs"]
    assert found.outputs["y"].error == pytest.approx(0.5)
    assert onnxray.diff(scaled(2), scaled(3), tolerance=0.6).verdict == "close"


def test_diff_refuses_inputs_that_cannot_be_matched():
    with pytest.raises(onnxray.Error, match="cannot be matched"):
        onnxray.diff(scaled(2, rows=1), scaled(2, rows=3))
