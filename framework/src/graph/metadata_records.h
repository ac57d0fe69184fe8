#pragma once

// How Metadata packs its entries: the lengths of a key and a value, then the two texts.

#include <cstdint>
#include <cstring>

#include "onnxray/metadata.h"

namespace onnxray::detail {

struct RecordHead {
  uint32_t key_size;
  uint32_t value_size;
};

/// Takes an entry off the front of `records`.
inline Metadata::Entry take_record(std::string_view& records) {
  RecordHead head{};
  std::memcpy(&head, records.data(), sizeof head);
  const char* key = records.data() + sizeof head;
  records.remove_prefix(sizeof head + head.key_size + head.value_size);
  return {{key, head.key_size}, {key + head.key_size, head.value_size}};
}

}  // namespace onnxray::detail
