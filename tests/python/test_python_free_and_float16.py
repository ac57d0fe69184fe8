import numpy as np
import pytest

import onnxray
from text_model import parse_model

MODEL = """g (float[1, 2] x) => (float[1, 2, 1] y) <float[2, 2] w = {0.1, 0.2, 0.3, 0.4}, int64[1] last = {2}> {
    a = MatMul(x, w)  y = Unsqueeze(a, last)
}"""
X = np.array([[1, 2], [3, 5], [7, 9]], np.float32)


def test_an_axis_is_freed_and_the_model_converted_on_data_of_the_new_size():
    prepared = onnxray.prepare(parse_model(MODEL), free={"x:0": "batch"}, float16=True, samples=[{"x": X}])
    assert {"free_sizes", "float16"} <= {rewrite.name for rewrite in prepared.rewrites}
    assert 0 < prepared.float16_error < 2**-9
    expected = (X @ np.array([[0.1, 0.2], [0.3, 0.4]]))[..., None]
    np.testing.assert_allclose(onnxray.Session(prepared.model).run({"x": X})["y"], expected, rtol=2**-9)


def test_samples_hold_for_one_call():
    onnxray.prepare(parse_model(MODEL), float16=True, samples=[{"x": X[:1]}])
    assert onnxray.prepare(parse_model(MODEL), float16=True).float16_error is None
    with pytest.raises(TypeError, match="float16=True"):
        onnxray.prepare(parse_model(MODEL), samples=[{"x": X}])


def test_ranges_and_tolerance_are_those_of_the_command():
    def casts(**more):
        nodes = onnxray.prepare(parse_model(MODEL), float16=True, **more).model.graph.nodes
        return [node.inputs[0] for node in nodes if node.op_type == "Cast"]

    assert "x" not in casts()
    assert "x" in casts(ranges={"x": (0, 1)})
    with pytest.raises(onnxray.Error):
        casts(samples=[{"x": X[:1]}], tolerance=1e-9)
    with pytest.raises(TypeError, match="float16=True"):
        onnxray.prepare(parse_model(MODEL), ranges={"x": (0, 1)})
