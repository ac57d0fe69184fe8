#include "backend_choice.h"

#include <algorithm>

#include "onnxray/backend.h"

namespace onnxray::cli {
namespace {

/// Reads `text` into a value of the option's type. Text of another type is passed on, for the session to refuse.
void read_option(const std::string& text, OptionValue& value) {
  auto* integer = std::get_if<int64_t>(&value);
  auto* real = std::get_if<double>(&value);
  auto* map = std::get_if<TextMap>(&value);
  const size_t equals = text.find('=');
  if (std::holds_alternative<bool>(value) && (text == "true" || text == "false")) {
    value = text == "true";
  } else if (map != nullptr && equals != std::string::npos) {
    (*map)[text.substr(0, equals)] = text.substr(equals + 1);
  } else if (!(integer != nullptr && read_number(text, *integer)) && !(real != nullptr && read_number(text, *real))) {
    value = text;
  }
}

Options backend_options(const Arguments& arguments, const Registry& registry) {
  Options options;
  if (!arguments.has("--backend-option")) return options;
  const std::vector<OptionSpec> declared = registry.clone().load_backend(arguments.text("--backend")).options;
  for (const auto& [name, text] : arguments.pairs("--backend-option", "NAME=VALUE", Arguments::Sign::First)) {
    const auto spec = std::ranges::find(declared, name, &OptionSpec::name);
    const OptionValue usual = spec != declared.end() ? spec->fallback : std::string();
    read_option(text, options.try_emplace(name, usual).first->second);
  }
  return options;
}

}  // namespace

std::vector<Parameter> backend_parameters(const std::string& usual_backend) {
  return under_heading(
      "The backend",
      {option("--backend", "NAME", "cpu, opencl, webgpu, reference, or one that a plugin defines")
           .with_default(usual_backend),
       repeated("--backend-option", "NAME=VALUE", "An option of the backend; `onnxray plugins` lists them"),
       flag("--fallback", "Run on the CPU what the device cannot"),
       option("--device", "DEVICE", "The device, by index, kind or a part of its name"),
       option("--precision", "TYPE", "How the device stores float tensors").one_of({"fp32", "fp16"}),
       option("--threads", "N", "The most threads to use; by default, one for each core"),
       flag("--map-files",
            "Read the weights from the model's files, which must then not change, and not from a copy")});
}

SessionOptions session_options(const Arguments& arguments, const Workspace& workspace) {
  constexpr int64_t most_threads = 1024;
  const int64_t threads = arguments.has("--threads") ? arguments.integer("--threads", 1) : 0;
  return {.backend = arguments.text("--backend"),
          .threads = static_cast<int>(std::min(threads, most_threads)),
          .device = arguments.text("--device"),
          .fallback = arguments.has("--fallback"),
          .precision = arguments.text("--precision") == "fp16" ? ElementType::Float16 : ElementType::Float,
          .backend_options = backend_options(arguments, workspace.registry),
          .analysis = workspace.pipeline.settings,
          .map_files = arguments.has("--map-files")};
}

}  // namespace onnxray::cli
