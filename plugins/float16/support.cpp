// Which operators take float16, and how.

#include "float16/steps.h"

namespace onnxray::float16 {

void attach_support(Registry& registry) {
  using Kind = Use::Kind;
  const auto give = [&](std::initializer_list<std::string_view> names, const Use& use, OpsetRange opsets = {}) {
    for (const std::string_view name : names) registry.attach<Support>("", name, use, opsets);
  };
  give({"Attention", "Conv", "ConvTranspose", "Einsum", "GRU", "Gemm", "LSTM", "MatMul", "RNN"}, {Kind::Layer});
  give({"Abs", "Add", "Cast", "Clip", "Erf", "IsNaN", "Max", "Mean", "Min", "Mul", "Neg", "Sub", "Sum", "Where"}, {});
  give({"Elu", "Gelu", "HardSigmoid", "HardSwish", "LeakyRelu", "LogSoftmax", "Mish", "PRelu", "Relu", "Selu",
        "Sigmoid", "Softmax", "Softplus", "Softsign", "Swish", "Tanh"},
       {});
  give({"Concat",    "DepthToSpace", "Expand",       "Flatten", "Gather",          "GatherElements",
        "GatherND",  "Identity",     "Pad",          "Reshape", "RotaryEmbedding", "ScatterElements",
        "ScatterND", "Slice",        "SpaceToDepth", "Split",   "Squeeze",         "Tile",
        "Transpose", "Trilu",        "Unsqueeze"},
       {});
  give({"AveragePool", "BatchNormalization", "GlobalAveragePool", "GlobalMaxPool", "GroupNormalization",
        "InstanceNormalization", "MaxPool", "RMSNormalization", "ReduceMax", "ReduceMean", "ReduceMin"},
       {});
  give({"Log", "Reciprocal", "Sqrt"}, {.poles = {0}});
  give({"Div"}, {.poles = {1}});
  give({"LayerNormalization", "SimplifiedLayerNormalization"}, {.fixed_outputs = {1, 2}});
  give({"Resize", "Upsample"}, {.fixed_inputs = {1, 2}});
  give({"CumSum"}, {Kind::Growing}, {14});
  give({"Exp", "Pow", "ReduceL1", "ReduceL2", "ReduceProd", "ReduceSum", "ReduceSumSquare"}, {Kind::Growing});
  give({"Cos", "GridSample", "Sin", "Tan"}, {Kind::Periodic});

  const auto give_microsoft = [&](std::initializer_list<std::string_view> names, const Use& use) {
    for (const std::string_view name : names) registry.attach<Support>("com.microsoft", name, use);
  };
  give_microsoft({"Attention", "FusedMatMul", "GroupQueryAttention", "MultiHeadAttention"}, {Kind::Layer});
  give_microsoft({"BiasGelu", "EmbedLayerNormalization", "FastGelu", "Gelu", "QuickGelu", "RotaryEmbedding"}, {});
  give_microsoft({"SkipLayerNormalization", "SkipSimplifiedLayerNormalization"}, {.fixed_outputs = {1, 2}});
}

}  // namespace onnxray::float16
