#pragma once

#include <unordered_map>

#include "io/file_tensor.h"

namespace onnxray::io {

/// Decides which tensors of a model that is being saved go into a data file beside it, and writes that file.
class DataPlacement {
 public:
  /// Tensors with fewer bytes stay in the model's file, where tools that read no external data find them.
  static constexpr int64_t smallest_moved = 1024;

  /// External data moves if `model_path` could not reach it, and with `moves_weights`, so does what was inline.
  DataPlacement(const std::string& model_path, std::string location, bool moves_weights);

  /// The tensor's new place; nothing if it stays as it is.
  std::optional<ExternalRange> place(const StoredTensor& tensor);
  [[nodiscard]] bool is_empty() const { return pieces_.empty(); }
  /// Whether a tensor that stays where it is refers to the location of the data file.
  [[nodiscard]] bool is_location_in_use() const { return is_location_in_use_; }
  /// Whether the file at `path` has just what `write` would write.
  [[nodiscard]] bool is_written_at(const std::string& path) const;
  void write(OutputFile& file) const;

 private:
  bool must_move(const DenseFileTensor& tensor);

  std::filesystem::path folder_;
  std::string location_;
  bool moves_weights_;
  std::map<std::pair<const DataFolder*, std::string>, bool> unreachable_;
  bool is_location_in_use_ = false;
  std::unordered_map<const StoredTensor*, ExternalRange> placed_;
  std::vector<std::pair<uint64_t, Piece>> pieces_;
  uint64_t size_ = 0;
};

}  // namespace onnxray::io
