#include "data/given_inputs.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "data/data_source.h"
#include "data/json_data.h"
#include "onnxray/inference.h"
#include "onnxray/input_folder.h"

namespace onnxray::cli {
namespace {

std::vector<double> channel_numbers(const Arguments& arguments, std::string_view key, double fallback) {
  if (arguments.text(key).empty()) return {fallback};
  try {
    return parse_listed_datum(arguments.text(key), Type::tensor(ElementType::Double)).tensor().to_vector<double>();
  } catch (const Error& error) {
    throw UsageError{fmt::format("{} takes numbers with commas between them: {}", key, error.what())};
  }
}

ImageOptions image_options(const Arguments& arguments) {
  ImageOptions options;
  if (arguments.has("--mean") || arguments.has("--std")) {
    if (arguments.has("--normalize")) throw UsageError{"--normalize excludes --mean and --std"};
    options.normalization = {channel_numbers(arguments, "--mean", 0), channel_numbers(arguments, "--std", 1)};
    options.is_half_stated = arguments.has("--mean") != arguments.has("--std");
    if (std::ranges::count(options.normalization->deviation, 0) > 0) throw UsageError{"--std cannot be 0"};
  } else if (arguments.has("--normalize")) {
    options.normalization = Normalization::named(arguments.text("--normalize"));
    if (!options.normalization) {
      throw UsageError{"--normalize takes imagenet, clip, none, or a range such as 0:1, not " +
                       in_quotes(arguments.text("--normalize"))};
    }
  }
  if (arguments.text("--layout") == "nchw") options.layout = ImageLayout::ChannelsFirst;
  if (arguments.text("--layout") == "nhwc") options.layout = ImageLayout::ChannelsLast;
  if (arguments.text("--layout") == "nhw") options.layout = ImageLayout::NoChannels;
  return options;
}

/// `word` is `NAME=SOURCE`, where either may have `=` in it; or a file that names its inputs; or the only input's
/// source.
Inputs inputs_in_word(const std::string& word, const DataReader& reader) {
  const Graph& graph = reader.model.graph();
  for (size_t equals = word.find('='); equals != std::string::npos; equals = word.find('=', equals + 1)) {
    if (const Value* input = input_named(graph, word.substr(0, equals))) {
      return {{input->name(), reader.read(*input, word.substr(equals + 1))}};
    }
  }
  std::vector<std::string> names;
  for (const Value* input : graph.inputs()) names.push_back(input->name());
  std::error_code absent;
  const bool is_file = std::filesystem::exists(word, absent);
  if (word.find('=') != std::string::npos && !is_file) {
    const std::string name = word.substr(0, word.find('='));
    throw Error("the model has no input " + in_quotes(name) + did_you_mean(name, names));
  }
  if (Inputs named = is_file ? reader.read_by_names(word) : Inputs(); !named.empty()) return named;
  const std::vector<const Value*> needed = inputs_without_default(graph);
  if (needed.size() == 1) return {{needed.front()->name(), reader.read(*needed.front(), word)}};
  throw UsageError{fmt::format("-i takes NAME=FILE or NAME=1,2,3, not {}{}", in_quotes(word),
                               is_file ? ", which has no array or column that is named as an input" : "")};
}

}  // namespace

std::vector<Parameter> input_parameters() {
  return {option("--inputs", "DIR", "Read input_0.pb, input_1.pb, ... from this folder, or the arrays of a .npz file"),
          repeated("-i,--input", "NAME=DATA",
                   "An input: a .npy, .npz, .pb, .json or .csv file, an image, a sound, or a list as 1,2,3"),
          option("--seed", "N", "Give random data, from this seed, to the inputs that are not given"),
          option("--normalize", "HOW", "For an image: imagenet, clip, none, or the range from black to white, as 0:1"),
          option("--mean", "R,G,B", "Subtracted from an image's channels, which go from 0 to 1"),
          option("--std", "R,G,B", "What an image's channels are then divided by"),
          option("--layout", "ORDER", "The order of an image's axes, if its input's shape does not tell")
              .one_of({"nchw", "nhwc", "nhw"}),
          option("--sample-rate", "HZ", "The rate that the model takes, to which a sound is resampled")};
}

uint64_t seed_argument(const Arguments& arguments) { return arguments.has("--seed") ? arguments.integer("--seed") : 0; }

Inputs given_inputs(const Arguments& arguments, const Graph& graph, const AnalysisSettings& settings) {
  const InputSignature signature(graph.model(), inference_options(settings));
  DataReader reader{graph.model(), arguments.text("MODEL"), signature, image_options(arguments), {}};
  if (arguments.has("--sample-rate")) reader.sample_rate = arguments.integer("--sample-rate", 1);
  if (reader.sample_rate > std::numeric_limits<int>::max()) throw UsageError{"--sample-rate is too large"};
  Inputs inputs;
  for (const std::string& word : arguments.list("--input")) {
    Inputs more = inputs_in_word(word, reader);
    inputs.merge(more);
    if (!more.empty()) throw UsageError{"the input " + in_quotes(more.begin()->first) + " is given twice"};
  }
  if (!arguments.has("--inputs")) return inputs;
  const std::string path = arguments.text("--inputs");
  std::error_code absent;
  inputs.merge(std::filesystem::is_regular_file(path, absent) ? inputs_in_word(path, reader)
                                                              : read_input_folder(path, graph));
  return inputs;
}

}  // namespace onnxray::cli
