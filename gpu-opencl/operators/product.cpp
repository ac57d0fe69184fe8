#include "operators/product.h"

#include <map>

#include "onnxray/opkit/indexing.h"

namespace onnxray::opencl {

void multiply(StepRecorder& step, const Product& product) { multiply(step, product, {}, {}, {}); }

void multiply(StepRecorder& step, const Product& product, Epilogue epilogue, const ResultStrides& addend,
              const std::optional<Quantization>& quantization) {
  if (product.rows == 0 || product.columns == 0 || element_count(product.batch) == 0) return;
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
  multiply_tiles(step, tiling, pack(step, factors, quantization), epilogue);
}

void multiply_integers(StepRecorder& step, const Product& product) {
  Sizes starts;
  ops::for_each_index(product.batch, [&](const Sizes& index) {
    for (const Matrices* factor : {&product.a, &product.b})
      starts.push_back(ops::offset_of(index, factor->batch_strides));
  });
  step.kernel("integer_product.cl", "integer_product")
      .bits("T", product.c.tensor.type)
      .arguments(
          {product.a.tensor, product.b.tensor, product.c.tensor, starts, product.rows, product.columns, product.depth})
      .over_elements({product.columns, product.rows, element_count(product.batch)});
}

}  // namespace onnxray::opencl
