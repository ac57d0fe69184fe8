// YAML as a pipeline.

#include "onnxray/pipeline.h"
#include "support/harness.h"
#include "support/scratch_file.h"

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  onnxray::fuzz::standard_registry();  // libFuzzer must meet all libraries before it starts
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace onnxray::fuzz;
  const std::string_view text = as_text(data, size);
  if (may_name_a_path(text)) return 0;
  onnxray::Registry registry = standard_registry().clone();
  accepts([&] { onnxray::Pipeline::load(scratch_file("pipeline.yaml", text), registry); });
  return 0;
}
