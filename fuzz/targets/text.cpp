// ONNX's text syntax, as functions and as a model, which is then inferred and written.

#include "onnxray/text.h"

#include "onnxray/inference.h"
#include "support/harness.h"

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  onnxray::fuzz::standard_registry();  // libFuzzer must meet all libraries before it starts
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace onnxray;
  const std::string_view text = fuzz::as_text(data, size);
  fuzz::accepts([&] { parse_functions(text); });
  fuzz::accepts([&] {
    const Model model = parse_model(text);
    fuzz::accepts([&] { Model::from_bytes(model.to_bytes()); });
    ShapeInference(fuzz::standard_registry(), model).infer_model();
  });
  return 0;
}
