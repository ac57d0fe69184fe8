domain: qonnx.custom_op.general
name: Quant
attributes:
  signed: {type: int, default: 1}
  narrow: {type: int, default: 0}
  rounding_mode: {type: string, default: ROUND, choices: [ROUND]}
inputs:
  x: float[...]
  scale: float
  zero: float[]
  bits: float[]
outputs:
  y: float[...]
body: quant.onnxtxt
opencl:
  source: quant.cl
  kernel: quant
  global: [size(y)]
  arguments: [x, scale, zero, bits, y, signed, narrow, shape(y), rank(y), shape(scale), rank(scale)]
