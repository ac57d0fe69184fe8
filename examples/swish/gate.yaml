operators: [swish.yaml]
dims: {n: "1:4096"}
require:
  shapes: exact
  total_bytes: 1MiB
  operators: [vendor.Swish2]
  warnings: none
