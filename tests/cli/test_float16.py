"""`prepare --float16`. The expected results are those of the original in ONNX Runtime."""

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, numpy_helper
from onnx.reference import ReferenceEvaluator

from command import onnxray, onnxray_json, refusal
from text_model import graphs, parse_model

RANDOM = np.random.default_rng(0)
X = RANDOM.standard_normal((3, 16)).astype(np.float32)


def with_weights(body, inputs="", output="float[n, 16] y"):
    """`w` and `v` are matrices of 16 by 16."""
    w, v = RANDOM.standard_normal((2, 16, 16)).astype(np.float32) / 4
    return parse_model(f"g (float[n, 16] x{inputs}) => ({output}) {body}", w=w, v=v)


@pytest.fixture
def words(model_file, tmp_path):
    def make(model, **feeds):
        np.savez(tmp_path / "data.npz", **feeds)
        data = ["--inputs", tmp_path / "data.npz"] if feeds else []
        return "prepare", model_file(model), "--float16", *data, "-o", tmp_path / "out.onnx"

    return make


@pytest.fixture
def converted(words):
    def prepare(model, *more, **feeds):
        onnxray(*(command := words(model, **feeds)), *more)
        onnx.checker.check_model(str(command[-1]), full_check=True)
        return onnx.load(command[-1])

    return prepare


def narrow_ops(model):
    """The operators, but for Cast, that give float16."""
    names = {
        value.name
        for graph in graphs(model.graph)
        for value in graph.value_info
        if value.type.tensor_type.elem_type == TensorProto.FLOAT16
    }
    nodes = [node for graph in graphs(model.graph) for node in graph.node]
    return [node.op_type for node in nodes if node.op_type != "Cast" and node.output[0] in names]


def casts(model):
    return sum(node.op_type == "Cast" for node in model.graph.node)


def weight_types(model):
    return {tensor.data_type for tensor in model.graph.initializer if list(tensor.dims) == [16, 16]}


def run(model, **feeds):
    return onnxruntime.InferenceSession(model.SerializeToString()).run(None, feeds)[0]


def assert_close(new, old, **feeds):
    expected = run(old, **feeds)
    np.testing.assert_allclose(run(new, **feeds), expected, atol=0.01 * np.abs(expected).max(), strict=True)


LAYERS = "{ a = MatMul(x, w)  b = Relu(a)  y = MatMul(b, v) }"


def test_layers_are_converted_between_two_casts(converted):
    new = converted(old := with_weights(LAYERS), "--verify", x=X)
    assert (narrow_ops(new), casts(new), weight_types(new)) == (["MatMul", "Relu", "MatMul"], 2, {TensorProto.FLOAT16})
    assert_close(new, old, x=X)


def test_the_error_on_the_data_is_reported(words):
    model = with_weights("{ y = MatMul(x, w) }")
    w = numpy_helper.to_array(model.graph.initializer[0])
    rounded = (X.astype(np.float16).astype(float) @ w.astype(np.float16).astype(float)).astype(np.float16)
    expected = np.abs(rounded - X @ w).max() / np.abs(X @ w).max()
    assert onnxray_json(*words(model, x=X))["float16_error"] == pytest.approx(expected, rel=0.06)
    assert "float16 changes an output by up to 0.000" in onnxray(*words(model, x=X)).stdout


def test_without_data_only_weights_and_proved_values_are_converted(converted):
    new = converted(old := with_weights(LAYERS))
    assert (narrow_ops(new), weight_types(new)) == ([], {TensorProto.FLOAT16})
    assert_close(new, old, x=X * 1e6)
    assert narrow_ops(converted(old, "--range", "x=-4:4")) == ["MatMul", "Relu", "MatMul"]


def test_what_overflows_stays_float32(converted):
    old = with_weights("{ a = MatMul(x, w)  b = Mul(a, a)  d = Mul(b, b)  e = Tanh(d)  y = MatMul(e, v) }")
    new = converted(old, x=X * 20)
    assert narrow_ops(new) == ["MatMul", "Mul", "MatMul"]
    assert_close(new, old, x=X * 20)


def test_a_mask_that_the_data_does_not_use_stays_finite(converted):
    old = with_weights(
        """<float low = {-3.4e38}, float zero = {0}> {
        m = Where(keep, zero, low)  a = MatMul(x, w)  b = Add(a, m)  p = Softmax(b)  y = MatMul(p, v) }""",
        ", bool[n, 16] keep",
    )
    new = converted(old, x=X, keep=np.ones((3, 16), bool))
    assert narrow_ops(new) == ["MatMul", "MatMul"]
    assert_close(new, old, x=X, keep=np.arange(48).reshape(3, 16) > 20)


@pytest.mark.parametrize("masking", ["b = Where(keep, a, low)", "m = Where(keep, zero, low)  b = Add(a, m)"])
def test_a_mask_that_is_made_in_the_run_stays_finite(converted, masking):
    """ONNX Runtime would compute the Softmax in float32, so onnx's reference runs the result."""
    old = with_weights(
        f"""<float zero = {{0}}> {{ a = MatMul(x, w)  s = Shape(a)  low = ConstantOfShape<value = float[1] {{-1e9}}>(s)
        {masking}  p = Softmax(b)  y = MatMul(p, v) }}""",
        ", bool[n, 16] keep",
    )
    new = converted(old, x=X, keep=np.ones((3, 16), bool))
    assert narrow_ops(new) == ["MatMul", "MatMul"]
    feeds = {"x": X, "keep": np.zeros((3, 16), bool)}
    np.testing.assert_allclose(ReferenceEvaluator(new).run(None, feeds)[0], run(old, **feeds), atol=0.01)


