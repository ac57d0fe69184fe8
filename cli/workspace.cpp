#include "workspace.h"

#include <filesystem>

#include "onnxray/backend.h"
#include "onnxray/model_files.h"
#include "output.h"

namespace onnxray::cli {
namespace {

DimRanges dim_arguments(const Arguments& arguments) {
  DimRanges dims;
  for (const std::string& word : arguments.list("--dim")) {
    const size_t equals = word.rfind('=');
    if (equals == std::string::npos || equals == 0) {
      throw UsageError{"--dim takes NAME=SIZE or NAME=LOW:HIGH, not " + in_quotes(word)};
    }
    try {
      dims[word.substr(0, equals)] = parse_dim_range(std::string_view(word).substr(equals + 1));
    } catch (const Error& error) {
      throw UsageError{error.at("--dim " + word.substr(0, equals)).what()};
    }
  }
  return dims;
}

}  // namespace

std::vector<Backend> all_backends(const Registry& registry) {
  Registry& extended = keep(registry.clone());
  std::vector<Backend> backends;
  for (const std::string& name : registry.backend_names()) {
    try {
      backends.push_back(extended.load_backend(name));
    } catch (const Error& error) {
      print_warnings({error.diagnostic()});
    }
  }
  return backends;
}

void refuse_model_as_output(const Arguments& arguments, const std::string& key, const std::string& what) {
  const std::string output = arguments.text(key);
  std::error_code absent;
  if (output.ends_with(".onnx") || std::filesystem::equivalent(output, arguments.text("MODEL"), absent)) {
    throw UsageError{key + " gets " + what + " here, but " + in_quotes(output) + " names a model"};
  }
}

Workspace& open_workspace(const Arguments& arguments) {
  const DimRanges dims = dim_arguments(arguments);
  Workspace& workspace = keep(Workspace{Registry::standard(), Pipeline(), Model()});
  print_warnings(workspace.registry.warnings());
  for (const std::string& library : arguments.list("--plugin")) workspace.registry.load_plugin(library);
  if (arguments.has("--pipeline"))
    workspace.pipeline = Pipeline::load(arguments.text("--pipeline"), workspace.registry);

  AnalysisSettings& settings = workspace.pipeline.settings;
  for (const auto& [name, range] : dims) settings.dims[name] = range;
  settings.options["shape"].emplace("unknown_operators", "warn");

  if (arguments.list("MODEL").size() == 1) {
    workspace.model = Model::load(arguments.text("MODEL"), workspace.pipeline.limits);
    print_warnings(workspace.model.warnings());
    for (const char* key : {"--output", "--trace"}) {
      if (arguments.has(key)) refuse_to_replace_weights(workspace.model, arguments.text(key));
    }
  }
  return workspace;
}

}  // namespace onnxray::cli
