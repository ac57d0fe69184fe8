"""`prepare --free`. The expected results are numpy's, or those of the frozen model in ONNX Runtime, row by row."""

import re

import numpy as np
import onnx
import onnxruntime
import pytest

from command import onnxray, refusal
from text_model import parse_model, shapes

RANDOM = np.random.default_rng(0)


def run(path, **feeds):
    return onnxruntime.InferenceSession(str(path)).run(None, feeds)[0]


def data(*shape):
    return RANDOM.standard_normal(shape).astype(np.float32)


@pytest.fixture
def words(model_file, tmp_path):
    def make(text, *axes):
        flags = [word for axis in axes or ["x:0=n"] for word in ("--free", axis)]
        return "prepare", model_file(text), *flags, "-o", tmp_path / "out.onnx"

    return make


@pytest.fixture
def freed(words):
    def prepare(text, *axes):
        command = words(text, *axes)
        onnxray(*command)
        onnx.checker.check_model(str(command[-1]), full_check=True)
        return command[-1]

    return prepare


ROW_WISE = {
    "reshape": "<int64[3] s = {1, 2, 3}> { y = Reshape(x, s) }",
    "flattened rows": """<int64[2] s = {3, 2}, int64[2] t = {1, 6}, float[2, 2] w = {1, 2, 3, 4}> {
        a = Reshape(x, s)  b = MatMul(a, w)  y = Reshape(b, t) }""",
    "class token": "<float[1, 2] c = {7, 8}> { y = Concat<axis = 1>(c, x) }",
    "constant for joined rows": """<int64[2] s = {3, 2}, int64[2] t = {1, 6}, float[3, 2] c = {1, 2, 3, 4, 5, 6}> {
        a = Reshape(x, s)  b = Add(a, c)  y = Reshape(b, t) }""",
    "constant for inner rows": """<int64[1] s = {6}, int64[2] t = {6, 1}, float[6] c = {1, 2, 3, 4, 5, 6}> {
        p = Transpose(x)  a = Reshape(p, s)  b = Add(a, c)  q = Reshape(b, t)  y = Transpose(q) }""",
    "expand": "<int64[1] a = {1}, int64[3] s = {1, 3, 6}> { u = Unsqueeze(x, a)  y = Expand(u, s) }",
    "resize": """<int64[4] t = {1, 3, 2, 1}, int64[4] v = {1, 3, 4, 2}> {
        a = Reshape(x, t)  y = Resize(a, , , v) }""",
    "folded mask indices": """<int64[1, 1, 6, 2] i = {0, 0, 0, 1, 0, 2, 0, 3, 0, 4, 0, 5}, int64[1] a = {1}> {
        g = GatherND(x, i)  u = Unsqueeze(x, a)  y = Mul(g, u) }""",
}


@pytest.mark.parametrize("body", ROW_WISE.values(), ids=ROW_WISE)
def test_each_row_is_computed_as_the_frozen_model_would(body, freed, model_file):
    text = "g (float[1, 6] x) => (float[] y) " + body
    frozen = onnx.load(model_file(text))
    frozen.graph.output[0].type.tensor_type.ClearField("shape")
    path, x = freed(frozen), data(5, 6)
    expected = np.concatenate([run(model_file(frozen), x=row[None]) for row in x])
    np.testing.assert_allclose(run(path, x=x), expected, rtol=1e-6)
    declared = shapes(onnx.load(path))
    assert (declared["x"], declared["y"][0]) == (["n", 6], "n")


@pytest.mark.parametrize(
    "gather",
    [
        "f = Flatten<axis = 2>(x)  i = Unsqueeze(r, front)  e = Gather(f, i)  g = Squeeze(e, last)",
        "b = Unsqueeze(r, around)  a = Sub(b, b)  i = Concat<axis = 3>(a, b)  g = GatherND(x, i)",
    ],
)
def test_a_mask_that_is_indexed_by_a_free_length(gather, freed):
    path = freed(f"""g (float[1, s] x) => (float[1, 1, s] y) <int64 zero = {{0}}, int64 one = {{1}},
        int64[2] front = {{0, 1}}, int64[1] last = {{3}}, int64[3] around = {{0, 1, 3}}, int64[1] second = {{1}}> {{
        h = Shape(x)  s = Gather(h, one)  r = Range(zero, s, one)  {gather}
        u = Unsqueeze(x, second)  y = Mul(g, u) }}""")
    x = data(3, 5)
    np.testing.assert_allclose(run(path, x=x), (x * x)[:, None])


def test_a_size_in_a_shape_is_told_from_an_equal_one_by_its_place(freed):
    path = freed("g (float[3, 6] x) => (float[3, 3, 2] y) <int64[3] s = {3, 3, 2}> { y = Reshape(x, s) }")
    x = data(5, 6)
    np.testing.assert_array_equal(run(path, x=x), x.reshape(5, 3, 2))


