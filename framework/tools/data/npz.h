#pragma once

#include "decoders/formats.h"
#include "onnxray/tensor.h"

namespace onnxray::tools {

/// What numpy.savez or savez_compressed wrote.
class Npz {
 public:
  /// Throws Error if the archive is damaged or has no array.
  explicit Npz(std::string_view file);

  /// In the archive's order. Arrays that were given no name are arr_0, arr_1, ...
  [[nodiscard]] std::vector<std::string> names() const;
  /// Throws Error if there is no such array, or it is damaged.
  [[nodiscard]] Tensor array(const std::string& name) const;

 private:
  std::vector<formats::ArchivedFile> arrays_;
};

}  // namespace onnxray::tools
