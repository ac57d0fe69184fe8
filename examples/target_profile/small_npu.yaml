opsets: {ai.onnx: "11:21"}
require:                                   # of every node
  - all(is_fixed(shape(x)) for x in inputs)
operators:
  Constant, Relu, Add, Mul:                # in any form
  Reshape:
    inputs: [data, shape]
    constant: shape
  Conv:
    inputs: [X, W, B]
    types: {X: [float16, int8]}
    constant: [W, B]
    require:
      - rank(X) == 4 and shape(X)[1] % 8 == 0
      - group == 1 or group == shape(X)[1]
      - all(s <= 2 for s in strides)
