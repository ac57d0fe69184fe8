#include "onnxray/opkit/pooling.h"

#include <cmath>

#include "onnx/nn/parts.h"
#include "onnxray/opkit/choice.h"

namespace onnxray::ops::nn {
namespace {

using PoolKernel = void (*)(KernelContext&, const Window&);

void infer_pool(ShapeContext& node) {
  strict_flag(node, "storage_order", 0);
  node.set_type(1, ElementType::Int64);
  const Shape x = node.input(0).with_rank(node.attribute<Sizes>("kernel_shape").size() + 2).shape();
  const Shape y = image_shape(x[0], x[1], pooled_sizes(node, spatial(x)));
  for (size_t output = 0; output < node.output_count(); ++output) node.set_shape(output, y);
  const Sizes& kernel = node.attribute<Sizes>("kernel_shape");
  limit_work(node, {y, Shape(kernel.begin(), kernel.end())});
}

void infer_global_pool(ShapeContext& node) {
  node.set_shape(0, globally_pooled_shape(node.input(0).with_min_rank(2).shape()));
}

void pool_average(KernelContext& node, const Window& window) {
  Tensor y = node.output(0);
  const bool count_padding = node.attribute<int64_t>("count_include_pad", 0) != 0;
  y.assign(average_pool(window, node.input(0).to_vector<double>(), y.shape(), count_padding));
}

/// An offset into images with the spatial axes in reverse order, as storage_order asks for.
int64_t column_major(int64_t offset, const Window& window) {
  int64_t reversed = 0;
  int64_t plane = 1;
  for (auto axis = window.rbegin(); axis != window.rend(); offset /= axis->image, ++axis) {
    reversed = reversed * axis->image + offset % axis->image;
    plane *= axis->image;
  }
  return offset * plane + reversed;
}

void pool_maximum(KernelContext& node, const Window& window) {
  Tensor y = node.output(0);
  const auto x = node.input(0).to_vector<double>();
  const bool by_columns = node.attribute<int64_t>("storage_order", 0) != 0;
  std::vector<double> largest(y.size(), lowest_of(y.element_type()));
  Sizes indices(y.size(), -1);
  for_each_pool(window, y.size() == 0 ? 0 : count_of(y.shape(), 0, 2), [&](int64_t at, const Sizes& offsets, double) {
    if (offsets.empty()) return;
    int64_t best = offsets[0];
    for (const int64_t offset : offsets) {
      if (x[offset] > x[best] || std::isnan(x[best])) best = offset;
    }
    largest[at] = x[best];
    indices[at] = by_columns ? column_major(best, window) : best;
  });
  y.assign(largest);
  if (node.has_output(1)) node.output(1).assign(indices);
}

void pool_norm(KernelContext& node, const Window& window) {
  Tensor y = node.output(0);
  const double p = pooling_power(node);
  const auto x = node.input(0).to_vector<double>();
  std::vector<double> norms(y.size());
  for_each_pool(window, y.size() == 0 ? 0 : count_of(y.shape(), 0, 2), [&](int64_t at, const Sizes& offsets, double) {
    for (const int64_t offset : offsets) norms[at] += std::pow(std::fabs(x[offset]), p);
    norms[at] = std::pow(norms[at], 1 / p);
  });
  y.assign(norms);
}

OperatorBuilder define_pool(Registry& registry, std::string_view name, OpsetRange opsets, PoolKernel pool) {
  return with_window_attributes(define(registry, name, opsets))
      .inputs(1)
      .attribute("ceil_mode", 0)
      .shape(infer_pool)
      .kernel([pool](KernelContext& node) {
        pool(node, pooling_window(node, spatial(node.input(0).shape()), spatial(node.output(0).shape())));
      });
}

OperatorBuilder define_global_pool(Registry& registry, std::string_view name, OpsetRange opsets, PoolKernel pool) {
  return define(registry, name, opsets).inputs(1).shape(infer_global_pool).kernel([pool](KernelContext& node) {
    pool(node, global_window(spatial(node.input(0).shape())));
  });
}

}  // namespace

void register_pools(Registry& registry) {
  define_pool(registry, "AveragePool", {}, pool_average).attribute("count_include_pad", 0);
  define_pool(registry, "MaxPool", {0, 7}, pool_maximum);
  define_pool(registry, "MaxPool", {8}, pool_maximum).outputs(1, 2).attribute("storage_order", 0);
  define_pool(registry, "LpPool", {0, 1}, pool_norm).attribute("p", 2.0F);
  define_pool(registry, "LpPool", {2}, pool_norm).attribute("p", 2);
  define_global_pool(registry, "GlobalAveragePool", {}, pool_average);
  define_global_pool(registry, "GlobalMaxPool", {}, pool_maximum);
  define_global_pool(registry, "GlobalLpPool", {0, 1}, pool_norm).attribute("p", 2.0F);
  define_global_pool(registry, "GlobalLpPool", {2}, pool_norm).attribute("p", 2);
}

}  // namespace onnxray::ops::nn
