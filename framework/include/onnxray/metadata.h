#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "onnxray/export.h"

namespace onnxray {

namespace detail {
struct Access;
}

/// The `metadata_props` of a model, graph, node or value: those from the file, then those that were set.
class ONNXRAY_API Metadata {
 public:
  using Entry = std::pair<std::string, std::string>;

  Metadata() = default;
  /// In a copy, every entry counts as set.
  Metadata(const Metadata& other) : entries_(other.entries_) {}
  Metadata& operator=(const Metadata& other);

  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }
  /// Null if there is no such key.
  [[nodiscard]] const std::string* find(std::string_view key) const;
  void set(std::string_view key, std::string value);
  void erase(std::string_view key);

 private:
  friend detail::Access;
  std::vector<Entry> entries_;
  size_t from_file_ = 0;  ///< this many leading entries are written back only where they were read
};

}  // namespace onnxray
