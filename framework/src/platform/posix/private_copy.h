#pragma once

#include "platform/mapped_file.h"

namespace onnxray::io {

/// Puts a copy of a mapped file's bytes, which no other process can change, at the address that they have.
/// The copy is a nameless file if there is room for one, as the pages of a file can leave memory.
/// Throws Error, and leaves the mapping, if the file is overwritten before the copy is complete.
void remap_to_private_copy(const MappedFile& file);

}  // namespace onnxray::io
