"""What the opencl backend does around its kernels."""

import json
import shutil

import numpy as np
import onnx
import pytest
from device import (
    assert_like_reference,
    needs_device,
    needs_oclgrind,
    normal,
    on_device,
    traced_operators,
    with_weights,
)

from command import ROOT, onnxray, onnxray_json
from text_model import parse_model

pytestmark = needs_device
DOUBLING = "g (float[2] x) => (y) { y = Add(x, x) }"


def result(*words, **options):
    return json.loads(on_device(*words, "--json", **options).stdout)["outputs"][0]["data"]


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


def test_running_out_of_memory_is_an_error(model_file):
    model = model_file("g (float[1000000,1] a, float[1,1000000] b) => (y) { y = Add(a, b) }")
    assert "out of device memory" in on_device(model, status=1).stderr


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


def test_an_integer_division_by_zero_names_its_node(model_file):
    model = model_file("g (int64[3] a, int64[3] b) => (y) { y = Div(a, b) }")
    message = on_device(model, "-i", "a=1,2,3", "-i", "b=1,0,1", status=1).stderr
    assert "(Div): an integer divisor must not be 0" in message


def test_control_flow_and_sequences_need_no_fallback(model_file):
    model = model_file("""g (float[3,2] x, int64 n) => (last, all, joined) {
        twice = Add(x, x)
        items = SplitToSequence <axis = 1> (twice)
        last, more, all = Loop(n, , twice, items)
            <body = b (int64 i, bool go, float[3,2] sum, seq(float) list) => (go, next, longer, next) {
            next = If(go) <then_branch = t () => (a) { a = Add(sum, twice) },
                           else_branch = e () => (c) { c = Identity(x) }>
            longer = SequenceInsert(list, next)
        }>
        joined = ConcatFromSequence <axis = 1> (more)
    }""")
    for count in 0, 3:
        assert_like_reference(model, "-i", f"n={count}", "--seed", 0)


@pytest.mark.parametrize(("start", "again", "read"), [("listed", "go", "go"), ("x", "listed", "x")])
def test_a_loop_hands_on_its_condition_as_the_reference_does(model_file, start, again, read):
    model = model_file(f"""g (bool x, int64 n) => (y) <int64[1] first = {{0}}> {{
        listed = Unsqueeze(x, first)
        y = Loop(n, {start}, {start}) <body = b (int64 i, bool[] go, bool[] old) => (again, new) {{
            again = Identity({again})  new = Not({read})
        }}>
    }}""")
    assert_like_reference(model, "-i", "x=true", "-i", "n=3")


def test_the_thresholded_relu_of_a_cell_passes_its_threshold(model_file):
    model = model_file("""g (float[1,3,1] x) => (y) <float[1,1,1] one = {1}> {
        y = RNN <hidden_size = 1, activations = ["ThresholdedRelu"]> (x, one, one) }""")
    assert_like_reference(model, "-i", "x=0.5,1,2")


def test_layers_and_chains_are_fused(model_file, tmp_path):
    text = """g (float[1,20,5,5] x) => (y) {
        c = Conv <pads = [1,1,1,1]> (x, w, b) s = Add(c, x) r = Relu(s)
        f = Flatten(r) n = Neg(f) e = Exp(n) y = Mul(e, n) }"""
    model = model_file(with_weights(text, w=normal(20, 20, 3, 3), b=normal(20)))
    assert_like_reference(model)
    assert [name for name in traced_operators(model, tmp_path) if name not in ("Transpose", "Flatten")] == [
        "Conv",
        "Elementwise",
    ]


