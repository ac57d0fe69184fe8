"""What every GPU backend does around its kernels."""

import json

import numpy as np
import onnx
import pytest

from device_runs import normal
from layer_trials import bytes_of
from text_model import parse_model
from trials import Dice, Trial

DOUBLING = "g (float[2] x) => (y) { y = Add(x, x) }"


def test_an_integer_division_by_zero_names_its_node(device, model_file):
    model = model_file("g (int64[3] a, int64[3] b) => (y) { y = Div(a, b) }")
    message = device.run(model, "-i", "a=1,2,3", "-i", "b=1,0,1", status=1).stderr
    assert "(Div): an integer divisor must not be 0" in message


def test_control_flow_and_sequences_need_no_fallback(device, model_file):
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
        device.assert_like_reference(model, "-i", f"n={count}", "--seed", 0)


@pytest.mark.parametrize(("start", "again", "read"), [("listed", "go", "go"), ("x", "listed", "x")])
def test_a_loop_hands_on_its_condition_as_the_reference_does(device, model_file, start, again, read):
    model = model_file(f"""g (bool x, int64 n) => (y) <int64[1] first = {{0}}> {{
        listed = Unsqueeze(x, first)
        y = Loop(n, {start}, {start}) <body = b (int64 i, bool[] go, bool[] old) => (again, new) {{
            again = Identity({again})  new = Not({read})
        }}>
    }}""")
    device.assert_like_reference(model, "-i", "x=true", "-i", "n=3")


def test_layers_and_chains_are_fused(device, model_file, tmp_path):
    text = """g (float[1,20,5,5] x) => (y) {
        c = Conv <pads = [1,1,1,1]> (x, w, b) s = Add(c, x) r = Relu(s)
        f = Flatten(r) n = Neg(f) e = Exp(n) y = Mul(e, n) }"""
    model = model_file(parse_model(text, w=normal(20, 20, 3, 3), b=normal(20)))
    device.assert_like_reference(model)
    assert [name for name in device.traced_operators(model, tmp_path) if name not in ("Transpose", "Flatten")] == [
        "Conv",
        "Elementwise",
    ]


@pytest.mark.parametrize("kernels", ["cpu", "gpu"])
def test_quantized_weights(device, model_file, kernels):
    text = """g (float[9,24] x, float[1,3,6,6] image) => (y, z) {
        w = DequantizeLinear <axis = 0, block_size = 16> (q, blocks) y = MatMul(x, w)
        k = DequantizeLinear <axis = 0> (filters, scales, zeros) z = Conv <pads = [1,0,1,0]> (image, k) }"""
    numbers = np.random.default_rng(0).integers
    model = parse_model(
        text,
        q=numbers(-8, 8, (24, 35)).astype(onnx.helper.tensor_dtype_to_np_dtype(onnx.TensorProto.INT4)),
        blocks=normal(2, 35),
        filters=numbers(-128, 128, (35, 3, 2, 3), np.int8),
        scales=normal(35),
        zeros=numbers(-9, 9, 35, np.int8),
    )
    device.assert_like_reference(model_file(model), **device.with_kernels(kernels))


def test_halves_are_fused_as_floats(device, model_file, tmp_path):
    text = "g (float16[5,130] x) => (y) { p = MatMul(x, w) s = Add(p, b) y = Relu(s) }"
    model = model_file(parse_model(text, w=normal(130, 131).astype(np.float16), b=normal(131).astype(np.float16)))
    device.assert_like_reference(model, tolerance=2e-3)
    assert device.traced_operators(model, tmp_path) == ["Cast", "Linear", "Cast"]


def test_half_storage_rounds_and_warns(device, model_file):
    assert device.result(model_file(DOUBLING), "-i", "x=2049,1", "--precision", "fp16") == [4096, 2]
    model = model_file("g (float[2] x) => (y) <float[2] large = {1, 1e6}> { y = Add(x, large) }")
    assert "large" in device.run(model, "--precision", "fp16").stderr


def test_pooling_passes_over_nan_and_windows_in_the_padding(device, model_file):
    model = model_file("""g (float[1,1,1,2] x) => (largest, nothing, mean) {
        largest = MaxPool <kernel_shape = [1,2]> (x)
        nothing = MaxPool <kernel_shape = [1,2], dilations = [1,3], pads = [0,1,0,1]> (x)
        mean = AveragePool <kernel_shape = [1,2], dilations = [1,3], pads = [0,1,0,1]> (x) }""")
    device.assert_like_reference(model, "-i", "x=1,nan")


