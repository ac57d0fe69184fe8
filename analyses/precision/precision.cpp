// The `precision` analysis: reads its options, finds the bounds, and runs the samples.

#include <fmt/format.h>

#include <charconv>
#include <cmath>
#include <filesystem>

#include "onnxray/input_folder.h"
#include "onnxray/plugin.h"
#include "precision/census.h"
#include "precision/report.h"

namespace onnxray::analyses {
namespace {

std::optional<double> parse_end(std::string_view text, std::optional<double> if_empty) {
  const size_t first = text.find_first_not_of(' ');
  if (first == std::string_view::npos) return if_empty;
  const char* end = text.data() + text.find_last_not_of(' ') + 1;
  double number = 0;
  const auto [stop, failure] = std::from_chars(text.data() + first, end, number);
  return failure == std::errc() && stop == end && !std::isnan(number) ? std::optional(number) : std::nullopt;
}

/// Reads `-1:1`, `0:`, `:255` or `7`.
ValueRange parse_value_range(const std::string& place, std::string_view text) {
  const size_t colon = text.find(':');
  const bool has_ends = colon != std::string_view::npos;
  const auto low = has_ends ? parse_end(text.substr(0, colon), -ValueRange::unbounded) : parse_end(text, std::nullopt);
  const auto high = has_ends ? parse_end(text.substr(colon + 1), ValueRange::unbounded) : low;
  if (!low || !high) throw Error(place, in_quotes(text) + " is neither a number nor a range, as -1:1 or 0:");
  if (*low > *high) throw Error(place, "the range " + in_quotes(text) + " is empty");
  return {*low, *high};
}

std::map<const Value*, ValueRange> stated_ranges(const AnalysisContext& context, const Shapes& shapes) {
  const Graph& graph = context.model().graph();
  std::map<const Value*, ValueRange> ranges;
  for (const auto& [name, text] : context.option<TextMap>("ranges")) {
    const Value* input = graph.find(name);
    if (input == nullptr || !input->is_input() || input->is_fixed_initializer()) {
      std::vector<std::string> names;
      for (const Value* other : graph.inputs()) {
        if (!other->is_fixed_initializer()) names.push_back(other->name());
      }
      throw Error("a range is stated for " + in_quotes(name) + ", which is no input" + did_you_mean(name, names));
    }
    const std::string place = "input " + in_quotes(name);
    const ValueRange range = ranges[input] = parse_value_range(place, text);
    const ElementType type = innermost_element_type(shapes.type(*input));
    if (range.high < range_of_type(type).low || range.low > range_of_type(type).high)
      throw Error(place, fmt::format("no {} lies in the range {}", name_of(type), in_quotes(text)));
  }
  return ranges;
}

/// `root` if it has input files, otherwise the folders in it that have some, sorted.
std::vector<std::string> sample_folders(const std::string& root) {
  namespace fs = std::filesystem;
  std::error_code failure;
  const auto has_inputs = [](const fs::path& folder) {
    std::error_code unreadable;
    return std::ranges::any_of(fs::directory_iterator(folder, unreadable), [](const fs::directory_entry& entry) {
      return entry.path().filename().string().starts_with("input_") && entry.path().extension() == ".pb";
    });
  };
  if (has_inputs(root)) return {root};
  std::vector<std::string> folders;
  for (const fs::directory_entry& entry : fs::directory_iterator(root, failure)) {
    if (has_inputs(entry.path())) folders.push_back(entry.path().string());
  }
  if (failure) throw Error(root, "cannot read the folder of samples: " + failure.message());
  if (folders.empty()) throw Error(root, "neither this folder nor one in it has files named input_N.pb");
  std::ranges::sort(folders);
  return folders;
}

std::unique_ptr<AnalysisResult> analyze_precision(AnalysisContext& context) {
  const auto& shapes = context.get<Shapes>();
  Bounds bounds = find_bounds(context.registry(), context.model(), shapes.inference(), stated_ranges(context, shapes));
  std::vector<Diagnostic> warnings = std::move(bounds.warnings);
  std::unique_ptr<Precision> result = std::make_unique<PrecisionReport>(context, shapes, std::move(bounds));
  const auto& samples = context.option<std::string>("samples");
  for (const std::string& folder : samples.empty() ? std::vector<std::string>() : sample_folders(samples)) {
    try {
      result = result->with_sample(read_input_folder(folder, context.model().graph()), warnings);
    } catch (const Error& error) {
      throw error.with_note("in the sample " + folder);
    }
  }
  for (Diagnostic& warning : warnings) context.warn(std::move(warning));
  return result;
}

}  // namespace
}  // namespace onnxray::analyses

ONNXRAY_PLUGIN("precision", registry) {
  using onnxray::analyses::PrecisionReport;
  registry.analysis(onnxray::Precision::name)
      .description("Bounds on every tensor's values, and what would overflow or vanish in float16")
      .needs(onnxray::Shapes::name)
      .option("ranges", onnxray::TextMap{}, "What each input's numbers can be, as {image: \"0:1\"}")
      .path("samples", "A folder of input_N.pb files, or of such folders, to run the model on")
      .annotation_keys({PrecisionReport::range_key, PrecisionReport::finding_key})
      .run(onnxray::analyses::analyze_precision);
}
