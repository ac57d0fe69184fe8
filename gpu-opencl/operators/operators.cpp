#include "operators/operators.h"

namespace onnxray::opencl {

Implementations all_implementations() {
  Implementations table = Implementations::shared();
  add_along_axis(table);
  add_fourier(table);
  add_indexed(table);
  add_normalizations(table);
  add_quantization(table);
  add_recurrent(table);
  add_sampling(table);
  add_trilu(table);
  return table;
}

}  // namespace onnxray::opencl
