# wonnx 0.5.0, a WebGPU runtime. This is its list of implemented operators, which states no types or attributes.
inlines_functions: false
operators: [
  Abs, Acos, Acosh, Add, And, Asin, Asinh, Atan, Atanh, AveragePool, BatchNormalization, Cast, Ceil, Celu, Clip,
  Concat, Constant, ConstantOfShape, Conv, Cos, Cosh, Div, Dropout, Elu, Equal, Exp, Flatten, Floor, Gather, Gemm,
  GlobalAveragePool, Greater, GreaterOrEqual, Identity, LeakyRelu, Less, LessOrEqual, Log, MatMul, MaxPool, Min, Mod,
  Mul, Neg, Not, OneHot, Or, PRelu, Pad, Pow, Reciprocal, ReduceL1, ReduceL2, ReduceLogSum, ReduceLogSumExp,
  ReduceMax, ReduceMean, ReduceMin, ReduceProd, ReduceSum, ReduceSumSquare, Relu, Reshape, Resize, Shape, Sigmoid,
  Sign, Sin, Sinh, Size, Softmax, Softplus, Softsign, Sqrt, Squeeze, Sub, Tan, Tanh, Transpose, Unsqueeze]
