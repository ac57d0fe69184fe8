#pragma once

#include "io/message_writer.h"
#include "onnxray/metadata.h"

namespace onnxray::io {

void write_metadata(MessageWriter& out, int field, const Metadata& metadata);
/// Writes the entries of a value for the place whose old message is `source`: those read there, then those set.
void write_value_metadata(MessageWriter& out, int field, const Metadata& metadata, std::string_view source);

}  // namespace onnxray::io
