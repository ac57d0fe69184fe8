#include "cpu/simd/vector.h"

namespace onnxray::cpu::ONNXRAY_ISA {

Kernels kernels(bool has_vnni) {
  Kernels table{};
  table.lanes = lanes;
  table.panel_columns = lanes * panel_vectors;
  add_products(table, has_vnni);
  add_windows(table);
  add_elementwise(table);
  add_element_loops(table);
  add_rows(table);
  add_quantized(table);
  add_nibbles(table, has_vnni);
  return table;
}

}  // namespace onnxray::cpu::ONNXRAY_ISA
