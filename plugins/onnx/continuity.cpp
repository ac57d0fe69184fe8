// Which operators of ai.onnx hand a change of rounding on as no more than that.
//
// Acos, Asin, Acosh, Atanh and Tan are left out, as is Pow's exponent: a neighbour of a usual argument gives NaN or
// another sign.

#include "onnxray/opkit/continuity.h"

#include "onnx/families.h"

namespace onnxray::ops {

void register_continuity(Registry& registry) {
  const auto in_all = [&](std::initializer_list<std::string_view> names) {
    declare_continuous(registry, "", Positions::all(), names);
  };
  in_all({"Abs", "Add", "Affine", "Asinh", "Atan", "Cast", "CastLike", "Clip", "Cos", "Cosh", "Div", "Erf", "Exp"});
  in_all({"ImageScaler", "Log", "Max", "Mean", "Min", "Mul", "Neg", "Reciprocal", "Sin", "Sinh", "Sqrt", "Sub", "Sum"});
  in_all({"Celu", "Elu", "Gelu", "HardSigmoid", "HardSwish", "LeakyRelu", "Mish", "PRelu", "ParametricSoftplus"});
  in_all({"Relu", "ScaledTanh", "Selu", "Sigmoid", "Softplus", "Softsign", "Swish", "Tanh", "LogSoftmax", "Softmax"});
  in_all({"CumProd", "CumSum", "ReduceL1", "ReduceL2", "ReduceLogSum", "ReduceLogSumExp", "ReduceMax", "ReduceMean"});
  in_all({"ReduceMin", "ReduceProd", "ReduceSum", "ReduceSumSquare", "DFT", "STFT", "Det", "Einsum", "Gemm", "MatMul"});
  in_all({"CausalConvWithState", "Col2Im", "Conv", "ConvTranspose", "DeformConv", "GRU", "LSTM", "RNN"});
  in_all({"Attention", "LinearAttention", "RotaryEmbedding", "AffineGrid", "DequantizeLinear"});
  in_all({"AveragePool", "GlobalAveragePool", "GlobalLpPool", "GlobalMaxPool", "LpPool", "MaxPool", "MaxUnpool"});
  in_all({"BatchNormalization", "GroupNormalization", "InstanceNormalization", "LRN", "LayerNormalization"});
  in_all({"LpNormalization", "MeanVarianceNormalization", "RMSNormalization"});
  in_all({"Expm1", "GeGLU", "GroupedMatMul", "Log1p", "LogCumSumExp", "SwiGLU"});
  in_all({"NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss"});
  in_all({"CenterCropPad", "Compress", "Concat", "Crop", "DepthToSpace", "Expand", "Flatten", "Identity", "Pad"});
  in_all({"Gather", "GatherElements", "GatherND", "Scatter", "ScatterElements", "ScatterND", "TensorScatter"});
  in_all({"Reshape", "ReverseSequence", "SpaceToDepth", "Split", "Squeeze", "Tile", "Transpose", "Trilu", "Unsqueeze"});
  in_all({"Slice", "Where", "ConcatFromSequence", "Optional", "OptionalGetElement", "SplitToSequence"});
  in_all({"SequenceAt", "SequenceConstruct", "SequenceErase", "SequenceInsert"});
  declare_continuous(registry, "", {0},
                     {"Dropout", "GridSample", "MaxRoiPool", "Pow", "Resize", "RoiAlign", "Upsample"});
  for (const char* name : {"IsInf", "IsNaN", "OptionalHasElement", "SequenceLength"}) {
    for (OperatorBuilder& definition : registry.own_definitions("", name)) definition.ignores_rounding({0});
  }
}

}  // namespace onnxray::ops
