"""`prepare --target`: the result passes `check --target`, and gives the original's outputs in ONNX Runtime."""

import numpy as np
import onnx
import pytest
from preparing import ops, prepare, with_weights

from command import onnxray, refusal
from plain_runtime import open_session
from text_model import parse_model

BASIC = """operators: [Add, Sub, Mul, Div, Pow, Sqrt, Erf, Tanh, Sigmoid, Relu, MatMul, Conv, Softmax, ReduceMean,
    ReduceSum, Reshape, Transpose, Unsqueeze, Gather, Cast, Less, Greater, Equal, Not]"""
INT32 = """operators:
  Cast:
  Add, Mul, Gather, Less, Where: {require: "all(type(x) != 'int64' for x in inputs)"}
"""
RANK_4 = """require: ["all(rank(x) <= 4 for x in inputs + outputs)"]
operators: [Reshape, Transpose, Add, Relu, Softmax, MatMul, ReduceSum, Slice, Concat, Expand, Gather]
"""


def profile(folder, text):
    if ":" not in text:
        return text
    (folder / "target.yaml").write_text(text)
    return folder / "target.yaml"


def fitted(folder, model, target, *words, **options):
    result = prepare(folder, model, "--target", profile(folder, target), *words, **options)
    onnxray("check", folder / "out.onnx", "--target", profile(folder, target))
    return result


@pytest.mark.parametrize(
    "nodes",
    [
        "y = Gelu(x)",
        "y = LayerNormalization(x, w, w)",
        "y = InstanceNormalization(x, c, c)",
        "y = HardSwish(x)",
        "y = LogSoftmax <axis = 1> (x)",
        "y = Max(x, w)",
        "y = Sum(x, w, x)",
        "y = GlobalMaxPool(x)",
        "y = SpaceToDepth <blocksize = 2> (x)",
        "y = DepthToSpace <blocksize = 2> (x)",
        'y = DepthToSpace <blocksize = 2, mode = "CRD"> (x)',
        "y = Trilu(x)",
        "a, b = Split <axis = 3, num_outputs = 2> (x)  y = Sub(a, b)",
        "k = Constant <value_ints = [-1]> ()  e = Constant <value_ints = [-99]> ()  y = Slice(x, k, e, k, k)",
        "s = Constant <value_ints = [3, 1, 1, 1, 1]> ()  y = Expand(x, s)",
        "s = Constant <value_ints = [2, 1, 1, 3]> ()  y = Tile(x, s)",
        "i = Constant <value = int64[2, 2, 2] {0, 1, -1, 2, 7, -4, 3, 3}> ()  y = GatherND <batch_dims = 1> (x, i)",
        "k = Less(x, w)  y = Where(k, x, w)",
    ],
)
def test_what_wonnx_lacks_is_decomposed(tmp_path, nodes):
    model = with_weights(f"g (float[2, 8, 4, 6] x) => (y) {{ {nodes} }}", w=[6], c=[8])
    assert ops(fitted(tmp_path, model, "wonnx")) != ops(model)


def test_erf_is_as_exact_as_a_float(tmp_path):
    model = parse_model("g (float[n] x) => (y) { y = Erf(x) }")
    x = np.float32([*np.linspace(-6, 6, 4001), 1e-20, np.inf, -np.inf, np.nan])
    got, wanted = (open_session(one).run(None, {"x": x})[0] for one in (fitted(tmp_path, model, "wonnx"), model))
    np.testing.assert_allclose(got, wanted, rtol=1e-6)


def test_where_spreads_no_infinity(tmp_path):
    result = fitted(tmp_path, "g (bool[2] c, float[2] a, float[2] b) => (y) { y = Where(c, a, b) }", "wonnx")
    feeds = {"c": np.array([True, False]), "a": np.float32([1, np.nan]), "b": np.float32([np.inf, 2])}
    assert open_session(result).run(None, feeds)[0].tolist() == [1, 2]


@pytest.mark.parametrize(
    "nodes",
    [
        "y = com.microsoft.BiasGelu(x, w)",
        "y = com.microsoft.FastGelu(x, w)",
        "y = com.microsoft.QuickGelu(x)",
        "y = com.microsoft.FusedMatMul <transB = 1, alpha = 0.5> (x, x)",
        "y = SimplifiedLayerNormalization(x, w)",
        "r = Relu(x)  a, , , b = com.microsoft.SkipLayerNormalization(x, r, w, w, w)  y = Add(a, b)",
        "r = Relu(x)  y = com.microsoft.SkipSimplifiedLayerNormalization(x, r, w, w)",
        "y = com.microsoft.Attention <num_heads = 2> (x, qkv, bias, ids)",
        "r = Relu(x)  y = com.microsoft.MultiHeadAttention <num_heads = 2> (x, r, r, bias, ids)",
        "e, k = com.microsoft.EmbedLayerNormalization(ids, ids, table, table, table, w, w, ids)"
        "  y = com.microsoft.Attention <num_heads = 2> (e, qkv, bias, k)",
        'y = com.microsoft.FusedConv <activation = "Relu", pads = [1, 1]> (x, kernel)',
    ],
)
def test_operators_of_onnx_runtime_are_decomposed(tmp_path, nodes):
    text = f"g (float[2, 5, 4] x, int32[2, 5] ids) => (y) {{ {nodes} }}"
    model = with_weights(text, w=[4], qkv=[4, 12], bias=[12], table=[5, 4], kernel=[2, 5, 3])
    assert {node.domain for node in fitted(tmp_path, model, BASIC).graph.node} == {""}


