#pragma once

#include "onnxray/gpu/recorder.h"
#include "runtime/kernel_call.h"

namespace onnxray::webgpu {

/// The kernels that the shared operators need. The files of launches/ define them.
class StepRecorder final : public gpu::Recorder {
 public:
  StepRecorder(const gpu::NodeSetting& node, Context& context) : Recorder(node), context_(context) {}

  [[nodiscard]] Context& context() const { return context_; }
  [[nodiscard]] KernelCall kernel(std::string_view file) const { return {context_, file}; }
  /// Without items, it only has the kernel compiled, if the node's sizes may change.
  void launch(const KernelCall& call) {
    if (call.is_idle() && !sizes_may_change()) return;
    std::unique_ptr<Dispatch> dispatch = call.compiled();
    if (!dispatch) return;
    for (Operand& operand : dispatch->operands) operand = resident(operand);
    add(std::move(dispatch));
  }
  /// Launches it for parts of `count` steps in order, with the fields `range_first` and `range_end`.
  void launch_in_ranges(const KernelCall& call, int64_t count, int64_t iterations_each = 1) {
    const int64_t length = std::max<int64_t>(most_iterations / iterations_each, 1);
    for (int64_t first = 0; first == 0 || first < count; first += length)
      launch(KernelCall(call).fields({{"range_first", first}, {"range_end", std::min(first + length, count)}}));
  }

  void copy(const Sizes& shape, const View& from, const View& to) override;
  void remap(const Operand& x, const Sizes& table, const Operand& y, const Operand& filler) override;
  void compute(const Sizes& shape, const View& to, const gpu::Formula& formula) override;
  void map(const std::vector<std::string>& formulas, const std::vector<Operand>& inputs,
           const Operand& result) override;
  void fold(const Operand& x, const ops::AxisSplit& lines, const gpu::Fold& fold, const Operand& y) override;
  void softmax(const Operand& x, const ops::AxisSplit& lines, gpu::SoftmaxKind kind, const Operand& y) override;
  gpu::Moments moments(const Operand& x, const ops::AxisSplit& lines) override;
  void find_extremes(const Operand& x, const ops::AxisSplit& lines, bool largest, bool last, const Operand& y) override;
  void accumulate(const Operand& x, const ops::AxisSplit& lines, gpu::Accumulation how, const Operand& y) override;
  void gather(const Operand& data, const gpu::Blocks& blocks, const Operand& y) override;
  void scatter(const Operand& updates, const gpu::Blocks& blocks, size_t ordered_axis, bool may_race,
               std::string_view combine, const Operand& y) override;
  void pool(const gpu::Pooling& pooling) override;
  void interpolate(const Operand& x, size_t axis, const ops::ResizeTaps& taps, const Operand& y) override;
  void multiply_tiles(const gpu::Tiling& tiling, const gpu::RightFactors& factors,
                      const gpu::Epilogue& epilogue) override;
  void multiply_integers(const gpu::Product& product) override;
  void convolve_depthwise(const gpu::Depthwise& convolution, const gpu::Epilogue& epilogue) override;
  void weigh_scores(const gpu::Attention& attention, const View& bias, const Operand& scores, int64_t first) override;
  void rotate(const gpu::Heads& x, const gpu::Rotation& rotation, const gpu::Heads& y) override;
  void find_cache_lengths(const gpu::CacheLengths& use) override;
  void fill_cache(const Operand& past, const gpu::Heads& fresh, const Operand& starts, const Operand& cache) override;
  void quantize(const Operand& x, const gpu::Scaling& scaling, ElementType division, const Operand& y) override;
  void dequantize(const Operand& x, const gpu::Scaling& scaling, const Operand& y) override;

 private:
  /// As `fold`, where the float of each line in `centers` is first taken from its elements.
  void fold_around(const Operand& x, const Operand& centers, const ops::AxisSplit& lines, const gpu::Fold& fold,
                   const Operand& y);

  Context& context_;
};

}  // namespace onnxray::webgpu
