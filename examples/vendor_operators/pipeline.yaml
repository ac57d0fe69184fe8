operators: [mmdeploy.yaml, tensorrt.yaml, qonnx.yaml, others.yaml, function_library.onnx]
passes:
  - shape: {unknown_operators: error}
  - inplace
