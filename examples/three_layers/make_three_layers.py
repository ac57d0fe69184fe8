"""Writes model.onnx: three residual layers, scaled by one mask, and a head."""

import numpy as np
import onnx

LAYERS = "".join(
    f"""["layer.{i}/up"] wide{i} = MatMul(h{i}, up{i}) ["layer.{i}/relu"] active{i} = Relu(wide{i})
    ["layer.{i}/down"] narrow{i} = MatMul(active{i}, down{i}) ["layer.{i}/mask"] kept{i} = Mul(narrow{i}, keep)
    ["layer.{i}/add"] h{i + 1} = Add(h{i}, kept{i})
    """
    for i in range(3)
)
model = onnx.parser.parse_model(f"""<ir_version: 10, opset_import: ["" : 21]>
three_layers (float[batch, seq, 4] h0, bool[batch, seq, 1] mask) => (float[batch, seq, 2] scores) {{
  keep = Cast <to = 1> (mask)
  {LAYERS}
  logits = MatMul(h3, head)
  scores = Softmax(logits)
}}""")
sizes = {f"up{i}": (4, 8) for i in range(3)} | {f"down{i}": (8, 4) for i in range(3)} | {"head": (4, 2)}
random = np.random.default_rng(0)
for name, size in sizes.items():
    model.graph.initializer.append(onnx.numpy_helper.from_array(random.standard_normal(size, np.float32) / 4, name))
onnx.save(model, "model.onnx")
