"""What the opencl backend does around its kernels."""

import shutil

import numpy as np
import onnx
from device import assert_like_reference, needs_device, needs_oclgrind, on_device, result

from command import ROOT, onnxray, onnxray_json
from device_runs import normal
from text_model import parse_model

pytestmark = needs_device
DOUBLING = "g (float[2] x) => (y) { y = Add(x, x) }"


def test_a_device_is_chosen_by_index_kind_or_name(model_file):
    device = onnxray_json("devices")["devices"][0]
    for wish in "0", device["kind"], device["name"][1:6].upper():
        assert result(model_file(DOUBLING), "-i", "x=1,2", "--device", wish) == [2, 4]
    message = on_device(model_file(DOUBLING), status=1, ONNXRAY_DEVICE="abacus").stderr
    assert '"abacus"' in message and device["name"] in message


def test_without_a_platform_it_says_what_to_install(model_file, tmp_path):
    (tmp_path / "vendors").mkdir()
    assert "pocl-opencl-icd" in on_device(model_file(DOUBLING), status=1, OCL_ICD_VENDORS=tmp_path / "vendors").stderr


def test_fallback_names_the_nodes_that_it_runs(model_file):
    model = model_file("g (float[2,2] x) => (z) { y = Add(x, x) d = Det(y) z = Add(d, d) }")
    assert "(Det): ai.onnx:Det has no OpenCL kernel" in onnxray("check", model, "--backend", "opencl", status=1).stderr
    assert "--fallback" in on_device(model, status=1).stderr
    assert "(Det): runs on the CPU" in assert_like_reference(model, "--fallback").stderr


def test_a_damaged_cache_entry_is_rebuilt(model_file, tmp_path):
    model, cache = model_file(DOUBLING), tmp_path / "cache"
    on_device(model, ONNXRAY_CACHE_DIR=cache)
    (entry,) = cache.glob("opencl/*")
    whole, inode = entry.read_bytes(), entry.stat().st_ino
    on_device(model, ONNXRAY_CACHE_DIR=cache)
    assert entry.stat().st_ino == inode
    for damaged in b"", whole[:-99], whole[:-99] + bytes(byte ^ 1 for byte in whole[-99:]):
        entry.write_bytes(damaged)
        assert result(model, "-i", "x=1,2", ONNXRAY_CACHE_DIR=cache) == [2, 4]
        assert entry.read_bytes() != damaged


def test_an_arena_may_be_larger_than_one_buffer(model_file):
    """With 1 GiB, PoCL allows 256 MiB in a buffer. Three tensors of 100 MB are alive at once."""
    model = model_file("""g (float[5000,1] a, float[1,5000] b) => (y)
        <int64[2] first = {4999, 4998}, int64[2] end = {5000, 5000}> {
        p = Add(a, b) q = Add(b, a) t = Transpose(p) r = Max(p, q, t) y = Slice(r, first, end) }""")
    a, b = normal(5000, 1), normal(1, 5000)[:, ::-1].copy()
    for name, array in ("a", a), ("b", b):
        np.save(model.with_name(f"{name}.npy"), array)
    inputs = [f"--input={name}={model.with_name(name)}.npy" for name in "ab"]
    sums = a[-2:] + b[:, -2:]
    np.testing.assert_allclose(result(model, *inputs, POCL_MEMORY_LIMIT="1"), np.maximum(sums, sums.T)[1:], rtol=1e-6)


def test_the_thresholded_relu_of_a_cell_passes_its_threshold(model_file):
    model = model_file("""g (float[1,3,1] x) => (y) <float[1,1,1] one = {1}> {
        y = RNN <hidden_size = 1, activations = ["ThresholdedRelu"]> (x, one, one) }""")
    assert_like_reference(model, "-i", "x=0.5,1,2")


@needs_oclgrind
def test_half_storage_does_not_narrow_in_place(model_file, tmp_path):
    model = model_file("g (int32[9] x) => (z) { a = Neg(x) y = Cast <to = 1> (a) z = Softmax(y) }")
    log = tmp_path / "oclgrind.log"
    tool = ["oclgrind", "--data-races", "--log", log]
    on_device(model, "--precision", "fp16", tool=tool, ONNXRAY_OPENCL_KERNELS="gpu", ONNXRAY_CACHE_DIR=tmp_path)
    assert log.read_text() == ""


def test_an_operator_file_runs_and_reports_compile_errors(tmp_path):
    folder = shutil.copytree(ROOT / "examples/scaled_linear", tmp_path / "example")
    (folder / "only.yaml").write_text("operators: [operator.yaml]")
    model = folder / "one.onnx"
    text = "g (float[1,2] x, float[2,1] w, float[1] b) => (y) { y = com.example.ScaledLinear <scale = 2.0> (x, w, b) }"
    onnx.save(parse_model(text), model)
    words = [model, "--pipeline", folder / "only.yaml", "-i", "x=1,2", "-i", "w=3,4", "-i", "b=5"]
    assert result(*words) == result(*words, "--precision", "fp16") == [[32]]
    source = folder / "scaled_linear.cl"
    header = folder / "factor.h"
    source.write_text(f'#include "{header}"\n' + source.read_text().replace("scale * sum", "FACTOR * sum"))
    for factor in 3, 4:
        header.write_text(f"#define FACTOR {factor}\n")
        assert result(*words, POCL_KERNEL_CACHE="0") == [[16 * factor]]
    source.write_text("\n\nkernel void scaled_linear(global T* x) { x[0] = misspelt; }")
    message = on_device(*words, status=1).stderr
    assert f"{source}:3:" in message and "misspelt" in message
