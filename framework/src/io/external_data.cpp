#include "io/external_data.h"

#include <fmt/core.h>

#include <algorithm>

namespace onnxray::io {

namespace fs = std::filesystem;

void check_location(std::string_view location) {
  if (location.empty()) throw Error("its external data has no location");
  const fs::path path = fs::path(location).lexically_normal();
  if (path.has_root_path() || *path.begin() == ".." || location.find('\0') != std::string_view::npos) {
    throw Error(fmt::format("its external data {} is outside the model's folder", in_quotes(location)));
  }
}

bool is_inside(const fs::path& folder, const fs::path& path) {
  return !folder.empty() && std::mismatch(folder.begin(), folder.end(), path.begin(), path.end()).first == folder.end();
}

DataFolder::DataFolder(const std::string& model_path) {
  std::error_code ignored;  // a path that cannot be resolved stays empty, and then holds no data
  const fs::path path = fs::absolute(model_path, ignored);
  if (!fs::is_regular_file(path, ignored)) return;
  folder_ = fs::canonical(path.parent_path(), ignored);
  real_folder_ = fs::canonical(path, ignored).parent_path();
}

std::optional<fs::path> DataFolder::find(const std::string& location) const {
  for (const fs::path& base : {folder_, real_folder_}) {
    std::error_code absent;
    fs::path path = fs::canonical(base / location, absent);
    if (base.empty() || absent) continue;
    if (!is_inside(folder_, path) && path.parent_path() != real_folder_) {
      throw Error(fmt::format("its external data {} leads outside the model's folder", in_quotes(location)));
    }
    if (!fs::is_regular_file(path, absent)) {
      throw Error(fmt::format("its external data {} is no regular file", in_quotes(location)));
    }
    return path;
  }
  return std::nullopt;
}

Piece DataFolder::read(const ExternalRange& range, uint64_t size) const {
  const std::lock_guard lock(mutex_);
  std::shared_ptr<const MappedFile>& file = files_[range.location];
  if (!file) {
    const std::optional<fs::path> path = find(range.location);
    if (!path) {
      throw Error(
          fmt::format("its external data {} is missing{}", in_quotes(range.location),
                      folder_.empty() ? ": the model was not loaded from a file" : " from " + folder_.string()));
    }
    file = MappedFile::open(*path);
  }
  const std::string_view bytes = file->bytes();
  if (bytes.starts_with("version https://git-lfs")) {
    throw Error(fmt::format("its external data {} is a Git LFS pointer; `git lfs pull` fetches the data",
                            in_quotes(range.location)));
  }
  if (range.offset > bytes.size() || size > bytes.size() - range.offset) {
    throw Error(fmt::format("it needs {} bytes from offset {} of {}, which has only {}", size, range.offset,
                            in_quotes(range.location), bytes.size()));
  }
  return {bytes.substr(range.offset, size), file.get()};
}

}  // namespace onnxray::io
