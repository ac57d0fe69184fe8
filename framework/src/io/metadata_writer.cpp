#include "io/metadata_writer.h"

#include <unordered_set>

#include "graph/metadata_records.h"
#include "graph/store.h"
#include "schema.pb.h"

namespace onnxray::io {
namespace {

void write_records(MessageWriter& out, int field, std::string_view records) {
  while (!records.empty()) {
    const auto [key, value] = detail::take_record(records);
    out.put_pair(field, key, value);
  }
}

}  // namespace

void write_metadata(MessageWriter& out, int field, const Metadata& metadata) {
  write_records(out, field, detail::Access::records(metadata));
}

void write_value_metadata(MessageWriter& out, int field, const Metadata& metadata, std::string_view source) {
  if (std::string_view from_file = detail::Access::records_from_file(metadata); !from_file.empty()) {
    std::unordered_set<std::string_view> kept;
    while (!from_file.empty()) kept.insert(detail::take_record(from_file).key);
    for (const Field& old : Fields(source)) {
      if (old.number == field && kept.contains(find_bytes(old.bytes(), schema::Entry::kKeyFieldNumber))) {
        out.borrow(old.whole);
      }
    }
  }
  write_records(out, field, detail::Access::records_set(metadata));
}

}  // namespace onnxray::io
