#pragma once

// TypeProto. A model has few distinct types, so both directions remember their results.

#include <array>
#include <unordered_map>

#include "onnxray/type.h"

namespace onnxray::io {

class TypeReader {
 public:
  explicit TypeReader(size_t most_axes) : most_axes_(most_axes) {}
  /// `message` must outlive the reader.
  const Type& read(std::string_view message);

 private:
  size_t most_axes_;
  std::unordered_map<std::string_view, Type> known_;
};

class TypeWriter {
 public:
  /// The message `old`, which may be empty, changed to say `type`; its denotations and unknown fields stay. Empty if
  /// there is nothing to say, or if an element type is missing, as runtimes refuse that. Valid until the next call.
  std::string_view write(const Type& type, std::string_view old = {});

 private:
  struct Recent {
    Type type;
    std::string_view old;
    std::string message;
  };
  std::array<Recent, 256> recent_;
};

}  // namespace onnxray::io
