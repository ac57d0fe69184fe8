"""What opsets 25 to 29, and com.microsoft without a new opset, changed in the operators that the device has."""

import numpy as np
import pytest

from recent_operators import ON_EVERY_BACKEND, means
from runtime_edges import FAMILIES
from text_model import parse_model
from trials import build, run_words

# The webgpu backend has fewer operators.
ALLOWANCES = {"opencl": [], "webgpu": ["--fallback"]}


@pytest.mark.parametrize("family", ON_EVERY_BACKEND + FAMILIES)
def test_the_device_agrees_with_the_reference(device, tmp_path, family):
    run_words(tmp_path, *build(list(family()), 29)[:2])
    device.assert_like_reference(tmp_path / "model.onnx", "--inputs", tmp_path, *ALLOWANCES[device.backend])


def test_six_bit_floats_are_dequantized(device, tmp_path):
    model = parse_model("g (float scale) => (y) { y = DequantizeLinear(codes, scale) }", 28)
    model.graph.initializer.add(name="codes", data_type=27, dims=[63], int32_data=range(63))
    run_words(tmp_path, model, {"scale": np.array(2, np.float32)})
    device.assert_like_reference(tmp_path / "model.onnx", "--inputs", tmp_path)


def test_a_mean_is_not_taken_for_another_reduction(device, tmp_path):
    run_words(tmp_path, *build(list(means()), 29)[:2])
    assert "its reduction is mean" in device.run(tmp_path / "model.onnx", "--inputs", tmp_path, status=1).stderr


def test_a_newer_opset_is_not_run(device, model_file):
    path = model_file("g (float[3] x) => (float[3] y) { y = Relu(x) }", 30)
    assert "opset 30, which is newer" in device.run(path, status=1).stderr
