// A target's profile, and perhaps a model, which is checked against it and fitted to it.

#include "onnxray/tools/target.h"
#include "support/harness.h"
#include "support/models.h"
#include "support/scratch_file.h"

namespace onnxray::fuzz {
namespace {

void use_profile(std::string_view text, std::string_view model_bytes) {
  if (text.find("extends") != std::string_view::npos && may_name_a_path(text)) return;
  const std::string path = scratch_file("profile.yaml", text);
  const auto target = tools::Target::load(path);
  const Model model = model_or_sample(model_bytes);
  Analyses analyses(standard_registry(), model);
  if (!target.refusals(analyses).empty())
    expect_readable(prepared(standard_registry(), model, {.target = path}, false));
}

}  // namespace
}  // namespace onnxray::fuzz

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  onnxray::fuzz::standard_registry();  // libFuzzer must meet all libraries before it starts
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace onnxray::fuzz;
  accepts([&] { std::apply(use_profile, two_parts(as_text(data, size))); });
  return 0;
}
