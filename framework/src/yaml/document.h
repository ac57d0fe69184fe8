#pragma once

#include <yaml-cpp/yaml.h>

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "onnxray/diagnostics.h"

namespace onnxray::yaml {

/// A part of a YAML file that knows its place. Each accessor throws Error there if the part is of another kind.
/// A part that is left empty counts as an empty list or mapping.
class Part {
 public:
  using Entry = std::pair<std::string, Part>;

  /// Gives the most bytes that a file's aliases may stand for. The file may say so itself.
  using AliasLimit = std::function<size_t(const Part& file)>;

  /// The whole of a file, in UTF-8, UTF-16 or UTF-32.
  static Part load(const std::string& path, const AliasLimit& alias_limit);

  /// `pipeline.yaml:3`. That of a mapping's value is the line of its key.
  [[nodiscard]] std::string place() const;
  [[noreturn]] void fail(std::string message) const;

  [[nodiscard]] bool is_mapping() const { return node_->IsMap(); }
  [[nodiscard]] bool is_list() const { return node_->IsSequence(); }
  /// In the file's order. Fails if a key is repeated.
  [[nodiscard]] std::vector<Entry> entries() const;
  /// Fails, with the nearest name, if the mapping has another key.
  void allow_keys(const std::vector<std::string>& keys) const;
  /// Nothing if the key is absent or left empty.
  [[nodiscard]] std::optional<Part> find(std::string_view key) const;
  [[nodiscard]] Part required(std::string_view key) const;
  /// The entries or items under a key; none if it is absent.
  [[nodiscard]] std::vector<Entry> entries(std::string_view key) const;
  [[nodiscard]] std::vector<Part> items(std::string_view key) const;
  /// A single scalar counts as a list of one.
  [[nodiscard]] std::vector<Part> items() const;

  [[nodiscard]] std::string text() const;
  [[nodiscard]] bool boolean() const;
  [[nodiscard]] int64_t integer() const;
  [[nodiscard]] double real() const;
  /// The text as a path, which is relative to the file.
  [[nodiscard]] std::string path() const;

 private:
  Part(const YAML::Node& node, std::shared_ptr<const std::string> file, int line);
  [[noreturn]] void fail_expecting(std::string_view expected) const;

  // Behind a pointer, since assigning to a YAML::Node would change the document.
  std::shared_ptr<const YAML::Node> node_;
  std::shared_ptr<const std::string> file_;
  int line_;
};

}  // namespace onnxray::yaml
