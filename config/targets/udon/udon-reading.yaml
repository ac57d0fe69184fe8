# What the three modes of the Udon compiler share: the steps of reading a model that leave no operator behind.
inlines_functions: false
folds_constants: true
let:
  computed: "[x for x in inputs if not is_constant(x)]"
  fixed: "[x for x in inputs if is_constant(x)]"
operators:
  Constant:
    even_if_folded: true
    outputs: [Y]
    require: type(Y) != 'string'
  Dropout:
    inputs: [X, ratio, training_mode]
    outputs: [Y, mask]
    constant: training_mode
    require:
      - is_absent(training_mode) or value(training_mode) == 0
      - is_absent(mask) or (readers(mask) == [] and not is_output(mask))
  Cast, CastLike:
    inputs: [X]
    outputs: [Y]
    types:
      X: float
      Y: float
  # Only as calculations on constants and on shapes that are known.
  ? Shape, Size, ConstantOfShape, Range, EyeLike, HannWindow, HammingWindow, BlackmanWindow, MelWeightMatrix, NonZero,
    OneHot, CumSum, CumProd, Mod, Sign, Clip, Compress, Xor, IsNaN, IsInf, GatherElements, ScatterND, ScatterElements
  : outputs: [Y]
    constant: Y
  Scatter:
    opsets: "1:10"
    outputs: [Y]
    constant: Y
