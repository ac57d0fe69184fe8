# The Udon compiler, for a model under its Udon attribute.
extends: udon/udon-reading.yaml
type_sets:
  reals: [float, double]
  wide: [int32, int64, uint32, uint64]
  narrow: [int8, int16, uint8, uint16]
  held: [reals, wide, narrow, bool]
operators:
  Gemm:
    - {opsets: "1:8", inputs: [A], types: {A: reals}}
    - opsets: "9:"
      inputs: [A]
      types: {A: [reals, wide]}
      require:
        - type(A) in ['float', 'double'] or alpha == 1
        - type(A) in ['float', 'double'] or beta == 1
  MatMul:
    - opsets: "1:8"
      inputs: [A, B]
      types: {A: reals}
      require: &no_vectors
        - rank(A) >= 2
        - rank(B) >= 2
    - opsets: "9:"
      inputs: [A, B]
      types: {A: [reals, wide]}
      require: *no_vectors
  Add, Sub, Mul:
    - {opsets: "1:5", inputs: [A], types: {A: reals}}
    - {opsets: "6:13", inputs: [A], types: {A: [reals, wide]}}
    - {opsets: "14:", inputs: [A], types: {A: [reals, wide, narrow]}}
  Relu:
    - {opsets: "1:13", inputs: [X], types: {X: reals}}
    - {opsets: "14:", inputs: [X], types: {X: [reals, int8, int16, int32, int64]}}
  Identity:
    {inputs: [X], types: {X: held}}
  Flatten:
    - {opsets: "1:8", inputs: [X], types: {X: reals}}
    - {opsets: "9:", inputs: [X], types: {X: held}}
  Reshape:
    - {opsets: "1:4", inputs: [X], types: {X: reals}}
    - opsets: "5:"
      inputs: [X, shape]
      types: {X: held}
      constant: shape
  Squeeze, Unsqueeze:  # read as Reshape
    inputs: [X, axes]
    types: {X: held}
    constant: axes
