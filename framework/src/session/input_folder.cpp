#include "onnxray/input_folder.h"

#include <fmt/format.h>

#include <charconv>
#include <filesystem>

#include "io/datum_name.h"

namespace onnxray {
namespace {

/// The path of each `input_N.pb`, by N.
std::map<size_t, std::string> numbered_input_files(const std::string& folder) {
  std::map<size_t, std::string> files;
  std::error_code failure;
  for (const auto& entry : std::filesystem::directory_iterator(folder, failure)) {
    const std::string name = entry.path().filename().string();
    if (!name.starts_with("input_")) continue;
    size_t number = 0;
    const auto [stop, no_number] = std::from_chars(name.data() + 6, name.data() + name.size(), number);
    if (no_number == std::errc() && std::string_view(stop) == ".pb") files[number] = entry.path().string();
  }
  if (failure) throw Error(folder, "cannot read the folder of inputs: " + failure.message());
  return files;
}

}  // namespace

Inputs read_input_folder(const std::string& folder, const Graph& graph) {
  std::vector<const Value*> needed(graph.inputs().begin(), graph.inputs().end());
  std::erase_if(needed, [](const Value* input) { return input->initializer() != nullptr; });
  Inputs inputs;
  for (const auto& [number, path] : numbered_input_files(folder)) {
    const Value* input = number < needed.size() ? needed[number] : nullptr;
    try {
      const Value* named = graph.find(io::read_datum_name(path));
      if (named != nullptr && named->is_input()) input = named;
      if (input == nullptr)
        throw Error(path, fmt::format("it names no input of the model, which takes {}", needed.size()));
      if (!inputs.emplace(input->name(), read_datum(path, input->declared_type()).datum).second) {
        throw Error(path, "an earlier file is for the same input");
      }
    } catch (const Error& error) {
      if (input == nullptr) throw;
      Diagnostic about = error.diagnostic();
      about.place = "input " + in_quotes(input->name()) + (about.place.empty() ? "" : ", " + about.place);
      throw Error(std::move(about));
    }
  }
  return inputs;
}

}  // namespace onnxray
