// Tensors made from attributes and sizes: Constant, ConstantOfShape, Shape, Size, EyeLike and OneHot.

#include <fmt/format.h>

#include <algorithm>

#include "onnx/tensor/groups.h"
#include "onnx/tensor/movement.h"
#include "onnx/tensor/rules.h"
#include "onnxray/opkit/indexing.h"

namespace onnxray::ops::tensors {
namespace {

template <class T> TensorPtr stored_list(const std::vector<T>& list) {
  return StoredTensor::of(Tensor::of<T>({std::ssize(list)}, list));
}

template <class T> TensorPtr stored_scalar(const T& value) { return StoredTensor::of(Tensor::of<T>({}, {value})); }

TensorPtr constant_value(const NodeContext& node) {
  TensorPtr value;
  for (const Attribute& attribute : node.attributes()) {
    const std::string& name = attribute.name;
    if (!name.starts_with("value") && name != "sparse_value") continue;
    if (value) node.fail("only one attribute may give the value");
    if (name == "value" || name == "sparse_value") value = node.attribute<TensorPtr>(name);
    if (name == "value_float") value = stored_scalar(node.attribute<float>(name));
    if (name == "value_int") value = stored_scalar(node.attribute<int64_t>(name));
    if (name == "value_string") value = stored_scalar(node.attribute<std::string>(name));
    if (name == "value_floats") value = stored_list(node.attribute<std::vector<float>>(name));
    if (name == "value_ints") value = stored_list(node.attribute<Sizes>(name));
    if (name == "value_strings") value = stored_list(node.attribute<std::vector<std::string>>(name));
  }
  if (!value) node.fail("no attribute gives the value");
  return value;
}

void infer_constant(ShapeContext& node) { node.set_output(0, Inferred::of(constant_value(node))); }

void run_constant(KernelContext& node) {
  const TensorPtr value = constant_value(node);
  node.output(0).copy_from(value->load(), 0, 0, value->size());
}

void infer_constant_of_shape(ShapeContext& node) {
  const auto& value = node.attribute<TensorPtr>("value");
  if (value->size() != 1) node.fail(fmt::format("the value must have one element, not {}", value->size()));
  node.set_type(0, value->element_type());
  Shape shape = node.input(0).with_rank(1).integers();
  for (const Dim& size : shape) node.require(ge(size, 0), "a size must not be negative");
  node.set_shape(0, std::move(shape));
  if (value->element_type() == ElementType::Int64) node.output(0).occurring = {value->load().item<int64_t>()};
  const ElementType type = value->element_type();
  const bool is_number = type == ElementType::Bool || is_integer(type) || is_floating(type);
  node.output(0).is_all_ones = is_number && value->load().item<double>() == 1;
}

void run_constant_of_shape(KernelContext& node) { fill(node.output(0), node.attribute<TensorPtr>("value")->load()); }

/// The sizes that Shape's `start` and `end` select.
template <class Size> std::vector<Size> selected_sizes(const NodeContext& node, const std::vector<Size>& shape) {
  const int64_t rank = std::ssize(shape);
  const auto position = [&](int64_t axis) { return std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank); };
  const int64_t start = position(node.attribute<int64_t>("start", 0));
  const int64_t end = std::max(start, position(node.attribute<int64_t>("end", rank)));
  return {shape.begin() + start, shape.begin() + end};
}

void infer_shape_of(ShapeContext& node) {
  if (!node.input(0).has_rank()) {
    return node.set_output(0, ElementType::Int64, {node.unknown_size("the input's rank is unknown")});
  }
  const Shape sizes = selected_sizes(node, node.input(0).shape());
  node.set_output(0, ElementType::Int64, {std::ssize(sizes)});
  if (std::ssize(sizes) > Inferred::max_elements) return;
  std::vector<Fraction>& elements = node.output(0).elements;
  for (const Dim& size : sizes) elements.push_back({size});
}

void run_shape_of(KernelContext& node) { node.output(0).assign(selected_sizes(node, node.input(0).shape())); }

void infer_size(ShapeContext& node) {
  node.set_output(0, ElementType::Int64, {});
  if (node.input(0).has_rank()) node.output(0).elements = {{node.input(0).element_count()}};
}

void run_size(KernelContext& node) { node.output(0).assign(Sizes{node.input(0).size()}); }

void infer_eye_like(ShapeContext& node) {
  if (node.has_attribute("dtype")) node.set_type(0, element_type_from_number(node.attribute<int64_t>("dtype")));
  node.set_shape(0, node.input(0).with_rank(2).shape());
}

void run_eye_like(KernelContext& node) {
  Tensor y = node.output(0);
  if (y.size() == 0) return;
  Tensor one = zero_of(y.element_type());
  fill(y, one);
  one.assign(Sizes{1});
  const int64_t rows = y.shape()[0];
  const int64_t columns = y.shape()[1];
  const int64_t k = std::clamp(node.attribute<int64_t>("k"), -rows, columns);
  for (int64_t row = std::max<int64_t>(-k, 0); row < std::min(rows, columns - k); ++row) {
    y.copy_from(one, 0, row * columns + row + k, 1);
  }
}

void infer_one_hot(ShapeContext& node) {
  if (node.opset() < 11 || is_floating(node.input(0).element_type()))
    node.dispute("runtimes differ on an index that is negative or not whole");
  node.require_equal(node.input(2).with_rank(1)[0], 2, "the number of values and 2");
  Shape shape = node.input(0).shape();
  const size_t axis = node.axis(node.attribute<int64_t>("axis"), shape.size() + 1);
  const std::vector<Dim> depth =
      list_length(node.input(1)) ? whole_numbers(node, node.input(1)) : Shape{node.data_dependent()};
  if (depth.size() != 1) node.fail("the depth must be one number");
  node.require(ge(depth[0], 1), "the depth must be positive");
  shape.insert(shape.begin() + axis, depth[0]);
  node.set_shape(0, std::move(shape));
}

void run_one_hot(KernelContext& node) {
  Tensor y = node.output(0);
  if (y.size() == 0) return;
  fill(y, node.input(2));
  const AxisSplit split(y.shape(), node.axis(node.attribute<int64_t>("axis"), y.rank()));
  const bool from_end = node.opset() >= 11 && is_signed(node.input(0).element_type());
  const Sizes indices = node.input(0).to_vector<int64_t>();
  for (int64_t i = 0; i < std::ssize(indices); ++i) {
    const int64_t hot = indices[i] < 0 && from_end ? indices[i] + split.length : indices[i];
    if (hot < 0 || hot >= split.length) continue;
    y.copy_from(node.input(2), 1, split.offset(i / split.inner, hot, i % split.inner), 1);
  }
}

}  // namespace

