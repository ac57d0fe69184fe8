#include "workspace.h"

#include <fmt/format.h>

#include <filesystem>

#include "onnxray/backend.h"
#include "onnxray/model_files.h"
#include "output.h"

namespace onnxray::cli {
namespace {

/// Each `NAME=TEXT` of an option, with its text read by `parse`.
template <class Parse>
auto named_arguments(const Arguments& arguments, const std::string& key, const std::string& form, Parse parse) {
  std::map<std::string, decltype(parse("")), std::less<>> named;
  for (const auto& [name, text] : arguments.pairs(key, form)) {
    try {
      named[name] = parse(text);
    } catch (const Error& error) {
      const Error placed = error.at(fmt::format("{} {}", key, name));
      if (key == "--value") throw Error(placed);  // like any other value that does not suit the input
      throw UsageError{placed.what()};
    }
  }
  return named;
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
  const auto is_given_as = [&](const char* model) {
    std::error_code absent;
    return arguments.has(model) && std::filesystem::equivalent(output, arguments.text(model), absent);
  };
  if (output.ends_with(".onnx") || is_given_as("MODEL") || is_given_as("--against")) {
    throw UsageError{key + " gets " + what + " here, but " + in_quotes(output) + " names a model"};
  }
}

Workspace& open_workspace(const Arguments& arguments) {
  const DimRanges dims = named_arguments(arguments, "--dim", "NAME=SIZE or NAME=LOW:HIGH", parse_dim_range);
  const InputShapes shapes = named_arguments(arguments, "--shape", "INPUT=SIZE,SIZE,...", parse_input_shape);
  const InputValues values = named_arguments(arguments, "--value", "INPUT=VALUE", parse_input_value);
  Workspace& workspace =
      keep(Workspace{base_registry != nullptr ? base_registry->clone() : Registry::standard(), Pipeline(), Model()});
  print_warnings(workspace.registry.warnings());
  for (const std::string& library : arguments.list("--plugin")) workspace.registry.load_plugin(library);
  for (const std::string& file : arguments.list("--operators")) workspace.registry.load_operator_file(file);
  if (arguments.has("--pipeline"))
    workspace.pipeline = Pipeline::load(arguments.text("--pipeline"), workspace.registry);

  AnalysisSettings& settings = workspace.pipeline.settings;
  for (const auto& [name, range] : dims) settings.dims[name] = range;
  for (const auto& [name, sizes] : shapes) settings.shapes[name] = sizes;
  for (const auto& [name, value] : values) settings.values[name] = value;
  if (arguments.has("--constant-weights")) workspace.pipeline.constant_weights = true;
  settings.options["shape"].emplace("unknown_operators", "warn");

  if (arguments.list("MODEL").size() == 1) {
    workspace.model = Model::load(arguments.text("MODEL"), workspace.pipeline.limits);
    if (workspace.pipeline.constant_weights) workspace.model.graph().fix_initializers();
    print_warnings(workspace.model.warnings());
    for (const char* key : {"--output", "--trace"}) {
      if (arguments.has(key)) refuse_to_replace_weights(workspace.model, arguments.text(key));
    }
  }
  return workspace;
}

}  // namespace onnxray::cli
