// Which operators hand a change of rounding on as no more than that. Those that quantize or choose experts do not.

#include "onnxray/opkit/continuity.h"

#include "families.h"

namespace onnxray::ops::microsoft {

void register_continuity(Registry& registry) {
  const auto in_all = [&](std::initializer_list<std::string_view> names) {
    declare_continuous(registry, domain, Positions::all(), names);
  };
  in_all({"Attention", "GroupQueryAttention", "LinearAttention", "MultiHeadAttention", "RotaryEmbedding"});
  in_all({"DecoderMaskedMultiHeadAttention", "GatedDeltaNet", "MRotaryEmbedding", "PagedAttention", "SparseAttention"});
  in_all({"GatedAdd", "GatedRMSNorm", "LinearAttentionGate", "ScaledSiLU", "VarlenCausalConvWithState"});
  in_all({"BiasAdd", "BiasGelu", "BiasSoftmax", "BiasSplitGelu", "FastGelu", "Gelu", "QuickGelu"});
  in_all({"CDist", "FusedGemm", "FusedMatMul", "GemmFastGelu", "TransposeMatMul"});
  in_all({"CausalConvWithState", "FusedConv", "NhwcConv", "NhwcFusedConv"});
  in_all({"DequantizeLinear", "GatherBlockQuantized", "MatMulBnb4", "MatMulIntegerToFloat", "MatMulNBits"});
  in_all({"EmbedLayerNormalization", "GroupNorm", "SkipGroupNorm"});
  in_all({"SkipLayerNormalization", "SkipSimplifiedLayerNormalization"});
  declare_continuous(registry, "", Positions::all(), {"SimplifiedLayerNormalization"});
}

}  // namespace onnxray::ops::microsoft
