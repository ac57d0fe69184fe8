domain: vendor
name: Swish2
inputs:
  x: T[...]
outputs:
  y: T[...]
body: |
  gate = Sigmoid(x)
  y = Mul(x, gate)
continuous: true
opencl:
  source: swish.cl
  kernel: swish
  global: [...]
  arguments: [x, y]
