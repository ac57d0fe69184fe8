#include "operators/tiles.h"

#include <fmt/format.h>

#include <algorithm>

#include "onnxray/rewrite/matching.h"
#include "operators/elementwise.h"
#include "operators/formulas.h"

namespace onnxray::opencl {
namespace {

constexpr int64_t usual_width = 32;

/// A device that lacks the room for local tiles gets register tiles, which run anywhere.
bool uses_local_tiles(const DeviceTraits& device) {
  return !device.is_cpu && device.largest_group >= 128 && device.local_bytes >= 8192;
}

/// Thirty-two registers of 16 floats hold a tile of 8 by 32 or 48; narrower ones hold 6 by 16.
bool has_wide_registers(const DeviceTraits& device) { return device.float_lanes >= 16; }

int64_t panel_width(const DeviceTraits& device, int64_t columns) {
  if (!device.is_cpu) return usual_width;
  if (!has_wide_registers(device) || columns <= 16) return 16;
  // Each width costs a compilation, so another is taken only where it saves a tenth of the work.
  constexpr int64_t wide = 48;
  return 10 * parts_of(columns, wide) * wide <= 9 * parts_of(columns, usual_width) * usual_width ? wide : usual_width;
}

int64_t tile_rows(const DeviceTraits& device, int64_t rows, int64_t width) {
  if (rows <= 2) return 1;
  if (!has_wide_registers(device)) return width == 16 ? 6 : 3;
  return rows < 64 && rows % 7 == 0 && rows % 8 != 0 ? 7 : 8;
}

Operand pack_steps(StepRecorder& step, const RightFactors& factors, const Quantization& given, int64_t flip) {
  const Sizes shape = {std::ssize(factors.starts), parts_of(factors.columns, usual_width),
                       parts_of(factors.depth, given.block), 2 * usual_width};
  const std::string key = fmt::format("steps {} {} {} {} {} {}", factors.columns, given.column_stride,
                                      given.block_stride, given.zero_pitch, given.bits, given.usual_zero + flip);
  return step.derived({given.scales, given.zeros}, key, ElementType::Float, shape, [&](const Operand& steps) {
    const bool has_float_zeros = is_floating(given.zeros.type);
    step.kernel("panels.cl", "pack_steps")
        .type("S", given.scales.type)
        .define("WIDTH", usual_width)
        .arguments({given.scales, has_float_zeros ? Operand() : given.zeros, has_float_zeros ? given.zeros : Operand(),
                    steps, factors.columns, shape[2], given.column_stride, given.block_stride, given.zero_pitch,
                    given.bits, flip, given.usual_zero + flip})
        .over_tasks({shape[2], shape[1], shape[0]});
  });
}

}  // namespace

std::optional<Quantization> quantization_of(const StepRecorder& step, size_t input, size_t column_axis) {
  const Node* node = step.is_constant(input) ? step.node().input(input)->producer() : nullptr;
  if (node == nullptr || node->op_type() != "DequantizeLinear" || !node->domain().empty()) return {};
  Quantization found{step.constant(node->input(0)), 0, step.constant(node->input(1)), step.constant(node->input(2))};
  found.bits = bit_width(found.numbers.type);
  if (!is_integer(found.numbers.type) || found.bits > 8 || !is_among(found.scales.type, Types::Floats) ||
      (node->input(2) != nullptr &&
       (found.zeros.type != found.numbers.type || found.zeros.size() != found.scales.size()))) {
    return {};
  }
  if (found.scales.size() == 1) return found;
  const size_t axis = step.axis(rewrites::attribute_or<int64_t>(*node, "axis", 1), found.numbers.rank());
  const int64_t block = rewrites::attribute_or<int64_t>(*node, "block_size", 0);
  if (block == 0 && axis == column_axis) {
    found.column_stride = 1;
    return found;
  }
  if (block <= 0 || axis == column_axis || found.numbers.rank() != 2 || found.scales.rank() != 2) return {};
  found.block = std::min(block, found.block);
  found.column_stride = column_axis == 0 ? found.scales.shape[1] : 1;
  found.block_stride = column_axis == 0 ? 1 : found.scales.shape[1];
  return found;
}

Panels pack(StepRecorder& step, const RightFactors& factors, const std::optional<Quantization>& quantization) {
  const int64_t width = quantization ? usual_width : panel_width(step.device(), factors.columns);
  const int64_t bits = !quantization ? 0 : (quantization->bits <= 4 ? 4 : 8);
  const Operand& source = quantization ? quantization->numbers : factors.tensor;
  const int64_t flip = quantization && is_signed(source.type) ? 1 << (quantization->bits - 1) : 0;
  const Sizes shape = {std::ssize(factors.starts), parts_of(factors.columns, width), factors.depth,
                       bits == 4 ? 16 : width};
  const std::string key = fmt::format("panels {} {} {} {} {} {} at {}", factors.columns, factors.row_stride,
                                      factors.column_stride, factors.run, factors.run_stride,
                                      quantization ? quantization->bits : 0, fmt::join(factors.starts, " "));
  const auto fill = [&](const Operand& panels) {
    const int64_t span = step.device().is_cpu ? 128 : 1;
    KernelCall call = step.kernel("panels.cl", quantization ? "pack_numbers" : "pack_floats");
    call.define("WIDTH", width)
        .arguments({source, panels, factors.starts, factors.columns, factors.depth, std::max<int64_t>(factors.run, 1),
                    factors.run_stride, factors.row_stride, factors.column_stride, span});
    if (quantization) {
      call.arguments({quantization->bits, flip});
    } else {
      call.bits("T", source.type);
    }
    call.over_tasks({parts_of(factors.depth, span), shape[1], shape[0]});
  };
  Panels panels{step.derived({source}, key, quantization ? ElementType::UInt8 : source.type, shape, fill),
                factors.columns, width, bits};
  if (quantization) {
    panels.steps = pack_steps(step, factors, *quantization, flip);
    panels.block = quantization->block;
  }
  return panels;
}

void Epilogue::apply(KernelCall& call, const Operand& result) const {
  // Relu and Clip are arguments, so that most layers of a model share one kernel.
  using Kind = ops::FusedActivation::Kind;
  constexpr float infinity = std::numeric_limits<float>::infinity();
  const bool is_clip = activation.kind == Kind::Clip;
  const bool is_relu = activation.kind == Kind::Relu;
  const float low = is_clip ? activation.alpha : (is_relu ? 0 : -infinity);
  call.type("C", result.type)
      .define("ACTIVATION", is_clip || is_relu ? "x" : with_operands(formula_of(activation), {"x"}))
      .arguments({result, scale, shift, addend, alpha, beta, low, is_clip ? activation.beta : infinity});
}

void multiply_tiles(StepRecorder& step, const Tiling& tiling, const Panels& panels, const Epilogue& epilogue) {
  const DeviceTraits& device = step.device();
  const bool is_local = uses_local_tiles(device);
  const int64_t rows = tiling.images * tiling.height * tiling.width;
  const int64_t panel_count = parts_of(panels.columns, panels.width);
  const auto batch = std::ssize(tiling.batch);
  Sizes starts;
  for (const Tiling::Member& member : tiling.batch) {
    starts.insert(starts.end(),
                  {member.left_start, member.right_factor * panel_count, member.result_start, member.first_column});
  }
  // A CPU converts narrow floats quickly only as vectors, and this kernel reads the left factor one by one.
  const Operand left = is_local ? tiling.left : as_floats(step, tiling.left);
  const ResultStrides& result = tiling.result_strides;
  const ResultStrides& addend = tiling.addend_strides;

  KernelCall call = step.kernel("product.cl", is_local ? "local_tiles" : "register_tiles");
  call.type("A", left.type)
      .type("B", panels.weights.type)
      .define("BITS", panels.bits)
      .define("WIDTH", panels.width)
      .define("LANES", is_local ? 1 : 16)
      .arguments({left, panels.weights, panels.steps});
  epilogue.apply(call, tiling.result);
  call.arguments({starts, tiling.runs, tiling.runs.size(), tiling.run, panels.block, rows, panels.columns,
                  tiling.height, tiling.width, tiling.image_stride, tiling.line_stride, tiling.place_stride,
                  tiling.element_stride, result.image, result.place, result.column, addend.image, addend.place,
                  addend.column});
  if (is_local) return call.over_groups({panel_count * 8, parts_of(rows, 64) * 16, batch}, {8, 16, 1});

  // Work items that follow each other share the left rows if all panels stay in the cache, and else a panel.
  constexpr int64_t cached_weights = 1 << 16;
  const int64_t tile = tile_rows(device, rows, panels.width);
  const int64_t spans =
      std::max(parts_of(rows, 8 * tile),
               std::min(parts_of(rows, tile), parts_of(4 * device.compute_units, panel_count * batch)));
  const int64_t span = parts_of(parts_of(rows, spans), tile) * tile;
  const bool panels_first = panels.columns * std::ssize(tiling.runs) * tiling.run <= cached_weights;
  call.define("ROWS", tile).define("A_IS_DENSE", tiling.element_stride <= 1 ? 1 : 0).arguments({span, panels_first});
  call.over_tasks(panels_first ? Sizes{panel_count, parts_of(rows, span), batch}
                               : Sizes{parts_of(rows, span), panel_count, batch});
}

}  // namespace onnxray::opencl
