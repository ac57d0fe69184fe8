#include "given_inputs.h"

#include <fmt/format.h>

#include <filesystem>

#include "backend_choice.h"
#include "onnxray/input_folder.h"
#include "onnxray/tools/data.h"
#include "output.h"

namespace onnxray::cli {
namespace {

std::vector<double> channel_numbers(const Arguments& arguments, std::string_view key) {
  if (arguments.text(key).empty()) return {};
  try {
    return parse_listed_datum(arguments.text(key), Type::tensor(ElementType::Double)).tensor().to_vector<double>();
  } catch (const Error& error) {
    throw UsageError{fmt::format("{} takes numbers with commas between them: {}", key, error.what())};
  }
}

DataOptions data_options(const Arguments& arguments) {
  DataOptions options{.normalize = arguments.text("--normalize"),
                      .mean = channel_numbers(arguments, "--mean"),
                      .deviation = channel_numbers(arguments, "--std"),
                      .layout = arguments.text("--layout")};
  if (arguments.has("--sample-rate")) options.sample_rate = arguments.integer("--sample-rate", 1);
  try {
    options.check();
  } catch (const Error& error) {
    throw UsageError{error.what()};
  }
  return options;
}

/// `word` is `NAME=SOURCE`, where either may have `=` in it, or a source without a name.
Inputs inputs_in_word(const std::string& word, const Graph& graph, DataReader& reader) {
  const auto split_at = [&](size_t equals) -> Inputs {
    return {{word.substr(0, equals), reader.read(word.substr(0, equals), word.substr(equals + 1))}};
  };
  for (size_t equals = word.find('='); equals != std::string::npos; equals = word.find('=', equals + 1)) {
    const Value* value = graph.find(word.substr(0, equals));
    if (value != nullptr && value->is_input()) return split_at(equals);
  }
  std::error_code absent;
  const bool is_file = std::filesystem::exists(word, absent);
  if (word.find('=') != std::string::npos && !is_file) return split_at(word.find('='));
  if (std::optional<Inputs> inputs = reader.read_all(word)) return std::move(*inputs);
  throw UsageError{fmt::format("-i takes NAME=FILE or NAME=1,2,3, not {}{}", in_quotes(word),
                               is_file ? ", which has no array or column that is named as an input" : "")};
}

}  // namespace

std::vector<Parameter> input_parameters() {
  return under_heading(
      "Data for the inputs",
      {option("--inputs", "DIR|FILE",
              "Read input_0.pb, input_1.pb, ... from this folder, or the arrays of a .npz file"),
       repeated("-i,--input", "NAME=DATA",
                "An input: a .npy, .npz, .pb, .json or .csv file, an image, a sound, or a list as 1,2,3"),
       option("--seed", "N", "Give random data, from this seed, to the inputs that are not given"),
       option("--normalize", "HOW", "For an image: imagenet, clip, none, or the range from black to white, as 0:1"),
       option("--mean", "R,G,B", "Subtracted from an image's channels, which go from 0 to 1"),
       option("--std", "R,G,B", "What an image's channels are then divided by"),
       option("--layout", "ORDER", "The order of an image's axes, if its input's shape does not tell")
           .one_of({"nchw", "nhwc", "nhw"}),
       option("--sample-rate", "HZ", "The rate that the model takes, to which a sound is resampled")});
}

Parameter range_parameter() {
  return repeated("--range", "NAME=LOW:HIGH", "What an input's numbers can be; either end may be left out");
}

void add_stated_ranges(const Arguments& arguments, Options& options) {
  auto& ranges = std::get<TextMap>(options.try_emplace("ranges", TextMap()).first->second);
  for (const auto& [name, range] : arguments.pairs("--range", "NAME=LOW:HIGH")) ranges[name] = range;
}

uint64_t seed_argument(const Arguments& arguments) { return arguments.has("--seed") ? arguments.integer("--seed") : 0; }

Inputs inputs_at(const std::string& path, const Arguments& arguments, const Graph& graph,
                 const AnalysisSettings& settings) {
  if (std::error_code absent; !std::filesystem::is_regular_file(path, absent)) return read_input_folder(path, graph);
  DataReader reader(graph.model(), arguments.text("MODEL"), data_options(arguments), settings);
  return inputs_in_word(path, graph, reader);
}

Inputs given_inputs(const Arguments& arguments, const Graph& graph, const AnalysisSettings& settings) {
  DataReader reader(graph.model(), arguments.text("MODEL"), data_options(arguments), settings);
  Inputs inputs;
  for (const std::string& word : arguments.list("--input")) {
    Inputs more = inputs_in_word(word, graph, reader);
    inputs.merge(more);
    if (!more.empty()) throw UsageError{"the input " + in_quotes(more.begin()->first) + " is given twice"};
  }
  if (arguments.has("--inputs")) inputs.merge(inputs_at(arguments.text("--inputs"), arguments, graph, settings));
  for (const auto& [name, value] : reader.signature().assumptions().values) inputs.emplace(name, value);
  print_warnings(reader.warnings());
  return inputs;
}

std::optional<Inputs> given_sample(const Arguments& arguments, Analyses& analyses) {
  if (!arguments.has("--inputs") && !arguments.has("--input") && !arguments.has("--seed")) return std::nullopt;
  Inputs inputs = given_inputs(arguments, analyses.model().graph(), analyses.settings());
  if (arguments.has("--seed")) inputs = random_inputs(analyses, seed_argument(arguments), inputs);
  return inputs;
}

std::vector<Parameter> trial_parameters() {
  std::vector<Parameter> parameters = input_parameters();
  std::ranges::move(backend_parameters(TrialOptions().session.backend), std::back_inserter(parameters));
  return parameters;
}

TrialOptions trial_options(const Arguments& arguments, const Workspace& workspace) {
  return {.inputs = given_inputs(arguments, workspace.model.graph(), workspace.pipeline.settings),
          .seed = seed_argument(arguments),
          .session = session_options(arguments, workspace)};
}

}  // namespace onnxray::cli
