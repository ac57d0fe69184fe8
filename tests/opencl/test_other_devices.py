"""Devices and drivers that are unlike PoCL in ways that OpenCL 1.2 allows."""

import json
import os

import numpy as np
import pytest
from device import assert_exact, assert_like_reference, needs_device, needs_oclgrind, on_device

from command import fixture_plugin, onnxray
from device_runs import nearest_results, normal
from text_model import parse_model

pytestmark = needs_device
DOUBLING = "g (float[2] x) => (y) { y = Add(x, x) }"
# Each node has a kernel that asks for a work-group of its own size.
GROUPED = "g (float[19,37] a, float[19,35] b) => (y) { t = Transpose(a) p = MatMul(t, b) y = Softmax(p) }"


def odd_driver(way):
    sanitizer = os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
    return {"LD_PRELOAD": str(fixture_plugin("odd_driver")), "ODD_DRIVER": way, "ASAN_OPTIONS": sanitizer}


@pytest.mark.parametrize("way", ["small groups", "flat groups"])
def test_work_groups_shrink_to_what_is_allowed(model_file, way):
    assert_like_reference(model_file(GROUPED), ONNXRAY_OPENCL_KERNELS="gpu", **odd_driver(way))


def test_tiles_for_wide_registers(model_file):
    text = """g (float[17,37] x, float[37,64] other, uint8[17,37] bytes) => (a, b, c, d) {
        a = MatMul(x, w) b = MatMul(x, other) c = MatMulInteger(bytes, q)
        v = DequantizeLinear(q, scale) d = MatMul(x, v) }"""
    numbers = np.random.default_rng(0).integers(-99, 99, (37, 45), np.int8)
    model = parse_model(text, w=normal(37, 45), q=numbers, scale=np.array(0.1, np.float32))
    assert_like_reference(model_file(model), **odd_driver("wide vectors"))


@needs_oclgrind
@pytest.mark.parametrize("limit", [("--max-wgsize", 1), ("--local-mem-size", 1024)], ids=str)
def test_the_least_that_a_device_may_have(model_file, tmp_path, limit):
    log = tmp_path / "oclgrind.log"
    tool = ["oclgrind", "--check-api", "--log", log, *limit]
    assert_like_reference(model_file(GROUPED), tool=tool, ONNXRAY_OPENCL_KERNELS="gpu", ONNXRAY_CACHE_DIR=tmp_path)
    assert log.read_text() == ""


@pytest.mark.parametrize(
    ("way", "cause"), [("old", "OpenCL C 1.2"), ("embedded", "64-bit integers"), ("broken", "could not query")]
)
def test_an_unusable_device_is_listed_and_refused(model_file, way, cause):
    assert cause in on_device(model_file(DOUBLING), status=1, **odd_driver(way)).stderr
    listed = json.loads(onnxray("devices", "--json", env=os.environ | odd_driver(way)).stdout)
    assert cause in json.dumps(listed["devices"][0])


@pytest.mark.parametrize(("way", "action"), [("gives up", "run a kernel"), ("loses copies", "copy a tensor")])
def test_a_command_that_the_device_gives_up_is_an_error(model_file, way, action):
    assert f"could not {action}" in on_device(model_file(DOUBLING), status=1, **odd_driver(way)).stderr


@pytest.mark.parametrize("kernels", ["cpu", "gpu"])
def test_quotients_and_roots_are_the_nearest_where_the_drivers_are_not(tmp_path, kernels):
    variables = odd_driver("rough") | {"ONNXRAY_OPENCL_KERNELS": kernels, "ONNXRAY_CACHE_DIR": tmp_path}
    assert_exact(tmp_path, nearest_results(), **variables)
