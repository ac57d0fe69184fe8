#include "run/backend_choice.h"

#include <algorithm>

namespace onnxray::cli {

std::vector<Parameter> backend_parameters() {
  return {
      option("--backend", "NAME", "cpu, opencl, reference, or one that a plugin defines").with_default("cpu"),
      flag("--fallback", "Run on the CPU what the device cannot"),
      option("--device", "DEVICE", "The device, by index, kind or a part of its name"),
      option("--precision", "TYPE", "How the device stores float tensors").one_of({"fp32", "fp16"}),
      option("--threads", "N", "The most threads to use; by default, one for each core"),
      flag("--map-files", "Read the weights from the model's files, which must then not change, and not from a copy")};
}

SessionOptions session_options(const Arguments& arguments, const AnalysisSettings& analysis) {
  constexpr int64_t most_threads = 1024;
  const int64_t threads = arguments.has("--threads") ? arguments.integer("--threads", 1) : 0;
  return {.backend = arguments.text("--backend"),
          .threads = static_cast<int>(std::min(threads, most_threads)),
          .device = arguments.text("--device"),
          .fallback = arguments.has("--fallback"),
          .precision = arguments.text("--precision") == "fp16" ? ElementType::Float16 : ElementType::Float,
          .analysis = analysis,
          .map_files = arguments.has("--map-files")};
}

}  // namespace onnxray::cli
