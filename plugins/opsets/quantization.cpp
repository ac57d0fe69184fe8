// Quantizers and quantized products in terms of casts and arithmetic. They round where ONNX Runtime does.

#include <algorithm>
#include <cmath>

#include "onnxray/opkit/fused.h"
#include "rules.h"

namespace onnxray::opsets {
namespace {

constexpr ElementType real = ElementType::Float;

bool is_single(const NodeEditor& edit, const Value* value) { return edit.proves(eq(product(edit.shape(value)), 1)); }

/// An input as floats. Constants of a few bits are stored in 8, which every opset has.
const Value* as_real(NodeEditor& edit, size_t index) {
  const Value* input = edit.input(index);
  const ElementType type = edit.type(input);
  if (bit_width(type) >= 8 || !is_integer(type) || !edit.known(input).content) return edit.cast(input, type, real);
  const Tensor codes = edit.content(input);
  Tensor bytes(ElementType::Int8, codes.shape());
  bytes.assign(codes.to_vector<int64_t>());
  return edit.cast(edit.constant(std::move(bytes)), ElementType::Int8, real);
}

/// The scale or zero point of a quantizer as floats, shaped to broadcast over input 0.
const Value* spread(NodeEditor& edit, size_t index) {
  const Value* parameter = as_real(edit, index);
  if (is_single(edit, edit.input(index))) return edit.reshape(parameter, {});
  const int64_t axis = edit.axis(1);
  const int64_t block = edit.integer("block_size", 0);
  if (block == 0) {
    require(edit.rank(edit.input(index)) == 1, "its scale has several axes, but it has no blocks");
    return edit.unsqueeze(parameter, integers_from(1, edit.rank(edit.input(0)) - axis));
  }
  const Dim known = edit.shape(edit.input(0))[axis];
  const Value* length = known.is_integer() ? edit.integer_scalar(known.integer()) : edit.size(edit.input(0), axis);
  const Value* blocks = edit.make("Div", {edit.positions(length), edit.integer_scalar(block)});
  return edit.make("Gather", {parameter, blocks}, {{"axis", axis}});
}

void dequantize(NodeEditor& edit) {
  const ElementType stored = edit.type(edit.input(0));
  require(is_integer(stored) && edit.type(edit.input(1)) != ElementType::Float8E8M0, "");
  require(bit_width(stored) < 32 || edit.input(2) == nullptr ||
              std::ranges::count(edit.integers(edit.input(2)), 0) == edit.content(edit.input(2)).size(),
          "its zero point is not 0");
  const ElementType result = edit.type(edit.node.output(0));
  if (result != real) edit.rounds_otherwise();
  const Value* x = as_real(edit, 0);
  if (edit.input(2) != nullptr) x = edit.make("Sub", {x, spread(edit, 2)});
  edit.replace({edit.cast(edit.make("Mul", {x, spread(edit, 1)}), real, result)});
}

/// Rounds floats, adds the zero point if there is one, and saturates to the type of output 0.
const Value* to_codes(NodeEditor& edit, const Value* steps, const Value* zero) {
  const ElementType type = edit.type(edit.node.output(0));
  require(is_integer(type) && bit_width(type) <= 16, "it gives no integers of up to 16 bits");
  const Value* codes = edit.make("Round", {steps});
  if (zero != nullptr) codes = edit.make("Add", {codes, zero});
  return edit.cast(edit.make("Clip", {codes, edit.scalar(real, lowest_of(type)), edit.scalar(real, largest_of(type))}),
                   real, type);
}

void quantize(NodeEditor& edit) {
  const int64_t precision = edit.integer("precision", 0);
  require(edit.type(edit.input(0)) == real && edit.type(edit.input(1)) == real &&
              (precision == 0 || precision == static_cast<int64_t>(real)),
          "it does not divide in float");
  const Value* steps = edit.make("Div", {edit.input(0), spread(edit, 1)});
  edit.replace({to_codes(edit, steps, edit.input(2) != nullptr ? spread(edit, 2) : nullptr)});
}

void quantize_dynamically(NodeEditor& edit) {
  const auto number = [&](double value) { return edit.scalar(real, value); };
  const Value* x = edit.input(0);
  const auto extreme = [&](const char* reduction, const char* pick) {
    return edit.make(pick, {edit.make(reduction, {x}, {{"keepdims", int64_t{0}}}), number(0)});
  };
  const Value* low = extreme("ReduceMin", "Min");
  const Value* high = extreme("ReduceMax", "Max");
  // Zeros alone get the scale 1.
  const Value* is_flat = edit.cast(edit.make("Equal", {high, low}), ElementType::Bool, real);
  const Value* scale = edit.make("Add", {edit.make("Div", {edit.make("Sub", {high, low}), number(255)}), is_flat});
  const Value* below = edit.make("Div", {edit.make("Sub", {number(0), low}), scale});
  const Value* zero = edit.cast(edit.make("Round", {edit.make("Min", {below, number(255)})}), real, ElementType::UInt8);
  edit.replace({edit.make("QuantizeLinear", {x, scale, zero}), scale, zero});
}

/// A parameter of the left factor, which has an element for each row if it is a vector.
const Value* of_rows(NodeEditor& edit, size_t index, ElementType type) {
  const Value* given = edit.input(index);
  const Value* parameter = edit.cast(given, edit.type(given), type);
  if (is_single(edit, given)) return edit.reshape(parameter, {});
  require(edit.rank(edit.input(0)) >= 2, "it has parameters for rows, but no rows");
  return edit.rank(given) == 1 ? edit.unsqueeze(parameter, {1}) : parameter;
}

/// One of the right factor, or any that broadcasts as it is.
const Value* of_columns(NodeEditor& edit, size_t index, ElementType type) {
  const Value* given = edit.input(index);
  const Value* parameter = edit.cast(given, edit.type(given), type);
  return is_single(edit, given) ? edit.reshape(parameter, {}) : parameter;
}

void integer_product(NodeEditor& edit) {
  constexpr ElementType wide = ElementType::Int32;
  const auto centered = [&](size_t index, const auto& zero_of) {
    const Value* factor = edit.cast(edit.input(index), edit.type(edit.input(index)), wide);
    return edit.input(index + 2) != nullptr ? edit.make("Sub", {factor, zero_of(edit, index + 2, wide)}) : factor;
  };
  edit.replace({edit.make("MatMul", {centered(0, of_rows), centered(1, of_columns)})});
}

/// A parameter with one element or one for each filter, shaped to broadcast over `trailing` further axes.
const Value* of_filters(NodeEditor& edit, size_t index, ElementType type, int64_t trailing) {
  Integers shape(trailing + 1, 1);
  shape[0] = -1;
  return edit.reshape(edit.cast(edit.input(index), edit.type(edit.input(index)), type), shape);
}

/// The most that the centered weights of a filter add up to, without their signs.
double heaviest_filter(const NodeEditor& edit) {
  const Integers shape = edit.fixed_shape(edit.input(1));
  const int64_t taps = element_count(std::span(shape).subspan(1));
  const auto is_constant = [&](size_t index) {
    return edit.input(index) == nullptr || edit.known(edit.input(index)).content;
  };
  if (!is_constant(1) || !is_constant(3)) return 255.0 * static_cast<double>(taps);
  const Integers weights = edit.integers(edit.input(1));
  const Integers zeros = edit.input(3) != nullptr ? edit.integers(edit.input(3)) : Integers{0};
  int64_t heaviest = 0;
  for (int64_t filter = 0; filter < shape[0]; ++filter) {
    int64_t sum = 0;
    for (const int64_t weight : std::span(weights).subspan(filter * taps, taps))
      sum += std::abs(weight - zeros[filter % std::ssize(zeros)]);
    heaviest = std::max(heaviest, sum);
  }
  return static_cast<double>(heaviest);
}

/// Conv takes no integers, but floats hold them up to 2^24.
void integer_convolution(NodeEditor& edit) {
  require(255 * heaviest_filter(edit) <= 0x1p24, "its sums may be too large for a float to hold");
  const Value* x = as_real(edit, 0);
  const Value* weights = as_real(edit, 1);
  if (edit.input(2) != nullptr) x = edit.make("Sub", {x, edit.reshape(as_real(edit, 2), {})});
  if (edit.input(3) != nullptr)
    weights = edit.make("Sub", {weights, of_filters(edit, 3, real, edit.rank(edit.input(1)) - 1)});
  const Value* sums = edit.make("Conv", {x, weights}, {edit.node.attributes().begin(), edit.node.attributes().end()});
  edit.replace({edit.cast(sums, real, ElementType::Int32)});
}

/// The end of QLinearMatMul and QLinearConv. `scale` is that of the sums.
void requantize(NodeEditor& edit, const Value* sums, const Value* scale) {
  require(
      edit.type(edit.input(1)) == real && is_integer(edit.type(edit.input(0))) && is_integer(edit.type(edit.input(3))),
      "it takes no integers with scales of float");
  const Value* factor = edit.make("Div", {scale, of_columns(edit, 6, real)});
  const Value* steps = edit.make("Mul", {edit.cast(sums, ElementType::Int32, real), factor});
  edit.replace({to_codes(edit, steps, of_columns(edit, 7, real))});
}

Values codes_and_zeros(const NodeEditor& edit) { return {edit.input(0), edit.input(3), edit.input(2), edit.input(5)}; }

void quantized_product(NodeEditor& edit) {
  require(edit.rank(edit.input(0)) >= 2 || edit.rank(edit.input(4)) <= 1, "its scales have more axes than its result");
  require(edit.rank(edit.input(3)) >= 2 || is_single(edit, edit.input(1)), "its scales have more axes than its result");
  requantize(edit, edit.make("MatMulInteger", codes_and_zeros(edit)),
             edit.make("Mul", {of_rows(edit, 1, real), of_columns(edit, 4, real)}));
}

void quantized_convolution(NodeEditor& edit) {
  const int64_t trailing = edit.rank(edit.input(3)) - 2;
  // Runtimes have no ConvInteger with a zero point for each filter.
  Values operands = codes_and_zeros(edit);
  if (!is_single(edit, edit.input(5))) {
    const Integers zeros = edit.integers(edit.input(5));
    require(!zeros.empty() && std::ranges::count(zeros, zeros[0]) == std::ssize(zeros),
            "its filters have different zero points");
    operands[3] = edit.scalar(edit.type(edit.input(5)), static_cast<double>(zeros[0]));
  }
  const Value* sums =
      edit.make("ConvInteger", operands, {edit.node.attributes().begin(), edit.node.attributes().end()});
  if (edit.input(8) != nullptr) sums = edit.make("Add", {sums, of_filters(edit, 8, ElementType::Int32, trailing)});
  requantize(edit, sums, edit.make("Mul", {of_columns(edit, 1, real), of_filters(edit, 4, real, trailing)}));
}

/// The end of MatMulIntegerToFloat and DynamicQuantizeMatMul.
void give_scaled_product(NodeEditor& edit, const Values& codes, const Value* left_scale, size_t right_scale,
                         size_t bias) {
  require(edit.type(edit.node.output(0)) == real && edit.rank(edit.input(0)) >= 2 && edit.rank(edit.input(1)) >= 2,
          "it gives no matrices of float");
  edit.rounds_otherwise();
  const Value* sums = edit.cast(edit.make("MatMulInteger", codes), ElementType::Int32, real);
  const Value* result = edit.make("Mul", {sums, edit.make("Mul", {left_scale, of_columns(edit, right_scale, real)})});
  edit.replace({edit.input(bias) != nullptr ? edit.make("Add", {result, edit.input(bias)}) : result});
}

/// Numbers of `bits` bits in `columns` streams of bytes, as a byte each, of the shape [blocks, each, columns].
Tensor unpacked(const Tensor& packed, int64_t bits, int64_t blocks, int64_t each, int64_t columns) {
  const int64_t column_bytes = (blocks * each * bits + 7) / 8;
  require(packed.size() == column_bytes * columns, "it has no weights");
  Tensor codes(ElementType::UInt8, {blocks, each, columns});
  const auto numbers = codes.mutable_data<uint8_t>();
  for (int64_t column = 0; column < columns; ++column) {
    const std::byte* stream = packed.bytes().data() + column * column_bytes;
    for (int64_t row = 0; row < blocks * each; ++row)
      numbers[row * columns + column] = static_cast<uint8_t>(ops::packed_number(stream, row, bits));
  }
  return codes;
}

void packed_product(NodeEditor& edit) {
  constexpr int64_t int8_accuracy = 4;
  require(edit.integer("accuracy_level", 0) != int8_accuracy || edit.guarded() != rewrites::Discontinuities::All,
          "under its accuracy_level, ONNX Runtime rounds its input to 8 bits, and would give other results (the option "
          "ignore_discontinuities, or --ignore-discontinuities, accepts that)");
  require(edit.input(4) == nullptr, "there is no rule for its g_idx");
  edit.rounds_otherwise();
  const int64_t depth = edit.integer("K", 0);
  const int64_t columns = edit.integer("N", 0);
  const int64_t bits = edit.integer("bits", 4);
  const int64_t each = edit.integer("block_size", 0);
  require(depth > 0 && columns > 0 && each > 0 && 0 < bits && bits <= 8, "it has no weights");
  const int64_t blocks = (depth + each - 1) / each;
  const ElementType type = edit.type(edit.input(0));
  const auto codes = [&](size_t index, int64_t count) {
    const Value* stored = edit.constant(unpacked(edit.content(edit.input(index)), bits, blocks, count, columns));
    return edit.cast(stored, ElementType::UInt8, type);
  };
  const auto by_blocks = [&](size_t index) {
    const Value* given = edit.cast(edit.input(index), edit.type(edit.input(index)), type);
    return edit.transpose(edit.reshape(given, {columns, 1, blocks}), {2, 1, 0});
  };
  const Value* zeros = edit.input(3) == nullptr                         ? edit.number(std::exp2(bits - 1))
                       : edit.type(edit.input(3)) == ElementType::UInt8 ? codes(3, 1)
                                                                        : by_blocks(3);
  const Value* weights = edit.make("Mul", {edit.make("Sub", {codes(1, each), zeros}), by_blocks(2)});
  weights = edit.reshape(weights, {blocks * each, columns});
  if (blocks * each != depth) weights = edit.slice(weights, 0, 0, depth);
  const Value* result = edit.make("MatMul", {edit.input(0), weights});
  edit.replace({edit.input(5) != nullptr ? edit.make("Add", {result, edit.reshape(edit.input(5), {-1})}) : result});
}

}  // namespace

void add_quantization(Decompositions& rules) {
  rules["DequantizeLinear"] = rules["com.microsoft.DequantizeLinear"] = dequantize;
  rules["QuantizeLinear"] = rules["com.microsoft.QuantizeLinear"] = quantize;
  rules["DynamicQuantizeLinear"] = quantize_dynamically;
  rules["MatMulInteger"] = integer_product;
  rules["ConvInteger"] = integer_convolution;
  rules["QLinearMatMul"] = quantized_product;
  rules["QLinearConv"] = quantized_convolution;
  rules["com.microsoft.MatMulNBits"] = packed_product;
  rules["com.microsoft.MatMulIntegerToFloat"] = [](NodeEditor& edit) {
    require(is_single(edit, edit.input(2)), "it has a scale for each row");
    give_scaled_product(edit, {edit.input(0), edit.input(1), edit.input(4), edit.input(5)}, of_columns(edit, 2, real),
                        3, 6);
  };
  rules["com.microsoft.DynamicQuantizeMatMul"] = [](NodeEditor& edit) {
    const Values left = edit.make_outputs(3, "DynamicQuantizeLinear", {edit.input(0)});
    give_scaled_product(edit, {left[0], edit.input(1), left[2], edit.input(3)}, left[1], 2, 4);
  };
}

}  // namespace onnxray::opsets
