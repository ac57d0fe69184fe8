"""What ONNX Runtime's optimizer makes of a prepared model."""

import numpy as np
import onnx
import onnxruntime
import pytest
from preparing import ops, prepare, with_weights


def optimized(path):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(path.with_suffix(".optimized.onnx"))
    onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    return ops(onnx.load(options.optimized_model_filepath)).split()


def layer_norm(x, y):
    return f"""{y}_m = ReduceMean<axes=[-1]>({x})  {y}_d = Sub({x}, {y}_m)  {y}_p = Pow({y}_d, two)
      {y}_v = ReduceMean<axes=[-1]>({y}_p)  {y}_e = Add({y}_v, epsilon)  {y}_r = Sqrt({y}_e)
      {y}_z = Div({y}_d, {y}_r)  {y}_s = Mul({y}_z, gain)  {y} = Add({y}_s, shift)"""


def heads(name, order):
    return f"""{name}0 = MatMul(h, w{name})  {name}1 = Add({name}0, b{name})  {name}2 = Reshape({name}1, split)
      {name} = Transpose<perm={order}>({name}2)"""


def test_its_fusion_of_attention_still_applies(tmp_path):
    text = f"""g (float[n, m, 8] x, int64[n, m] mask) => (float[n, m, 8] y)
      <float two = {{2}}, float epsilon = {{1e-5}}, float one = {{1}}, float far = {{-10000}},
       int64[4] split = {{0, 0, 2, 4}}, int64[3] joined = {{0, 0, 8}}> {{
      {layer_norm("x", "h")}
      m1 = Unsqueeze<axes=[1]>(mask)  m2 = Unsqueeze<axes=[2]>(m1)  m3 = Cast<to=1>(m2)
      m4 = Sub(one, m3)  m5 = Mul(m4, far)
      {heads("q", [0, 2, 1, 3])}  {heads("k", [0, 2, 3, 1])}  {heads("v", [0, 2, 1, 3])}
      s0 = MatMul(q, k)  s1 = Div(s0, two)  s2 = Add(s1, m5)  s3 = Softmax<axis=3>(s2)
      c0 = MatMul(s3, v)  c1 = Transpose<perm=[0, 2, 1, 3]>(c0)  c2 = Reshape(c1, joined)
      o0 = MatMul(c2, wo)  o1 = Add(o0, bo)  o2 = Add(o1, h)
      {layer_norm("o2", "y")}
    }}"""
    weights = {f"w{name}": (8, 8) for name in "qkvo"} | {f"b{name}": 8 for name in "qkvo"}
    prepare(tmp_path, with_weights(text, 12, gain=8, shift=8, **weights))
    assert "Attention" in optimized(tmp_path / "in.onnx")
    assert "Attention" in optimized(tmp_path / "out.onnx")


@pytest.mark.parametrize("batch", ["n", "the batch"])
def test_proved_shapes_bring_in_no_skip_layer_normalization(tmp_path, batch):
    text = """g (float[n, m, 8] x) => (float[?, ?, 8] y) <int64[1] all = {-1}> {
      sizes = Shape(x)  flat = Reshape(x, all)  bent = Tanh(flat)  more = Abs(sizes)
      back = Reshape<allowzero=1>(bent, more)  plain = Relu(x)
      sum = Add(back, plain)
      y = LayerNormalization(sum, gain, shift)
    }"""
    model = with_weights(text, gain=8, shift=8)
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = batch
    result = prepare(tmp_path, model, sizes=[{batch: 2, "m": 3}])
    assert "SkipLayerNormalization" not in optimized(tmp_path / "in.onnx")
    assert "SkipLayerNormalization" not in optimized(tmp_path / "out.onnx")
    (back,) = [value.type.tensor_type.shape for value in result.graph.value_info if value.name == "back"]
    assert back.dim[0].dim_param == ("n + 0*0" if batch == "n" else "{the batch} + 0*0")

    (tmp_path / "alike.yaml").write_text("passes: [declare_shapes: {residuals_apart: false}]")
    prepare(tmp_path, model, "--pipeline", tmp_path / "alike.yaml", sizes=[])
    assert "SkipLayerNormalization" in optimized(tmp_path / "out.onnx")


@pytest.mark.parametrize("is_copy", [True, False])
def test_a_transposed_copy_is_stored_once_and_transposed_at_loading(tmp_path, is_copy):
    text = "g (int64[n, m] ids) => (float[n, m, 256] y) { rows = Gather(table, ids) y = MatMul(rows, head) }"
    model = with_weights(text, table=(256, 32))
    head = onnx.numpy_helper.to_array(model.graph.initializer[0]).T.copy()
    head[-1, -1] += np.float32(not is_copy)
    model.graph.initializer.append(onnx.numpy_helper.from_array(head, "head"))
    result = prepare(tmp_path, model)
    assert len(result.graph.initializer) == (1 if is_copy else 2)
    assert optimized(tmp_path / "out.onnx") == optimized(tmp_path / "in.onnx")
    assert ops(prepare(tmp_path, result)) == ops(result)
    assert "Transpose" not in ops(prepare(tmp_path, model, "--target", "onnxruntime"))
