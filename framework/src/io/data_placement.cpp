#include "io/data_placement.h"

#include <algorithm>

#include "onnxray/stop.h"

namespace onnxray::io {
namespace {

/// Large tensors start on a page, so that runtimes can map them.
constexpr uint64_t page_alignment = 4096;
constexpr uint64_t vector_alignment = 64;

/// The two are of one length. They pass through resident memory a few megabytes at a time.
bool have_same_bytes(const Piece& one, const Piece& other) {
  constexpr size_t step = size_t{2} << 20U;
  for (size_t done = 0; done < one.bytes.size(); done += step) {
    check_stop();
    if (one.bytes.substr(done, step) != other.bytes.substr(done, step)) return false;
    for (const Piece& piece : {one, other}) {
      if (piece.file != nullptr) piece.file->evict(piece.bytes.substr(done, step));
    }
  }
  return true;
}

}  // namespace

DataPlacement::DataPlacement(const std::string& model_path, std::string location, bool moves_weights)
    : location_(std::move(location)), moves_weights_(moves_weights) {
  std::error_code ignored;  // the folder exists: the model's file was opened in it
  folder_ = real_path(std::filesystem::absolute(model_path, ignored).parent_path(), ignored);
}

bool DataPlacement::must_move(const DenseFileTensor& tensor) {
  const DataFolder& home = tensor.source()->folder;
  const std::string& location = tensor.external()->location;
  const auto [known, is_new] = unreachable_.try_emplace({&home, location}, false);
  if (!is_new) return known->second;
  if (home.has_changed(location)) return known->second = true;
  // A reference to a file that is absent stays as it is, and holds once that file is put beside the model.
  const std::optional<std::filesystem::path> path = home.find(location);
  std::error_code absent;
  if (path && (real_path(folder_ / location, absent) != *path || !is_inside(folder_, *path))) {
    return known->second = true;
  }
  if (std::filesystem::path(location).lexically_normal() == location_) is_location_in_use_ = true;
  return false;
}

std::optional<ExternalRange> DataPlacement::place(const StoredTensor& tensor) {
  const auto* from_file = dynamic_cast<const DenseFileTensor*>(&tensor);
  const bool is_external = from_file != nullptr && from_file->external() != nullptr;
  if (!is_external && (!moves_weights_ || byte_size(tensor.element_type(), tensor.size()) < smallest_moved)) return {};
  if (const auto known = placed_.find(&tensor); known != placed_.end()) return known->second;
  Piece piece;
  try {
    if (is_external && !must_move(*from_file)) return {};
    if (from_file != nullptr) piece = from_file->raw();
  } catch (const Error& error) {
    throw error.at(from_file->place());
  }
  if (piece.bytes.empty()) {
    const std::span<const std::byte> bytes = tensor.load().bytes();
    piece = {{reinterpret_cast<const char*>(bytes.data()), bytes.size()}};
  }
  const uint64_t alignment = piece.bytes.size() >= 16 * page_alignment ? page_alignment : vector_alignment;
  const uint64_t offset = (size_ + alignment - 1) / alignment * alignment;
  pieces_.emplace_back(offset, piece);
  size_ = offset + piece.bytes.size();
  return placed_[&tensor] = {location_, offset, piece.bytes.size()};
}

bool DataPlacement::is_written_at(const std::string& path) const {
  std::error_code absent;
  const bool is_plain_file = std::filesystem::is_regular_file(std::filesystem::symlink_status(path, absent));
  if (!is_plain_file || std::filesystem::file_size(path, absent) != size_ || !is_readable(path)) return false;
  const std::shared_ptr<const MappedFile> file = MappedFile::open(path);
  return file->bytes().size() == size_ && std::ranges::all_of(pieces_, [&](const auto& placed) {
           const auto& [offset, piece] = placed;
           return have_same_bytes(piece, {file->bytes().substr(offset, piece.bytes.size()), file.get()});
         });
}

void DataPlacement::write(OutputFile& file) const {
  for (const auto& [offset, piece] : pieces_) {
    file.write({std::string(offset - file.size(), '\0')});
    file.write(piece);
  }
}

}  // namespace onnxray::io