def test_a_constant_with_equal_rows_is_repeated(freed):
    path = freed(
        "g (float[3, 1] x) => (float[3, 3] y) <float[3, 2] c = {7, 8, 7, 8, 7, 8}> { y = Concat<axis = 1>(x, c) }"
    )
    x = data(4, 1)
    np.testing.assert_array_equal(run(path, x=x), np.hstack([x, np.tile([7, 8], (4, 1))]))


def test_height_and_width_pass_a_pooling_and_a_softmax_over_both(freed):
    text = """g (float[1, 1, 6, 10] x) => (float[1, 1, 3, 5] y) <int64[2] s = {1, 15}, int64[4] t = {1, 1, 3, 5}> {
        p = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(x)  a = Reshape(p, s)  b = Softmax(a)
        y = Reshape(b, t) }"""
    x = data(1, 1, 8, 4)
    powers = np.exp(x.reshape(1, 1, 4, 2, 2, 2).max((3, 5)))
    np.testing.assert_allclose(run(freed(text, "x:2=h", "x:-1=w"), x=x), powers / powers.sum(), rtol=1e-5)


def test_a_row_that_serves_all_rows_of_another_input_is_refused(words):
    assert "(Add): " in refusal(*words("g (float[1, 6] x, float[n, 6] z) => (float[n, 6] y) { y = Add(x, z) }"))


def test_a_size_that_prepare_has_bound_is_freed_again(model_file, words, tmp_path):
    text = "g (float[n, 6] x) => (float[n, 6] y) { y = Relu(x) }"
    onnxray("prepare", model_file(text), "--dim", "n=4", "-o", bound := tmp_path / "bound.onnx")
    onnxray(*(command := words(onnx.load(bound))))
    assert shapes(onnx.load(command[-1]))["y"] == ["n", 6]


UNDETERMINED = {
    "two axes of size 1": ("1, 6", "Reshape", "<int64[3] s = {1, 1, 6}> { y = Reshape(x, s) }"),
    "a transposition or none": ("1, 6", "Reshape", "<int64[2] s = {6, 1}> { y = Reshape(x, s) }"),
    "softmax over one": ("1, 6", "Softmax", "{ y = Softmax<axis = 0>(x) }"),
    "a triangle of one row": ("1, 6", "Trilu", "{ y = Trilu(x) }"),
    "each row with each": ("1, 6", "MatMul", "{ t = Transpose(x)  y = MatMul(x, t) }"),
    "first row or all": ("1, 6", "Slice", "<int64[1] a = {0}, int64[1] b = {1}> { y = Slice(x, a, b, a) }"),
    "row 0 or each": ("1, 6", "Gather", "<int64[1] i = {0}> { y = Gather(x, i) }"),
    "three rows or all": ("3, 6", "Slice", "<int64[1] a = {0}, int64[1] b = {3}> { y = Slice(x, a, b, a) }"),
    "third or last": ("3, 6", "Gather", "<int64 i = {2}> { y = Gather(x, i) }"),
    "positions": ("3, 1", "Add", "<float[3, 1] c = {0, 1, 2}> { y = Add(x, c) }"),
    "mean": ("3, 6", "Div", "<float c = {3}> { s = ReduceSum(x)  y = Div(s, c) }"),
    "folded mean": ("4, 6", "Mul", "<float c = {0.25}> { s = ReduceSum(x)  y = Mul(s, c) }"),
    "variance": ("5, 6", "Div", "<float c = {4}> { s = ReduceSumSquare(x)  y = Div(s, c) }"),
    "twice the size": ("7, 6", "Div", "<float c = {14}> { y = Div(x, c) }"),
    "half the size": ("14, 6", "Sub", "<float c = {7}> { y = Sub(x, c) }"),
    "a transposition behind the first axis": (
        "1, 6",
        "Reshape",
        """<int64[3] s = {1, 2, 3}, int64[4] t = {2, 1, 3, 1}> {
        a = Reshape(x, s)  b = Transpose<perm = [1, 0, 2]>(a)  y = Reshape(b, t) }""",
    ),
    "cut up": ("4, 6", "Reshape", "<int64[3] s = {2, 2, 6}> { y = Reshape(x, s) }"),
    "pairs or rows": ("3, 1", "Reshape", "<int64[2] s = {-1, 3}> { y = Reshape(x, s) }"),
    "joined or swapped": ("3, 6", "Reshape", "<int64[2] s = {6, 3}> { y = Reshape(x, s) }"),
    "as many columns as rows": ("3, 6", "TopK", "<int64[1] k = {3}> { y, i = TopK(x, k) }"),
    "square": ("3, 1", "Expand", "<int64[2] s = {3, 3}> { y = Expand(x, s) }"),
    "one copy": ("1, 6", "Tile", "<int64[2] s = {1, 1}> { y = Tile(x, s) }"),
    "no copy": ("5, 6", "Tile", "<int64[2] s = {1, 0}> { y = Tile(x, s) }"),
    "weights": ("2, 1", "MatMul", "<float[1, 2] w = {1, 2}> { y = MatMul(w, x) }"),
    "shared noise": ("1, 6", "RandomNormal", "{ r = RandomNormal<shape = [1, 6]>()  y = Add(x, r) }"),
    "folded shape": ("3, 6", "Constant", "{ y = Constant<value = float[1] {15}>() }"),
    "subgraph": (
        "3, 6",
        "If",
        """<bool c = {1}> { y = If(c) <then_branch = t () => (float[3, 6] a) { a = Relu(x) },
                                       else_branch = e () => (float[3, 6] b) { b = Neg(x) }> }""",
    ),
}