def test_the_opset_and_ir_version_are_the_nearest_that_the_target_takes(tmp_path):
    target = 'ir_version: 7\nopsets: {ai.onnx: "11:15"}\noperators: {Relu: , Sigmoid: {opsets: "6:14"}}'
    result = fitted(tmp_path, "g (float[n] x) => (y) { a = Relu(x)  y = Sigmoid(a) }", target)
    assert (result.opset_import[0].version, result.ir_version) == (14, 7)
    words = "prepare", tmp_path / "in.onnx", "-o", tmp_path / "out.onnx", "--target", tmp_path / "target.yaml"
    assert "the model has opset 17 of ai.onnx" in refusal(*words, "--opset", 17)


def test_quantized_weights_become_the_constant_that_the_target_wants(tmp_path):
    text = """g (float[n, 2] x) => (y) <int8[2, 2] q = {1, -2, 3, 4}, float s = {0.1}> {
        w = DequantizeLinear(q, s)  y = MatMul(x, w)
    }"""
    target = "operators: {DequantizeLinear: , MatMul: {inputs: [A, B], constant: B}}"
    assert ops(fitted(tmp_path, text, target)) == "MatMul"


def test_integers_are_narrowed_where_ranges_prove_it(model_file, tmp_path):
    text = """g (bool[n] c, int64[n] ids) => (y, z) <int64 three = {3}, float[5] table = {1, 2, 3, 4, 5}> {
        a = Cast <to = 7> (c)  b = Mul(a, three)  i = Add(a, b)  y = Gather(table, i)  z = Gather(table, ids)
    }"""
    assert ops(fitted(tmp_path, text, INT32)) == "Cast Mul Add Gather Cast Gather"
    unbounded = model_file("g (int64[n] x) => (y) { y = Add(x, x) }")
    message = refusal("prepare", unbounded, "-o", tmp_path / "out.onnx", "--target", tmp_path / "target.yaml")
    assert '"x" is not proved to fit int32' in message


@pytest.mark.parametrize(
    "nodes",
    [
        "b = Transpose <perm = [0, 3, 4, 1, 2]> (a)",
        "r = Add(a, w)  b = Relu(r)",
        "b = Softmax <axis = 2> (a)",
        "b = MatMul(a, square)",
        "i = Constant <value = int64[2, 2] {0, 2, -1, 1}> ()  b = Gather <axis = 1> (a, i)",
        "k = Constant <value_ints = [1, 2]> ()  b = ReduceSum(a, k)",
        "p, q = Split <axis = 3, num_outputs = 2> (a)  b = Concat <axis = 1> (q, p)",
    ],
)
def test_axes_above_the_limit_are_merged(tmp_path, nodes):
    text = f"""g (float[6, 48] x) => (y) <int64[5] five = {{2, 3, 2, 4, 6}}, int64[1] flat = {{-1}}> {{
        a = Reshape(x, five)  {nodes}  y = Reshape(b, flat)
    }}"""
    fitted(tmp_path, with_weights(text, w=[2, 4, 1], square=[6, 6]), RANK_4)


def test_what_remains_is_listed_and_the_file_is_left(model_file, tmp_path):
    path = model_file("g (float[n] x) => (y, z) { a = Gelu(x)  y = NonZero(x)  z = Relu(a) }")
    (out := tmp_path / "out.onnx").write_bytes(b"as it was")
    message = refusal("prepare", path, "-o", out, "--target", profile(tmp_path, "operators: [Relu, Add, Mul, Div]"))
    assert "node 0 (Gelu): the target has no operator Gelu; it needs " in message
    assert "node 1 (NonZero): the target has no operator NonZero" in message
    assert message.count("note:") == 2 and out.read_bytes() == b"as it was"
    assert 'did you mean "wonnx"' in refusal("prepare", path, "-o", out, "--target", "wonx")


def test_a_node_that_lacks_only_a_constant_is_not_decomposed(tmp_path):
    text = """g (float[1, 1, 3] x) => (y) <int8[1, 1, 2] q = {3, -4}, float s = {0.5}> {
        w = DequantizeLinear(q, s)  y = ConvTranspose <strides = [2]> (x, w)
    }"""
    target = "operators: {DequantizeLinear: {}, ConvTranspose: {inputs: [X, W], constant: W}}"
    assert ops(fitted(tmp_path, text, target)) == "ConvTranspose"


def test_a_model_whose_nodes_are_all_folded_keeps_an_import(model_file):
    path = model_file("""<ir_version: 8, opset_import: ["ai.onnx.preview.training" : 1]>
        g () => (float[1] y, float[1] h) <float r = {0.1}, int64 t = {0}, float[1] x = {1}> {
            y, h = ai.onnx.preview.training.Adagrad(r, t, x, x, x) }""")
    onnxray("prepare", path, "--target", "onnxruntime", "-o", path)
    assert not onnx.load(path).graph.node
    onnx.checker.check_model(path)
