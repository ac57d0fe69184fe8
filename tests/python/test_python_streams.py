import numpy as np
import onnxruntime
import pytest

import onnxray
from text_model import parse_model

HEADS = "q = Reshape(x, split) h = Transpose <perm = [0, 2, 1, 3]> (q)"
SPELLED_OUT = """{K} = Concat <axis = 2> (PK, h) n = Neg(h) {V} = Concat <axis = -2> (PV, n)
    t = Transpose <perm = [0, 1, 3, 2]> ({K}) s = MatMul(h, t) w = Softmax(s) {y} = MatMul(w, {V})"""
LAYERS = {
    "spelled out": HEADS + SPELLED_OUT.format(K="K", V="V", y="y"),
    "in a branch": HEADS
    + f"""y, K, V = If <then_branch = a () => (y1, k1, v1) {{ {SPELLED_OUT.format(K="k1", V="v1", y="y1")} }},
        else_branch = b () => (y2, k2, v2) {{ y2 = Neg(h) k2 = Identity(h) v2 = Neg(h) }}> (cached)""",
    "Attention": HEADS + "n = Neg(h) y, K, V = Attention <is_causal = 1> (h, h, n, , PK, PV)",
    "MultiHeadAttention": """n = Neg(x)
        y, K, V = com.microsoft.MultiHeadAttention <num_heads = 2> (x, x, n, , , , PK, PV)""",
    "GroupQueryAttention": """n = Neg(x)
        y, K, V = com.microsoft.GroupQueryAttention <num_heads = 2, kv_num_heads = 2> (x, x, n, PK, PV, last, total)""",
}


def decoder(layer):
    return parse_model(
        f"""g (float[1, n, 32] x, float[1, 2, past, 16] PK, float[1, 2, past, 16] PV, bool cached, int32[1] last,
               int32 total) => (y, K, V) <int64[4] split = {{0, 0, 2, 16}}> {{ {LAYERS[layer]} }}""",
        23,
    )


def step(random, past, count):
    return {
        "x": random.standard_normal((1, count, 32), np.float32),
        "cached": np.array(past > 0),
        "last": np.int32([past + count - 1]),
        "total": np.array(past + count, np.int32),
    }


@pytest.mark.parametrize("layer", LAYERS)
@pytest.mark.parametrize("backend", ["cpu", "reference"])
def test_a_token_loop_gives_the_results_of_onnx_runtime(layer, backend):
    model, random = decoder(layer), np.random.default_rng(0)
    theirs = onnxruntime.InferenceSession(model.SerializeToString())
    stream = onnxray.Session(model, backend=backend).stream()
    assert stream.links == {"PK": "K", "PV": "V"}
    keys = values = np.zeros((1, 2, 0, 16), np.float32)
    for count in [5, 1, 1, 1, 6, 1]:
        inputs = step(random, keys.shape[2], count)
        y, keys, values = theirs.run(None, {**inputs, "PK": keys, "PV": values})
        outputs = stream.run(inputs)
        assert list(outputs) == ["y"]
        np.testing.assert_allclose(outputs["y"], y, atol=1e-5)
    np.testing.assert_array_equal(stream.state["PV"], values)


def test_a_step_that_writes_over_the_past_leaves_a_fork_alone():
    random = np.random.default_rng(0)
    stream = onnxray.Session(decoder("GroupQueryAttention")).stream()
    stream.run(step(random, 0, 4))
    fork, before = stream.fork(), stream.state["PK"]
    rewinding = {**step(random, 4, 1), "last": np.int32([2])}
    stream.run(rewinding)
    np.testing.assert_array_equal(stream.state["PK"][0, :, 2], rewinding["x"].reshape(2, 16))
    np.testing.assert_array_equal(fork.state["PK"], before)


def test_state_is_kept_by_name_and_survives_a_failed_call():
    model = parse_model("g (float[n] x, float[n] sum) => (y, next) { next = Add(x, sum) y = Neg(next) }")
    stream = onnxray.Session(model).stream({"sum": "next"})
    stream.run({"x": [1, 2]})
    with pytest.raises(onnxray.Error, match='"n" 2'):
        stream.run({"x": [1, 2, 3]})
    stream.state["sum"][:] = 9
    assert stream.run({"x": [1, 2]})["y"].tolist() == [-2, -4]
    stream.reset()
    assert stream.run({"x": [5]})["y"].tolist() == [-5]


def test_a_session_gives_the_outputs_that_are_wanted():
    session = onnxray.Session(decoder("spelled out"), outputs=["h", "K"])
    inputs = {**step(np.random.default_rng(0), 0, 1), **dict.fromkeys(["PK", "PV"], np.ones((1, 2, 3, 16), np.float32))}
    assert list(session.run(inputs)) == list(session.outputs) == ["h", "K"]
    assert {time.op_type for time in session.time_operators(inputs, 1)} == {"Reshape", "Transpose", "Concat"}
