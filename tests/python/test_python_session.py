import gc
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper

import onnxray
from sample_models import PATCHES, SCALED_LINEAR
from text_model import parse_model

RELU = parse_model("g (float[n] X) => (Y) { Y = Relu(X) }")
each_backend = pytest.mark.parametrize("backend", onnxray.Registry().backends)


def identity(type_text):
    return onnxray.Session(parse_model(f"g ({type_text} X) => (Y) {{ Y = Identity(X) }}", 25), backend="reference")


@each_backend
def test_relu(backend):
    session = onnxray.Session.from_bytes(RELU.SerializeToString(), backend=backend)
    assert session.backend == backend
    for given in ([-1, 2], np.array([-1, 2], np.float32)):
        np.testing.assert_array_equal(session.run({"X": given})["Y"], np.array([0, 2], np.float32), strict=True)
    assert session.run({"X": []})["Y"].shape == (0,)


@each_backend
def test_threads_share_a_session(backend):
    model = parse_model(PATCHES)
    session, peer = onnxray.Session(model, backend=backend), onnxruntime.InferenceSession(model.SerializeToString())
    inputs = [{"X": np.random.default_rng(i).standard_normal((1 + i % 3, 8, 6), np.float32)} for i in range(24)]
    with ThreadPoolExecutor(4) as pool:
        for given, outputs in zip(inputs, pool.map(session.run, inputs), strict=True):
            np.testing.assert_allclose(outputs["Y"], peer.run(None, given)[0], atol=1e-5)


def test_the_gil_is_released_during_a_run():
    session = onnxray.Session(RELU, backend="reference")
    inputs = {"X": np.ones(1 << 16, np.float32)}
    session.run(inputs)
    go, seen = threading.Event(), []
    other = threading.Thread(target=lambda: go.wait() and seen.append(True))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # The other thread now runs only if this one lets go.
    try:
        other.start()
        go.set()
        assert any(session.run(inputs) and seen for _ in range(2000))
    finally:
        sys.setswitchinterval(interval)
        other.join()


def test_a_dense_input_is_read_in_place(registry):
    given = np.zeros(3, np.float32)

    def change_the_input(node):
        given[:] = 7
        return node.inputs[0]

    registry.add_operator(
        "my", "Op", shape=lambda node: node.set_output(0, node.input(0).type), kernel=change_the_input
    )
    model = parse_model("g (float[3] X) => (Y) { zeros = my.Op(X) Y = Add(zeros, X) }")
    assert onnxray.Session(model, backend="reference", registry=registry).run({"X": given})["Y"].tolist() == [7, 7, 7]


def test_outputs_outlive_the_session_and_share_nothing():
    session, given = identity("float[n]"), np.arange(4, dtype=np.float32)
    first = session.run({"X": given})["Y"]
    session.run({"X": given + 1})["Y"][:] = -1
    del session
    gc.collect()
    assert first.tolist() == [0, 1, 2, 3] and not np.shares_memory(first, given)
    assert sys.getrefcount(given) == 2


def test_any_layout():
    session, numbers = identity("float[a, b]"), np.arange(12, dtype=np.float32).reshape(3, 4)
    misaligned = np.frombuffer(b"\0" + numbers.tobytes(), np.float32, offset=1).reshape(3, 4)
    repeated = np.broadcast_to(numbers[0], (2, 4))
    for given in (
        numbers.T,
        numbers[::-1, ::2],
        numbers[:, :1],
        numbers[:0],
        numbers.astype(">f4"),
        misaligned,
        repeated,
    ):
        np.testing.assert_array_equal(session.run({"X": given})["Y"], given)
    assert identity("float").run({"X": np.float32(2)})["Y"].shape == ()


@pytest.mark.parametrize("number", sorted(set(TensorProto.DataType.values()) - {0, TensorProto.STRING}))
def test_each_element_type_is_laid_out_as_in_onnx(number):
    name = TensorProto.DataType.Name(number).lower()
    given = np.array([1, 0.5, 1, -1 if name.startswith("int") else 2, 1]).astype(
        helper.tensor_dtype_to_np_dtype(number)
    )
    model = parse_model(f"g ({name}[5] X) => (Y, Z) {{ Y = Identity(X) Z = Identity(W) }}", 25, W=given)
    for output in onnxray.Session(model, backend="reference").run({"X": given}).values():
        assert output.dtype == given.dtype and output.tolist() == given.tolist()
    assert onnxray.Type.tensor(given.dtype) == onnxray.Type.tensor(number) == onnxray.Type.tensor(name)


