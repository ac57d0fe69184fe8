# The CPU provider of ONNX Runtime 1.32.0. scripts/onnxruntime_target.py writes this file.
ir_version: 14
opsets: {ai.onnx: "1:28", ai.onnx.ml: "1:5", com.microsoft: "1:1", com.microsoft.nchwc: "1:1"}
check_names: false
type_sets:
  reals: [float16, float, double]
  signed: [int8, int16, int32, int64]
  unsigned: [uint8, uint16, uint32, uint64]
  numbers: [reals, signed, unsigned]
  basic: [numbers, bool, string]
  float8: [float8e4m3fn, float8e4m3fnuz, float8e5m2, float8e5m2fnuz]
operators:
  Constant:  # becomes an initializer
  Abs:
    - {opsets: "6:", inputs: [T], outputs: [T], types: {T: numbers}}
  Acos, Asin, Atan, AveragePool, Tan:
    - {opsets: "7:", inputs: [T], outputs: [T], types: {T: [float, float16]}}
  Acosh, Asinh, Atanh, Cosh, Erf, Sinh:
    - {opsets: "9:", inputs: [T], outputs: [T], types: {T: [float, float16]}}
  Add, Div, Mul, Sub:
    - {opsets: "7:13", inputs: [T, T], outputs: [T], types: {T: [reals, int32, int64, uint32, uint64]}}
    - {opsets: "14:", inputs: [T, T], outputs: [T], types: {T: numbers}}
  Affine, Crop, ImageScaler, ParametricSoftplus, Scale, ScaledTanh:
    - {opsets: "1:9", inputs: [T], outputs: [T], types: {T: [float, float16]}}
  AffineGrid:
    - {opsets: "20:", inputs: [T1, T2], outputs: [T1], types: {T1: reals, T2: int64}}
  And, Or, Xor:
    - {opsets: "7:", inputs: [T, T], outputs: [T1], types: {T: bool, T1: bool}}
  ArgMax, ArgMin:
    - {inputs: [T], outputs: [reduced], types: {T: [reals, int32, int64, int8, uint8], reduced: int64}}
  Attention:
    - {opsets: "23:23", inputs: [T1, T1, T2, U, T1, T2], outputs: [T1, T1, T2, T1], types: {T1: double, T2: double, U: [numbers, bfloat16, bool]}}
    - {opsets: "23:23", inputs: [T1, T1, T2, U, T1, T2], outputs: [T1, T1, T2, T1], types: {T1: [float, float16], T2: [float, float16], U: [bool, float, float16]}}
    - {opsets: "24:", inputs: [T1, T1, T2, U, T1, T2, nonpad_kv_seqlen], outputs: [T1, T1, T2, T1], types: {T1: double, T2: double, U: [numbers, bfloat16, bool], nonpad_kv_seqlen: int64}}
    - {opsets: "24:24", inputs: [T1, T1, T2, U, T1, T2, nonpad_kv_seqlen], outputs: [T1, T1, T2, T1], types: {T1: [float, float16], T2: [float, float16], U: [bool, float, float16], nonpad_kv_seqlen: int64}}
    - {opsets: "25:", inputs: [T1, T1, T2, U, T1, T2, nonpad_kv_seqlen], outputs: [T1, T1, T2, T1], types: {T1: float, T2: float, U: [numbers, bfloat16, bool], nonpad_kv_seqlen: int64}}
    - {opsets: "25:", inputs: [T1, T1, T2, U, T1, T2, nonpad_kv_seqlen], outputs: [T1, T1, T2, T1], types: {T1: float16, T2: float16, U: [numbers, bfloat16, bool], nonpad_kv_seqlen: int64}}
  BatchNormalization:
    - {opsets: "7:13", inputs: [T, T, T, T, T], outputs: [T, T, T, T, T], types: {T: reals}}
    - {opsets: "14:14", inputs: [T, T, T, U, U], outputs: [T, U, U], types: {T: double, U: double}}
    - {opsets: "14:14", inputs: [T, T, T, U, U], outputs: [T, U, U], types: {T: [float, float16], U: [float, float16]}}
    - {opsets: "15:", inputs: [T, T1, T1, T2, T2], outputs: [T, T2, T2], types: {T: double, T1: double, T2: double}}
    - {opsets: "15:", inputs: [T, T1, T1, T2, T2], outputs: [T, T2, T2], types: {T: [float, float16], T1: [float, float16], T2: [float, float16]}}
  Bernoulli:
    - {opsets: "15:21", inputs: [T1], outputs: [T2], types: {T1: reals, T2: [numbers, bfloat16, bool]}}
  BitCast:
    - {opsets: "26:", inputs: [T1], outputs: [T2], types: {T1: [numbers, bfloat16], T2: [numbers, bfloat16]}}
  BitShift:
    - {opsets: "11:27", inputs: [T, T], outputs: [T], types: {T: unsigned}}
    - {opsets: "28:", inputs: [T, T], outputs: [T], types: {T: [signed, unsigned]}}
  BitwiseAnd, BitwiseOr, BitwiseXor:
    - {opsets: "18:", inputs: [T, T], outputs: [T], types: {T: [signed, unsigned]}}
  BitwiseNot:
    - {opsets: "18:", inputs: [T], outputs: [T], types: {T: [signed, unsigned]}}
  BlackmanWindow, HammingWindow, HannWindow:
    - {opsets: "17:", inputs: [T1], outputs: [T2], types: {T1: [int32, int64], T2: [signed, unsigned, double, float]}}
  Cast:
    - {opsets: "6:8", inputs: [T1], outputs: [T2], types: {T1: [numbers, bool], T2: [numbers, bool]}}
    - {opsets: "9:12", inputs: [T1], outputs: [T2], types: {T1: basic, T2: basic}}
    - {opsets: "13:18", inputs: [T1], outputs: [T2], types: {T1: [basic, bfloat16], T2: [basic, bfloat16]}}
    - {opsets: "19:20", inputs: [T1], outputs: [T2], types: {T1: [basic, float8, bfloat16], T2: [basic, float8, bfloat16]}}
    - {opsets: "21:23", inputs: [T1], outputs: [T2], types: {T1: [basic, float8, bfloat16, int4, uint4], T2: [basic, float8, bfloat16, int4, uint4]}}
    - {opsets: "24:24", inputs: [T1], outputs: [T2], types: {T1: [basic, float8, bfloat16, float8e8m0, int4, uint4], T2: [basic, float8, bfloat16, float8e8m0, int4, uint4]}}
    - {opsets: "25:", inputs: [T1], outputs: [T2], types: {T1: [basic, float8, bfloat16, float8e8m0, int2, int4, uint2, uint4], T2: [basic, float8, bfloat16, float8e8m0, int2, int4, uint2, uint4]}}
  CastLike:
    - {opsets: "15:18", inputs: [T1, T2], outputs: [T2], types: {T1: [basic, bfloat16], T2: [basic, bfloat16]}}
    - {opsets: "19:20", inputs: [T1, T2], outputs: [T2], types: {T1: [basic, float8, bfloat16], T2: [basic, float8, bfloat16]}}
    - {opsets: "21:23", inputs: [T1, T2], outputs: [T2], types: {T1: [basic, float8, bfloat16, int4, uint4], T2: [basic, float8, bfloat16, int4, uint4]}}
    - {opsets: "24:24", inputs: [T1, T2], outputs: [T2], types: {T1: [basic, float8, bfloat16, float8e8m0, int4, uint4], T2: [basic, float8, bfloat16, float8e8m0, int4, uint4]}}
    - {opsets: "25:", inputs: [T1, T2], outputs: [T2], types: {T1: [basic, float8, bfloat16, float8e8m0, int2, int4, uint2, uint4], T2: [basic, float8, bfloat16, float8e8m0, int2, int4, uint2, uint4]}}
  CausalConvWithState:
    - {opsets: "27:", inputs: [T, T, T, T], outputs: [T, T], types: {T: [float, float16]}}
  Ceil, Exp, Floor, Log, Reciprocal, Sigmoid, Sqrt, Tanh:
    - {opsets: "6:", inputs: [T], outputs: [T], types: {T: reals}}
  Celu:
    - {opsets: "12:27", inputs: [T], outputs: [T], types: {T: float}}
    - {opsets: "28:", inputs: [T], outputs: [T], types: {T: [reals, bfloat16]}}
  CenterCropPad:
    - {opsets: "18:20", inputs: [T, Tind], outputs: [T], types: {T: [reals, bool, int32, int64, int8, uint32, uint64, uint8], Tind: int64}}
    - {opsets: "21:", inputs: [T, Tind], outputs: [T], types: {T: [reals, bfloat16, bool, int32, int64, int8, uint32, uint64, uint8], Tind: int64}}
  Clip:
    - {opsets: "6:10", inputs: [T], outputs: [T], types: {T: [float, float16]}}
    - {opsets: "11:11", inputs: [T, T, T], outputs: [T], types: {T: [float, float16]}}
    - {opsets: "12:", inputs: [T, T, T], outputs: [T], types: {T: [reals, int32, int64, int8, uint32, uint64, uint8]}}
  Col2Im:
    - {opsets: "18:", inputs: [T, image_shape, block_shape], outputs: [T], types: {T: [float, float16], image_shape: int64, block_shape: int64}}
  Compress:
    - {opsets: "9:27", inputs: [T, T1], outputs: [T], types: {T: basic, T1: bool}}
    - {opsets: "28:", inputs: [T, T1], outputs: [T], types: {T: [basic, bfloat16], T1: bool}}
  Concat:
    - {opsets: "4:12", inputs: [T...], outputs: [T], types: {T: basic}}
    - {opsets: "13:", inputs: [T...], outputs: [T], types: {T: [basic, bfloat16]}}
  ConcatFromSequence:
    - {opsets: "11:", inputs: [S], outputs: [T], types: {S: seq(basic), T: [basic, complex128, complex64]}}
  ConstantOfShape:
    - {opsets: "9:19", inputs: [T1], outputs: [T2], types: {T1: int64, T2: [numbers, bool]}}
    - {opsets: "20:", inputs: [T1], outputs: [T2], types: {T1: int64, T2: [numbers, float8, bfloat16, bool]}}
  Conv, ConvTranspose, com.microsoft.FusedGemm:
    - {inputs: [T, T, T], outputs: [T], types: {T: [float, float16]}}
  ConvInteger, MatMulInteger:
    - {opsets: "10:", inputs: [T1, T2, T1, T2], outputs: [T3], types: {T1: [int8, uint8], T2: [int8, uint8], T3: int32}}
  Cos, Sin:
    - {opsets: "7:", inputs: [T], outputs: [T], types: {T: reals}}
  CumProd:
    - {opsets: "26:", inputs: [T, T2], outputs: [T], types: {T: [reals, int32, int64, uint32, uint64], T2: [int32, int64]}}
  CumSum:
    - {opsets: "11:13", inputs: [T, T2], outputs: [T], types: {T: [double, float, int32, int64], T2: [int32, int64]}}
    - {opsets: "14:", inputs: [T, T2], outputs: [T], types: {T: [reals, int32, int64], T2: [int32, int64]}}
  DFT:
    - {opsets: "17:19", inputs: [T1, T2], outputs: [T1], types: {T1: reals, T2: [int32, int64]}}
    - {opsets: "20:", inputs: [T1, T2, axis], outputs: [T1], types: {T1: reals, T2: [int32, int64], axis: int64}}
  DeformConv:
    - {opsets: "19:", inputs: [T, T, T, T, T], outputs: [T], types: {T: reals}}
  DepthToSpace:
    - {opsets: "1:10", inputs: [T], outputs: [T], types: {T: reals}}
    - {opsets: "11:", inputs: [T], outputs: [T], types: {T: [reals, int8, uint8]}}
  DequantizeLinear:
    - {opsets: "10:18", inputs: [T, x_scale, T], outputs: [y], types: {T: [int32, int8, uint8], x_scale: float, y: float}}
    - {opsets: "19:20", inputs: [T1, T2, T1], outputs: [T2], types: {T1: [float8, int32, int8, uint8], T2: [float, float16]}}
    - {opsets: "21:22", inputs: [T1, T2, T1], outputs: [T2], types: {T1: [float8, int16, int32, int4, int8, uint16, uint4, uint8], T2: [float, float16]}}
    - {opsets: "23:24", inputs: [T1, T2, T1], outputs: [T3], types: {T1: [float8, int16, int32, int4, int8, uint16, uint4, uint8], T2: [float, float16], T3: [float, float16]}}
    - {opsets: "25:27", inputs: [T1, T2, T1], outputs: [T3], types: {T1: [float8, int16, int2, int32, int4, int8, uint16, uint2, uint4, uint8], T2: [float, float16], T3: [float, float16]}}
  Det:
    - {opsets: "11:", inputs: [T], outputs: [T], types: {T: [float, float16]}}
  Dropout:
    - {opsets: "7:9", inputs: [T], outputs: [T, T], types: {T: reals}}
    - {opsets: "10:11", inputs: [T], outputs: [T, T1], types: {T: reals, T1: bool}}
    - {opsets: "12:", inputs: [T, T1, T2], outputs: [T, T2], types: {T: reals, T1: reals, T2: bool}}
  DynamicQuantizeLinear:
    - {opsets: "11:", inputs: [T1], outputs: [T2, y_scale, T2], types: {T1: float, T2: uint8, y_scale: float}}
  DynamicSlice:
    - {opsets: "1:9", inputs: [T, Tind, Tind, Tind], outputs: [T], types: {T: basic, Tind: [int32, int64]}}
  Einsum:
    - {opsets: "12:27", inputs: [T...], outputs: [T], types: {T: [reals, int32, int64]}}
    - {opsets: "28:", inputs: [T...], outputs: [T], types: {T: [reals, bfloat16, int32, int64]}}
  Elu, HardSigmoid, Selu:
    - {opsets: "6:17", inputs: [T], outputs: [T], types: {T: [float, float16]}}
    - {opsets: "19:", inputs: [T], outputs: [T], types: {T: [float, float16]}}
    - {opsets: "18:18", inputs: [T], outputs: [T], types: {T: reals}}
  Equal:
    - {opsets: "7:10", inputs: [T, T], outputs: [T1], types: {T: [bool, int32, int64], T1: bool}}
    - {opsets: "11:18", inputs: [T, T], outputs: [T1], types: {T: [numbers, bool], T1: bool}}
    - {opsets: "19:", inputs: [T, T], outputs: [T1], types: {T: basic, T1: bool}}
  Expand:
    - {opsets: "8:", inputs: [T, shape], outputs: [T], types: {T: basic, shape: int64}}
  EyeLike:
    - {opsets: "9:", inputs: [T1], outputs: [T2], types: {T1: [reals, int32, int64, uint64], T2: [double, float, int32, int64, uint64]}}
    - {opsets: "9:", inputs: [T1], outputs: [T2], types: {T1: float16, T2: [reals, int32, int64, uint64]}}
  Flatten:
    - {opsets: "1:8", inputs: [T], outputs: [T], types: {T: reals}}
    - {opsets: "9:12", inputs: [T], outputs: [T], types: {T: basic}}
    - {opsets: "13:", inputs: [T], outputs: [T], types: {T: [basic, bfloat16]}}
  GRU:
    - {opsets: "7:", inputs: [T, T, T, T, T1, T], outputs: [T, T], types: {T: reals, T1: int32}, require: layout == 0}
  Gather:
    - {opsets: "1:12", inputs: [T, Tind], outputs: [T], types: {T: basic, Tind: [int32, int64]}}
    - {opsets: "13:", inputs: [T, Tind], outputs: [T], types: {T: [basic, bfloat16], Tind: [int32, int64]}}
  GatherElements:
    - {opsets: "11:12", inputs: [T, Tind], outputs: [T], types: {T: basic, Tind: [int32, int64]}}
    - {opsets: "13:", inputs: [T, Tind], outputs: [T], types: {T: [basic, bfloat16], Tind: [int32, int64]}}
  GatherND:
    - {opsets: "11:12", inputs: [T, indices], outputs: [T], types: {T: basic, indices: int64}}
    - {opsets: "13:", inputs: [T, indices], outputs: [T], types: {T: [basic, bfloat16], indices: int64}}
  Gelu:
    - {opsets: "20:", inputs: [T], outputs: [T], types: {T: [float, float16]}}
  Gemm:
    - {opsets: "7:", inputs: [T, T, T], outputs: [T], types: {T: reals}}
  GlobalAveragePool, GlobalMaxPool, Hardmax, LRN, MeanVarianceNormalization, com.microsoft.Gelu, com.microsoft.QuickGelu, com.microsoft.SampleOp:
    - {inputs: [T], outputs: [T], types: {T: [float, float16]}}
  GlobalLpPool:
    - {opsets: "2:21", inputs: [T], outputs: [T], types: {T: [float, float16]}}
  Greater, Less:
    - {opsets: "7:8", inputs: [T, T], outputs: [T1], types: {T: reals, T1: bool}}
    - {opsets: "9:", inputs: [T, T], outputs: [T1], types: {T: numbers, T1: bool}}
  GreaterOrEqual, LessOrEqual:
    - {opsets: "12:", inputs: [T, T], outputs: [T1], types: {T: numbers, T1: bool}}
  GridSample:
    - {opsets: "16:", inputs: [T1, T2], outputs: [T1], types: {T1: [float, float16], T2: [float, float16]}}
    - {opsets: "20:", inputs: [T1, T2], outputs: [T1], types: {T1: double, T2: double}}
  GroupNormalization:
    - {opsets: "18:", inputs: [T, T, T], outputs: [T], types: {T: reals}}
  HardSwish:
    - {opsets: "14:17", inputs: [T], outputs: [T], types: {T: [float, float16]}}
    - {opsets: "19:", inputs: [T], outputs: [T], types: {T: [float, float16]}}
    - {opsets: "18:18", inputs: [T], outputs: [T], types: {T: reals}}
  Identity:
    - {opsets: "1:12", inputs: [T], outputs: [T], types: {T: basic}}
    - {opsets: "13:13", inputs: [T], outputs: [T], types: {T: [basic, bfloat16]}}
    - {opsets: "14:15", inputs: [V], outputs: [V], types: {V: [basic, seq(basic), bfloat16]}}
    - {opsets: "16:18", inputs: [V], outputs: [V], types: {V: [basic, seq(basic), optional(basic), optional(seq(basic)), bfloat16]}}
    - {opsets: "19:", inputs: [V], outputs: [V], types: {V: [basic, float8, seq(basic), optional(basic), optional(seq(basic)), bfloat16]}}
  If:
    - {opsets: "1:12", inputs: [B], outputs: [V, Further...], types: {B: bool, V: basic, Further: [basic, complex128, complex64]}}
    - {opsets: "13:15", inputs: [B], outputs: [V, Further...], types: {B: bool, V: [basic, seq(basic)], Further: [basic, seq(basic), complex128, complex64, seq(complex128), seq(complex64)]}}
    - {opsets: "16:18", inputs: [B], outputs: [V, Further...], types: {B: bool, V: [basic, seq(basic), optional(basic), optional(seq(basic)), bfloat16, optional(bfloat16), optional(seq(bfloat16)), seq(bfloat16)], Further: [basic, seq(basic), optional(basic), optional(seq(basic)), bfloat16, complex128, complex64, optional(bfloat16), optional(complex128), optional(complex64), optional(seq(bfloat16)), optional(seq(complex128)), optional(seq(complex64)), seq(bfloat16), seq(complex128), seq(complex64)]}}
    - {opsets: "19:20", inputs: [B], outputs: [V, Further...], types: {B: bool, V: [basic, float8, seq(basic), seq(float8), optional(basic), optional(seq(basic)), bfloat16, optional(bfloat16), optional(seq(bfloat16)), seq(bfloat16)], Further: [basic, float8, seq(basic), seq(float8), optional(basic), optional(float8), optional(seq(basic)), bfloat16, complex128, complex64, optional(bfloat16), optional(complex128), optional(complex64), optional(seq(bfloat16)), optional(seq(complex128)), optional(seq(complex64)), seq(bfloat16), seq(complex128), seq(complex64)]}}
    - {opsets: "21:22", inputs: [B], outputs: [V, Further...], types: {B: bool, V: [basic, float8, seq(basic), seq(float8), optional(basic), optional(seq(basic)), bfloat16, optional(bfloat16), optional(seq(bfloat16)), seq(bfloat16)], Further: [basic, float8, seq(basic), seq(float8), optional(basic), optional(float8), optional(seq(basic)), bfloat16, complex128, complex64, int4, optional(bfloat16), optional(complex128), optional(complex64), optional(int4), optional(seq(bfloat16)), optional(seq(complex128)), optional(seq(complex64)), optional(uint4), seq(bfloat16), seq(complex128), seq(complex64), seq(int4), seq(uint4), uint4]}}
    - {opsets: "23:23", inputs: [B], outputs: [V, Further...], types: {B: bool, V: [basic, float8, seq(basic), seq(float8), optional(basic), optional(seq(basic)), bfloat16, optional(bfloat16), optional(seq(bfloat16)), seq(bfloat16)], Further: [basic, float8, seq(basic), seq(float8), optional(basic), optional(float8), optional(seq(basic)), bfloat16, complex128, complex64, float4e2m1, int4, optional(bfloat16), optional(complex128), optional(complex64), optional(float4e2m1), optional(int4), optional(seq(bfloat16)), optional(seq(complex128)), optional(seq(complex64)), optional(uint4), seq(bfloat16), seq(complex128), seq(complex64), seq(float4e2m1), seq(int4), seq(uint4), uint4]}}
    - {opsets: "24:24", inputs: [B], outputs: [V, Further...], types: {B: bool, V: [basic, float8, seq(basic), seq(float8), optional(basic), optional(seq(basic)), bfloat16, optional(bfloat16), optional(seq(bfloat16)), seq(bfloat16)], Further: [basic, float8, seq(basic), seq(float8), optional(basic), optional(float8), optional(seq(basic)), bfloat16, complex128, complex64, float4e2m1, float8e8m0, int4, optional(bfloat16), optional(complex128), optional(complex64), optional(float4e2m1), optional(float8e8m0), optional(int4), optional(seq(bfloat16)), optional(seq(complex128)), optional(seq(complex64)), optional(uint4), seq(bfloat16), seq(complex128), seq(complex64), seq(float4e2m1), seq(float8e8m0), seq(int4), seq(uint4), uint4]}}
    - {opsets: "25:", inputs: [B], outputs: [V, Further...], types: {B: bool, V: [basic, float8, seq(basic), seq(float8), optional(basic), optional(seq(basic)), bfloat16, optional(bfloat16), optional(seq(bfloat16)), seq(bfloat16)], Further: [basic, float8, seq(basic), seq(float8), optional(basic), optional(float8), optional(seq(basic)), bfloat16, complex128, complex64, float4e2m1, float8e8m0, int2, int4, optional(bfloat16), optional(complex128), optional(complex64), optional(float4e2m1), optional(float8e8m0), optional(int2), optional(int4), optional(seq(bfloat16)), optional(seq(complex128)), optional(seq(complex64)), optional(uint2), optional(uint4), seq(bfloat16), seq(complex128), seq(complex64), seq(float4e2m1), seq(float8e8m0), seq(int2), seq(int4), seq(uint2), seq(uint4), uint2, uint4]}}
  InstanceNormalization:
    - {opsets: "6:", inputs: [T, T, T], outputs: [T], types: {T: [float, float16]}}
  IsInf:
    - {opsets: "10:19", inputs: [T1], outputs: [T2], types: {T1: [double, float], T2: bool}}
    - {opsets: "20:", inputs: [T1], outputs: [T2], types: {T1: [float8, reals, bfloat16], T2: bool}}
  IsNaN:
    - {opsets: "9:19", inputs: [T1], outputs: [T2], types: {T1: reals, T2: bool}}
    - {opsets: "20:", inputs: [T1], outputs: [T2], types: {T1: [float8, reals, bfloat16], T2: bool}}
  LSTM:
    - {opsets: "7:", inputs: [T, T, T, T, T1, T, T, T], outputs: [T, T, T], types: {T: reals, T1: int32}, require: layout == 0}
  LayerNormalization:
    - {opsets: "1:16", inputs: [T, V, V], outputs: [V, U, U], types: {T: bfloat16, V: bfloat16, U: float}}
    - {opsets: "1:16", inputs: [T, V, V], outputs: [V, U, U], types: {T: double, V: double, U: float}}
    - {opsets: "1:16", inputs: [T, V, V], outputs: [V, U, U], types: {T: [float, float16], V: [float, float16], U: float}}
    - {opsets: "17:", inputs: [T, T, T], outputs: [T, U, U], types: {T: [reals, bfloat16], U: float}}
  LeakyRelu:
    - {opsets: "6:15", inputs: [T], outputs: [T], types: {T: [float, float16]}}
    - {opsets: "19:", inputs: [T], outputs: [T], types: {T: [float, float16]}}
    - {opsets: "16:18", inputs: [T], outputs: [T], types: {T: reals}}
  LinearAttention:
    - {opsets: "27:", inputs: [T, T, T, S, T, T], outputs: [T, S], types: {T: [bfloat16, float, float16], S: [bfloat16, float, float16]}}
  LogSoftmax, LpNormalization, Softmax, com.microsoft.Inverse:
    - {inputs: [T], outputs: [T], types: {T: reals}}
  Loop:
    - {opsets: "1:12", inputs: [I, B, V, Further...], outputs: [Further...], types: {I: int64, B: bool, V: basic, Further: [basic, complex128, complex64]}}
    - {opsets: "13:15", inputs: [I, B, V, Further...], outputs: [Further...], types: {I: int64, B: bool, V: [basic, seq(basic)], Further: [basic, seq(basic), complex128, complex64, seq(complex128), seq(complex64)]}}
    - {opsets: "16:18", inputs: [I, B, V, Further...], outputs: [Further...], types: {I: int64, B: bool, V: [basic, seq(basic), optional(basic), optional(seq(basic)), bfloat16, optional(bfloat16), optional(seq(bfloat16)), seq(bfloat16)], Further: [basic, seq(basic), optional(basic), optional(seq(basic)), bfloat16, complex128, complex64, optional(bfloat16), optional(complex128), optional(complex64), optional(seq(bfloat16)), optional(seq(complex128)), optional(seq(complex64)), seq(bfloat16), seq(complex128), seq(complex64)]}}
    - {opsets: "19:20", inputs: [I, B, V, Further...], outputs: [Further...], types: {I: int64, B: bool, V: [basic, float8, seq(basic), seq(float8), optional(basic), optional(seq(basic)), bfloat16, optional(bfloat16), optional(seq(bfloat16)), seq(bfloat16)], Further: [basic, float8, seq(basic), seq(float8), optional(basic), optional(float8), optional(seq(basic)), bfloat16, complex128, complex64, optional(bfloat16), optional(complex128), optional(complex64), optional(seq(bfloat16)), optional(seq(complex128)), optional(seq(complex64)), seq(bfloat16), seq(complex128), seq(complex64)]}}
    - {opsets: "21:22", inputs: [I, B, V, Further...], outputs: [Further...], types: {I: int64, B: bool, V: [basic, float8, seq(basic), seq(float8), optional(basic), optional(seq(basic)), bfloat16, optional(bfloat16), optional(seq(bfloat16)), seq(bfloat16)], Further: [basic, float8, seq(basic), seq(float8), optional(basic), optional(float8), optional(seq(basic)), bfloat16, complex128, complex64, int4, optional(bfloat16), optional(complex128), optional(complex64), optional(int4), optional(seq(bfloat16)), optional(seq(complex128)), optional(seq(complex64)), optional(uint4), seq(bfloat16), seq(complex128), seq(complex64), seq(int4), seq(uint4), uint4]}}
    - {opsets: "23:23", inputs: [I, B, V, Further...], outputs: [Further...], types: {I: int64, B: bool, V: [basic, float8, seq(basic), seq(float8), optional(basic), optional(seq(basic)), bfloat16, optional(bfloat16), optional(seq(bfloat16)), seq(bfloat16)], Further: [basic, float8, seq(basic), seq(float8), optional(basic), optional(float8), optional(seq(basic)), bfloat16, complex128, complex64, float4e2m1, int4, optional(bfloat16), optional(complex128), optional(complex64), optional(float4e2m1), optional(int4), optional(seq(bfloat16)), optional(seq(complex128)), optional(seq(complex64)), optional(uint4), seq(bfloat16), seq(complex128), seq(complex64), seq(float4e2m1), seq(int4), seq(uint4), uint4]}}
    - {opsets: "24:24", inputs: [I, B, V, Further...], outputs: [Further...], types: {I: int64, B: bool, V: [basic, float8, seq(basic), seq(float8), optional(basic), optional(seq(basic)), bfloat16, optional(bfloat16), optional(seq(bfloat16)), seq(bfloat16)], Further: [basic, float8, seq(basic), seq(float8), optional(basic), optional(float8), optional(seq(basic)), bfloat16, complex128, complex64, float4e2m1, float8e8m0, int4, optional(bfloat16), optional(complex128), optional(complex64), optional(float4e2m1), optional(float8e8m0), optional(int4), optional(seq(bfloat16)), optional(seq(complex128)), optional(seq(complex64)), optional(uint4), seq(bfloat16), seq(complex128), seq(complex64), seq(float4e2m1), seq(float8e8m0), seq(int4), seq(uint4), uint4]}}
    - {opsets: "25:", inputs: [I, B, V, Further...], outputs: [Further...], types: {I: int64, B: bool, V: [basic, float8, seq(basic), seq(float8), optional(basic), optional(seq(basic)), bfloat16, optional(bfloat16), optional(seq(bfloat16)), seq(bfloat16)], Further: [basic, float8, seq(basic), seq(float8), optional(basic), optional(float8), optional(seq(basic)), bfloat16, complex128, complex64, float4e2m1, float8e8m0, int2, int4, optional(bfloat16), optional(complex128), optional(complex64), optional(float4e2m1), optional(float8e8m0), optional(int2), optional(int4), optional(seq(bfloat16)), optional(seq(complex128)), optional(seq(complex64)), optional(uint2), optional(uint4), seq(bfloat16), seq(complex128), seq(complex64), seq(float4e2m1), seq(float8e8m0), seq(int2), seq(int4), seq(uint2), seq(uint4), uint2, uint4]}}
  LpPool:
    - {opsets: "2:", inputs: [T], outputs: [T], types: {T: [float, float16]}}
  MatMul:
    - {opsets: "1:8", inputs: [T, T], outputs: [T], types: {T: reals}}
    - {opsets: "9:", inputs: [T, T], outputs: [T], types: {T: [reals, int32, int64, uint32, uint64]}}
  Max, Min:
    - {opsets: "6:7", inputs: [T...], outputs: [T], types: {T: [float, float16]}}
    - {opsets: "8:11", inputs: [T...], outputs: [T], types: {T: reals}}
    - {opsets: "12:", inputs: [T...], outputs: [T], types: {T: [reals, int32, int64, int8, uint32, uint64, uint8]}}
  MaxPool:
    - {opsets: "1:7", inputs: [T], outputs: [T], types: {T: [float, float16]}}
    - {opsets: "8:11", inputs: [T], outputs: [T, I], types: {T: reals, I: int64}}
    - {opsets: "12:", inputs: [T], outputs: [T, I], types: {T: [reals, int8, uint8], I: int64}}
  MaxRoiPool:
    - {opsets: "1:21", inputs: [T, T], outputs: [T], types: {T: [float, float16]}}
  MaxUnpool:
    - {opsets: "9:", inputs: [T1, T2, T2], outputs: [T1], types: {T1: [float, float16], T2: int64}}
  Mean:
    - {opsets: "6:", inputs: [T...], outputs: [T], types: {T: [float, float16]}}
  MelWeightMatrix:
    - {opsets: "17:", inputs: [T1, T1, T1, T2, T2], outputs: [T3], types: {T1: [int32, int64], T2: [float, float16], T3: [signed, unsigned, double, float]}}
    - {opsets: "17:", inputs: [T1, T1, T1, T2, T2], outputs: [T3], types: {T1: [int32, int64], T2: float16, T3: numbers}}
  MemcpyFromHost, MemcpyToHost:
    - {inputs: [T], outputs: [T], types: {T: [numbers, float8, seq(numbers), bfloat16, bool, seq(bfloat16), seq(bool)]}}
  Mish:
    - {opsets: "18:18", inputs: [T], outputs: [T], types: {T: reals}}
    - {opsets: "19:", inputs: [T], outputs: [T], types: {T: [float, float16]}}
  Mod:
    - {opsets: "10:", inputs: [T, T], outputs: [T], types: {T: numbers}}
  Multinomial:
    - {opsets: "7:21", inputs: [T1], outputs: [T2], types: {T1: [float, float16], T2: [int32, int64]}}
  Neg:
    - {opsets: "6:", inputs: [T], outputs: [T], types: {T: [signed, reals]}}
  NegativeLogLikelihoodLoss:
    - {opsets: "12:", inputs: [T, Tind, T], outputs: [T], types: {T: reals, Tind: [int32, int64]}}
  NonMaxSuppression:
    - {opsets: "10:", inputs: [boxes, scores, max_output_boxes_per_class, iou_threshold, score_threshold], outputs: [selected_indices], types: {boxes: float, scores: float, max_output_boxes_per_class: int64, iou_threshold: float, score_threshold: float, selected_indices: int64}}
  NonZero:
    - {opsets: "9:", inputs: [T], outputs: [Y], types: {T: [bool, float, float16, int32, int64, uint8], Y: int64}}
  Not:
    - {inputs: [T], outputs: [T], types: {T: bool}}
  OneHot:
    - {opsets: "9:", inputs: [T1, T2, T3], outputs: [T3], types: {T1: [float, float16, int32], T2: [float, float16], T3: [float, float16]}}
    - {opsets: "9:", inputs: [T1, T2, T3], outputs: [T3], types: {T1: [float, float16, int64], T2: int64, T3: [int64, string]}}
    - {opsets: "9:27", inputs: [T1, T2, T3], outputs: [T3], types: {T1: int32, T2: int32, T3: [float, float16]}}
    - {opsets: "9:", inputs: [T1, T2, T3], outputs: [T3], types: {T1: int64, T2: [float, float16], T3: int32}}
    - {opsets: "9:27", inputs: [T1, T2, T3], outputs: [T3], types: {T1: int64, T2: [float, float16, int32, int64], T3: [float, float16]}}
    - {opsets: "28:", inputs: [T1, T2, T3], outputs: [T3], types: {T1: int32, T2: int32, T3: [bfloat16, float, float16]}}
    - {opsets: "28:", inputs: [T1, T2, T3], outputs: [T3], types: {T1: int64, T2: [float, float16, int32], T3: [float, float16]}}
    - {opsets: "28:", inputs: [T1, T2, T3], outputs: [T3], types: {T1: int64, T2: int64, T3: [bfloat16, float, float16]}}
  Optional:
    - {opsets: "15:27", inputs: [V], outputs: [O], types: {V: [basic, seq(basic)], O: [optional(basic), optional(seq(basic))]}}
  OptionalGetElement:
    - {opsets: "15:17", inputs: [O], outputs: [V], types: {O: [optional(basic), optional(seq(basic))], V: [basic, seq(basic)]}}
    - {opsets: "18:27", inputs: [O], outputs: [V], types: {O: [basic, seq(basic), optional(basic), optional(seq(basic))], V: [basic, seq(basic)]}}
  OptionalHasElement:
    - {opsets: "15:17", inputs: [O], outputs: [B], types: {O: [optional(basic), optional(seq(basic))], B: bool}}
    - {opsets: "18:27", inputs: [O], outputs: [B], types: {O: [basic, seq(basic), optional(basic), optional(seq(basic))], B: bool}}
  PRelu:
    - {opsets: "7:15", inputs: [T, T], outputs: [T], types: {T: [float, float16]}}
    - {opsets: "19:", inputs: [T, T], outputs: [T], types: {T: [float, float16]}}
    - {opsets: "16:18", inputs: [T, T], outputs: [T], types: {T: [reals, int32, int64, uint32]}}
  Pad:
    - {opsets: "2:10", inputs: [T], outputs: [T], types: {T: reals}}
    - {opsets: "11:12", inputs: [T, pads, T], outputs: [T], types: {T: [reals, int32, int64, int8, uint32, uint64, uint8], pads: int64}}
    - {opsets: "13:17", inputs: [T, pads, T], outputs: [T], types: {T: [reals, bool, int32, int64, int8, uint32, uint64, uint8], pads: int64}}
    - {opsets: "18:20", inputs: [T, pads, T, Tind], outputs: [T], types: {T: [reals, bool, int32, int64, int8, uint32, uint64, uint8], pads: int64, Tind: [int32, int64]}}
    - {opsets: "21:", inputs: [T, pads, T, Tind], outputs: [T], types: {T: [reals, bfloat16, bool, int32, int64, int8, uint32, uint64, uint8], pads: int64, Tind: [int32, int64]}}
  Pow:
    - {opsets: "7:11", inputs: [T, T], outputs: [T], types: {T: reals}}
    - {opsets: "12:", inputs: [T, T1], outputs: [T], types: {T: [reals, int32, int64], T1: [reals, int32, int64]}}
  QLinearConv:
    - {opsets: "10:", inputs: [T1, x_scale, T1, T2, w_scale, T2, y_scale, T3, T4], outputs: [T3], types: {T1: int8, x_scale: float, T2: int8, w_scale: float, y_scale: float, T3: int8, T4: int32}}
    - {opsets: "10:", inputs: [T1, x_scale, T1, T2, w_scale, T2, y_scale, T3, T4], outputs: [T3], types: {T1: uint8, x_scale: float, T2: [int8, uint8], w_scale: float, y_scale: float, T3: uint8, T4: int32}}
  QLinearMatMul:
    - {opsets: "10:20", inputs: [T1, a_scale, T1, T2, b_scale, T2, y_scale, T3], outputs: [T3], types: {T1: int8, a_scale: float, T2: int8, b_scale: float, y_scale: float, T3: int8}}
    - {opsets: "10:20", inputs: [T1, a_scale, T1, T2, b_scale, T2, y_scale, T3], outputs: [T3], types: {T1: uint8, a_scale: float, T2: [int8, uint8], b_scale: float, y_scale: float, T3: uint8}}
    - {opsets: "21:", inputs: [T1, TS, T1, T2, TS, T2, TS, T3], outputs: [T3], types: {T1: int8, TS: [float, float16], T2: int8, T3: int8}}
    - {opsets: "21:", inputs: [T1, TS, T1, T2, TS, T2, TS, T3], outputs: [T3], types: {T1: uint8, TS: [float, float16], T2: [int8, uint8], T3: uint8}}
  QuantizeLinear:
    - {opsets: "10:18", inputs: [T1, y_scale, T2], outputs: [T2], types: {T1: float, y_scale: float, T2: [int8, uint8]}}
    - {opsets: "19:20", inputs: [T1, T1, T2], outputs: [T2], types: {T1: [float, float16], T2: [float8, int8, uint8]}}
    - {opsets: "21:22", inputs: [T1, T1, T2], outputs: [T2], types: {T1: [float, float16], T2: [float8, int16, int4, int8, uint16, uint4, uint8]}}
    - {opsets: "23:24", inputs: [T1, T2, T3], outputs: [T3], types: {T1: [float, float16], T2: [float, float16], T3: [float8, int16, int4, int8, uint16, uint4, uint8]}}
    - {opsets: "25:27", inputs: [T1, T2, T3], outputs: [T3], types: {T1: [float, float16], T2: [float, float16], T3: [float8, int16, int2, int4, int8, uint16, uint2, uint4, uint8]}}
  RMSNormalization:
    - {opsets: "23:", inputs: [T, V], outputs: [V], types: {T: double, V: double}}
    - {opsets: "23:", inputs: [T, V], outputs: [V], types: {T: [float, float16], V: [float, float16]}}
  RNN:
    - {opsets: "7:", inputs: [T, T, T, T, T1, T], outputs: [T, T], types: {T: [float, float16], T1: int32}, require: layout == 0}
  RandomNormal, RandomUniform:
    - {opsets: "1:21", inputs: [], outputs: [T], types: {T: [double, float]}}
  RandomNormalLike, RandomUniformLike:
    - {opsets: "1:21", inputs: [T1], outputs: [T2], types: {T1: basic, T2: [double, float]}}
    - {opsets: "1:21", inputs: [T1], outputs: [T2], types: {T1: float16, T2: reals}}
  Range:
    - {opsets: "11:26", inputs: [T, T, T], outputs: [T], types: {T: [double, float, int16, int32, int64]}}
    - {opsets: "27:", inputs: [T, T, T], outputs: [T], types: {T: [reals, bfloat16, int16, int32, int64]}}
  ReduceL1, ReduceL2, ReduceMean, ReduceProd, ReduceSumSquare:
    - {opsets: "1:17", inputs: [T], outputs: [T], types: {T: [reals, int32, int64]}}
    - {opsets: "18:", inputs: [T, axes], outputs: [T], types: {T: [reals, int32, int64], axes: int64}}
  ReduceLogSum:
    - {opsets: "1:17", inputs: [T], outputs: [T], types: {T: [reals, int32, int64]}}
    - {opsets: "18:27", inputs: [T, axes], outputs: [T], types: {T: [reals, int32, int64], axes: int64}}
    - {opsets: "28:", inputs: [T, axes], outputs: [T], types: {T: reals, axes: int64}}
  ReduceLogSumExp:
    - {opsets: "1:17", inputs: [T], outputs: [T], types: {T: [reals, int32, int64]}}
    - {opsets: "18:18", inputs: [T, axes], outputs: [T], types: {T: [reals, bfloat16, int32, int64, uint32, uint64], axes: int64}}
    - {opsets: "19:27", inputs: [T, axes], outputs: [T], types: {T: [reals, int32, int64], axes: int64}}
    - {opsets: "28:", inputs: [T, axes], outputs: [T], types: {T: [reals, bfloat16], axes: int64}}
  ReduceMax, ReduceMin:
    - {opsets: "1:11", inputs: [T], outputs: [T], types: {T: [reals, int32, int64]}}
    - {opsets: "12:17", inputs: [T], outputs: [T], types: {T: [reals, int32, int64, int8, uint8]}}
    - {opsets: "18:19", inputs: [T, axes], outputs: [T], types: {T: [reals, int32, int64, int8, uint8], axes: int64}}
    - {opsets: "20:", inputs: [T, axes], outputs: [T], types: {T: [reals, bool, int32, int64, int8, uint8], axes: int64}}
  ReduceSum:
    - {opsets: "1:12", inputs: [T], outputs: [T], types: {T: [reals, int32, int64]}}
    - {opsets: "13:", inputs: [T, axes], outputs: [T], types: {T: [reals, int32, int64], axes: int64}}
  RegexFullMatch:
    - {opsets: "20:", inputs: [T1], outputs: [T2], types: {T1: string, T2: bool}}
  Relu:
    - {opsets: "6:13", inputs: [T], outputs: [T], types: {T: reals}}
    - {opsets: "14:17", inputs: [T], outputs: [T], types: {T: [reals, int32, int8]}}
    - {opsets: "19:", inputs: [T], outputs: [T], types: {T: [reals, int32, int8]}}
    - {opsets: "18:18", inputs: [T], outputs: [T], types: {T: [reals, int32, int64, int8]}}
  Reshape:
    - {opsets: "1:4", inputs: [T], outputs: [T], types: {T: reals}}
    - {opsets: "5:12", inputs: [T, shape], outputs: [T], types: {T: basic, shape: int64}}
    - {opsets: "13:20", inputs: [T, shape], outputs: [T], types: {T: [basic, bfloat16], shape: int64}}
    - {opsets: "21:", inputs: [T, shape], outputs: [T], types: {T: [basic, float8, bfloat16], shape: int64}}
  Resize:
    - {opsets: "10:10", inputs: [T, scales], outputs: [T], types: {T: [float, float16, int32, int8, uint8], scales: float}}
    - {opsets: "11:", inputs: [T1, T2, scales, sizes], outputs: [T1], types: {T1: [float, float16, int32, int8, uint8], T2: reals, scales: float, sizes: int64}}
  ReverseSequence:
    - {opsets: "10:27", inputs: [T, sequence_lens], outputs: [T], types: {T: basic, sequence_lens: int64}}
    - {opsets: "28:", inputs: [T, sequence_lens], outputs: [T], types: {T: [basic, bfloat16], sequence_lens: int64}}
  RoiAlign:
    - {opsets: "10:21", inputs: [T1, T1, T2], outputs: [T1], types: {T1: reals, T2: int64}}
  RotaryEmbedding:
    - {opsets: "23:", inputs: [T, T, T, M], outputs: [T], types: {T: [float, float16], M: int64}}
  Round:
    - {opsets: "11:", inputs: [T], outputs: [T], types: {T: reals}}
  STFT:
    - {opsets: "17:", inputs: [T1, T2, T1, T2], outputs: [T1], types: {T1: reals, T2: [int32, int64]}}
  Scan:
    - {opsets: "8:8", inputs: [I, V, Further...], outputs: [Further...], types: {I: int64, V: basic, Further: [basic, complex128, complex64]}}
    - {opsets: "9:15", inputs: [V, Further...], outputs: [Further...], types: {V: basic, Further: [basic, complex128, complex64]}}
    - {opsets: "16:18", inputs: [V, Further...], outputs: [Further...], types: {V: [basic, bfloat16], Further: [basic, bfloat16, complex128, complex64]}}
    - {opsets: "19:20", inputs: [V, Further...], outputs: [Further...], types: {V: [basic, float8, bfloat16], Further: [basic, float8, bfloat16, complex128, complex64]}}
    - {opsets: "21:22", inputs: [V, Further...], outputs: [Further...], types: {V: [basic, float8, bfloat16], Further: [basic, float8, bfloat16, complex128, complex64, int4, uint4]}}
    - {opsets: "23:23", inputs: [V, Further...], outputs: [Further...], types: {V: [basic, float8, bfloat16], Further: [basic, float8, bfloat16, complex128, complex64, float4e2m1, int4, uint4]}}
    - {opsets: "24:24", inputs: [V, Further...], outputs: [Further...], types: {V: [basic, float8, bfloat16], Further: [basic, float8, bfloat16, complex128, complex64, float4e2m1, float8e8m0, int4, uint4]}}
    - {opsets: "25:", inputs: [V, Further...], outputs: [Further...], types: {V: [basic, float8, bfloat16], Further: [basic, float8, bfloat16, complex128, complex64, float4e2m1, float8e8m0, int2, int4, uint2, uint4]}}
  Scatter:
    - {opsets: "9:10", inputs: [T, Tind, T], outputs: [T], types: {T: basic, Tind: [int32, int64]}}
  ScatterElements:
    - {opsets: "11:12", inputs: [T, Tind, T], outputs: [T], types: {T: basic, Tind: [int32, int64]}}
    - {opsets: "13:", inputs: [T, Tind, T], outputs: [T], types: {T: [basic, bfloat16], Tind: [int32, int64]}}
  ScatterND:
    - {opsets: "11:12", inputs: [T, indices, T], outputs: [T], types: {T: basic, indices: int64}}
    - {opsets: "13:", inputs: [T, indices, T], outputs: [T], types: {T: [basic, bfloat16], indices: int64}}
  SequenceAt:
    - {opsets: "11:", inputs: [S, I], outputs: [T], types: {S: seq(basic), I: [int32, int64], T: basic}}
  SequenceConstruct:
    - {opsets: "11:", inputs: [T...], outputs: [S], types: {T: basic, S: seq(basic)}}
  SequenceEmpty:
    - {opsets: "11:", inputs: [], outputs: [S], types: {S: seq(basic)}}
  SequenceErase:
    - {opsets: "11:", inputs: [S, I], outputs: [S], types: {S: seq(basic), I: [int32, int64]}}
  SequenceInsert:
    - {opsets: "11:", inputs: [S, T, I], outputs: [S], types: {S: seq(basic), T: [basic, complex128, complex64], I: [int32, int64]}}
  SequenceLength:
    - {opsets: "11:", inputs: [S], outputs: [I], types: {S: seq(basic), I: int64}}
  SequenceMap:
    - {opsets: "17:", inputs: [S, V...], outputs: [S...], types: {S: [seq(basic), seq(complex128), seq(complex64)], V: [basic, seq(basic), complex128, complex64, seq(complex128), seq(complex64)]}}
  Shape:
    - {opsets: "1:12", inputs: [T], outputs: [T1], types: {T: basic, T1: int64}}
    - {opsets: "13:20", inputs: [T], outputs: [T1], types: {T: [basic, bfloat16], T1: int64}}
    - {opsets: "21:", inputs: [T], outputs: [T1], types: {T: [basic, float8, bfloat16], T1: int64}}
  Shrink:
    - {opsets: "9:", inputs: [T], outputs: [T], types: {T: numbers}}
  Sign:
    - {opsets: "9:12", inputs: [T], outputs: [T], types: {T: numbers}}
    - {opsets: "13:", inputs: [T], outputs: [T], types: {T: [numbers, bfloat16]}}
  SimplifiedLayerNormalization:
    - {inputs: [T, V], outputs: [V, U], types: {T: bfloat16, V: bfloat16, U: float}}
    - {inputs: [T, V], outputs: [V, U], types: {T: double, V: double, U: float}}
    - {inputs: [T, V], outputs: [V, U], types: {T: [float, float16], V: [float, float16], U: float}}
  Size:
    - {inputs: [T], outputs: [T1], types: {T: basic, T1: int64}}
  Slice:
    - {opsets: "1:9", inputs: [T], outputs: [T], types: {T: basic}}
    - {opsets: "10:12", inputs: [T, Tind, Tind, Tind, Tind], outputs: [T], types: {T: basic, Tind: [int32, int64]}}
    - {opsets: "13:", inputs: [T, Tind, Tind, Tind, Tind], outputs: [T], types: {T: [basic, bfloat16], Tind: [int32, int64]}}
  SoftmaxCrossEntropyLoss:
    - {opsets: "12:", inputs: [T, Tind, T], outputs: [T, T], types: {T: reals, Tind: [int32, int64]}}
  Softplus, Softsign, ThresholdedRelu:
    - {opsets: "1:17", inputs: [T], outputs: [T], types: {T: [float, float16]}}
    - {opsets: "19:", inputs: [T], outputs: [T], types: {T: [float, float16]}}
    - {opsets: "18:18", inputs: [T], outputs: [T], types: {T: reals}}
  SpaceToDepth:
    - {inputs: [T], outputs: [T], types: {T: [reals, int8, uint8]}}
  Split:
    - {opsets: "2:12", inputs: [T], outputs: [T...], types: {T: basic}}
    - {opsets: "13:", inputs: [T, split], outputs: [T...], types: {T: [basic, bfloat16], split: int64}}
  SplitToSequence:
    - {opsets: "11:23", inputs: [T, I], outputs: [S], types: {T: [reals, bool, int32, int64, string], I: [int32, int64], S: seq(basic)}}
    - {opsets: "24:", inputs: [T, I], outputs: [S], types: {T: [reals, bool, int32, int64, string], I: [int32, int64], S: [seq(basic), seq(bfloat16)]}}
  Squeeze, Unsqueeze:
    - {opsets: "1:12", inputs: [T], outputs: [T], types: {T: basic}}
    - {opsets: "13:", inputs: [T, axes], outputs: [T], types: {T: [basic, bfloat16], axes: int64}}
  StringConcat:
    - {opsets: "20:", inputs: [T, T], outputs: [T], types: {T: string}}
  StringNormalizer:
    - {opsets: "10:", inputs: [X], outputs: [Y], types: {X: string, Y: string}}
  StringSplit:
    - {opsets: "20:", inputs: [T1], outputs: [T2, T3], types: {T1: string, T2: string, T3: int64}}
  Sum:
    - {opsets: "6:", inputs: [T...], outputs: [T], types: {T: reals}}
  Swish:
    - {opsets: "24:24", inputs: [T], outputs: [T], types: {T: reals}}
  TensorScatter:
    - {opsets: "24:", inputs: [T, T, write_indices], outputs: [T], types: {T: [numbers, bfloat16, bool], write_indices: int64}}
  TfIdfVectorizer:
    - {opsets: "9:", inputs: [T], outputs: [T1], types: {T: [int32, int64, string], T1: float}}
  Tile:
    - {opsets: "6:", inputs: [T, T1], outputs: [T], types: {T: basic, T1: int64}}
  TopK:
    - {opsets: "1:9", inputs: [T], outputs: [T, I], types: {T: reals, I: int64}}
    - {opsets: "10:10", inputs: [T, K], outputs: [T, I], types: {T: reals, K: int64, I: int64}}
    - {opsets: "11:", inputs: [T, K], outputs: [T, I], types: {T: [signed, reals, uint8], K: int64, I: int64}}
  Transpose:
    - {opsets: "1:12", inputs: [T], outputs: [T], types: {T: basic}}
    - {opsets: "13:20", inputs: [T], outputs: [T], types: {T: [basic, bfloat16]}}
    - {opsets: "21:24", inputs: [T], outputs: [T], types: {T: [basic, float8, bfloat16, int4, uint4]}}
    - {opsets: "25:", inputs: [T], outputs: [T], types: {T: [basic, float8, bfloat16, int2, int4, uint2, uint4]}}
  Trilu:
    - {opsets: "14:", inputs: [T, k], outputs: [T], types: {T: [reals, bool, int32, int64], k: int64}}
  Unique:
    - {opsets: "11:27", inputs: [T], outputs: [T, indices, inverse_indices, counts], types: {T: [reals, int64, int8, string], indices: int64, inverse_indices: int64, counts: int64}}
    - {opsets: "28:", inputs: [T], outputs: [T, indices, inverse_indices, counts], types: {T: [reals, bfloat16, int64, int8, string], indices: int64, inverse_indices: int64, counts: int64}}
  Upsample:
    - {opsets: "7:8", inputs: [T], outputs: [T], types: {T: [float, float16, int32, int8, uint8]}}
    - {opsets: "9:9", inputs: [T, scales], outputs: [T], types: {T: [float, float16, int32, int8, uint8], scales: float}}
  Where:
    - {opsets: "9:", inputs: [B, T, T], outputs: [T], types: {B: bool, T: [reals, int32, int64, int8, string, uint32, uint8]}}
  ai.onnx.ml.ArrayFeatureExtractor:
    - {inputs: [T, Y], outputs: [T], types: {T: [double, float, int32, int64, string], Y: int64}}
  ai.onnx.ml.Binarizer, com.microsoft.nchwc.AveragePool, com.microsoft.nchwc.GlobalAveragePool, com.microsoft.nchwc.GlobalMaxPool, com.microsoft.nchwc.MaxPool, com.microsoft.nchwc.ReorderInput, com.microsoft.nchwc.ReorderOutput, com.microsoft.nchwc.Upsample:
    - {inputs: [T], outputs: [T], types: {T: float}}
  ai.onnx.ml.CastMap:
    - {inputs: [T1], outputs: [T2], types: {T1: ["map(int64,float)", "map(int64,string)"], T2: [float, int64, string]}}
  ai.onnx.ml.CategoryMapper:
    - {inputs: [T1], outputs: [T2], types: {T1: [int64, string], T2: [int64, string]}}
  ai.onnx.ml.DictVectorizer:
    - {inputs: [T1], outputs: [T2], types: {T1: ["map(int64,double)", "map(string,double)"], T2: double}}
    - {inputs: [T1], outputs: [T2], types: {T1: ["map(int64,float)", "map(string,float)"], T2: float}}
    - {inputs: [T1], outputs: [T2], types: {T1: "map(int64,string)", T2: string}}
    - {inputs: [T1], outputs: [T2], types: {T1: "map(string,int64)", T2: int64}}
  ai.onnx.ml.FeatureVectorizer:
    - {inputs: [T1...], outputs: [Y], types: {T1: [double, float, int32, int64], Y: float}}
  ai.onnx.ml.Imputer:
    - {inputs: [T], outputs: [T], types: {T: [float, int64]}}
  ai.onnx.ml.LabelEncoder:
    - {opsets: "1:1", inputs: [T1], outputs: [T2], types: {T1: [int64, string], T2: [int64, string]}}
    - {opsets: "2:", inputs: [T1], outputs: [T2], types: {T1: [float, int64, string], T2: [float, int64, string]}}
    - {opsets: "4:", inputs: [T1], outputs: [T2], types: {T1: double, T2: [int64, string]}}
    - {opsets: "4:", inputs: [T1], outputs: [T2], types: {T1: [double, int64], T2: double}}
    - {opsets: "4:", inputs: [T1], outputs: [T2], types: {T1: string, T2: [double, int16]}}
  ai.onnx.ml.LinearClassifier, ai.onnx.ml.SVMClassifier:
    - {inputs: [T1], outputs: [T2, Z], types: {T1: [double, float, int32, int64], T2: [int64, string], Z: float}}
  ai.onnx.ml.LinearRegressor, ai.onnx.ml.SVMRegressor:
    - {inputs: [T], outputs: [Y], types: {T: float, Y: float}}
  ai.onnx.ml.Normalizer, ai.onnx.ml.Scaler:
    - {inputs: [T], outputs: [Y], types: {T: [double, float, int32, int64], Y: float}}
  ai.onnx.ml.OneHotEncoder:
    - {inputs: [T], outputs: [Y], types: {T: [double, float, int64, string], Y: float}}
  ai.onnx.ml.TreeEnsemble:
    - {opsets: "5:", inputs: [T], outputs: [T], types: {T: reals}}
  ai.onnx.ml.TreeEnsembleClassifier:
    - {opsets: "1:4", inputs: [T1], outputs: [T2, Z], types: {T1: [double, float, int32, int64], T2: [int64, string], Z: float}}
  ai.onnx.ml.TreeEnsembleRegressor:
    - {opsets: "1:4", inputs: [T], outputs: [Y], types: {T: [double, float], Y: float}}
  ai.onnx.ml.ZipMap:
    - {inputs: [X], outputs: [T], types: {X: float, T: ["seq(map(int64,float))", "seq(map(string,float))"]}}
  com.microsoft.Attention:
    - {inputs: [T, T, T, M, T, T, M], outputs: [T, T], types: {T: [float, float16], M: int32}}
  com.microsoft.AttnLSTM:
    - {inputs: [T, T, T, T, T1, T, T, T, T, T, T, T, T1, T], outputs: [T, T, T], types: {T: [double, float], T1: int32}}
  com.microsoft.BeamSearch:
    - {inputs: [F, I, I, I, I, T, T, M, M, I, I, I], outputs: [I, T, T], types: {F: [float, float16, int32], I: int32, T: [float, float16], M: int32}}
  com.microsoft.BiasGelu, com.microsoft.FastGelu, com.microsoft.TransposeMatMul:
    - {inputs: [T, T], outputs: [T], types: {T: [float, float16]}}
  com.microsoft.BifurcationDetector:
    - {inputs: [T, T, T, T], outputs: [T, T], types: {T: int64}}
  com.microsoft.BranchwiseRMSNorm, com.microsoft.HyperConnectionPreMix, com.microsoft.ScaledSiLU:
    - {inputs: [T, M], outputs: [T], types: {T: [bfloat16, float, float16], M: [bfloat16, float, float16]}}
  com.microsoft.CDist:
    - {inputs: [T, T], outputs: [T], types: {T: [double, float]}}
  com.microsoft.CausalConvWithState:
    - {inputs: [T, T, T, T], outputs: [T, T, T], types: {T: [float, float16]}}
  com.microsoft.ConvTransposeWithDynamicPads:
    - {inputs: [T, T, Pads, T], outputs: [T], types: {T: [float, float16], Pads: int64}}
  com.microsoft.CropAndResize:
    - {inputs: [T1, T1, T2, T2], outputs: [T1], types: {T1: [float, float16], T2: int32}}
  com.microsoft.DecoderMaskedMultiHeadAttention:
    - {inputs: [T, T, T, M, T, T, T, M, M, M, T], outputs: [T, T, T, QK], types: {T: [float, float16], M: int32, QK: [float, float16]}}
  com.microsoft.DequantizeLinear:
    - {inputs: [T1, T2, T1], outputs: [T2], types: {T1: [int16, int32, int4, int8, uint16, uint4, uint8], T2: [float, float16]}}
  com.microsoft.DynamicQuantizeLSTM:
    - {inputs: [T, T2, T2, T, T1, T, T, T, T, T2, T, T2], outputs: [T, T, T], types: {T: float, T2: [int8, uint8], T1: int32}}
  com.microsoft.DynamicQuantizeMatMul:
    - {inputs: [T1, T2, T1, T2, T1], outputs: [T1], types: {T1: float, T2: [int8, uint8]}}
  com.microsoft.DynamicTimeWarping:
    - {inputs: [F], outputs: [I], types: {F: float, I: int32}}
  com.microsoft.EmbedLayerNormalization:
    - {inputs: [T1, T1, T, T, T, T, T, T1, T1], outputs: [T, T1, T], types: {T1: int32, T: [float, float16]}}
  com.microsoft.EngramGate:
    - {inputs: [T, T, T, T, T, T], outputs: [T, T], types: {T: [float, float16]}}
  com.microsoft.ExpandDims:
    - {inputs: [T, axis], outputs: [T], types: {T: basic, axis: int32}}
  com.microsoft.FusedConv, com.microsoft.GatedAdd:
    - {inputs: [T, T, T, T], outputs: [T], types: {T: [float, float16]}}
  com.microsoft.FusedMatMul:
    - {inputs: [T, T], outputs: [T], types: {T: reals}}
  com.microsoft.GatedDeltaNet:
    - {inputs: [T, T, T, TI, TG, TG, TS, TS, TS, TI, TI], outputs: [T, TS, TS], types: {T: [bfloat16, float, float16], TI: int32, TG: [bfloat16, float, float16], TS: float}}
  com.microsoft.GatedRMSNorm:
    - {inputs: [T, T, T], outputs: [T], types: {T: [bfloat16, float, float16]}}
  com.microsoft.GatherBlockQuantized:
    - {inputs: [T1, Tind, T2, T1], outputs: [T2], types: {T1: [float8, float4e2m1, int4, uint4, uint8], Tind: [int32, int64], T2: [float, float16]}}
  com.microsoft.GatherND:
    - {inputs: [T, Tind], outputs: [T], types: {T: basic, Tind: [int32, int64]}}
  com.microsoft.GatherPacked:
    - {inputs: [T1, Tind], outputs: [T2], types: {T1: uint8, Tind: [int32, int64], T2: [bfloat16, float, float16]}}
  com.microsoft.GreedySearch:
    - {inputs: [I, I, I, T, I, I, I], outputs: [I], types: {I: int32, T: float}}
  com.microsoft.GridSample:
    - {inputs: [T1, T1], outputs: [T2], types: {T1: [float, float16], T2: float}}
    - {inputs: [T1, T1], outputs: [T2], types: {T1: float16, T2: [float, float16]}}
  com.microsoft.GroupQueryAttention:
    - {inputs: [T, T, T, T_CACHE, T_CACHE, M, M, T, T, position_ids, T, T, T_KV_SCALE, T_KV_SCALE, T, T, M], outputs: [T, T_CACHE, T_CACHE, T], types: {T: [float, float16], T_CACHE: [float, float16, int8, uint8], M: int32, position_ids: int64, T_KV_SCALE: float}}
  com.microsoft.HyperConnectionPostMix:
    - {inputs: [T, T, M, M], outputs: [T], types: {T: [bfloat16, float, float16], M: [bfloat16, float, float16]}}
  com.microsoft.LinearAttention:
    - {inputs: [T, T, T, S, T, T], outputs: [T, S], types: {T: [float, float16], S: [bfloat16, float, float16]}}
  com.microsoft.LinearAttentionGate:
    - {inputs: [T, TF, TF, T], outputs: [T, T], types: {T: [bfloat16, float, float16], TF: float}}
  com.microsoft.MRotaryEmbedding, com.microsoft.RotaryEmbedding:
    - {inputs: [T, M, T, T], outputs: [T], types: {T: [float, float16], M: int64}}
  com.microsoft.MatMulBnb4:
    - {inputs: [T1, T2, T1], outputs: [T1], types: {T1: [float, float16], T2: uint8}}
  com.microsoft.MatMulFpQ4:
    - {inputs: [T1, T2, T3], outputs: [T1], types: {T1: float, T2: uint8, T3: int64}}
  com.microsoft.MatMulInteger16:
    - {inputs: [T1, T2], outputs: [T3], types: {T1: int16, T2: int16, T3: int32}}
  com.microsoft.MatMulIntegerToFloat:
    - {inputs: [T1, T2, T3, T3, T1, T2, T3], outputs: [T3], types: {T1: int8, T2: int8, T3: [float, float16]}}
    - {inputs: [T1, T2, T3, T3, T1, T2, T3], outputs: [T3], types: {T1: uint8, T2: [int8, uint8], T3: [float, float16]}}
  com.microsoft.MatMulNBits:
    - {inputs: [T1, T2, T1, T3, T4, T1], outputs: [T1], types: {T1: [float, float16], T2: uint8, T3: [float, float16, uint8], T4: int32}}
  com.microsoft.MaxpoolWithMask:
    - {inputs: [T, M], outputs: [T], types: {T: float, M: int32}}
  com.microsoft.MoE:
    - {inputs: [T, T, T, T, T, T, T, T], outputs: [T], types: {T: [float, float16]}}
  com.microsoft.MoEGroupRouter:
    - {inputs: [T, TF, T], outputs: [T, TF, TF], types: {T: [bfloat16, float, float16], TF: float}}
  com.microsoft.MultiHeadAttention:
    - {inputs: [T, T, T, T, M, T, T, T, M, M], outputs: [T, T, T, QK], types: {T: [float, float16], M: int32, QK: [bfloat16, float, float16]}}
  com.microsoft.MurmurHash3:
    - {inputs: [T1], outputs: [T2], types: {T1: [double, float, int32, int64, string, uint32, uint64], T2: [int32, uint32]}}
  com.microsoft.NGramHashMapping:
    - {inputs: [M, M, M, M, M, M, segment_ids], outputs: [M, M], types: {M: [int32, int64], segment_ids: int32}}
  com.microsoft.NGramRepeatBlock:
    - {inputs: [Tid, T], outputs: [T], types: {Tid: int64, T: float}}
  com.microsoft.NhwcMaxPool:
    - {inputs: [T], outputs: [T], types: {T: [int8, uint8]}}
  com.microsoft.Pad:
    - {inputs: [T, pads, T], outputs: [T], types: {T: [float, float16], pads: int64}}
  com.microsoft.QAttention:
    - {inputs: [T1, T2, T3, T3, T3, T4, T1, T2, T3], outputs: [T3, T3], types: {T1: uint8, T2: [int8, uint8], T3: [float, float16], T4: int32}}
  com.microsoft.QEmbedLayerNormalization:
    - {inputs: [T1, T1, T2, T2, T2, T2, T2, T1, T, T, T, T, T, T2, T2, T2, T2, T2], outputs: [T, T1], types: {T1: int32, T2: [int8, uint8], T: float}}
  com.microsoft.QGemm:
    - {inputs: [TA, T, TA, TB, T, TB, TC, T, TYZ], outputs: [TY], types: {TA: int8, T: float, TB: int8, TC: int32, TYZ: int8, TY: [float, int8]}}
    - {inputs: [TA, T, TA, TB, T, TB, TC, T, TYZ], outputs: [TY], types: {TA: uint8, T: float, TB: [int8, uint8], TC: int32, TYZ: uint8, TY: [float, uint8]}}
  com.microsoft.QLinearAdd, com.microsoft.QLinearMul:
    - {inputs: [T, A_scale, T, T, B_scale, T, C_scale, T], outputs: [T], types: {T: [int8, uint8], A_scale: float, B_scale: float, C_scale: float}}
  com.microsoft.QLinearAveragePool, com.microsoft.QLinearGlobalAveragePool:
    - {inputs: [T, x_scale, T, y_scale, T], outputs: [T], types: {T: [int8, uint8], x_scale: float, y_scale: float}}
  com.microsoft.QLinearConcat:
    - {inputs: [TF, T8, TV...], outputs: [T8], types: {TF: float, T8: [int8, uint8], TV: [float, int8, uint8]}}
  com.microsoft.QLinearConv:
    - {inputs: [T1, x_scale, T1, T2, w_scale, T2, y_scale, T3, T4], outputs: [T3], types: {T1: int8, x_scale: float, T2: int8, w_scale: float, y_scale: float, T3: int8, T4: int32}}
    - {inputs: [T1, x_scale, T1, T2, w_scale, T2, y_scale, T3, T4], outputs: [T3], types: {T1: uint8, x_scale: float, T2: [int8, uint8], w_scale: float, y_scale: float, T3: uint8, T4: int32}}
  com.microsoft.QLinearLeakyRelu, com.microsoft.QLinearSigmoid:
    - {inputs: [T, X_scale, T, Y_scale, T], outputs: [T], types: {T: [int8, uint8], X_scale: float, Y_scale: float}}
  com.microsoft.QLinearSoftmax:
    - {inputs: [T, X_scale, T, y_scale, T], outputs: [T], types: {T: [int8, uint8], X_scale: float, y_scale: float}}
  com.microsoft.QLinearWhere:
    - {inputs: [B, T, TF, T, T, TF, T, TF, T], outputs: [T], types: {B: bool, T: [int8, uint8], TF: float}}
  com.microsoft.QMoE:
    - {inputs: [T, T, T1, T2, T, T1, T2, T, T1, T2, T, T1, T1, T1, T, T4, T4, T4, T4, T2, T2], outputs: [T], types: {T: bfloat16, T1: uint8, T2: [bfloat16, float8e4m3fn, float8e8m0], T4: float}}
    - {inputs: [T, T, T1, T2, T, T1, T2, T, T1, T2, T, T1, T1, T1, T, T4, T4, T4, T4, T2, T2], outputs: [T], types: {T: [float, float16], T1: uint8, T2: [float, float16, float8e4m3fn, float8e8m0], T4: float}}
  com.microsoft.QuantizeLinear:
    - {inputs: [T1, T1, T2], outputs: [T2], types: {T1: [float, float16], T2: [int16, int4, int8, uint16, uint4, uint8]}}
  com.microsoft.Range:
    - {inputs: [T, T, T], outputs: [T], types: {T: [double, float, int16, int32, int64]}}
  com.microsoft.Sampling:
    - {inputs: [I, I, I, T, I, I, I, I, I], outputs: [I, T], types: {I: int32, T: float}}
  com.microsoft.SkipLayerNormalization:
    - {inputs: [T, T, T, T, T], outputs: [T, U, U, T], types: {T: [bfloat16, float, float16], U: float}}
  com.microsoft.SkipSimplifiedLayerNormalization:
    - {inputs: [T, T, T, T], outputs: [T, U, U, T], types: {T: [bfloat16, float, float16], U: float}}
  com.microsoft.SparseAttention:
    - {inputs: [T, T, T, T, T, M, M, M, M, T, T], outputs: [T, T, T], types: {T: [float, float16], M: int32}}
  com.microsoft.SparseToDenseMatMul:
    - {inputs: [T, T1], outputs: [T1], types: {T: [sparse(double), sparse(float), sparse(int32), sparse(int64), sparse(uint32), sparse(uint64)], T1: [double, float, int32, int64, uint32, uint64]}}
  com.microsoft.Tokenizer:
    - {inputs: [T], outputs: [T], types: {T: string}}
  com.microsoft.Trilu:
    - {inputs: [T, k], outputs: [T], types: {T: [reals, int64], k: int64}}
  com.microsoft.UnfoldTensor:
    - {inputs: [T], outputs: [T], types: {T: [basic, bfloat16]}}
  com.microsoft.Unique:
    - {inputs: [T], outputs: [T, idx, counts], types: {T: [float, float16], idx: int64, counts: int64}}
  com.microsoft.VarlenCausalConvWithState:
    - {inputs: [T, T, M, T, T, M, T, T], outputs: [T, T, T], types: {T: [bfloat16, float, float16], M: int32}}
  com.microsoft.VarlenNGramHashMapping:
    - {inputs: [M, M, M, S, M, M, M, segment_ids, S, S], outputs: [M, M, S, M], types: {M: [int32, int64], S: int32, segment_ids: int32}}
  com.microsoft.WhisperBeamSearch:
    - {inputs: [F, I, I, I, I, T, T, M, M, I, I, I, I, I, T], outputs: [I, T, T, V, T], types: {F: [float, float16, int32], I: int32, T: [float, float16], M: int32, V: float}}
  com.microsoft.WordConvEmbedding:
    - {inputs: [T, T1, T1, T1], outputs: [T1], types: {T: int32, T1: float}}
  com.microsoft.nchwc.Conv:
    - {inputs: [T, T, T, T], outputs: [T], types: {T: float}}
