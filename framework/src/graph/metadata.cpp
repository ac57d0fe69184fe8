#include "onnxray/metadata.h"

#include <algorithm>
#include <functional>
#include <limits>
#include <utility>

#include "graph/metadata_records.h"
#include "onnxray/diagnostics.h"

namespace onnxray {
namespace {

bool points_into(std::string_view records, std::string_view text) {
  return std::less_equal<>()(records.data(), text.data()) &&
         std::less<>()(text.data(), records.data() + records.size());
}

}  // namespace

Metadata& Metadata::operator=(const Metadata& other) {
  if (this != &other) {
    records_ = other.records_;
    from_file_ = 0;
  }
  return *this;
}

std::vector<Metadata::Entry> Metadata::entries() const {
  std::vector<Entry> all;
  for (std::string_view rest = records_; !rest.empty();) all.push_back(detail::take_record(rest));
  return all;
}

std::optional<std::string_view> Metadata::find(std::string_view key) const {
  for (std::string_view rest = records_; !rest.empty();) {
    if (const Entry entry = detail::take_record(rest); entry.key == key) return entry.value;
  }
  return std::nullopt;
}

void Metadata::set(std::string_view key, std::string_view value) {
  if (points_into(records_, key) || points_into(records_, value)) return set(std::string(key), std::string(value));
  if (!records_.empty()) erase(key);
  append(key, value);
}

void Metadata::erase(std::string_view key) {
  if (!find(key)) return;
  if (points_into(records_, key)) return erase(std::string(key));
  const size_t file_end = from_file_;
  size_t kept = 0;
  for (std::string_view rest = records_; !rest.empty();) {
    const char* start = rest.data();
    const bool goes = detail::take_record(rest).key == key;
    const size_t size = rest.data() - start;
    if (!goes) std::memmove(&records_[std::exchange(kept, kept + size)], start, size);
    if (goes && start < records_.data() + file_end) from_file_ -= size;
  }
  records_.resize(kept);
}

void Metadata::append(std::string_view key, std::string_view value) {
  if (std::max(key.size(), value.size()) > std::numeric_limits<uint32_t>::max()) {
    throw Error("an entry of metadata is longer than 4 GiB");
  }
  const detail::RecordHead head{static_cast<uint32_t>(key.size()), static_cast<uint32_t>(value.size())};
  // Room for a few, as an arena does not take back what has been outgrown.
  if (records_.empty()) records_.reserve(sizeof head + key.size() + value.size() + 40);
  const size_t before = records_.size();
  records_.resize(before + sizeof head + key.size() + value.size());
  char* next = &records_[before];
  std::memcpy(next, &head, sizeof head);
  std::copy(value.begin(), value.end(), std::copy(key.begin(), key.end(), next + sizeof head));
}

}  // namespace onnxray