def test_the_mean_of_a_large_image_does_not_drift(device, model_file):
    model = model_file("""g (float[1] x) => (y) <int64[4] shape = {1, 2, 1000, 1000}> {
        image = Expand(x, shape) y = GlobalAveragePool(image) }""")
    np.testing.assert_allclose(np.ravel(device.result(model, "-i", "x=0.1")), [0.1, 0.1], rtol=1e-4)


def test_a_model_cannot_bring_its_own_formula(device, model_file):
    model = model_file('g (float[2] x) => (y) { y = onnxray.fused.Elementwise <formulas = ["$0"]> (x) }')
    assert "for a backend's own use" in device.run(model, status=1).stderr


def test_a_node_that_falls_back_gets_the_tuned_kernel(device, model_file):
    model = model_file(
        "g (float[n] x) => (y) { a = Neg(x) b = Cast <to = 11> (a) c = Mul(b, b) y = Cast <to = 1> (c) }"
    )
    found = json.loads(device.run(model, "-i", "x=1,2,3", "--fallback", "--runs", 1, "--json").stdout)
    assert found["outputs"][0]["data"] == [1, 4, 9]
    assert {row["op_type"]: row["reference"] for row in found["benchmark"]["operators"]} == dict.fromkeys(
        ["Neg", "Cast", "Mul"], False
    )


@pytest.mark.parametrize("kernels", ["cpu", "gpu"])
def test_scales_and_what_follows_are_fused(device, model_file, tmp_path, kernels):
    text = """g (float[7,33] x, float[7,19] skip, float[2,3,6,5] image, int32[19,1,1] offsets) => (y, z) {
        q, scale, zero = DynamicQuantizeLinear(x)  sums = MatMulInteger(q, w, zero, zeros)
        floats = Cast <to = 1> (sums)  both = Mul(scale, scales)  scaled = Mul(floats, both)
        biased = Add(scaled, bias)  added = Add(biased, skip)  y = Relu(added)
        p, step, middle = DynamicQuantizeLinear(image)  c = ConvInteger <pads = [1,0,1,2]> (p, filters, middle)
        moved = Add(c, offsets)  real = Cast <to = 1> (moved)  unit = Mul(step, one_scale)  z = Mul(real, unit) }"""
    dice = Dice(1)
    model = parse_model(
        text,
        w=bytes_of(dice, np.int8, 33, 19),
        zeros=bytes_of(dice, np.int8, 19),
        scales=normal(19) / 99,
        bias=normal(19),
        filters=bytes_of(dice, np.int8, 19, 3, 3, 2),
        one_scale=np.array(0.01, np.float32),
    )
    path = model_file(model)
    np.save(tmp_path / "offsets.npy", np.arange(-9000, 10_000, 1000, np.int32).reshape(19, 1, 1))
    given = ["--seed", 0, "-i", f"offsets={tmp_path / 'offsets.npy'}"]
    device.assert_like_reference(path, *given, tolerance=1e-5, **device.with_kernels(kernels))
    others = {"DynamicQuantizeLinear", "Transpose"}
    assert set(device.traced_operators(path, tmp_path)) - others == {"IntegerLinear", "IntegerConv"}


def test_a_tensor_beyond_one_buffer_is_refused_or_ends_the_run(device, model_file):
    model = model_file("g (float[1000000,1] a, float[1,1000000] b) => (y) { y = Add(a, b) }")
    assert '(Add): "y" takes 3814697.3 MiB, and the device allows at most' in device.run(model, status=1).stderr
    model = model_file("g (float[n,1] a) => (y) { b = Transpose(a) y = Add(a, b) }")
    np.save(model.with_suffix(".npy"), normal(1_000_000, 1))
    assert "out of device memory" in device.run(model, "-i", f"a={model.with_suffix('.npy')}", status=1).stderr


def test_any_number_of_inputs_is_joined(device, tmp_path):
    dice = Dice(2)
    trials = [Trial(name, [dice.tensor(dice.pick(1, 3), 5) for _ in range(130)]) for name in ("Mean", "Max")]
    device.assert_trials_like_reference(
        tmp_path, [*trials, Trial("Min", [np.array([-(2**40) * n]) for n in range(40)])]
    )


def test_an_operator_without_a_kernel_is_decomposed(device, model_file, tmp_path):
    (tmp_path / "only.yaml").write_text("operators: [twice.yaml]")
    (tmp_path / "twice.yaml").write_text(
        "{domain: vendor, name: Twice, inputs: {x: 'T[...]'}, outputs: {y: 'T[...]'}, body: 'y = Add(x, x)'}"
    )
    model = model_file("g (float[2] x) => (y) { y = vendor.Twice(x) }")
    assert device.result(model, "--pipeline", tmp_path / "only.yaml", "-i", "x=1,2") == [2, 4]
