// Operators on weights that are packed into a few bits each, with a scale for each block of them.

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "families.h"
#include "onnxray/opkit/fused.h"
#include "onnxray/opkit/gemm.h"
#include "onnxray/opkit/indexing.h"
#include "onnxray/opkit/operands.h"
#include "steps.h"

namespace onnxray::ops::microsoft {
namespace {

void set_packed_product(ShapeContext& node, const PackedWeights& packing) {
  Shape shape = node.input(0).with_min_rank(1).shape();
  node.require_equal(shape.back(), packing.depth, "A's columns and K");
  shape.back() = packing.columns;
  node.set_shape(0, shape);
}

/// Input 0 times the weights, which `weight(column, row)` unpacks. Only a few columns exist at a time.
template <class Weight>
std::vector<double> packed_product(KernelContext& node, const PackedWeights& packing, Weight weight) {
  constexpr int64_t panel_columns = 64;
  std::vector<double> result(node.output(0).size());
  if (result.empty()) return result;
  const auto a = node.input(0).to_vector<double>();
  const int64_t rows = std::ssize(result) / packing.columns;
  for (int64_t first = 0; first < packing.columns; first += panel_columns) {
    const int64_t count = std::min(panel_columns, packing.columns - first);
    std::vector<double> panel(count * packing.depth);
    for (int64_t column = 0; column < count; ++column) {
      for (int64_t row = 0; row < packing.depth; ++row)
        panel[column * packing.depth + row] = weight(first + column, row);
    }
    std::vector<double> part(rows * count);
    gemm(Matrix::of(a.data(), rows, packing.depth), Matrix::of(panel.data(), count, packing.depth).transposed(),
         part.data());
    for (int64_t row = 0; row < rows; ++row) {
      std::copy_n(part.begin() + row * count, count, result.begin() + row * packing.columns + first);
    }
  }
  return result;
}

/// An empty B stands for a layer that is left out, such as an adapter. Its parameters are then not read.
void require_weights_or_none(ShapeContext& node, const PackedWeights& packing) {
  const Condition omitted = is_empty(node.input(1).shape());
  const auto require = [&](size_t input, int64_t per_column, std::string_view name) {
    if (!node.has_input(input) || !node.input(input).has_rank()) return;
    const Dim count = Dim(packing.columns) * per_column;
    if (omitted.is_false()) return require_count(node, input, count, name);
    node.require(omitted || eq(node.input(input).element_count(), count),
                 fmt::format("the size of {} must be the one that is needed, unless B is empty", name));
  };
  require(1, packing.column_bytes(), "B");
  require(2, packing.blocks(), "the scales");
  if (node.has_input(3) && node.input(3).element_type() != ElementType::Unknown) {
    const bool packed = node.input(3).element_type() == ElementType::UInt8;
    require(3, packed ? packing.zero_point_bytes() : packing.blocks(), "the zero points");
  }
  if (node.has_input(4) && node.input(4).has_rank())
    node.require(omitted || ge(node.input(4).element_count(), packing.depth), "g_idx must have K elements");
}

void infer_matmul_nbits(ShapeContext& node) {
  const PackedWeights packing(node);
  const Dim columns = packing.columns;
  node.require_same_type({0, 2, 5});
  require_type(node, 1, {ElementType::UInt8});
  if (node.input(1).has_rank()) require_weights_or_none(node, packing);
  require_count(node, 5, columns, "the bias");
  set_packed_product(node, packing);
}

/// The zero point of each block of each column.
std::vector<double> nbits_zero_points(const KernelContext& node, const PackedWeights& packing) {
  const Tensor* given = optional_tensor(node, 3);
  if (given != nullptr && given->element_type() != ElementType::UInt8) return given->to_vector<double>();
  std::vector<double> zeros(packing.columns * packing.blocks(), 1 << (packing.bits - 1));
  for (int64_t at = 0; given != nullptr && at < std::ssize(zeros); ++at) {
    const std::byte* column = given->bytes().data() + at / packing.blocks() * packing.zero_point_bytes();
    zeros[at] = packed_number(column, at % packing.blocks(), packing.bits);
  }
  return zeros;
}

std::vector<double> nbits_product(KernelContext& node) {
  const PackedWeights packing(node);
  const int64_t blocks = packing.blocks();
  const int64_t column_bytes = packing.column_bytes();
  const Sizes groups = node.has_input(4) ? node.input(4).to_vector<int64_t>() : Sizes();
  for (const int64_t group : groups) {
    if (group < 0 || group >= blocks) node.fail(fmt::format("g_idx has {}, but there are {} blocks", group, blocks));
  }
  const std::byte* stream = node.input(1).bytes().data();
  const auto scales = node.input(2).to_vector<double>();
  const auto zeros = nbits_zero_points(node, packing);
  return packed_product(node, packing, [&](int64_t column, int64_t row) {
    const int64_t block = column * blocks + (groups.empty() ? row / packing.block_size : groups[row]);
    return (packed_number(stream + column * column_bytes, row, packing.bits) - zeros[block]) * scales[block];
  });
}

void run_matmul_nbits(KernelContext& node) {
  auto values = node.input(1).size() == 0 ? std::vector<double>(node.output(0).size()) : nbits_product(node);
  add_repeated(values, node, 5);
  node.output(0).assign(values);
}

/// The weights as they are multiplied: without `transB`, K and N change places.
PackedWeights bnb4_packing(const NodeContext& node) {
  PackedWeights packing(node);
  if (!node.flag("transB")) std::swap(packing.depth, packing.columns);
  return packing;
}

void infer_matmul_bnb4(ShapeContext& node) {
  const PackedWeights packing = bnb4_packing(node);
  const int64_t kind = node.attribute<int64_t>("quant_type");
  if (kind != 0 && kind != 1) node.fail(fmt::format("quant_type is {}; it must be 0 (FP4) or 1 (NF4)", kind));
  const Dim count = packing.depth * packing.columns;
  require_type(node, 1, {ElementType::UInt8});
  if (node.input(1).has_rank())
    node.require(ge(node.input(1).element_count(), ceil_div(count, 2)), "B must have a code for each weight");
  if (node.input(2).has_rank()) {
    node.require(ge(node.input(2).element_count(), ceil_div(count, packing.block_size)),
                 "absmax must have an element for each block");
  }
  set_packed_product(node, packing);
}

void run_matmul_bnb4(KernelContext& node) {
  // What the codes stand for: a sign and the magnitudes of FP4, and the quantiles of NF4.
  static constexpr std::array<double, 8> fp4 = {0, 1.0 / 192, 2.0 / 3, 1, 1.0 / 3, 0.5, 1.0 / 6, 0.25};
  static constexpr std::array<double, 16> nf4 = {
      -1,           -0.6961928010, -0.5250730515, -0.3949174881, -0.2844413817, -0.1847734302, -0.0910500363, 0,
      0.0795802996, 0.1609302014,  0.2461123019,  0.3379152417,  0.4407098293,  0.5626170039,  0.7229568362,  1};
  const PackedWeights packing = bnb4_packing(node);
  const bool normal = node.flag("quant_type");
  const bool by_column = node.flag("transB");
  const std::byte* stream = node.input(1).bytes().data();
  const auto scales = node.input(2).to_vector<double>();
  node.output(0).assign(packed_product(node, packing, [&](int64_t column, int64_t row) {
    const int64_t at = by_column ? column * packing.depth + row : row * packing.columns + column;
    const int code = packed_number(stream, at ^ 1, 4);  // the high half of a byte comes first
    return scales[at / packing.block_size] * (normal ? nf4[code] : fp4[code % 8] * (code < 8 ? 1 : -1));
  }));
}

/// How many numbers an element of GatherBlockQuantized's data holds, along the last axis.
int64_t numbers_per_element(const NodeContext& node, ElementType type) {
  if (is_floating(type)) return 1;
  const int64_t bits = node.attribute<int64_t>("bits");
  if (bits != 2 && bits != 4 && bits != 8) node.fail(fmt::format("bits is {}; it must be 2, 4 or 8", bits));
  return type == ElementType::UInt8 ? 8 / bits : 1;
}

/// Floats may have one block along the whole axis, and scales that are broadcast along the others.
void require_scales_of_floats(ShapeContext& node, Shape blocks, size_t block_axis) {
  if (node.has_input(3)) node.fail("data of floats has no zero points");
  Dim& length = blocks[block_axis];
  length = node.flag("block_size") ? ceil_div(length, count_attribute(node, "block_size")) : min(length, 1);
  const Shape& scales = node.input(2).with_rank(blocks.size()).shape();
  node.require(ge(scales[block_axis], length), "the scales must have an element for each block");
  length = scales[block_axis];
  node.require_broadcastable(scales, blocks, "the scales");
}

void infer_gather_blocks(ShapeContext& node) {
  using enum ElementType;
  require_type(node, 0, {UInt8, UInt4, Int4, Float4E2M1, Float8E4M3FN, Float8E4M3FNUZ, Float8E5M2, Float8E5M2FNUZ});
  require_type(node, 1, {ElementType::Int32, ElementType::Int64});
  const ElementType type = node.require_same_type({0, 3});
  if (type == ElementType::Unknown) node.give_up("the element type of the data is unknown");
  const int64_t packing = numbers_per_element(node, type);
  Shape shape = node.input(0).with_min_rank(1).shape();
  const size_t gather_axis = node.axis(node.attribute<int64_t>("gather_axis"), shape.size());
  const size_t block_axis = node.axis(node.attribute<int64_t>("quantize_axis"), shape.size());
  if (packing > 1 && gather_axis + 1 == shape.size()) node.fail("the axis that is packed cannot be gathered");
  shape.back() *= packing;

  if (is_floating(type)) {
    require_scales_of_floats(node, shape, block_axis);
  } else {
    Shape blocks = shape;
    blocks[block_axis] = ceil_div(shape[block_axis], count_attribute(node, "block_size"));
    require_fit(node, 2, blocks, "the scales");
    blocks.back() = ceil_div(blocks.back(), packing);
    require_fit(node, 3, blocks, "the zero points");
  }

  const Shape& indices = node.input(1).shape();
  shape.insert(shape.erase(shape.begin() + gather_axis), indices.begin(), indices.end());
  node.set_shape(0, shape);
}

/// Reads the numbers of GatherBlockQuantized's data or zero points by their index.
class PackedTable {
 public:
  PackedTable(const Tensor& tensor, int64_t packing)
      : stream_(tensor.bytes().data()), bits_(bit_width(tensor.element_type()) / packing) {
    Sizes shape = tensor.shape();
    shape.back() *= packing;
    strides_ = strides_of(shape);
    for (int code = 0; code < 1 << bits_; ++code) {
      const auto byte = static_cast<uint8_t>(code);
      numbers_.push_back(Tensor::borrow(tensor.element_type(), {}, &byte).item<double>());
    }
  }

