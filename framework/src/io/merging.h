#pragma once

// A message may be stored in several parts, which protobuf merges: two files that are put one after the other are one
// model. The readers and writers take a message to be in one piece, so such a file is rewritten before it is read.

#include <optional>
#include <string>
#include <string_view>

namespace onnxray::io {

/// The ModelProto in `bytes` with each message in one part; nothing if that is so already. Damaged bytes, and graphs
/// that are nested more than `nesting` deep, are left for the reader to report.
std::optional<std::string> merge_split_messages(std::string_view bytes, size_t nesting);

}  // namespace onnxray::io
