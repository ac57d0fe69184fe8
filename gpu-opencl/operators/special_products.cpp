// The matrix products that the tiled kernel does not suit.

#include <algorithm>

#include "runtime/step.h"

namespace onnxray::opencl {

void StepRecorder::multiply_along_rows(const gpu::Product& product) {
  if (!device().is_cpu) return multiply(product);
  constexpr int64_t few_rows = 4;
  const int64_t span = std::min<int64_t>(most_iterations / (product.depth / 16 + 20), 512);
  const bool has_few_rows = product.rows <= few_rows && span > 0;
  gpu::Product tiled = product;
  if (has_few_rows) tiled.batch = {0};
  multiply(tiled);

  kernel("dot_products.cl", "dot_products")
      .type("A", product.a.tensor.type)
      .type("B", product.b.tensor.type)
      .only_if(has_few_rows)
      .arguments({product.a.tensor, product.b.tensor, product.c.tensor, product.starts(), product.columns,
                  product.depth, product.a.row_stride, product.b.column_stride, product.c.row_stride, product.alpha,
                  span})
      .over_tasks({parts_of(product.columns, std::max<int64_t>(span, 1)), product.rows, element_count(product.batch)});
}

void StepRecorder::multiply_integers(const gpu::Product& product) {
  KernelCall call = kernel("integer_product.cl", "integer_product");
  call.bits("T", product.c.tensor.type)
      .arguments({product.a.tensor, product.b.tensor, product.c.tensor, product.starts(), product.rows, product.columns,
                  product.depth});
  for (KernelCall& range : call.in_ranges(product.depth))
    range.over_elements({product.columns, product.rows, element_count(product.batch)});
}

}  // namespace onnxray::opencl
