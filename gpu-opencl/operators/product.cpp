#include "operators/product.h"

#include <algorithm>
#include <map>

#include "onnxray/opkit/indexing.h"

namespace onnxray::opencl {

void multiply(StepRecorder& step, const Product& product) { multiply(step, product, {}, {}, {}); }

void multiply(StepRecorder& step, const Product& product, Epilogue epilogue, const ResultStrides& addend,
              const std::optional<Quantization>& quantization) {
  const Matrices& a = product.a;
  const Matrices& b = product.b;
  const Matrices& c = product.c;
  RightFactors factors{b.tensor, product.columns, product.depth, b.row_stride, b.column_stride, {}};
  Tiling tiling{.left = a.tensor,
                .width = product.rows,
                .place_stride = a.row_stride,
                .run = product.depth,
                .element_stride = a.column_stride,
                .result = c.tensor,
                .result_strides = {0, c.row_stride, c.column_stride},
                .addend_strides = addend};
  std::map<int64_t, int64_t> factor_at;
  ops::for_each_index(product.batch, [&](const Sizes& index) {
    const auto start = [&](const Matrices& matrices) {
      return matrices.offset + ops::offset_of(index, matrices.batch_strides);
    };
    const auto [entry, is_new] = factor_at.try_emplace(start(b), factors.starts.size());
    if (is_new) factors.starts.push_back(start(b));
    tiling.batch.push_back({start(a), entry->second, start(c)});
  });
  epilogue.alpha *= product.alpha;
  multiply_tiles(step, tiling, pack(step, factors, product.rows, quantization), epilogue);
}

void multiply_along_rows(StepRecorder& step, const Product& product) {
  if (!step.device().is_cpu) return multiply(step, product);
  constexpr int64_t few_rows = 4;
  const int64_t span = std::min<int64_t>(most_iterations / (product.depth / 16 + 20), 512);
  const bool has_few_rows = product.rows <= few_rows && span > 0;
  Product tiled = product;
  if (has_few_rows) tiled.batch = {0};
  multiply(step, tiled);

  Sizes starts;
  ops::for_each_index(product.batch, [&](const Sizes& index) {
    for (const Matrices* own : {&product.a, &product.b, &product.c})
      starts.push_back(own->offset + ops::offset_of(index, own->batch_strides));
  });
  step.kernel("dot_products.cl", "dot_products")
      .type("A", product.a.tensor.type)
      .type("B", product.b.tensor.type)
      .only_if(has_few_rows)
      .arguments({product.a.tensor, product.b.tensor, product.c.tensor, starts, product.columns, product.depth,
                  product.a.row_stride, product.b.column_stride, product.c.row_stride, product.alpha, span})
      .over_tasks({parts_of(product.columns, std::max<int64_t>(span, 1)), product.rows, element_count(product.batch)});
}

void multiply_integers(StepRecorder& step, const Product& product) {
  Sizes starts;
  ops::for_each_index(product.batch, [&](const Sizes& index) {
    for (const Matrices* factor : {&product.a, &product.b})
      starts.push_back(ops::offset_of(index, factor->batch_strides));
  });
  KernelCall call = step.kernel("integer_product.cl", "integer_product");
  call.bits("T", product.c.tensor.type)
      .arguments(
          {product.a.tensor, product.b.tensor, product.c.tensor, starts, product.rows, product.columns, product.depth});
  for (KernelCall& range : call.in_ranges(product.depth))
    range.over_elements({product.columns, product.rows, element_count(product.batch)});
}

}  // namespace onnxray::opencl
