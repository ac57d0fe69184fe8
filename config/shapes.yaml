# Types and shapes alone, as onnx's shape inference writes them.
passes: [shape]
