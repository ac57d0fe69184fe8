#include "onnxray/metadata.h"

#include <algorithm>

namespace onnxray {

Metadata& Metadata::operator=(const Metadata& other) {
  if (this != &other) {
    entries_ = other.entries_;
    from_file_ = 0;
  }
  return *this;
}

const std::string* Metadata::find(std::string_view key) const {
  for (const Entry& entry : entries_) {
    if (entry.first == key) return &entry.second;
  }
  return nullptr;
}

void Metadata::set(std::string_view key, std::string value) {
  if (entries_.empty()) {
    entries_.reserve(2);
    entries_.emplace_back(key, std::move(value));
    return;
  }
  Entry entry(key, std::move(value));  // `key` may point into an entry that is about to go
  erase(entry.first);
  entries_.push_back(std::move(entry));
}

void Metadata::erase(std::string_view key) {
  if (find(key) == nullptr) return;
  const auto matches = [own = std::string(key)](const Entry& entry) { return entry.first == own; };
  from_file_ -= std::count_if(entries_.begin(), entries_.begin() + from_file_, matches);
  std::erase_if(entries_, matches);
}

}  // namespace onnxray
