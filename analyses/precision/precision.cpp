// The `precision` analysis: reads its options, finds the bounds, and runs the samples.

#include <filesystem>

#include "onnxray/input_folder.h"
#include "onnxray/plugin.h"
#include "onnxray/stated_ranges.h"
#include "precision/report.h"

namespace onnxray::analyses {
namespace {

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
  const StatedRanges stated =
      read_stated_ranges(context.option<TextMap>("ranges"), context.model().graph(), shapes.inference());
  Bounds bounds = find_bounds(context.registry(), context.model(), shapes.inference(), stated);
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
