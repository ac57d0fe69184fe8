// A pattern, as lines: the formula, the replacement, and conditions. It is applied to a small model.

#include "onnxray/pattern.h"

#include <sstream>

#include "support/harness.h"
#include "support/models.h"

namespace {

/// Registering a rewrite for each pattern would need a copy of the registry, which is slow.
const onnxray::Pattern* current_pattern = nullptr;

void apply_pattern(std::string_view text) {
  using namespace onnxray;
  std::istringstream lines{std::string(text)};
  std::string match;
  std::string replacement;
  std::getline(std::getline(lines, match), replacement);
  Pattern pattern(match, replacement);
  for (std::string condition; std::getline(lines, condition);) pattern.where(condition);
  pattern.check(fuzz::standard_registry());
  current_pattern = &pattern;
  Model model = fuzz::model_or_sample({});
  rewrite_model(fuzz::standard_registry(), model, {"fuzzed"}, {}, {"fuzzed"});
  fuzz::expect_readable(model);
}

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  onnxray::fuzz::standard_registry().rewrite("fuzzed").run([](auto& context) { current_pattern->apply(context); });
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  onnxray::fuzz::accepts([&] { apply_pattern(onnxray::fuzz::as_text(data, size)); });
  return 0;
}
