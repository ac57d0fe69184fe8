# Every key of an operator file.
domain: released
name: Everything
deterministic: true
replace: true
attributes:
  step: {type: int, default: 1}
  scale: {type: float}
  mode: {type: string, default: plain}
  axes: {type: ints, default: [0]}
  weights: {type: floats, default: [0.5]}
  names: {type: strings, default: [a]}
inputs:
  X: T[..., n]
  scalar: int64[]
  any: U
outputs:
  Y: T[..., (n - 1) // step + 1]
opencl:
  source: kernel.cl
  kernel: everything
  global: [..., (n - 1) // step + 1]
  arguments: [X, Y, scale, step, n]
