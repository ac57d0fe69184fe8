# What `analyze` does without a pipeline. Copy it as a start for your own.
passes:
  - shape:
      unknown_operators: warn   # or error
      declared_shapes: replace  # or error, or trust
  - shape_tag
  - constant
  - release
  - inplace:
      overwrite_inputs: false
