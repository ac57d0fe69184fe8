"""Writes model.onnx, which uses the operator."""

import onnx

TEXT = """
<ir_version: 8, opset_import: ["" : 18, "com.example" : 1]>
scaled_linear (float[N, 4] X, float[4, 3] W, float[3] B) => (float[] Y) {
  X_relu = Relu(X)
  Y = com.example.ScaledLinear <scale = 2.0> (X_relu, W, B)
}
"""

onnx.save(onnx.parser.parse_model(TEXT), "model.onnx")
