// Convolution of channels-last floats: as a matrix product, depthwise, or by Winograd's method.

#include <mutex>

#include "cpu/operators/loops.h"
#include "cpu/operators/operators.h"
#include "cpu/operators/winograd.h"

namespace onnxray::cpu {
namespace {

StepFunction make_depthwise(StepBuilder& node, const Filters& filters) {
  const int64_t size = filters.count * filters.taps;
  auto* weights = reinterpret_cast<float*>(node.resources().memory.take(4 * size));
  filters.arrange(node.resources().pool.kernels(), 0, filters.count, filters.count, weights,
                  std::vector<float>(size).data());
  return [weights, conv = NodeContext(node), shape = filters.weights.shape(),
          activation = Activation(node)](const Call& call) {
    Stencil job = {};
    job.kind = Stencil::Kind::Weighted;
    job.image = call.input(0).as();
    job.result = call.output().as();
    job.finish = activation.finish(call.input(3).as(), call.input(4).as());
    slide_stencil(call.pool, convolution_geometry(conv, call, shape), job, weights, false, activation);
  };
}

Panels pack_filters(const ThreadPool& pool, WeightMemory& memory, const Filters& filters, int64_t groups,
                    Number type = Number::Float) {
  Panels panels(pool.kernels(), groups, filters.channels * filters.taps, filters.count / groups, type);
  panels.data = memory.take(panels.bytes());
  const int64_t panel_size = panels.lines * panels[0].width;
  pool.split(groups * panels.per_group(), panel_size, [&](int64_t begin, int64_t end) {
    const auto spare = pool.scratch<float>(panel_size);
    for (int64_t index = begin; index < end; ++index) {
      panels.fill(pool, index, [&](const Panels::Panel& panel) {
        filters.arrange(pool.kernels(), panel.group * panels.columns + panel.first, panel.columns, panel.width,
                        panel.floats(), spare.get());
      });
    }
  });
  filters.weights.evict();
  return panels;
}

/// The panels for a direct convolution, which are packed when an image first needs them.
class SparePanels {
 public:
  explicit SparePanels(Filters filters) : filters_(std::move(filters)) {}

  const Panels& get(const ThreadPool& pool) {
    const std::lock_guard guard(packing_);
    if (!panels_) panels_ = pack_filters(pool, memory_, filters_, 1);
    return *panels_;
  }

 private:
  Filters filters_;
  std::mutex packing_;
  WeightMemory memory_;
  std::optional<Panels> panels_;
};

/// Sums as the reference kernel does: by channel and then by tap, in blocks, and with the bias last.
void convolve_in_order(const ThreadPool& pool, const Rows& rows, const Panels& panels, int64_t channels,
                       const Destination& destination) {
  constexpr int64_t block = 128;
  Sizes words;
  for (int64_t channel = 0; channel < channels; ++channel) {
    for (const int64_t tap : rows.taps) {
      for (int64_t word = channel; word < rows.depth; word += channels) words.push_back(tap + 4 * word);
    }
  }
  for_each_tile(pool, rows, panels, [&](Placed& placed) {
    destination.aim(placed);
    Tile& tile = placed.tile;
    auto* result = static_cast<float*>(tile.result);
    const float* bias = std::exchange(tile.finish, {}).bias;
    tile.depth = 1;
    tile.upcoming = 0;
    for (int64_t line = 0; line < panels.lines; line += block) {
      tile.taps = &words[line];
      tile.tap_count = std::min(block, panels.lines - line);
      pool.kernels().multiply(tile);
      tile.panel += tile.tap_count * panels[placed.panel].width * 4;
      tile.finish.addend = result;
    }
    for (int64_t row = 0; bias != nullptr && row < tile.row_count; ++row, result += tile.result_stride) {
      combine(pool.kernels(), Operation::Add, result, bias, result, tile.columns);
    }
  });
}

StepFunction make_convolution(StepBuilder& node) {
  if (!node.flag("channels_last")) return {};
  Filters filters(node);
  const auto groups = node.attribute<int64_t>("group");
  if (filters.channels == 1 && groups == filters.count) return make_depthwise(node, filters);
  const Sizes& shape = filters.weights.shape();
  const bool in_order = node.flag("in_order");
  if (in_order) filters.channels *= std::exchange(filters.taps, 1);  // which keeps the order of the file
  const Winograd method = in_order ? Winograd::None : choose_winograd(node, filters.weights);
  const bool by_winograd = method != Winograd::None;
  const ThreadPool& pool = node.resources().pool;
  WeightMemory& memory = node.resources().memory;
  const bool may_narrow = !in_order && !by_winograd && !node.has_input(2);
  const Number type = may_narrow ? filters.weights.narrowest(pool.kernels()) : Number::Float;
  const Panels panels = by_winograd ? pack_for_winograd(method, pool, memory, filters)
                                    : pack_filters(pool, memory, filters, groups, type);
  const auto spare = by_winograd ? std::make_shared<SparePanels>(filters) : nullptr;
  return [=, conv = NodeContext(node), activation = Activation(node)](const Call& call) {
    const Geometry geometry = convolution_geometry(conv, call, shape);
    const Destination destination{call.output().as(), shape[0], call.input(3).as(), call.input(4).as(), activation};
    if (by_winograd && image_suits_winograd(method, call.pool, geometry, call.input(0).as()))
      return (method == Winograd::Lines ? convolve_lines : convolve_squares)(call.pool, geometry, call.input(0).as(),
                                                                             panels, destination);
    const ImageRows image(call.pool, geometry, call.input(0).data, groups, 4 * shape[1]);
    if (in_order) return convolve_in_order(call.pool, image.rows(), panels, shape[1], destination);
    multiply(call.pool, image.rows(), by_winograd ? spare->get(call.pool) : panels, destination);
  };
}

}  // namespace

void add_convolution(StepMakers& table) { table["onnxray.fused:Conv"] = make_convolution; }

}  // namespace onnxray::cpu
