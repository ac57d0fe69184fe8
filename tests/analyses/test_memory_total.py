"""What a plan's total counts, what it says it leaves out, and that --fit rests on a complete one."""

import sys

import numpy as np
import pytest

from command import ONNXRAY, SANITIZED, onnxray, onnxray_json, refusal, run_program
from text_model import parse_model

MIB = 2**20
FRAMES = """g (float[n] durations) => (audio) <float zero = {0}, float one = {1}> {
    length = ReduceSum <keepdims = 0> (durations)
    [frames] times = Range(zero, length, one)
    audio = Exp(times)
}"""
IN_BRANCH = """g (float[n] x, int64[1] size, bool grows) => (y) {
    y = If(grows) <then_branch = t () => (p) { wide = ConstantOfShape(size) p = ReduceSum(wide) },
                   else_branch = e () => (q) { q = ReduceSum(x) }>
}"""
CALL = """<ir_version: 10, opset_import: ["" : 21, "local" : 1]>
g (float[n, 1] x) => (y) { y = local.Spread(x) }
<domain: "local", opset_import: ["" : 21]>
Spread (u) => (w) { row = Transpose(u) pairs = MatMul(u, row) w = MatMul(pairs, u) }"""


def test_a_total_names_the_size_that_it_lacks_and_takes_a_bound(model_file):
    words = ["plan", model_file(FRAMES), "--dim", "n=4"]
    plan = onnxray_json(*words)
    (size,) = plan["open_sizes"]
    assert not plan["is_complete"] and plan["uncounted"] == ["times", "audio"] and '"frames"' in size["place"]
    assert f"--dim {size['name']}=" in plan["left_out"][0] and size["name"] in onnxray(*words).stdout

    for most in [1000, 2**30]:
        bounded = onnxray_json(*words, "--dim", f"{size['name']}=0:{most}")
        assert bounded["is_complete"] and bounded["dynamic"] == bounded["open_sizes"] == []
        assert bounded["buffers"]["audio"]["bytes"] == 4 * most <= bounded["total_bytes"]


def test_fit_refuses_until_every_size_has_a_bound(model_file):
    words = ["plan", model_file(FRAMES), "--budget", "1MiB"]
    name = onnxray_json(*words[:2])["open_sizes"][0]["name"]
    assert f"--dim {name}=" in refusal(*words, "--fit", "n")
    few, many = (onnxray_json(*words, "--fit", "n", "--dim", f"{name}=0:{most}") for most in (100, 20_000))
    assert 0 < many["fit"]["size"] < few["fit"]["size"] and many["total_bytes"] <= MIB

    longest = onnxray_json(*words, "--fit", name, "--dim", "n=4")
    assert longest["buffers"]["audio"]["bytes"] == 4 * longest["fit"]["size"]
    assert longest["total_bytes"] <= MIB < longest["fit"]["next_total_bytes"]


def test_a_tensor_in_a_branch_counts_if_the_branch_may_run(model_file):
    words = ["plan", model_file(IN_BRANCH), "--fit", "n", "--budget", "1MiB"]
    assert "ConstantOfShape" in refusal(*words)
    assert onnxray_json(*words, "--value", "grows=false")["is_complete"]
    assert onnxray_json(*words, "--value", "size=1000")["outside_bytes"] >= 4000


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        ("g (float[n] x) => (y) { y = Cast <to = 8> (x) }", "string"),
        ("g (float[n] x, float[] any) => (y) { y = Add(x, any) }", "--shape"),
        ("g (float[n] x) => (y) { y = my.Op(x) }", "onnxray why"),
    ],
)
def test_fit_refuses_a_tensor_that_has_no_size(model_file, model, cause):
    assert cause in refusal("plan", model_file(model), "--fit", "n", "--budget", "1MiB")


def test_the_tensors_inside_a_function_count(model_file, tmp_path):
    words = ["plan", model_file(CALL), "--dim", "n=1000"]
    plan = onnxray_json(*words)
    assert plan["is_complete"] and plan["total_bytes"] >= 4 * 1000 * 1000 > plan["arena_bytes"]
    (tmp_path / "alone.yaml").write_text('passes: [memory: {backend: ""}]')
    alone = onnxray_json(*words, "--pipeline", tmp_path / "alone.yaml")
    assert not alone["is_complete"] and alone["session_bytes"] is None
    assert "functions" in alone["left_out"][0] and "repacked" in alone["left_out"][1]


def test_an_unknown_backend_is_refused(model_file, tmp_path):
    (tmp_path / "typo.yaml").write_text("passes: [memory: {backend: cpuu}]")
    assert 'did you mean "cpu"' in refusal("plan", model_file(CALL), "--pipeline", tmp_path / "typo.yaml")


def test_computed_constants_stay_for_the_next_run(model_file):
    path = model_file("""g (float[256] x) => (y) <int64[1] size = {256}> {
        first = ConstantOfShape(size) a = Add(x, first) second = ConstantOfShape(size) y = Mul(a, second) }""")
    assert onnxray_json("plan", path)["outside_bytes"] == 2 * 4 * 256


def with_weights(text, **shapes):
    draw = np.random.default_rng(0).standard_normal
    return parse_model(text, **{name: draw(shape, np.float32) / 50 for name, shape in shapes.items()})


def convolutions():
    layers = " ".join(f"c{i} = Conv <pads = [1, 1, 1, 1]> (x{i}, w{i}) x{i + 1} = Relu(c{i})" for i in range(8))
    text = f"g (float[1, 256, 16, 16] x0) => (x8) {{ {layers} }}"
    return with_weights(text, **{f"w{i}": (256, 256, 3, 3) for i in range(8)})


def shared_layers():
    layers = " ".join(f"p{i} = MatMul(x{i}, w) x{i + 1} = Tanh(p{i})" for i in range(16))
    return with_weights(f"g (float[4, 1024] x0) => (x16) {{ {layers} }}", w=(1024, 1024))


def recurrence():
    text = "g (float[2, 1, 1024] x) => (y) { y = LSTM <hidden_size = 768> (x, w, r) }"
    return with_weights(text, w=(1, 3072, 1024), r=(1, 3072, 768))


def attention():
    return "g (float[256, 256, 64] x) => (y) { y = com.microsoft.MultiHeadAttention <num_heads = 8> (x, x, x) }"


def attention_with_scores():
    return """g (float[1, 1024, 64] x) => (y, scores) {
        y, k, v, scores = com.microsoft.MultiHeadAttention <num_heads = 8> (x, x, x) }"""


def resident_bytes(path):
    """A child's peak starts at its parent's, so a small Python stands between."""
    script = "import os, sys; print(os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)[2].ru_maxrss)"
    printed = run_program(sys.executable, "-S", "-c", script, ONNXRAY, "run", path, "--threads", "1", "--seed", "1")
    return int(printed.split()[-1]) * 1024


@pytest.mark.skipif(SANITIZED, reason="a sanitizer takes memory of its own")
@pytest.mark.parametrize("make_model", [convolutions, shared_layers, recurrence, attention, attention_with_scores])
def test_the_total_is_near_the_memory_of_a_session(model_file, make_model):
    process = resident_bytes(model_file("g (float[1] x) => (y) { y = Neg(x) }"))
    path = model_file(make_model())
    assert 0.7 < onnxray_json("plan", path)["total_bytes"] / (resident_bytes(path) - process) < 1.5
