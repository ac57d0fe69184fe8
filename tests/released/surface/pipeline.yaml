# Every key of a pipeline.
plugins: []
operators: [operator.yaml]
dims: {bound: 1, range: "1:512", from: "0:", to: ":8"}
limits: {nesting: 48, call_depth: 48, expanded_nodes: 1000000, rank: 64, aliased_bytes: 1024}
passes:
  - shape: {unknown_operators: error}
  - release
