// YAML as a pipeline, as a target's profile, and as an operator whose shape rule then runs.

#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "onnxray/inference.h"
#include "onnxray/pipeline.h"
#include "onnxray/tools/target.h"
#include "support/harness.h"

namespace onnxray::fuzz {
namespace {

/// The one file in a folder of its own, where relative paths find nothing to load.
struct ScratchFile {
  ScratchFile() { std::filesystem::create_directory(path.parent_path()); }
  ~ScratchFile() { std::filesystem::remove_all(path.parent_path()); }

  std::filesystem::path path =
      std::filesystem::temp_directory_path() / ("onnxray-fuzz-" + std::to_string(getpid())) / "input.yaml";
};

void infer_one_node(const Registry& registry, const Operator& op) {
  Model model({{op.domain, std::max(op.opsets.first, 1)}});
  std::vector<ValueRef> inputs;
  for (size_t i = 0; i < std::max(op.min_inputs, std::min<size_t>(op.max_inputs, 3)); ++i) {
    const Shape shape = i < 2 ? Shape{Dim::symbol("n"), 4} : Shape{4};
    inputs.emplace_back(model.graph().add_input(model.fresh_name("x"), Type::tensor(ElementType::Float, shape)));
  }
  std::vector<std::string> outputs(std::max(op.min_outputs, std::min<size_t>(op.max_outputs, 2)));
  for (std::string& name : outputs) name = model.fresh_name("y");
  model.graph().add_node({op.domain, op.name}, inputs, outputs);
  ShapeInference(registry, model).infer_model();
}

}  // namespace
}  // namespace onnxray::fuzz

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  onnxray::fuzz::standard_registry();  // libFuzzer must meet all libraries before it starts
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace onnxray;
  static const fuzz::ScratchFile file;
  const std::string_view text = fuzz::as_text(data, size);
  std::ofstream(file.path, std::ios::binary) << text;
  // A pipeline may name any file on this machine, so one with a path, even in escapes, is not tried.
  if (text.find_first_of("/\\") == std::string_view::npos) {
    fuzz::accepts([&] {
      Registry registry = fuzz::standard_registry().clone();
      Pipeline::load(file.path, registry);
    });
    fuzz::accepts([&] { tools::Target::load(file.path); });
  }
  fuzz::accepts([&] {
    Registry registry = text.find("body") != std::string_view::npos ? fuzz::standard_registry().clone() : Registry();
    registry.load_operator_file(file.path);
    for (const Operator* op : registry.operators()) {
      if (op->plugin == file.path.filename()) fuzz::accepts([&] { fuzz::infer_one_node(registry, *op); });
    }
  });
  return 0;
}
