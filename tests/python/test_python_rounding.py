import pytest

import onnxray
from text_model import parse_model

MODEL = parse_model("""g (float[n, 1] x) => (y) <float[1, 1] w = {3}, float s = {41}> {
    p = MatMul(x, w) q = Div(p, s) y = my.Op(q)
}""")


@pytest.mark.parametrize("continuous", [False, True])
def test_rounding_changes_only_in_front_of_a_continuous_operator(continuous):
    registry = onnxray.Registry()
    registry.add_operator("my", "Op", shape=lambda node: node.set_output(0, node.input(0).type), continuous=continuous)
    prepared = onnxray.prepare(MODEL, registry=registry)
    assert any(line.name == "fuse_scale" and line.changes for line in prepared.rewrites) == continuous