@pytest.mark.parametrize(("op", "shape"), [("ScatterND", "1, 1"), ("ScatterElements", "1, 16")])
@pytest.mark.parametrize("reduction", ["none", "add"])
def test_a_scatter_that_reduces_stays_float32(converted, op, shape, reduction):
    old = with_weights(
        f"""<int64[1] first = {{0}}> {{ a = MatMul(x, w)  u = Gather(a, first)
        b = {op}<reduction = "{reduction}">(a, i, u)  c = Identity(b)  y = MatMul(c, v) }}""",
        f", int64[{shape}] i",
    )
    feeds = {"x": X, "i": np.ones(tuple(map(int, shape.split(","))), np.int64)}
    assert (op in narrow_ops(new := converted(old, **feeds))) == (reduction == "none")
    assert_close(new, old, **feeds)


def test_angles_keep_their_low_bits_at_later_positions(converted):
    old = with_weights(
        "<float rate = {0.7}> { f = Cast<to = 1>(p)  a = Mul(f, rate)  s = Sin(a)  b = Mul(x, s)  y = MatMul(b, w) }",
        ", int64[n, 1] p",
    )
    new = converted(old, "--range", "p=0:40000", x=X, p=np.array([[0], [1], [2]]))
    assert "MatMul" in narrow_ops(new)
    assert_close(new, old, x=X, p=np.array([[9001], [20003], [30007]]))


def test_small_numbers_in_front_of_a_logarithm_stay(converted):
    old = with_weights("{ a = MatMul(x, w)  p = Softmax(a)  l = Log(p)  y = MatMul(l, v) }")
    assert "Softmax" not in narrow_ops(new := converted(old, x=X))
    assert_close(new, old, x=X * 8)


def test_a_small_epsilon_stays(converted):
    old = with_weights(
        "<float e = {1e-12}> { a = MatMul(x, w)  m = Abs(a)  d = Add(m, e)  q = Div(a, d)  y = MatMul(q, v) }"
    )
    assert np.array_equal(run(converted(old, x=X), x=0 * X), 0 * X)


def test_a_node_stays_float32_where_that_saves_casts(converted):
    model = with_weights("{ a = Add(x, p)  b = Add(a, q)  y = MatMul(b, w) }", ", float[n, 16] p, float[n, 16] q")
    new = converted(model, x=X, p=X, q=X)
    assert (narrow_ops(new), casts(new)) == (["MatMul"], 2)


def test_rounding_stays_away_from_discontinuities_unless_that_is_allowed(words, converted, tmp_path):
    model = with_weights("{ a = MatMul(x, w)  b = MatMul(a, v)  y = ArgMax<axis = 1>(b) }", output="int64[n, 1] y")
    assert "behind_layers" in onnxray(*words(model, x=X)).stderr
    assert weight_types(converted(model, x=X)) == {TensorProto.FLOAT}
    (pipeline := tmp_path / "p.yaml").write_text("passes: [float16: {behind_layers: true}, declare_shapes]")
    onnxray(*(command := [word for word in words(model, x=X) if word != "--float16"]), "--pipeline", pipeline)
    assert narrow_ops(onnx.load(command[-1])) == ["MatMul"]


def test_branches_are_converted_and_one_that_did_not_run_is_not_trusted(converted):
    old = with_weights(
        """{ y = If(c) <then_branch = t () => (float[n, 16] a) { a = MatMul(x, w) },
                        else_branch = e () => (float[n, 16] b) { h = MatMul(x, v)  b = MatMul(h, w) }> }""",
        ", bool c",
    )
    new = converted(old, x=X, c=np.array(True))
    assert (narrow_ops(new), weight_types(new)) == (["MatMul"], {TensorProto.FLOAT16})
    for c in (True, False):
        assert_close(new, old, x=X, c=np.array(c))


def test_a_large_error_is_refused_and_leaves_the_output(words):
    model = with_weights(
        "<float c = {2000}> { s = Add(x, c)  a = MatMul(s, w)  t = Sub(s, x)  b = MatMul(t, w)  y = Sub(a, b) }"
    )
    command = words(model, x=X)
    command[-1].write_text("before")
    assert 'output "y" is off by' in refusal(*command)
    assert command[-1].read_text() == "before"
    onnxray(*command, "--tolerance", "10")


def test_a_pipeline_names_its_data_from_its_own_folder(model_file, tmp_path):
    (tmp_path / "data").mkdir()
    onnx.save_tensor(numpy_helper.from_array(X, "x"), tmp_path / "data/input_0.pb")
    (pipeline := tmp_path / "p.yaml").write_text("passes: [float16: {inputs: data}]")
    model = model_file(with_weights(LAYERS))
    assert (
        0 < onnxray_json("prepare", model, "--pipeline", pipeline, "-o", tmp_path / "out.onnx")["float16_error"] < 0.01
    )


def test_bad_data_and_flags(words):
    model = with_weights(LAYERS)
    assert '"x"' in refusal(*words(model, x=X[:, :5]))
    assert '"z"' in refusal(*words(model), "--range", "z=0:1")
    onnxray(*[word for word in words(model) if word != "--float16"], "--range", "x=0:1", status=2)
