# The Udon compiler, for an 8-bit model under its GPU attribute.
extends: udon/udon-reading.yaml
operators:
  QuantizeLinear:
    inputs: [X, scale, zero_point]
    outputs: [Y]
    types: {Y: [int8, uint8]}
    constant: [scale, zero_point]
  DequantizeLinear:
    inputs: [X, scale, zero_point]
    types: {X: [int8, uint8, int32]}  # a bias has 32 bits
    constant: [scale, zero_point]
  Cast:  # does nothing, or is one of a pair that stands in place of quantization
    inputs: [X]
    outputs: [Y]
    types:
      X: [float, float16]
      Y: [float, float16]
    require:
      - type(X) != 'float16' or op(producer(X)) == 'Cast'
      - type(Y) != 'float16' or (not is_output(Y) and all(op(n) == 'Cast' for n in readers(Y)))

  Conv:
    inputs: [X, W]
    constant: W
    require:
      - rank(W) == 4
      - shape(W)[-1] == shape(W)[-2]
      - group == 1 or group == shape(X)[1] == shape(W)[0]
      - auto_pad not in ['SAME_UPPER', 'SAME_LOWER'] or all(d == 1 for d in dilations)
  Pad:  # becomes part of a Conv
    outputs: [Y]
    require:
      - mode == 'reflect'
      - not is_output(Y) and all(op(n) == 'Conv' for n in readers(Y))
      - all(all(p == 0 for p in attribute(n, 'pads')) for n in readers(Y))
      - all(attribute(n, 'auto_pad') in ['NOTSET', 'VALID'] for n in readers(Y) if op(n) == 'Conv')
  MaxPool:
    outputs: [Y, Indices]
    require:
      - len(kernel_shape) == 2
      - kernel_shape[0] == kernel_shape[-1]
      - all(d == 1 for d in dilations)
      - is_absent(Indices)
  Resize:
    opsets: "11:"
    inputs: [X]
    outputs: [Y]
    require:
      - mode == 'linear'
      - coordinate_transformation_mode in ['half_pixel', 'pytorch_half_pixel', 'align_corners', 'asymmetric']
      - rank(X) == 4
      - shape(Y)[:2] == shape(X)[:2]
      - antialias == 0
      - keep_aspect_ratio_policy == 'stretch'
  Upsample:  # read as Resize
    opsets: "7:9"
    inputs: [X]
    outputs: [Y]
    require:
      - mode == 'linear'
      - rank(X) == 4
      - shape(Y)[:2] == shape(X)[:2]
  DepthToSpace:
    require: 1073741824 % blocksize == 0  # a power of 2
  Concat:
    outputs: [Y]
    require:
      - axis % rank(Y) == 1
      - len(inputs) <= 4
      - all(shape(x)[1] % 4 == 0 for x in inputs)
  Add:
    inputs: [A, B]
    require:
      - not is_constant(A) and not is_constant(B)
      - shape(A) == shape(B)
  InstanceNormalization:
    inputs: [X, scale, B]
    constant: [scale, B]
  PRelu:
    inputs: [X, slope]
    constant: slope
    require: size(slope) == 1 or (rank(slope) >= rank(X) - 1 and size(slope) == shape(slope)[1 - rank(X)])
  Clip:
    inputs: [X, lower, upper]
    constant: [lower, upper]
  Elu, Tanh, Sigmoid:
    inputs: [X]
    require: op(producer(X)) == 'DequantizeLinear'
  ? Relu, LeakyRelu, HardSigmoid, HardSwish, Softplus, Softsign, Selu, Celu, Shrink, ThresholdedRelu, Neg, Abs, Sign,
    Floor, Ceil, Round, Exp, Log, Sqrt, Reciprocal, Erf, Sin, Cos, Tan, Asin, Acos, Atan, Sinh, Cosh, Asinh, Acosh, Atanh
  :
