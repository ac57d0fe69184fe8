#include "operators/tiles.h"

#include <fmt/format.h>

#include <algorithm>

#include "operators/strided.h"

namespace onnxray::opencl {
namespace {

constexpr int64_t usual_width = 32;

/// A device that lacks the room for local tiles gets register tiles, which run anywhere.
bool uses_local_tiles(const DeviceTraits& device) {
  return !device.is_cpu && device.largest_group >= 128 && device.local_bytes >= 8192;
}

/// Thirty-two registers of 16 floats hold a tile of 8 by 32 or 48; narrower ones hold 6 by 16.
bool has_wide_registers(const DeviceTraits& device) { return device.float_lanes >= 16; }

int64_t panel_width(const DeviceTraits& device, const gpu::RightFactors& factors) {
  if (!device.is_cpu) return usual_width;
  if (!has_wide_registers(device)) return 16;
  if (factors.tensor.constant == nullptr) return usual_width;
  if (factors.columns <= 16) return 16;
  // Each width costs a compilation, so another is taken only where it saves a tenth of the work.
  constexpr int64_t wide = 48;
  const auto padded = [&](int64_t width) { return parts_of(factors.columns, width) * width; };
  return 10 * padded(wide) <= 9 * padded(usual_width) ? wide : usual_width;
}

int64_t tile_rows(const DeviceTraits& device, int64_t width) {
  return has_wide_registers(device) ? 8 : (width == 16 ? 6 : 3);
}

/// Fills panels that have `row_length` elements in a row by `call`, whose first parameters are those of panels.cl.
Panels fill_panels(StepRecorder& step, const gpu::RightFactors& factors, const std::vector<Operand>& sources,
                   ElementType type, int64_t width, int64_t row_length, std::string_view form,
                   const std::function<KernelCall(const std::vector<Argument>&)>& call) {
  const Sizes shape = {std::ssize(factors.starts), parts_of(factors.columns, width), factors.depth, row_length};
  const std::string key =
      fmt::format("{} {} {} {} {} {} at {}", form, factors.columns, factors.row_stride, factors.column_stride,
                  factors.run, factors.run_stride, fmt::join(factors.starts, " "));
  const auto fill = [&](const Operand& panels) {
    const int64_t span = step.device().is_cpu ? 128 : 1;
    call({sources[0], panels, factors.starts, factors.columns, factors.depth, std::max<int64_t>(factors.run, 1),
          factors.run_stride, factors.row_stride, factors.column_stride, span})
        .define("WIDTH", width)
        .over_tasks({parts_of(factors.depth, span), shape[1], shape[0]});
  };
  Panels panels{step.derived(sources, key, type, shape, fill),
                factors.columns,
                width,
                {},
                factors.depth * row_length,
                row_length};
  for (int64_t factor = 0; factor < shape[0]; ++factor)
    panels.starts.push_back(factor * shape[1] * panels.panel_stride);
  return panels;
}

Operand pack_steps(StepRecorder& step, const gpu::RightFactors& factors, const gpu::Quantization& given, int64_t flip) {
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

/// For a left factor of pairs of shorts, as Int32. Each run of the factors is padded to whole pairs.
Panels pack_pairs(StepRecorder& step, const gpu::RightFactors& factors) {
  const Operand& zeros = factors.zeros;
  const int64_t bytes_in_run = std::min(factors.run, factors.depth);
  gpu::RightFactors pairs = factors;
  pairs.run = parts_of(bytes_in_run, 2);
  pairs.depth = bytes_in_run == 0 ? 0 : factors.depth / bytes_in_run * pairs.run;
  pairs.row_stride *= 2;
  const int64_t width = step.device().is_cpu ? 16 : usual_width;
  const std::string form = fmt::format("pairs {}", bytes_in_run);
  return fill_panels(step, pairs, {factors.tensor, zeros}, ElementType::Int32, width, width, form,
                     [&](const auto& arguments) {
                       return step.kernel("panels.cl", "pack_pairs")
                           .type("W", factors.tensor.type)
                           .arguments(arguments)
                           .arguments({bytes_in_run, zeros, zeros.size() > 1});
                     });
}

/// Quantized factors stay so. Others that are not constant are left where they are, if they can be read there and that
/// is done for few `rows` only.
Panels pack(StepRecorder& step, const gpu::RightFactors& factors, int64_t rows) {
  if (const auto& quantization = factors.quantization) {
    const int64_t bits = quantization->bits <= 4 ? 4 : 8;
    const int64_t flip = is_signed(quantization->numbers.type) ? 1 << (quantization->bits - 1) : 0;
    Panels panels = fill_panels(
        step, factors, {quantization->numbers}, ElementType::UInt8, usual_width, 4 * bits,
        fmt::format("numbers {}", quantization->bits), [&](const auto& arguments) {
          return step.kernel("panels.cl", "pack_numbers").arguments(arguments).arguments({quantization->bits, flip});
        });
    panels.bits = bits;
    panels.steps = pack_steps(step, factors, *quantization, flip);
    panels.block = quantization->block;
    return panels;
  }
  const int64_t width = panel_width(step.device(), factors);
  constexpr int64_t few_rows = 16;
  if (factors.tensor.constant != nullptr || rows > few_rows || factors.column_stride != 1 ||
      factors.columns % width != 0 || factors.run < factors.depth) {
    return pack_floats(step, factors, width);
  }
  // Other sizes need the kernel that packs.
  pack_floats(step, {factors.tensor, 0, 0, 0, 0}, width);
  return {factors.tensor, factors.columns, width, factors.starts, width, factors.row_stride};
}

Operand as_floats(StepRecorder& step, const Operand& tensor) {
  if (tensor.type == ElementType::Float) return tensor;
  Operand floats = step.scratch(ElementType::Float, tensor.shape);
  step.map({"$0"}, {tensor}, floats);
  return floats;
}

}  // namespace

Panels pack_floats(StepRecorder& step, const gpu::RightFactors& factors, int64_t width) {
  const Operand source = step.before_widening(factors.tensor);
  return fill_panels(step, factors, {source}, source.type, width, width, "floats", [&](const auto& arguments) {
    return step.kernel("panels.cl", "pack_floats").bits("T", source.type).arguments(arguments);
  });
}

void add_epilogue(KernelCall& call, const gpu::Epilogue& epilogue, const Operand& result) {
  const auto& [scale, shift, addend, alpha, beta, activation, factor, offsets] = epilogue;
  // Relu and Clip are arguments, so that most layers of a model share one kernel.
  using Kind = ops::FusedActivation::Kind;
  constexpr float infinity = std::numeric_limits<float>::infinity();
  const bool is_clip = activation.kind == Kind::Clip;
  const bool is_relu = activation.kind == Kind::Relu;
  const float low = is_clip ? activation.alpha : (is_relu ? 0 : -infinity);
  call.type("C", type_or(result, ElementType::Float))
      .define("ACTIVATION", is_clip || is_relu ? "x" : with_operands(gpu::formula_of(activation), {"x"}, "(V)"))
      .arguments({result, scale, shift, addend, alpha, beta, low, is_clip ? activation.beta : infinity});
}

void StepRecorder::multiply_tiles(const gpu::Tiling& tiling, const gpu::RightFactors& factors,
                                  const gpu::Epilogue& epilogue) {
  const DeviceTraits& device = device_;
  const bool is_local = uses_local_tiles(device);
  const int64_t rows = tiling.rows();
  const bool has_pairs = tiling.left.type == ElementType::Int32;
  const Panels panels = has_pairs ? pack_pairs(*this, factors) : pack(*this, factors, rows);
  const int64_t depth = std::ssize(tiling.runs) * tiling.run;
  const auto batch = std::ssize(tiling.batch);
  Sizes starts;
  for (const gpu::Tiling::Member& member : tiling.batch) {
    starts.insert(starts.end(),
                  {member.left_start, panels.starts[member.right_factor], member.result_start, member.first_column});
  }
  // A CPU converts narrow floats quickly only as vectors, and this kernel reads the left factor one by one.
  const Operand left = is_local || has_pairs ? tiling.left : as_floats(*this, tiling.left);
  const gpu::ResultStrides& result = tiling.result_strides;
  const gpu::ResultStrides& addend = tiling.addend_strides;

  const int64_t padded = parts_of(panels.columns, panels.width) * panels.width;
  const bool gives_sums = tiling.result.type == ElementType::Int32;
  Operand carried = gives_sums ? scratch(ElementType::Int32, {batch, rows, padded}) : Operand();
  const auto prepared = [&](int64_t width, int64_t iterations_each, bool applies) {
    if (!carried && applies && depth * iterations_each > most_iterations)
      carried = scratch(ElementType::Float, {batch, rows, padded});
    KernelCall call = kernel("product.cl", is_local ? "local_tiles" : "register_tiles");
    call.type("A", left.type)
        .type("B", panels.weights.type)
        .define("BITS", panels.bits)
        .define("PAIRS", has_pairs ? 1 : 0)
        .define("WIDTH", width)
        .define("LANES", is_local ? 1 : 16)
        .only_if(applies)
        .arguments({left, panels.weights, panels.steps});
    add_epilogue(call, epilogue, gives_sums ? Operand() : tiling.result);
    call.arguments({epilogue.factor, epilogue.offsets});
    return call.arguments({starts,
                           tiling.runs,
                           depth,
                           tiling.run,
                           panels.block,
                           rows,
                           panels.columns,
                           tiling.height,
                           tiling.width,
                           tiling.image_stride,
                           tiling.line_stride,
                           tiling.place_stride,
                           std::max<int64_t>(tiling.element_stride, 1),
                           panels.panel_stride,
                           panels.row_stride,
                           result.image,
                           result.place,
                           result.column,
                           addend.image,
                           addend.place,
                           addend.column,
                           carried,
                           padded});
  };
  const auto launch_in_local_memory = [&] {
    constexpr int64_t iterations_each = 4;
    for (KernelCall& range : prepared(panels.width, iterations_each, true).in_ranges(depth, iterations_each))
      range.over_groups({parts_of(panels.columns, panels.width) * 8, parts_of(rows, 64) * 16, batch}, {8, 16, 1});
  };
  const auto launch_in_registers = [&](int64_t tile, int64_t width, int64_t stages, bool applies) {
    // Short runs and blocks add iterations of the loop around them.
    const int64_t own_iterations = std::min(tiling.run, panels.block) < 8 ? 3 : 1;
    const int64_t iterations_each = stages > 0 ? most_iterations / stages : own_iterations;
    const int64_t for_a_tile = std::min(depth, most_iterations / iterations_each) * own_iterations;
    const int64_t most_tiles = std::clamp<int64_t>(most_iterations / (for_a_tile + 1), 1, stages > 0 ? 16 : 8);
    const int64_t panel_count = parts_of(panels.columns, width);
    const int64_t wanted = parts_of(4 * device.compute_units, std::max<int64_t>(panel_count * batch, 1));
    const int64_t spans =
        std::max({parts_of(rows, most_tiles * tile), std::min(parts_of(rows, tile), wanted), int64_t{1}});
    const int64_t span = std::max<int64_t>(parts_of(parts_of(rows, spans), tile), 1) * tile;
    // Work items that follow each other share the left rows if all panels stay in the cache, and else a panel.
    constexpr int64_t cached_weights = 1 << 16;
    const bool panels_first = panels.columns * depth <= cached_weights;
    KernelCall call = prepared(width, iterations_each, applies);
    call.define("ROWS", tile).define("STAGES", stages).arguments({span, panels_first});
    for (KernelCall& range : call.in_ranges(depth, iterations_each)) {
      range.over_tasks(panels_first ? Sizes{panel_count, parts_of(rows, span), batch}
                                    : Sizes{parts_of(rows, span), panel_count, batch});
    }
  };

  if (is_local) {
    launch_in_local_memory();
  } else if (panels.bits == 0) {
    launch_in_registers(tile_rows(device, panels.width), panels.width, 0, true);
  } else {
    const bool is_staged = device.is_cpu && rows > 2;
    const int64_t width = has_wide_registers(device) ? usual_width : 16;
    launch_in_registers(1, usual_width, 0, !is_staged);
    if (device.is_cpu) launch_in_registers(tile_rows(device, width), width, 1024, is_staged);
  }
  if (!gives_sums) return;
  const int64_t places = tiling.height * tiling.width;
  copy_permuted({tiling.images, places, batch, panels.columns}, {carried, {places * padded, padded, rows * padded, 1}},
                {tiling.result, {result.image, result.place, panels.columns * result.column, result.column}});
}

}  // namespace onnxray::opencl
