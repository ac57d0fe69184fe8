// Which operators take float16, and how.

#include "float16/steps.h"
#include "onnxray/attach.h"
#include "onnxray/opkit/group_query.h"
#include "onnxray/rewrite/matching.h"

namespace onnxray::float16 {

void attach_support(Registry& registry) {
  using Kind = Use::Kind;
  attach_each<Support>(registry, "",
                       {"Attention", "Conv", "ConvTranspose", "Einsum", "GRU", "Gemm", "LSTM", "MatMul", "RNN"},
                       {Kind::Layer});
  attach_each<Support>(
      registry, "",
      {"Abs", "Add", "Cast", "Clip", "Erf", "IsNaN", "Max", "Mean", "Min", "Mul", "Neg", "Sub", "Sum", "Where"}, {});
  attach_each<Support>(registry, "",
                       {"Elu", "Gelu", "HardSigmoid", "HardSwish", "LeakyRelu", "LogSoftmax", "Mish", "PRelu", "Relu",
                        "Selu", "Sigmoid", "Softmax", "Softplus", "Softsign", "Swish", "Tanh"},
                       {});
  attach_each<Support>(registry, "",
                       {"Concat", "DepthToSpace", "Expand", "Flatten", "Gather", "GatherElements", "GatherND",
                        "Identity", "Pad", "Reshape", "RotaryEmbedding", "Slice", "SpaceToDepth", "Split", "Squeeze",
                        "Tile", "Transpose", "Trilu", "Unsqueeze"},
                       {});
  attach_each<Support>(registry, "",
                       {"AveragePool", "BatchNormalization", "GlobalAveragePool", "GlobalMaxPool", "GroupNormalization",
                        "InstanceNormalization", "MaxPool", "RMSNormalization", "ReduceMax", "ReduceMean", "ReduceMin"},
                       {});
  // ONNX Runtime loads a reduction of float16, but fails to run it.
  const auto only_overwrites = [](const Node& node) {
    return rewrites::attribute_or<std::string>(node, "reduction", "none") == "none";
  };
  attach_each<Support>(registry, "", {"ScatterElements", "ScatterND"}, {.accepts = only_overwrites});
  attach_each<Support>(registry, "", {"Log", "Reciprocal", "Sqrt"}, {.poles = {0}});
  attach_each<Support>(registry, "", {"Div"}, {.poles = {1}});
  attach_each<Support>(registry, "", {"LayerNormalization", "SimplifiedLayerNormalization"}, {.fixed_outputs = {1, 2}});
  attach_each<Support>(registry, "", {"Resize", "Upsample"}, {.fixed_inputs = {1, 2}});
  attach_each<Support>(registry, "", {"CumSum"}, {Kind::Growing}, {14});
  attach_each<Support>(registry, "",
                       {"Exp", "Pow", "ReduceL1", "ReduceL2", "ReduceProd", "ReduceSum", "ReduceSumSquare"},
                       {Kind::Growing});
  attach_each<Support>(registry, "", {"Cos", "GridSample", "Sin", "Tan"}, {Kind::Periodic});

  attach_each<Support>(registry, "com.microsoft", {"Attention", "FusedMatMul", "MultiHeadAttention"}, {Kind::Layer});
  attach_each<Support>(registry, "com.microsoft", {"GroupQueryAttention"},
                       {.kind = Kind::Layer, .fixed_inputs = {ops::gqa_input::key_scale, ops::gqa_input::value_scale}});
  attach_each<Support>(registry, "com.microsoft",
                       {"BiasGelu", "EmbedLayerNormalization", "FastGelu", "Gelu", "QuickGelu", "RotaryEmbedding"}, {});
  attach_each<Support>(registry, "com.microsoft", {"SkipLayerNormalization", "SkipSimplifiedLayerNormalization"},
                       {.fixed_outputs = {1, 2}});
}

}  // namespace onnxray::float16
