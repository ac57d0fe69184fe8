# A gate for CI: refuses a model that has an operator without a shape rule, or declares a shape that is wrong.
passes:
  - shape: {unknown_operators: error, declared_shapes: error}
  - shape_tag
  - constant
  - release
  - inplace
