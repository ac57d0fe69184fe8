// NumPy's file format. What is read must come back the same when it is written and read again.

#include <algorithm>

#include "onnxray/tools/data.h"
#include "support/harness.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace onnxray;
  Tensor tensor;
  if (!fuzz::accepts([&] { tensor = tools::parse_npy(fuzz::as_text(data, size)); })) return 0;
  const Tensor again = tools::parse_npy(tools::to_npy(tensor));
  if (again.shape() != tensor.shape() || !std::ranges::equal(again.bytes(), tensor.bytes())) {
    fuzz::report_finding("the array changed on its way through a file");
  }
  return 0;
}
