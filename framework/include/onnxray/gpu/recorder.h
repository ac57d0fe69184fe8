#pragma once

// Between operators and kernels. An operator sees one node with concrete types and sizes, and says what is to be done
// in terms of the kernels below. A backend turns each into launches, which are replayed in every run at those sizes.

#include <functional>

#include "onnxray/gpu/attention.h"
#include "onnxray/gpu/device.h"
#include "onnxray/gpu/products.h"
#include "onnxray/gpu/work.h"
#include "onnxray/node_context.h"
#include "onnxray/opkit/resize.h"

namespace onnxray::gpu {

/// One node at one set of sizes, which its shape rule has accepted. It is not recorded if all outputs are empty, but
/// inputs may be. Outputs hold anything beforehand. Output 0 may be the memory of an input, if the operator's
/// definition has `may_overwrite` for it and both the implementation and the device say `in_place`.
class ONNXRAY_API Recorder : public NodeContext {
 public:
  explicit Recorder(const NodeSetting& setting);
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;
  virtual ~Recorder();

  // Operands.

  /// False if it is omitted. An input that no launch takes is not uploaded.
  [[nodiscard]] Operand input(size_t index) const;
  [[nodiscard]] Operand output(size_t index) const;
  /// The content of an input that is among the implementation's `host_inputs`, in the model's own element type.
  [[nodiscard]] Tensor known(size_t index) const;
  /// Whether the input is the same in all runs; `known` then gives it too.
  [[nodiscard]] bool is_constant(size_t index) const;
  /// Any constant of the model, such as one that an input is computed from. False if `value` is none.
  [[nodiscard]] Operand constant(const Value* value) const;
  /// The narrow floats that a constant of floats was cast from, if it was; otherwise itself.
  [[nodiscard]] Operand before_widening(const Operand& tensor) const;
  /// The number in an operand that is a constant of one real.
  [[nodiscard]] std::optional<float> number_in(const Operand& tensor) const;
  /// The integers of a host input, or else those of the attribute that older opsets have instead; or none.
  [[nodiscard]] Sizes integers(size_t input, std::string_view attribute) const;
  /// The node's `axis` attribute, counted from the front.
  [[nodiscard]] size_t own_axis(size_t rank) const { return axis(attribute<int64_t>("axis"), rank); }

  /// Memory with any content, which lasts until the node's last launch.
  [[nodiscard]] Operand scratch(ElementType type, Sizes shape);
  /// A table that the host has computed for these sizes. Its type is kept, whatever the precision.
  [[nodiscard]] Operand upload(const Tensor& table);
  /// A tensor of one element.
  [[nodiscard]] Operand scalar(ElementType type, double value);
  /// A tensor that `fill` records launches for, which read no operands but `sources`, such as packed weights.
  /// If those are constant, it is computed once and kept under `key`; otherwise it is scratch.
  [[nodiscard]] Operand derived(const std::vector<Operand>& sources, std::string_view key, ElementType type,
                                Sizes shape, const std::function<void(const Operand&)>& fill);

  // The kernels that a backend must have. A result overlaps no other operand, unless that is said.

  /// Copies the elements of `shape`. They are converted if the types differ.
  virtual void copy(const Sizes& shape, const View& from, const View& to) = 0;
  /// Sets each element of `y` to that of `x` at the sum of an offset for each of its indices, or to `filler` where one
  /// of those is negative. For each axis, the last first, `table` has its size and then the offsets.
  virtual void remap(const Operand& x, const Sizes& table, const Operand& y, const Operand& filler) = 0;
  /// Sets each element of `result` by the last of `formulas` (formulas.h). Their operands are up to `most_inputs` of
  /// `inputs`, which broadcast to the result, and then the results of the formulas before, which are of its type.
  /// The result may be one of the inputs.
  virtual void map(const std::vector<std::string>& formulas, const std::vector<Operand>& inputs,
                   const Operand& result) = 0;
  /// Sets each element of `to` by a formula. `to` may be one of its operands, under the same strides.
  virtual void compute(const Sizes& shape, const View& to, const Formula& formula) = 0;

  /// Sets `y`, which has an element for each line of `x`.
  virtual void fold(const Operand& x, const ops::AxisSplit& lines, const Fold& fold, const Operand& y) = 0;
  virtual void softmax(const Operand& x, const ops::AxisSplit& lines, SoftmaxKind kind, const Operand& y) = 0;
  /// Of lines that are contiguous.
  [[nodiscard]] virtual Moments moments(const Operand& x, const ops::AxisSplit& lines) = 0;
  /// Sets the int64 `y` to the place of each line's largest or smallest element: the first, or else the last.
  virtual void find_extremes(const Operand& x, const ops::AxisSplit& lines, bool largest, bool last,
                             const Operand& y) = 0;
  virtual void accumulate(const Operand& x, const ops::AxisSplit& lines, Accumulation how, const Operand& y) = 0;