  double operator[](const Sizes& index) const {
    return numbers_[packed_number(stream_, offset_of(index, strides_), bits_)];
  }

 private:
  const std::byte* stream_;
  int64_t bits_;
  Sizes strides_;
  std::vector<double> numbers_;  ///< by their codes
};

void run_gather_blocks(KernelContext& node) {
  Tensor output = node.output(0);
  if (output.size() == 0) return;
  const Tensor& data = node.input(0);
  const int64_t packing = numbers_per_element(node, data.element_type());
  const size_t gather_axis = node.axis(node.attribute<int64_t>("gather_axis"), data.rank());
  const size_t block_axis = node.axis(node.attribute<int64_t>("quantize_axis"), data.rank());
  const int64_t block_size = node.flag("block_size") ? node.attribute<int64_t>("block_size") : data.shape()[block_axis];
  const int64_t length = data.shape()[gather_axis];
  const Sizes rows = node.input(1).to_vector<int64_t>();
  const auto is_inside = [&](int64_t row) { return row >= -length && row < length; };

  const PackedTable numbers(data, packing);
  const auto zeros = node.has_input(3) ? std::optional(PackedTable(node.input(3), packing)) : std::nullopt;
  const int usual_zero = data.element_type() == ElementType::UInt8 ? 1 << (8 / packing - 1) : 0;
  const Sizes scale_strides = broadcast_strides(node.input(2).shape(), data.rank());
  Sizes shape = data.shape();
  shape.back() *= packing;
  shape[gather_axis] = std::ssize(rows);
  std::vector<double> steps;
  Sizes scale_offsets;
  for_each_index(shape, [&](Sizes index) {
    const int64_t row = rows[index[gather_axis]];
    if (!is_inside(row)) return;
    index[gather_axis] = row < 0 ? row + length : row;
    const double number = numbers[index];
    index[block_axis] /= block_size;
    steps.push_back(number - (zeros ? (*zeros)[index] : usual_zero));
    scale_offsets.push_back(offset_of(index, scale_strides));
  });
  const Tensor chosen(output.element_type(), {std::ssize(steps)});
  gather_elements(node.input(2), scale_offsets, chosen);
  const auto scales = chosen.to_vector<double>();

  // Unlike Gather, it gives zeros for an index that is outside the axis.
  const AxisSplit split(shape, gather_axis);
  std::vector<double> values(output.size());
  for (int64_t at = 0, next = 0; at < output.size(); ++at) {
    if (!is_inside(rows[at / split.inner % split.length])) continue;
    values[at] = scales[next] * steps[next];
    ++next;
  }
  output.assign(values);
}

}  // namespace

void register_block_quantized(Registry& registry) {
  define(registry, "MatMulNBits")
      .inputs(3, 6)
      .attribute("bits", 4)
      .attribute("accuracy_level", 0)
      .attributes({"K", "N", "block_size"})
      .shape(infer_matmul_nbits)
      .kernel(run_matmul_nbits);
  define(registry, "MatMulBnb4")
      .inputs(3)
      .attribute("transB", 1)
      .attribute("training_mode", 0)
      .attributes({"K", "N", "block_size", "quant_type"})
      .shape(infer_matmul_bnb4)
      .kernel(run_matmul_bnb4);
  define(registry, "GatherBlockQuantized")
      .inputs(3, 4)
      .typed_like(2)
      .attribute("bits", 4)
      .attribute("block_size", 128)
      .attribute("gather_axis", 0)
      .attribute("quantize_axis", 1)
      .shape(infer_gather_blocks)
      .kernel(run_gather_blocks);
}

}  // namespace onnxray::ops::microsoft
