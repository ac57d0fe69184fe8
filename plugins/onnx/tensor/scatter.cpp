// Scatter, ScatterElements, ScatterND and TensorScatter. Each may write over its data.

#include <fmt/format.h>

#include <algorithm>
#include <complex>
#include <span>
#include <type_traits>

#include "onnx/tensor/groups.h"
#include "onnx/tensor/movement.h"
#include "onnx/tensor/rules.h"
#include "onnxray/opkit/choice.h"
#include "onnxray/opkit/indexing.h"

namespace onnxray::ops::tensors {
namespace {

enum class Combination { Replace, Add, Multiply, Maximum, Minimum, Mean };

Combination combination_of(const NodeContext& node) {
  constexpr int first_opset_with_mean = 29;
  return static_cast<Combination>(node.opset() < first_opset_with_mean
                                      ? choice_of(node, "reduction", {"none", "add", "mul", "max", "min"})
                                      : choice_of(node, "reduction", {"none", "add", "mul", "max", "min", "mean"}));
}

template <class T> T combined(Combination combination, T a, T b) {
  using Wrapping = std::conditional_t<std::is_integral_v<T>, uint64_t, T>;
  switch (combination) {
    case Combination::Add: return static_cast<Wrapping>(a) + static_cast<Wrapping>(b);
    case Combination::Multiply: return static_cast<Wrapping>(a) * static_cast<Wrapping>(b);
    case Combination::Maximum: return std::max(a, b);
    case Combination::Minimum: return std::min(a, b);
    default: return b;
  }
}

/// Only sums and products.
template <class T> std::complex<T> combined(Combination combination, std::complex<T> a, std::complex<T> b) {
  return combination == Combination::Add ? a + b : a * b;
}

/// Only sums, which join the strings.
std::string combined(Combination /*combination*/, std::string a, const std::string& b) { return std::move(a) + b; }

template <class T>
void combine_into(Combination combination, std::span<const T> updates, const Sizes& offsets, std::span<T> result) {
  const size_t block = updates.size() / offsets.size();
  for (size_t i = 0; i < updates.size(); ++i) {
    T& element = result[offsets[i / block] + i % block];
    element = combined(combination, std::move(element), updates[i]);
  }
}

template <class T> void combine_blocks(Combination combination, const Tensor& updates, const Sizes& offsets, Tensor y) {
  std::vector<T> result = y.to_vector<T>();
  combine_into<T>(combination, updates.to_vector<T>(), offsets, result);
  y.assign(result);
}

template <class T>
void combine_complex(Combination combination, const Tensor& updates, const Sizes& offsets, Tensor y) {
  using Number = std::complex<T>;
  const std::span given(reinterpret_cast<const Number*>(updates.bytes().data()), updates.size());
  const std::span result(reinterpret_cast<Number*>(y.mutable_bytes().data()), y.size());
  combine_into<Number>(combination, given, offsets, result);
}

/// Each element becomes the mean of itself and its updates. `Sum` holds their sum; integers are rounded down.
template <class T, class Sum> void average_blocks(const Tensor& updates, const Sizes& offsets, Tensor y) {
  std::vector<T> result = y.to_vector<T>();
  std::vector<Sum> sums(result.begin(), result.end());
  Sizes counts(sums.size(), 1);
  const size_t block = updates.size() / offsets.size();
  for (size_t i = 0; const T update : updates.to_vector<T>()) {
    const size_t target = offsets[i / block] + i % block;
    sums[target] += update;
    ++counts[target];
    ++i;
  }
  for (size_t i = 0; i < sums.size(); ++i) {
    if constexpr (std::is_integral_v<T>) sums[i] -= (sums[i] % counts[i] + counts[i]) % counts[i];
    result[i] = static_cast<T>(sums[i] / counts[i]);
  }
  y.assign(result);
}

/// Makes output 0 the data with `updates`, cut into as many blocks as there are `offsets`, written to those.
void scatter_blocks(KernelContext& node, Tensor updates, const Sizes& offsets) {
  Tensor y = node.output(0);
  const ElementType type = y.element_type();
  if (type == ElementType::String || updates.bytes().data() == y.bytes().data()) updates = updates.clone();
  copy_input(node);
  if (updates.size() == 0) return;
  const Combination combination = combination_of(node);
  if (combination == Combination::Replace) {
    const int64_t block = updates.size() / std::ssize(offsets);
    for (int64_t i = 0; i < std::ssize(offsets); ++i) y.copy_from(updates, i * block, offsets[i], block);
  } else if (combination == Combination::Mean) {
    if (!is_floating(type) && !is_integer(type)) node.fail("only integers and real numbers have a mean");
    const auto average = is_floating(type) ? average_blocks<double, long double>
                         : is_signed(type) ? average_blocks<int64_t, __int128>
                                           : average_blocks<uint64_t, __int128>;
    average(updates, offsets, y);
  } else if (type == ElementType::String) {
    if (combination != Combination::Add) node.fail("the only reduction of strings is add");
    combine_into(combination, updates.data<std::string>(), offsets, y.mutable_data<std::string>());
  } else if (type == ElementType::Complex64 || type == ElementType::Complex128) {
    if (combination != Combination::Add && combination != Combination::Multiply) {
      node.fail("complex numbers have no maximum or minimum");
    }
    const auto combine = type == ElementType::Complex64 ? combine_complex<float> : combine_complex<double>;
    combine(combination, updates, offsets, y);
  } else if (is_floating(type)) {
    combine_blocks<double>(combination, updates, offsets, y);
  } else if (type == ElementType::UInt64) {
    combine_blocks<uint64_t>(combination, updates, offsets, y);
  } else {
    combine_blocks<int64_t>(combination, updates, offsets, y);
  }
}

/// The output is like the data, whatever is known of the other inputs.
void infer_like_data(ShapeContext& node, size_t updates) {
  node.set_type(0, node.require_same_type({0, updates}));
  if (node.input(0).has_rank()) node.set_shape(0, node.input(0).shape());
  if (combination_of(node) == Combination::Replace) node.moves_elements({0, updates});
}

void infer_scatter_elements(ShapeContext& node) {
  infer_like_data(node, 2);
  const Shape& indices = require_element_indices(node);
  node.require_equal(indices, node.input(2).with_rank(indices.size()).shape(), "the indices' and the updates' shapes");
  node.set_shape(0, node.input(0).shape());
}

void run_scatter_elements(KernelContext& node) { scatter_blocks(node, node.input(2), element_offsets(node)); }

void infer_scatter_nd(ShapeContext& node) {
  infer_like_data(node, 2);
  const Operand indices = node.input(1);
  if (node.input(0).has_rank() && (!indices.has_rank() || !indices.with_min_rank(1)[-1].is_integer())) return;
  const Shape addressed = addressed_shape(node, 0);
  node.require_equal(node.input(2).with_rank(addressed.size()).shape(), addressed,
                     "the updates' shape and that of what the indices address");
}

void run_scatter_nd(KernelContext& node) {
  scatter_blocks(node, node.input(2), node.input(2).size() == 0 ? Sizes() : block_offsets(node, 0));
}

bool is_circular(const NodeContext& node) { return choice_of(node, "mode", {"linear", "circular"}) == 1; }

void infer_tensor_scatter(ShapeContext& node) {
  node.set_type(0, node.require_same_type({0, 1}));
  is_circular(node);
  const size_t rank = node.input(node.input(0).has_rank() ? 0 : 1).rank();
  Shape shape = node.input(0).with_rank(rank).shape();
  const Operand update = node.input(1).with_rank(rank);
  const size_t axis = node.axis(node.attribute<int64_t>("axis"), rank);
  if (axis == 0) node.fail("the axis must not be the batch's");
  node.require(le(update[axis], shape[axis]), "the update must fit the cache");
  for (size_t other = 0; other < rank; ++other) {
    if (other != axis)
      shape[other] = node.require_equal(shape[other], update[other], "the cache's and the update's sizes");
  }
  if (node.has_input(2)) node.require_equal(node.input(2).with_rank(1)[0], shape[0], "the write indices and the batch");
  node.set_shape(0, std::move(shape));
}

void run_tensor_scatter(KernelContext& node) {
  const Sizes& shape = node.input(0).shape();
  const Tensor& update = node.input(1);
  if (update.size() == 0) return copy_input(node);
  const size_t axis = node.axis(node.attribute<int64_t>("axis"), shape.size());
  const AxisSplit cache(shape, axis);
  const int64_t length = update.shape()[axis];
  const Sizes starts = node.has_input(2) ? node.input(2).to_vector<int64_t>() : Sizes(shape[0]);
  const bool circular = is_circular(node);
  Sizes offsets;
  for (int64_t row = 0; row < cache.outer; ++row) {
    const int64_t start = starts[row / (cache.outer / shape[0])];
    if (!circular && (start < 0 || start > cache.length - length)) {
      node.fail(fmt::format("{} positions from index {} do not fit a cache of {}", length, start, cache.length));
    }
    for (int64_t step = 0; step < length; ++step) {
      offsets.push_back(cache.offset(row, (start % cache.length + cache.length + step) % cache.length, 0));
    }
  }
  scatter_blocks(node, update, offsets);
}

}  // namespace

void register_scatter(Registry& registry) {
  const auto scatter = [&](std::string_view name, OpsetRange opsets) {
    return define(registry, name, opsets).inputs(3).may_overwrite({0}).passes_on({0, 2});
  };
  const auto elements = [&](std::string_view name, OpsetRange opsets) {
    return scatter(name, opsets).attribute("axis", 0).shape(infer_scatter_elements).kernel(run_scatter_elements);
  };
  elements("Scatter", {9});
  elements("ScatterElements", {11, 15});
  elements("ScatterElements", {16}).attribute("reduction", "none");
  scatter("ScatterND", {11, 15}).shape(infer_scatter_nd).kernel(run_scatter_nd);
  scatter("ScatterND", {16}).attribute("reduction", "none").shape(infer_scatter_nd).kernel(run_scatter_nd);
  define(registry, "TensorScatter", {24})
      .inputs(2, 3)
      .attribute("axis", -2)
      .attribute("mode", "linear")
      .may_overwrite({0})
      .shape(infer_tensor_scatter)
      .kernel(run_tensor_scatter);
}

}  // namespace onnxray::ops::tensors
