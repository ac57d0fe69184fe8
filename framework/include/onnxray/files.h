#pragma once

#include <string>
#include <string_view>

#include "onnxray/datum.h"
#include "onnxray/type.h"

namespace onnxray {

/// A datum with the name that its file gives it, which may be empty.
struct NamedDatum {
  std::string name;
  Datum datum;
};

/// Reads a serialized TensorProto, SequenceProto, OptionalProto or MapProto. The bytes do not say which they are, so
/// the kind of `expected` does; an unknown kind reads a tensor. Element types and shapes are not compared with it.
/// Throws Error, with the path, if the file is unreadable or damaged.
ONNXRAY_API NamedDatum read_datum(const std::string& path, const Type& expected = {});
/// Writes what `read_datum` reads, as by `write_file`. Of `type`, only the kinds count: they tell an optional from
/// its content, and what an empty sequence would hold.
ONNXRAY_API void write_datum(const std::string& path, const NamedDatum& named, const Type& type = {});

/// The content of a file. Throws Error with the path and the cause.
ONNXRAY_API std::string read_file(const std::string& path);
/// Writes the whole file or none of it: a failure or a kill leaves what was there. Throws Error with the cause.
ONNXRAY_API void write_file(const std::string& path, std::string_view bytes);

}  // namespace onnxray
