#include "data/given_inputs.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "data/image.h"
#include "data/json_data.h"
#include "data/npy.h"
#include "data/text_file.h"
#include "onnxray/input_folder.h"
#include "output.h"

namespace onnxray::cli {
namespace {

std::vector<const Value*> inputs_without_default(const Graph& graph) {
  std::vector<const Value*> inputs;
  std::copy_if(graph.inputs().begin(), graph.inputs().end(), std::back_inserter(inputs),
               [](const Value* input) { return !input->initializer(); });
  return inputs;
}

const Value* input_named(const Graph& graph, std::string_view name) {
  const Value* value = graph.find(name);
  return value != nullptr && value->is_input() ? value : nullptr;
}

/// The error, about this input and the file that it is read from.
Error about_input(const Error& error, const Value& input) {
  Diagnostic diagnostic = error.diagnostic();
  diagnostic.place = "input " + in_quotes(input.name()) + (diagnostic.place.empty() ? "" : ", " + diagnostic.place);
  return Error(std::move(diagnostic));
}

std::vector<double> channel_numbers(const Arguments& arguments, std::string_view key) {
  try {
    return parse_listed_datum(arguments.text(key), Type::tensor(ElementType::Double)).tensor().to_vector<double>();
  } catch (const Error& error) {
    throw UsageError{fmt::format("{} takes numbers with commas between them: {}", key, error.what())};
  }
}

ImageOptions image_options(const Arguments& arguments) {
  ImageOptions options{.mean = channel_numbers(arguments, "--mean"), .deviation = channel_numbers(arguments, "--std")};
  if (std::count(options.deviation.begin(), options.deviation.end(), 0) > 0) throw UsageError{"--std cannot be 0"};
  if (arguments.text("--layout") == "nchw") options.layout = ImageOptions::Layout::ChannelsFirst;
  if (arguments.text("--layout") == "nhwc") options.layout = ImageOptions::Layout::ChannelsLast;
  return options;
}

Type with_bound_dims(Type type, const DimRanges& dims) {
  if (!type.shape) return type;
  for (Dim& dim : *type.shape) {
    const auto range = dim.is_symbol() ? dims.find(dim.to_string()) : dims.end();
    if (range != dims.end() && range->second.low == range->second.high) dim = range->second.low;
  }
  return type;
}

std::string lower_case_extension(const std::string& path) {
  std::string extension = std::filesystem::path(path).extension().string();
  for (char& letter : extension) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return extension;
}

/// `source` is the path of a file, or the data itself.
Datum read_source(const std::string& source, const Type& type, const ImageOptions& images) {
  const std::string extension = lower_case_extension(source);
  const bool is_picture = extension == ".png" || extension == ".jpg" || extension == ".jpeg";
  std::error_code absent;
  const bool looks_like_number = source.find_first_not_of("0123456789.,+-e") == std::string::npos;
  if (!is_picture && extension != ".pb" && extension != ".npy" && extension != ".json" &&
      (looks_like_number || !std::filesystem::exists(source, absent))) {
    const bool is_json = source.starts_with('[') || source.starts_with('{');
    return is_json ? parse_json_datum(source, type) : parse_listed_datum(source, type);
  }
  try {
    if (extension == ".pb") return read_datum(source, type).datum;
    if (extension == ".json") return parse_json_datum(read_text(source), type);
    const std::string bytes = read_file(source);
    if (is_image(bytes)) {
      const auto [tensor, is_opaque] = decode_image(bytes, type, images);
      if (!is_opaque) print_warnings({{source, "transparency is ignored: the model gets the colours stored under it"}});
      return tensor;
    }
    if (extension == ".npy" || extension == ".npz" || bytes.starts_with("\x93NUMPY")) return parse_npy(bytes);
    throw Error(is_picture ? "this is no PNG or JPEG image" : "this is no .npy, .pb, .json, PNG or JPEG file");
  } catch (const Error& error) {
    throw error.at(source);
  }
}

/// Splits `NAME=SOURCE`, where either may have `=` in it. A model with one input needs no name.
std::pair<const Value*, std::string> split_assignment(const std::string& word, const Graph& graph) {
  for (size_t equals = word.find('='); equals != std::string::npos; equals = word.find('=', equals + 1)) {
    if (const Value* input = input_named(graph, word.substr(0, equals))) return {input, word.substr(equals + 1)};
  }
  const std::vector<const Value*> needed = inputs_without_default(graph);
  const bool has_name = word.find('=') != std::string::npos;
  std::error_code absent;
  if (needed.size() == 1 && (!has_name || std::filesystem::exists(word, absent))) return {needed.front(), word};
  if (!has_name) throw UsageError{"-i takes NAME=FILE or NAME=1,2,3, not " + in_quotes(word)};
  std::vector<std::string> names;
  for (const Value* input : graph.inputs()) names.push_back(input->name());
  const std::string name = word.substr(0, word.find('='));
  throw Error("the model has no input " + in_quotes(name) + did_you_mean(name, names));
}

}  // namespace

std::vector<Parameter> input_parameters() {
  return {option("--inputs", "DIR", "Read input_0.pb, input_1.pb, ... from this folder"),
          repeated("-i,--input", "NAME=DATA", "An input: a .npy, .pb, .json, PNG or JPEG file, or a list as 1,2,3"),
          option("--seed", "N", "The seed of the random data for inputs that are not given"),
          option("--mean", "R,G,B", "Subtracted from an image's channels, which go from 0 to 1"),
          option("--std", "R,G,B", "What an image's channels are then divided by"),
          option("--layout", "ORDER", "The order of an image's axes, if its input's shape does not tell")
              .one_of({"nchw", "nhwc"})};
}

uint64_t seed_argument(const Arguments& arguments) { return arguments.has("--seed") ? arguments.integer("--seed") : 0; }

Inputs given_inputs(const Arguments& arguments, const Graph& graph, const DimRanges& dims) {
  const ImageOptions images = image_options(arguments);
  Inputs inputs;
  for (const std::string& word : arguments.list("--input")) {
    const auto [input, source] = split_assignment(word, graph);
    if (inputs.contains(input->name())) throw UsageError{"the input " + in_quotes(input->name()) + " is given twice"};
    try {
      inputs[input->name()] = read_source(source, with_bound_dims(input->declared_type(), dims), images);
    } catch (const Error& error) {
      throw about_input(error, *input);
    }
  }
  if (arguments.has("--inputs")) inputs.merge(read_input_folder(arguments.text("--inputs"), graph));
  return inputs;
}

}  // namespace onnxray::cli