@pytest.mark.parametrize(("shape", "op", "body"), UNDETERMINED.values(), ids=UNDETERMINED)
def test_what_the_model_does_not_determine_is_refused(shape, op, body, words):
    assert f"({op}): " in refusal(*words(f"g (float[{shape}] x) => (float[] y) {body}"))


def test_an_opset_without_expand_is_refused_at_the_node_that_needs_it(words):
    text = "g (float[1, 2] x) => (float[1, 4] y) <float[1, 2] c = {7, 8}> { y = Concat<axis = 1>(c, x) }"
    assert '(Concat): repeating "c" takes an Expand' in refusal(*words(parse_model(text, 7)))


def test_an_adaptive_pooling_is_refused(words):
    text = "g (float[1, 1, 7] x) => (float[1, 1, 1] y) { y = AveragePool<kernel_shape = [7]>(x) }"
    assert "(AveragePool): its window" in refusal(*words(text, "x:2=n"))


def test_a_refusal_lists_every_node_and_leaves_the_output(words):
    command = words("""g (float[2, 1] x) => (float[1, 1] y, float[1, 1] z)
        <float[2, 1] c = {5, 6}, float[1, 2] w = {5, 6}> {
        a = Add(x, c)  b = Mul(a, c)  y = MatMul(w, b)  z = Gemm(w, x) }""")
    command[-1].write_text("before")
    message = refusal(*command)
    assert [op for op in ("Add", "Mul", "MatMul", "Gemm") if f"({op}): " not in message] == []
    assert command[-1].read_text() == "before"


def test_a_refusal_lists_the_nodes_behind_a_lost_size_and_no_others(words):
    text = """g (float[4, 4] x) => (float[4, 4] y) <int64[3] s = {2, 2, 4}, int64[2] t = {4, 4}, float n = {4},
        float[4] bias = {3, 5, 6, 7}, float[4, 1] positions = {3, 5, 6, 7}> {
        a = Reshape(x, s)  b = Max(a, bias)  d = Reshape(b, t)  e = Sub(d, x)  f = Add(e, positions)
        g = my.Mystery(f)  h = Neg(g)  i = Div(h, n)  j = Reshape(i, t)  y = Mul(j, positions) }"""
    named = re.findall(r"note: node .*?\((?:my\.)?(\w+)\): ", refusal(*words(text)))
    assert named == ["Reshape", "Add", "Mystery", "Div", "Mul"]


def test_an_area_is_suspect_in_another_input_too(words):
    text = "g (float[3, 7] x, float[5] z) => (float[5] y) <float c = {21}> { y = Div(z, c) }"
    assert "(Div): its number 21" in refusal(*words(text, "x:0=h", "x:1=w"))


def test_a_pipeline_can_say_that_numbers_are_fixed(model_file, tmp_path):
    model = model_file("g (float[2, 3] x) => (float[2, 3] y) <float c = {2}> { y = Mul(x, c) }")
    (pipeline := tmp_path / "free.yaml").write_text('passes: [free_sizes: {axes: {"x:0": n}, fixed_numbers: true}]')
    onnxray("prepare", model, "--pipeline", pipeline, "-o", out := tmp_path / "out.onnx")
    x = data(5, 3)
    np.testing.assert_array_equal(run(out, x=x), 2 * x)


@pytest.mark.parametrize(
    ("axes", "message"),
    [
        (["z:0=n"], 'there is no input "z"'),
        (["x:3=n"], "has no axis 3"),
        (["x:a=n"], "INPUT:AXIS"),
        (["x:2=n"], "free already"),
        (["x:0=7"], "no name"),
        (["x:0=n", "x:1=n"], "sizes 2 and 3"),
        (["x:0=n", "x:-3=m"], "twice"),
    ],
)
def test_bad_axes(axes, message, words):
    assert message in refusal(*words("g (float[2, 3, k] x) => (float[2, 3, k] y) { y = Relu(x) }", *axes))


def test_wrong_usage(words):
    text = "g (float[2] x) => (float[2] y) { y = Relu(x) }"
    onnxray(*words(text, "x=n"), status=2)
    assert "freed and bound" in refusal(*words(text), "--dim", "n=3")