  /// Fills `y` with the blocks of `data`, in order.
  virtual void gather(const Operand& data, const Blocks& blocks, const Operand& y) = 0;
  /// Writes `updates` into the blocks of `y`, or, by the formula `combine`, joins each new element `b` to the old `a`.
  /// Blocks that differ only on `ordered_axis` may be the same, and are written in order. Without `combine` and with
  /// `may_race`, that order is optional.
  virtual void scatter(const Operand& updates, const Blocks& blocks, size_t ordered_axis, bool may_race,
                       std::string_view combine, const Operand& y) = 0;
  virtual void pool(const Pooling& pooling) = 0;
  /// Resizes one axis. Integers are rounded to the nearest, and saturate.
  virtual void interpolate(const Operand& x, size_t axis, const ops::ResizeTaps& taps, const Operand& y) = 0;

  virtual void multiply_tiles(const Tiling& tiling, const RightFactors& factors, const Epilogue& epilogue) = 0;
  /// For dense row-major matrices of one integer type, without `alpha`. Sums wrap.
  virtual void multiply_integers(const Product& product) = 0;
  virtual void convolve_depthwise(const Depthwise& convolution, const Epilogue& epilogue) = 0;

  /// Turns the float scores [batch, heads, queries, keys] of the queries from `first` on into weights, where they are.
  /// `bias` is that of `attention`, as reals.
  virtual void weigh_scores(const Attention& attention, const View& bias, const Operand& scores, int64_t first) = 0;
  virtual void rotate(const Heads& x, const Rotation& rotation, const Heads& y) = 0;
  virtual void find_cache_lengths(const CacheLengths& use) = 0;
  /// Sets `cache` to `past` up to each batch entry's start, then `fresh`, and then zeros. `past` may be omitted.
  virtual void fill_cache(const Operand& past, const Heads& fresh, const Operand& starts, const Operand& cache) = 0;

  /// Into integers of up to 16 bits, dividing in the float type `division`. Halves round to even, and NaN becomes the
  /// lowest integer.
  virtual void quantize(const Operand& x, const Scaling& scaling, ElementType division, const Operand& y) = 0;
  /// From integers, or from floats of up to 8 bits.
  virtual void dequantize(const Operand& x, const Scaling& scaling, const Operand& y) = 0;

  // These are made of the ones above, unless the backend has something faster.

  /// As `copy`, where the two are likely to be contiguous along different axes.
  virtual void copy_permuted(const Sizes& shape, const View& from, const View& to) { copy(shape, from, to); }
  /// As [images, padded height, padded width, channels]; the images themselves if they lie so.
  [[nodiscard]] virtual Operand stage(const Staging& staging);
  /// The same for bytes, less their zero point, as Int32. A backend may pack several of one group into each.
  [[nodiscard]] virtual Operand stage_bytes(const Staging& staging, int64_t groups, const Operand& zero);
  /// As `multiply`, where `a` and `b` are both contiguous along the depth, and `c` is of floats.
  virtual void multiply_along_rows(const Product& product) { multiply(product); }
  virtual void normalize_layers(const LayerNorm& norm);

  // Short forms.

  /// Copies all elements in order, whatever the two shapes.
  void copy_all(const Operand& from, const Operand& to) { copy({to.size()}, {from, {1}}, {to, {1}}); }
  /// Sets all of `to` to the first element of `value`.
  void fill(const Operand& to, const Operand& value) { copy({to.size()}, {value, {0}}, {to, {1}}); }
  void clear(const Operand& to) { fill(to, scalar(to.type, 0)); }
  /// Fills `to`, whatever its shape, with the transpose of `from` whose axis i is its axis `order[i]`.
  void permute(const Operand& from, const std::vector<size_t>& order, const Operand& to);
  /// That transpose in scratch memory; `from` itself if no element moves.
  [[nodiscard]] Operand permuted(const Operand& from, const std::vector<size_t>& order);
  /// Puts `from`, which has these sizes, into `to`, with `before` elements of `value` in front on each axis. Negative
  /// numbers crop.
  void pad(const Sizes& sizes, View from, const Sizes& before, const Operand& value, const Operand& to);
  /// Of floats. The epilogue's addend has the strides `addend`, and `quantization` is read in place of `b`.
  void multiply(const Product& product, Epilogue epilogue = {}, const ResultStrides& addend = {},
                const std::optional<Quantization>& quantization = {});

  /// For `Context::record`: does `work`, and gives what that recorded.
  [[nodiscard]] Recording record(const std::function<void(Recorder&)>& work);
  [[nodiscard]] const DeviceRules& rules() const;

 protected:
  /// Whether a later run may have other sizes. Where sizes choose among kernels, all should then be compiled now.
  [[nodiscard]] bool sizes_may_change() const;
  /// The operand as a launch is to keep it: a constant gets its buffer.
  [[nodiscard]] Operand resident(Operand tensor) const;
  void add(std::unique_ptr<Dispatch> dispatch) { recording_.dispatches.push_back(std::move(dispatch)); }

 private:
  const NodeSetting* setting_;
  Recording recording_;
  bool packs_constants_ = false;
};

}  // namespace onnxray::gpu
