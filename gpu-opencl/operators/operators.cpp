#include "operators/operators.h"

namespace onnxray::opencl {

const Implementations& built_in_implementations() {
  static const Implementations all = [] {
    Implementations table;
    add_trilu(table);
    return table;
  }();
  return all;
}

}  // namespace onnxray::opencl
