// The `cpu` backend: fused operators, tuned kernels, and the reference kernels for all else.

#include "onnxray/plugin.h"

#include "cpu/operators/operators.h"
#include "cpu/runtime/engine.h"
#include "cpu/runtime/footprint.h"
#include "cpu/runtime/processor.h"
#include "onnxray/opkit/fusions.h"

namespace onnxray::cpu {
namespace {

constexpr const char* widening_rewrite = "widen_for_cpu";
constexpr const char* own_rewrite = "fuse_for_cpu";

const StepMakers& tuned_steps() {
  static const StepMakers steps = [] {
    StepMakers table;
    for (const auto add :
         {add_attention, add_convolution, add_elementwise, add_integer_products, add_matmul, add_movement,
          add_normalization, add_packed_matmul, add_pooling, add_quantization, add_fourier, add_recurrent,
          add_reductions, add_resampling, add_rotary, add_summed_norms, add_transposed_convolution}) {
      add(table);
    }
    return table;
  }();
  return steps;
}

void fuse_for_cpu(RewriteContext& context) {
  const rewrites::RoundingGuard rounding(context, rewrites::Discontinuities::BeforeLayers);
  fusion::fuse_swish(context, rounding);
  fusion::fuse_attention(context, rounding);
  if (context.option<bool>("integer_qdq")) fusion::fuse_quantization_pairs(context, rounding);
  fusion::fuse_conv(context, rounding);
  fusion::fuse_transposed_conv(context, rounding);
  fusion::fuse_dequantized_conv(context, rounding);
  fusion::fuse_quantized_conv(context, rounding);
  fusion::fuse_linear(context, rounding);
  fusion::fuse_integer_linear(context, rounding);
  fusion::fuse_integer_conv(context, rounding);
  fusion::fuse_scale_shift(context, rounding);
  fuse_element_chains(context, rounding);
  fusion::make_channels_last(context);
}

ModelRewrite rewrite_for_cpu(const BackendContext& context) {
  return [&context](Model& model, const AnalysisSettings& analysis) {
    fusion::rewrite_for_backend(context.registry(), model, analysis, {widening_rewrite, own_rewrite},
                                {{"integer_qdq", context.option<bool>("integer_qdq")}});
  };
}

Footprint cpu_footprint(const BackendContext& context) {
  return estimate_session(context, tuned_steps(), rewrite_for_cpu(context));
}

Settings settings_of(const BackendContext& context) {
  return {context.options().threads,
          choose_kernels(context.option<std::string>("instructions"), context.option<bool>("vnni")),
          context.option<bool>("winograd"), context.only_checks()};
}

std::unique_ptr<execution::Engine> make_engine(const execution::Program& program, const BackendContext& context) {
  return std::make_unique<CpuEngine>(program, tuned_steps(), settings_of(context));
}

std::unique_ptr<Executable> load_cpu(BackendContext& context) {
  if (fusion::refuse_fused_nodes(context)) return nullptr;
  const auto engine = [&context](const execution::Program& program) { return make_engine(program, context); };
  return execution::load(context, {rewrite_for_cpu(context), engine});
}

}  // namespace
}  // namespace onnxray::cpu

ONNXRAY_PLUGIN("cpu", registry) {
  using namespace onnxray;
  constexpr const char* integer_qdq_help = "Multiply the integers between DequantizeLinear and QuantizeLinear";
  fusion::define_operators(registry);
  registry.rewrite(cpu::widening_rewrite)
      .description("Has the cpu backend compute float16 and bfloat16 in float")
      .runs_last()
      .run(fusion::widen_narrow_floats);
  registry.rewrite(cpu::own_rewrite)
      .description("The fusions and layouts of the cpu backend")
      .option("integer_qdq", true, integer_qdq_help)
      .runs_last()
      .run(cpu::fuse_for_cpu);
  registry.backend("cpu")
      .description("Tuned kernels on the CPU's cores, with the reference kernels behind them")
      .option("winograd", true,
              "Compute 3x3 and one-dimensional convolutions with fewer products, where that changes only rounding")
      .option("integer_qdq", true, integer_qdq_help)
      .option("instructions", std::string("avx512"), "The widest instructions to use: avx512, avx2 or portable")
      .option("vnni", true, "Multiply integers by VNNI or Arm's dot products, if the processor has them")
      .supports(
          [](const Operator& definition) { return definition.kernel ? std::optional<std::string>("") : std::nullopt; })
      .footprint(cpu::cpu_footprint)
      .lends_steps(cpu::make_engine)
      .load(cpu::load_cpu);
}
