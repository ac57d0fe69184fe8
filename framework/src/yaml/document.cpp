#include "yaml/document.h"

#include <fmt/format.h>
#include <yaml-cpp/depthguard.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "onnxray/files.h"
#include "support/numbers.h"
#include "yaml/survey.h"

namespace onnxray::yaml {
namespace {

constexpr uintmax_t largest_yaml_file = 1 << 20;

/// yaml-cpp decodes UTF-16 and UTF-32 itself, but does not take a lone carriage return for the end of a line.
std::string with_line_feeds(std::string text) {
  if (text.find('\n') == std::string::npos) std::replace(text.begin(), text.end(), '\r', '\n');
  return text;
}

}  // namespace

Part::Part(const YAML::Node& node, std::shared_ptr<const std::string> file, int line)
    : node_(std::make_shared<YAML::Node>(node)), file_(std::move(file)), line_(std::max(line, 1)) {}

Part Part::load(const std::string& path, const AliasLimit& alias_limit) {
  std::error_code unknown_size;
  if (std::filesystem::file_size(path, unknown_size) > largest_yaml_file && !unknown_size) {
    throw Error(path, "this is over 1 MiB, which is too large for a YAML pipeline or operator");
  }
  const std::string text = with_line_feeds(read_file(path));
  try {
    const Aliases aliases = survey(text, path);
    const YAML::Node root = YAML::Load(text);
    Part file(root, std::make_shared<const std::string>(path), root.Mark().line + 1);
    if (const size_t limit = alias_limit(file); aliases.bytes > static_cast<double>(limit)) {
      throw Error(fmt::format("{}:{}", path, aliases.line_of_largest),
                  fmt::format("the aliases stand for more than {} bytes, which is the limit", limit));
    }
    return file;
  } catch (const YAML::DeepRecursion& error) {
    throw Error(fmt::format("{}:{}", path, error.mark.line + 1), "lists or mappings are nested too deeply");
  } catch (const YAML::Exception& error) {
    Diagnostic problem{fmt::format("{}:{}", path, error.mark.line + 1), "not valid YAML: " + error.msg};
    if (error.msg == YAML::ErrorMsg::END_OF_MAP_FLOW || error.msg == YAML::ErrorMsg::END_OF_SEQ_FLOW) {
      problem.notes.emplace_back(
          "a bracket is not closed, or text with brackets or commas inside { } or [ ] lacks quotes");
    }
    if (error.msg == YAML::ErrorMsg::UNKNOWN_TOKEN)
      problem.notes.emplace_back(
          "inside { } or [ ], text with ? needs quotes, as does any that starts with a sign such as @");
    if (error.msg == YAML::ErrorMsg::INVALID_HEX || error.msg.starts_with(YAML::ErrorMsg::INVALID_ESCAPE))
      problem.notes.emplace_back("a backslash needs single quotes, not double ones; in a path, write / for it");
    if (text.find("\n\t") != std::string::npos) problem.notes.emplace_back("YAML is indented with spaces, not tabs");
    if (text.find("\xC2\xA0") != std::string::npos)
      problem.notes.emplace_back("the file has a no-break space (U+00A0)");
    if (text.find("```") != std::string::npos)
      problem.notes.emplace_back("the ``` lines of Markdown do not belong in it");
    throw Error(std::move(problem));
  }
}

std::string Part::place() const { return fmt::format("{}:{}", *file_, line_); }

void Part::fail(std::string message) const { throw Error(place(), std::move(message)); }

void Part::fail_expecting(std::string_view expected) const {
  constexpr size_t most_shown = 60;
  const std::string found = node_->IsScalar()     ? in_quotes(node_->Scalar().substr(0, most_shown))
                            : node_->IsMap()      ? "a mapping"
                            : node_->IsSequence() ? "a list"
                                                  : "nothing";
  fail(fmt::format("expected {}, but found {}", expected, found));
}

std::vector<Part::Entry> Part::entries() const {
  if (node_->IsNull()) return {};
  if (!node_->IsMap()) fail_expecting("a mapping (key: value)");
  std::vector<Entry> result;
  std::set<std::string> seen;
  for (const auto& entry : *node_) {
    const Part key(entry.first, file_, entry.first.Mark().line + 1);
    if (!seen.insert(key.text()).second) key.fail("the key " + in_quotes(key.text()) + " is given twice");
    result.emplace_back(key.text(), Part(entry.second, file_, key.line_));
  }
  return result;
}

void Part::allow_keys(const std::vector<std::string>& keys) const {
  for (const auto& [key, value] : entries()) {
    if (std::find(keys.begin(), keys.end(), key) == keys.end())
      value.fail("unknown key " + in_quotes(key) + did_you_mean(key, keys));
  }
}

std::optional<Part> Part::find(std::string_view key) const {
  for (const auto& [name, value] : entries()) {
    if (name == key && !value.node_->IsNull()) return value;
  }
  return std::nullopt;
}

Part Part::required(std::string_view key) const {
  if (std::optional<Part> value = find(key)) return *value;
  fail("the key " + in_quotes(key) + " is missing or empty");
}

std::vector<Part::Entry> Part::entries(std::string_view key) const {
  const std::optional<Part> value = find(key);
  return value ? value->entries() : std::vector<Entry>();
}

std::vector<Part> Part::items(std::string_view key) const {
  const std::optional<Part> value = find(key);
  return value ? value->items() : std::vector<Part>();
}

std::vector<Part> Part::items() const {
  if (node_->IsScalar()) return {*this};
  if (node_->IsMap()) fail_expecting("a list (- item)");
  std::vector<Part> result;
  for (const auto& item : *node_) result.push_back({item, file_, item.IsNull() ? line_ : item.Mark().line + 1});
  return result;
}

std::string Part::text() const {
  if (!node_->IsScalar()) fail_expecting("a name or other text");
  return node_->Scalar();
}

bool Part::boolean() const {
  bool value = false;
  if (!YAML::convert<bool>::decode(*node_, value)) fail_expecting("true or false");
  return value;
}

int64_t Part::integer() const {
  // Decimal only: yaml-cpp would read 010 as 8.
  const std::optional<int64_t> value = signed_number_in<int64_t>(node_->Scalar());
  if (!value) fail_expecting("an integer");
  return *value;
}

double Part::real() const {
  double value = 0;
  if (!YAML::convert<double>::decode(*node_, value)) fail_expecting("a number");
  return value;
}

std::string Part::path() const { return (std::filesystem::path(*file_).parent_path() / text()).string(); }

}  // namespace onnxray::yaml
