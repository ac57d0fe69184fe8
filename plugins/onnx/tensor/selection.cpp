// Operators that choose elements by their values: Compress, NonZero, TopK and Unique.

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>

#include "onnx/tensor/groups.h"
#include "onnx/tensor/movement.h"
#include "onnx/tensor/rules.h"
#include "onnxray/opkit/choice.h"
#include "onnxray/opkit/indexing.h"
#include "onnxray/opkit/work.h"

namespace onnxray::ops::tensors {
namespace {

/// Complex numbers as pairs of reals; other tensors as they are.
Tensor real_parts(const Tensor& x) {
  const ElementType type = x.element_type();
  if (type != ElementType::Complex64 && type != ElementType::Complex128) return x;
  return Tensor::borrow(type == ElementType::Complex64 ? ElementType::Float : ElementType::Double, {x.size(), 2},
                        x.bytes().data());
}

/// Integers that compare as the elements do, two for a complex one. NaN is the largest.
Sizes order_keys(const Tensor& tensor) {
  constexpr int64_t top = std::numeric_limits<int64_t>::max();
  const Tensor x = real_parts(tensor);
  Sizes keys;
  if (x.element_type() == ElementType::String) {
    const std::span<const std::string> texts = x.data<std::string>();
    std::vector<std::string_view> sorted(texts.begin(), texts.end());
    std::ranges::sort(sorted);
    for (const std::string_view text : texts) keys.push_back(std::ranges::lower_bound(sorted, text) - sorted.begin());
  } else if (is_floating(x.element_type())) {
    for (const double number : x.to_vector<double>()) {
      const int64_t magnitude = std::bit_cast<int64_t>(std::abs(number));
      keys.push_back(std::isnan(number) ? top : number < 0 ? -magnitude : magnitude);
    }
  } else {
    keys = x.to_vector<int64_t>();
    if (x.element_type() == ElementType::UInt64) std::ranges::for_each(keys, [](int64_t& key) { key ^= ~top; });
  }
  return keys;
}

/// The offsets of the elements that are not zero, false or empty.
Sizes nonzero_offsets(const Tensor& x) {
  Sizes offsets;
  if (x.element_type() == ElementType::String) {
    for (int64_t i = 0; i < x.size(); ++i) {
      if (!x.data<std::string>()[i].empty()) offsets.push_back(i);
    }
    return offsets;
  }
  const std::vector<double> parts = real_parts(x).to_vector<double>();
  const int64_t width = std::ssize(parts) == x.size() ? 1 : 2;
  for (int64_t i = 0; i < x.size(); ++i) {
    if (parts[i * width] != 0 || parts[i * width + width - 1] != 0) offsets.push_back(i);
  }
  return offsets;
}

/// The axis of Compress or Unique. Without one, they work on the flattened input.
size_t selected_axis(const NodeContext& node, size_t rank) {
  return node.axis(node.attribute<int64_t>("axis", 0), rank);
}

Shape selected_from(ShapeContext& node) {
  const Operand x = node.input(0);
  if (node.has_attribute("axis")) return x.shape();
  return {x.has_rank() ? x.element_count() : node.unknown_size("the input's rank is unknown")};
}

Tensor selected_from(const KernelContext& node) {
  const Tensor& x = node.input(0);
  return node.has_attribute("axis") ? x : x.reshaped({x.size()});
}

void write_selection(KernelContext& node, const Tensor& x, size_t axis, const Sizes& positions) {
  Sizes shape = x.shape();
  shape[axis] = std::ssize(positions);
  take(x, axis, positions, node.output(0, std::move(shape)));
}

void infer_compress(ShapeContext& node) {
  const Operand condition = node.input(1).with_rank(1);
  Shape shape = selected_from(node);
  Dim& size = shape[selected_axis(node, shape.size())];
  if (const Tensor* known = condition.content()) {
    const Sizes chosen = nonzero_offsets(*known);
    const Dim count = std::ssize(chosen);
    size = chosen.empty() || node.proves(gt(size, chosen.back())) ? count : node.data_dependent(min(size, count));
  } else {
    size = node.data_dependent(least(node, size, condition[0]));
  }
  node.set_shape(0, std::move(shape));
  node.moves_elements({0});
}

void run_compress(KernelContext& node) {
  const Tensor x = selected_from(node);
  const size_t axis = selected_axis(node, x.rank());
  Sizes chosen = nonzero_offsets(node.input(1));
  std::erase_if(chosen, [&](int64_t position) { return position >= x.shape()[axis]; });
  write_selection(node, x, axis, chosen);
}

void infer_non_zero(ShapeContext& node) {
  const Operand x = node.input(0);
  if (!x.has_rank()) {
    return node.set_output(0, ElementType::Int64,
                           {node.unknown_size("the input's rank is unknown"), node.data_dependent()});
  }
  if (x.rank() == 0) {
    node.set_output(0, ElementType::Int64, {node.data_dependent(1), node.data_dependent(1)});
    node.warn("for a scalar, the specification gives no row and ONNX Runtime gives one");
    node.give_up("runtimes disagree on the result for a scalar");
  }
  const Dim rows = std::ssize(x.shape());
  // NonZero of ones is how exporters wrote a range before opset 11.
  const bool all = x.inferred().is_all_ones;
  node.set_output(0, ElementType::Int64, {rows, all ? x.element_count() : node.data_dependent(x.element_count())});
  if (all && x.rank() == 1) {
    node.output(0).occurring = {0, x[0] - 1};
    node.output(0).has_ends = true;
  }
}

void run_non_zero(KernelContext& node) {
  const Sizes& shape = node.input(0).shape();
  const Sizes strides = strides_of(shape);
  const Sizes offsets = nonzero_offsets(node.input(0));
  int64_t* next = node.output(0, {std::ssize(shape), std::ssize(offsets)}).mutable_data<int64_t>().data();
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    for (const int64_t offset : offsets) *next++ = offset / strides[axis] % shape[axis];
  }
}

void infer_top_k(ShapeContext& node) {
  strict_flag(node, "largest", 1);
  strict_flag(node, "sorted", 1);
  node.set_type(1, ElementType::Int64);
  Shape shape = node.input(0).shape();
  Dim& size = shape[node.axis(node.attribute<int64_t>("axis"), shape.size())];
  const Dim k = node.has_input(1) ? node.input(1).integer() : Dim(node.attribute<int64_t>("k"));
  node.require(ge(k, 0), "k must not be negative");
  node.require(le(k, size), "k must not exceed the size of the axis");
  size = k;
  node.set_shape(0, shape);
  node.set_shape(1, std::move(shape));
}

void run_top_k(KernelContext& node) {
  const Tensor& x = node.input(0);
  const Tensor values = node.output(0);
  Sizes offsets(values.size());
  Sizes indices(values.size());
  if (values.size() != 0) {
    const size_t axis = node.axis(node.attribute<int64_t>("axis"), x.rank());
    const AxisSplit from(x.shape(), axis);
    const AxisSplit to(values.shape(), axis);
    const Sizes keys = order_keys(x);
    const bool largest = node.attribute<int64_t>("largest", 1) != 0;
    std::vector<std::pair<int64_t, int64_t>> line(from.length);
    for (int64_t outer = 0; outer < from.outer; ++outer) {
      for (int64_t inner = 0; inner < from.inner; ++inner) {
        for (int64_t i = 0; i < from.length; ++i) {
          const int64_t key = keys[from.offset(outer, i, inner)];
          line[i] = {largest ? ~key : key, i};
        }
        std::partial_sort(line.begin(), line.begin() + to.length, line.end());
        for (int64_t i = 0; i < to.length; ++i) {
          indices[to.offset(outer, i, inner)] = line[i].second;
          offsets[to.offset(outer, i, inner)] = from.offset(outer, line[i].second, inner);
        }
      }
    }
  }
  gather_elements(x, offsets, values);
  if (node.has_output(1)) node.output(1).assign(indices);
}

void infer_unique(ShapeContext& node) {
  strict_flag(node, "sorted", 1);
  const bool ranked = node.input(0).has_rank() || !node.has_attribute("axis");
  Shape shape = ranked ? selected_from(node) : Shape{node.unknown_size("the input's rank is unknown")};
  Dim& size = shape[ranked ? selected_axis(node, shape.size()) : 0];
  node.set_output(2, ElementType::Int64, {size});
  if (!node.proves(le(size, 1))) size = node.data_dependent(size);
  node.set_output(1, ElementType::Int64, {size});
  node.set_output(3, ElementType::Int64, {size});
  if (!ranked) node.give_up("the input's rank is unknown");
  node.set_shape(0, std::move(shape));
  if (node.input(0).has_rank()) limit_work(node, {node.input(0).shape()});  // an empty input may have a long axis
}

void run_unique(KernelContext& node) {
  const Tensor x = selected_from(node);
  const size_t axis = selected_axis(node, x.rank());
  const int64_t length = x.shape()[axis];
  std::vector<size_t> axis_first = first_axes(x.rank());
  std::rotate(axis_first.begin(), axis_first.begin() + axis, axis_first.begin() + axis + 1);
  const Sizes keys = order_keys(transposed(x, axis_first));
  const int64_t width = length == 0 ? 0 : std::ssize(keys) / length;
  const auto precedes = [&](int64_t a, int64_t b) {
    return std::ranges::lexicographical_compare(std::span(keys).subspan(a * width, width),
                                                std::span(keys).subspan(b * width, width));
  };

  Sizes order(length);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, precedes);
  Sizes firsts;
  Sizes first_like(length);
  for (const int64_t position : order) {
    if (firsts.empty() || precedes(firsts.back(), position)) firsts.push_back(position);
    first_like[position] = firsts.back();
  }
  if (!node.flag("sorted")) std::ranges::sort(firsts);