def test_strings_sequences_optionals_and_maps():
    assert identity("string[n]").run({"X": ["é\0", b"\xff", ""]})["Y"].tolist() == ["é\0", "\udcff", ""]
    assert identity("string[n]").run({"X": np.array(["a", "bc"])})["Y"].tolist() == ["a", "bc"]
    assert [item.tolist() for item in identity("seq(int32[n])").run({"X": [[1], [2, 3]]})["Y"]] == [[1], [2, 3]]
    optional = identity("optional(float[n])")
    assert optional.run({"X": None})["Y"] is None and optional.run({"X": [1]})["Y"].tolist() == [1]
    model = parse_model("""g (map(string, float) X) => (Y) {
      row = ai.onnx.ml.DictVectorizer <string_vocabulary = ["a", "b"]> (X)
      Y = ai.onnx.ml.ZipMap <classlabels_int64s = [5, 6]> (row)
    }""")
    assert onnxray.Session(model).run({"X": {"b": 2}})["Y"] == [{5: 0, 6: 2}]


def test_lists_keep_their_integers_exactly():
    assert identity("uint64[n]").run({"X": [2**64 - 1, 1]})["Y"].tolist() == [2**64 - 1, 1]
    assert identity("int64[n]").run({"X": [2**63 - 1, 2.0]})["Y"].tolist() == [2**63 - 1, 2]
    assert identity("bool[n]").run({"X": [True, 0]})["Y"].tolist() == [True, False]


@pytest.mark.parametrize(
    ("type_text", "given", "message"),
    [
        ("float[n]", np.zeros(2), r"takes float\[n\], but got double\[2\]"),
        ("float[n]", [[1]], r"but got float\[1, 1\]"),
        ("float[n]", [[1], [2, 3]], "inhomogeneous"),
        ("float[n]", ["1"], "must be numbers"),
        ("float[n]", np.zeros(2, "datetime64[s]"), "no element type"),
        ("float[n]", None, "missing"),
        ("int64[n]", [1.5], "1.5 is no int64"),
        ("int64[n]", [float("nan")], "(?i:nan)"),
        ("uint8[n]", [256], "256"),
        ("uint64[n]", [-1], "-1"),
        ("string[n]", [1], "str or bytes"),
    ],
)
def test_data_that_does_not_fit(type_text, given, message):
    with pytest.raises(onnxray.Error, match=f'^input "X": .*{message}'):
        identity(type_text).run({"X": given})


def test_mistakes_in_a_call():
    with pytest.raises(onnxray.Error, match='did you mean "X"'):
        onnxray.Session(RELU).run({"x": [1]})
    with pytest.raises(TypeError, match="by name: X"):
        onnxray.Session(RELU).run([1])
    with pytest.raises(TypeError, match="unknown option 'thread'"):
        onnxray.Session(RELU, thread=1)
    with pytest.raises(onnxray.Error, match='"gpu" is not installed'):
        onnxray.Session(RELU, backend="gpu")


def test_precision_has_the_spelling_of_the_command_too():
    outputs = [onnxray.Session(RELU, backend="opencl", precision=name).run({"X": [0.1]}) for name in ("fp16", np.half)]
    assert outputs[0]["Y"].tolist() == outputs[1]["Y"].tolist() == [float(np.half(0.1))]


def test_check_lists_what_a_session_refuses():
    assert onnxray.check(RELU) == []
    (refusal,) = onnxray.check(SCALED_LINEAR, backend="reference")
    assert "ScaledLinear" in refusal.place
    with pytest.raises(onnxray.Error, match="ScaledLinear"):
        onnxray.Session(SCALED_LINEAR)


def test_a_file_that_changes_under_a_session(tmp_path):
    model = parse_model("g (float[1] X) => (Y) { Y = Add(X, W) }", W=np.ones(1 << 17, np.float32))
    path = tmp_path / "model.onnx"
    onnx.save(model, path)
    first = onnxray.Session.from_path(path)
    onnxray.analyze(path).model.save(path)
    second = onnxray.Session.from_path(path, map_files=True)
    onnx.save(RELU, path)
    assert first.run({"X": [1]})["Y"].min() == 2
    with pytest.raises(onnxray.Error, match="overwritten"):
        second.run({"X": [1]})
