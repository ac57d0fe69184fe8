#include "operators/product.h"

#include "common/indexing.h"

namespace onnxray::opencl {

void multiply(Step& step, const Product& p) {
  Sizes table = {p.a.offset, p.b.offset, p.c.offset};
  table.clear();
  ops::for_each_index(p.batch, [&](const Sizes& index) {
    for (const Matrices* m : {&p.a, &p.b, &p.c}) table.push_back(m->offset + ops::offset_of(index, m->batch_strides));
  });
  step.kernel("product.cl", "product")
      .type("A", p.a.tensor.type)
      .type("B", p.b.tensor.type)
      .type("C", p.c.tensor.type)
      .arguments({p.a.tensor, p.b.tensor, p.c.tensor, table, p.columns, p.depth, p.a.row_stride, p.a.column_stride,
                  p.b.row_stride, p.b.column_stride, p.c.row_stride, p.alpha})
      .over_elements({p.columns, p.rows, element_count(p.batch)});
}

}  // namespace onnxray::opencl
