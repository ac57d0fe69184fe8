import onnx
import pytest

from command import ROOT, fixture_plugin, onnxray, onnxray_json, refusal
from text_model import parse_model

LYING = ["--plugin", fixture_plugin("lying")]


def calling(operator):
    return f"main (float[n] X) => (float[] Y) {{ a = Neg(X) [suspect] b = lying.{operator}(a) Y = Neg(b) }}"


def test_the_five_analyses_hold():
    found = onnxray_json("verify", ROOT / "examples/five_analyses/model.onnx")
    assert found["faults"] == []
    assert len(found["runs"]) == 3
    assert found["checks"]["inplace"] == 3 * 2
    assert found["checks"]["constants"] == 3 * 2


def test_sizes_differ_and_meet_the_requirements(model_file):
    path = model_file("""main (float[n] X, float[m] Z) => (float[] Y) <int64[2] to = {-1, 7}> {
        a = Reshape(X, to)
        b = Concat <axis = 0> (X, X)
        Y = Add(b, Z) }""")
    runs = onnxray_json("verify", path, "--dim", "m=2:", "--runs", 6)["runs"]
    assert len(runs) == 6
    assert "X: float[7], Z: float[14]" in runs
    assert len(set(runs)) > 1


def test_an_honest_plugin_passes(model_file):
    assert "all hold" in onnxray("verify", model_file(calling("Honest")), *LYING).stdout


@pytest.mark.parametrize(
    ("operator", "complaint"),
    [
        ("InPlace", "said to run in place over input 0"),
        ("View", "said to be a view"),
        ("TooShort", 'writes past the end of "b"'),
        ("TooLong", "unwritten"),
        ("OtherShape", "the kernel gave float[77]"),
        ("OnlySymbols", 'says that "b" is float[2*n]'),
        ("Counts", "said to be deterministic"),
        ("Scribbles", "writes to an input"),
    ],
)
def test_a_plugin_that_lies_is_caught(model_file, operator, complaint):
    first = refusal("verify", model_file(calling(operator)), *LYING).splitlines()[0]
    assert '"suspect"' in first
    assert complaint in first


def test_a_lie_inside_a_loop_is_caught(model_file):
    path = model_file("""main (float[n] X) => (float[] Y) <int64 twice = {2}> {
        Y = Loop <body = b (int64 i, bool go) => (bool on, float[] row) {
            on = Identity(go)
            [suspect] row = lying.TooLong(X) }> (twice, "") }""")
    assert "unwritten" in refusal("verify", path, *LYING)


CHAIN = """main (float[n, n] X) => (float[n, n] Y) {
    a = Neg(X)
    v = Identity(a)
    b = Relu(a)
    c = MatMul(b, b)
    Y = Add(c, v) }"""


@pytest.mark.parametrize(
    ("index", "key", "value", "complaint"),
    [
        (2, "release_after", "v", 'releases "v" here, but node 4'),
        (4, "release_after", "Y", "its graph returns it"),
        (0, "release_after", "nothing", "no such value"),
        (2, "inplace_reuse", "0:0:equal", 'overwrites "v" here'),
        (3, "inplace_reuse", "0:0:equal", "its operator does not allow that"),
        (0, "inplace_reuse", "0:0:equal", "the caller's"),
        (0, "inplace_reuse", "0:3:equal", "does not fit the node"),
        (0, "constant", "1", "is constant, but it has changed"),
    ],
)
def test_false_annotations_in_the_file_are_caught(model_file, index, key, value, complaint):
    model = parse_model(CHAIN)
    model.graph.node[index].metadata_props.add(key=f"onnx_light.{key}", value=value)
    message = refusal("verify", model_file(model))
    assert f"node {index} " in message
    assert "the file" in message
    assert complaint in message


def test_a_false_shape_in_the_file_is_caught(model_file):
    model = parse_model(CHAIN)
    model.graph.value_info.append(onnx.helper.make_tensor_value_info("c", onnx.TensorProto.FLOAT, ["n", "2*n - 1"]))
    assert 'the file says that "c" is float[n, 2*n - 1]' in refusal("verify", model_file(model))


def test_an_annotated_file_is_run_at_the_sizes_that_it_assumes(model_file):
    path = model_file(CHAIN)
    onnxray("analyze", path, "-o", path, "--dim", "n=5")
    assert onnxray_json("verify", path)["runs"] == ["X: float[5, 5]"] * 3


def test_a_model_that_refuses_random_data_asks_for_some(model_file):
    path = model_file("main (float[91] X, int64[2] to) => (float[] Y) { Y = Reshape <allowzero = 1> (X, to) }")
    assert "--inputs" in refusal("verify", path)
    assert "all hold" in onnxray("verify", path, "-i", "to=7,13").stdout


def test_a_declared_output_shape_that_data_decides_is_held_against_given_data_only(model_file):
    path = model_file("main (float[2] X, int64[1] times) => (float[18] Y) { Y = Tile(X, times) }")
    assert "fewer runs" in onnxray("verify", path, "-i", "X=1,2", "-i", "times=9").stderr
    assert 'says that "Y" is float[18], but it is float[4]' in refusal("verify", path, "-i", "X=1,2", "-i", "times=2")
