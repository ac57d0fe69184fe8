#pragma once

#include <memory_resource>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "onnxray/export.h"

namespace onnxray {

namespace detail {
struct Access;
struct NodeFields;
struct ValueFields;
}  // namespace detail

/// The `metadata_props` of a model, graph, node or value: those from the file, then those that were set.
/// The texts that it gives out hold until it is next changed.
class ONNXRAY_API Metadata {
 public:
  struct Entry {
    std::string_view key;
    std::string_view value;
  };

  Metadata() = default;
  /// In a copy, every entry counts as set.
  Metadata(const Metadata& other) : records_(other.records_) {}
  Metadata& operator=(const Metadata& other);

  [[nodiscard]] bool empty() const { return records_.empty(); }
  [[nodiscard]] std::vector<Entry> entries() const;
  [[nodiscard]] std::optional<std::string_view> find(std::string_view key) const;
  void set(std::string_view key, std::string_view value);
  void erase(std::string_view key);

 private:
  friend detail::Access;
  friend detail::NodeFields;
  friend detail::ValueFields;
  explicit Metadata(std::pmr::memory_resource* arena) : records_(arena) {}
  void append(std::string_view key, std::string_view value);

  std::pmr::string records_;  ///< all entries in one block, as annotating sets several on every node
  size_t from_file_ = 0;      ///< this many leading bytes are written back only where they were read
};

}  // namespace onnxray