  Sizes inverse(length);
  Sizes counts(firsts.size());
  for (int64_t i = 0; i < std::ssize(firsts); ++i) inverse[firsts[i]] = i;
  for (int64_t i = 0; i < length; ++i) {
    inverse[i] = inverse[first_like[i]];
    ++counts[inverse[i]];
  }
  write_selection(node, x, axis, firsts);
  if (node.has_output(1)) node.output(1, {std::ssize(firsts)}).assign(firsts);
  if (node.has_output(2)) node.output(2).assign(inverse);
  if (node.has_output(3)) node.output(3, {std::ssize(counts)}).assign(counts);
}

}  // namespace

void register_selection(Registry& registry) {
  define(registry, "Compress", {9})
      .inputs(2)
      .attributes({"axis"})
      .passes_on({0})
      .shape(infer_compress)
      .kernel(run_compress);
  define(registry, "NonZero", {9}).inputs(1).shape(infer_non_zero).kernel(run_non_zero);
  define(registry, "Unique", {11})
      .inputs(1)
      .outputs(1, 4)
      .attribute("sorted", 1)
      .attributes({"axis"})
      .shape(infer_unique)
      .kernel(run_unique);

  const auto top_k = [&](OpsetRange opsets) {
    return define(registry, "TopK", opsets).outputs(2).attribute("axis", -1).shape(infer_top_k).kernel(run_top_k);
  };
  top_k({1, 9}).inputs(1).attributes({"k"});
  top_k({10, 10}).inputs(2).size_inputs({1});
  top_k({11}).inputs(2).size_inputs({1}).attribute("largest", 1).attribute("sorted", 1);
}

}  // namespace onnxray::ops::tensors