@pytest.mark.parametrize("kernels", ["cpu", "gpu"])
def test_quantized_weights(model_file, kernels):
    text = """g (float[9,24] x, float[1,3,6,6] image) => (y, z) {
        w = DequantizeLinear <axis = 0, block_size = 16> (q, blocks) y = MatMul(x, w)
        k = DequantizeLinear <axis = 0> (filters, scales, zeros) z = Conv <pads = [1,0,1,0]> (image, k) }"""
    numbers = np.random.default_rng(0).integers
    model = with_weights(
        text,
        q=numbers(-8, 8, (24, 35)).astype(onnx.helper.tensor_dtype_to_np_dtype(onnx.TensorProto.INT4)),
        blocks=normal(2, 35),
        filters=numbers(-128, 128, (35, 3, 2, 3), np.int8),
        scales=normal(35),
        zeros=numbers(-9, 9, 35, np.int8),
    )
    assert_like_reference(model_file(model), ONNXRAY_OPENCL_KERNELS=kernels)


def test_halves_are_fused_as_floats(model_file, tmp_path):
    text = "g (float16[5,130] x) => (y) { p = MatMul(x, w) s = Add(p, b) y = Relu(s) }"
    model = model_file(with_weights(text, w=normal(130, 131).astype(np.float16), b=normal(131).astype(np.float16)))
    assert_like_reference(model, tolerance=2e-3)
    assert traced_operators(model, tmp_path) == ["Cast", "Linear", "Cast"]


def test_half_storage_rounds_and_warns(model_file):
    assert result(model_file(DOUBLING), "-i", "x=2049,1", "--precision", "fp16") == [4096, 2]
    model = model_file("g (float[2] x) => (y) <float[2] large = {1, 1e6}> { y = Add(x, large) }")
    assert "large" in on_device(model, "--precision", "fp16").stderr


@needs_oclgrind
def test_half_storage_does_not_narrow_in_place(model_file, tmp_path):
    model = model_file("g (int32[9] x) => (z) { a = Neg(x) y = Cast <to = 1> (a) z = Softmax(y) }")
    log = tmp_path / "oclgrind.log"
    tool = ["oclgrind", "--data-races", "--log", log]
    on_device(model, "--precision", "fp16", tool=tool, ONNXRAY_OPENCL_KERNELS="gpu", ONNXRAY_CACHE_DIR=tmp_path)
    assert log.read_text() == ""


def test_pooling_passes_over_nan_and_windows_in_the_padding(model_file):
    model = model_file("""g (float[1,1,1,2] x) => (largest, nothing, mean) {
        largest = MaxPool <kernel_shape = [1,2]> (x)
        nothing = MaxPool <kernel_shape = [1,2], dilations = [1,3], pads = [0,1,0,1]> (x)
        mean = AveragePool <kernel_shape = [1,2], dilations = [1,3], pads = [0,1,0,1]> (x) }""")
    assert_like_reference(model, "-i", "x=1,nan")


def test_the_mean_of_a_large_image_does_not_drift(model_file):
    model = model_file("""g (float[1] x) => (y) <int64[4] shape = {1, 2, 1000, 1000}> {
        image = Expand(x, shape) y = GlobalAveragePool(image) }""")
    np.testing.assert_allclose(np.ravel(result(model, "-i", "x=0.1")), [0.1, 0.1], rtol=1e-4)


def test_a_model_cannot_bring_its_own_formula(model_file):
    model = model_file('g (float[2] x) => (y) { y = onnxray.fused.Elementwise <formulas = ["$0"]> (x) }')
    assert "for a backend's own use" in on_device(model, status=1).stderr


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


def test_a_node_that_falls_back_gets_the_tuned_kernel(model_file):
    model = model_file(
        "g (float[n] x) => (y) { a = Neg(x) b = Cast <to = 11> (a) c = Mul(b, b) y = Cast <to = 1> (c) }"
    )
    found = json.loads(on_device(model, "-i", "x=1,2,3", "--fallback", "--runs", 1, "--json").stdout)
    assert found["outputs"][0]["data"] == [1, 4, 9]
    assert {row["op_type"]: row["reference"] for row in found["benchmark"]["operators"]} == dict.fromkeys(
        ["Neg", "Cast", "Mul"], False
    )