void register_constants(Registry& registry) {
  const auto source = [&](std::string_view name, size_t inputs, OpsetRange opsets = {}) {
    return registry.op("", name, opsets).inputs(inputs).outputs(1).deterministic();
  };
  const auto constant = [&](OpsetRange opsets) {
    return source("Constant", 0, opsets).attributes({"value"}).shape(infer_constant).kernel(run_constant);
  };
  constant({1, 10});
  constant({11, 11}).attributes({"sparse_value"});
  constant({12}).attributes(
      {"sparse_value", "value_float", "value_floats", "value_int", "value_ints", "value_string", "value_strings"});

  source("ConstantOfShape", 1, {9})
      .attribute("value", StoredTensor::of(zero_of(ElementType::Float)))
      .size_inputs({0})
      .shape(infer_constant_of_shape)
      .kernel(run_constant_of_shape);

  const auto shape = [&](OpsetRange opsets) {
    return source("Shape", 1, opsets).reads_only_shape({0}).gives_sizes().shape(infer_shape_of).kernel(run_shape_of);
  };
  shape({1, 14});
  shape({15}).attribute("start", 0).attributes({"end"});
  source("Size", 1, {1}).reads_only_shape({0}).gives_sizes().shape(infer_size).kernel(run_size);

  define(registry, "EyeLike", {9})
      .inputs(1)
      .attribute("k", 0)
      .attributes({"dtype"})
      .reads_only_shape({0})
      .shape(infer_eye_like)
      .kernel(run_eye_like);
  define(registry, "OneHot", {9})
      .inputs(3)
      .typed_like(2)
      .attribute("axis", -1)
      .size_inputs({1})
      .shape(infer_one_hot)
      .kernel(run_one_hot);
}

}  // namespace onnxray::ops::tensors
