#include <algorithm>
#include <nlohmann/json.hpp>

#include "data/text_file.h"
#include "onnxray/diagnostics.h"
#include "onnxray/tools/data.h"

namespace onnxray::tools {
namespace {

/// `"a ""b""",` as a spreadsheet or a program's list has it, is `a "b"`.
std::string without_quotes(std::string_view line) {
  const char quote = line.front();
  const std::string_view item = line.ends_with(',') ? line.substr(0, line.size() - 1) : line;
  if ((quote != '"' && quote != '\'') || item.size() < 2 || item.back() != quote) return std::string(line);
  std::string label;
  for (size_t i = 1; i + 1 < item.size(); ++i) {
    if ((item[i] == quote || item[i] == '\\') && i + 2 < item.size() && item[i + 1] == quote) ++i;
    label += item[i];
  }
  return label;
}

std::vector<std::string> labels_by_line(const std::string& text) {
  std::vector<std::string> labels;
  for (const std::string& line : pieces_of(text, "\r\n")) {
    if (const std::string_view label = trimmed(line); !label.empty()) labels.push_back(without_quotes(label));
  }
  return labels;
}

/// A list, an object by the classes' numbers, or a config.json of Hugging Face's, which has such an object.
std::vector<std::string> labels_in_json(const nlohmann::json& root, const std::string& path) {
  const nlohmann::json& all = root.contains("id2label") ? root["id2label"] : root;
  std::vector<std::string> labels;
  for (size_t i = 0; i < all.size(); ++i) {
    const auto label = all.is_array() ? all.begin() + static_cast<ptrdiff_t>(i) : all.find(std::to_string(i));
    if (label == all.end() || !label->is_string())
      throw Error(path, "labels in JSON are strings: in a list, or in an object by the numbers from 0");
    labels.push_back(label->get<std::string>());
  }
  return labels;
}

}  // namespace

std::vector<std::string> read_labels(const std::string& path) {
  const std::string text = read_text(path);
  const auto json = nlohmann::json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (json.is_discarded() && path.ends_with(".json")) throw Error(path, "this is no valid JSON");
  std::vector<std::string> labels = json.is_structured() ? labels_in_json(json, path) : labels_by_line(text);
  if (labels.empty()) throw Error(path, "this file has no labels");
  return labels;
}

}  // namespace onnxray::tools
