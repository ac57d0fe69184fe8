#include "io/external_data.h"

#include <fmt/core.h>

#include <algorithm>

#include "io/file_kinds.h"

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
  folder_ = real_path(path.parent_path(), ignored);
  real_folder_ = real_path(path, ignored).parent_path();
}

std::optional<FileVersion> DataFolder::version_at(const std::string& location) const {
  if (folder_.empty()) return std::nullopt;
  const std::optional<FileVersion> beside = FileVersion::at(folder_ / location);
  return beside ? beside : FileVersion::at(real_folder_ / location);
}

void DataFolder::list(const std::string& location) const {
  const std::lock_guard lock(mutex_);
  if (const auto [entry, is_new] = files_.try_emplace(location); is_new) entry->second.version = version_at(location);
}

bool DataFolder::lists(const std::string& path) const {
  if (folder_.empty()) return false;
  std::error_code ignored;
  const std::optional<FileVersion> asked = FileVersion::at(path);
  const fs::path resolved = fs::weakly_canonical(fs::absolute(path, ignored), ignored);
  const std::lock_guard lock(mutex_);
  return std::ranges::any_of(files_, [&](const auto& entry) {
    const std::optional<FileVersion> listed = version_at(entry.first);
    if (listed) return asked && asked->is_same_file(*listed);
    return !asked && fs::weakly_canonical(folder_ / entry.first, ignored) == resolved;
  });
}

bool DataFolder::has_changed(const std::string& location) const {
  const std::lock_guard lock(mutex_);
  const DataFile& file = files_[location];
  const std::optional<FileVersion> now = version_at(location);
  return file.version && file.version != now && (now || file.content);
}

std::optional<fs::path> DataFolder::find(const std::string& location) const {
  for (const fs::path& base : {folder_, real_folder_}) {
    std::error_code absent;
    fs::path path = real_path(base / location, absent);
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

void DataFolder::open(const fs::path& path, const std::string& location, DataFile& file) const {
  std::shared_ptr<const MappedFile> content = MappedFile::open_data(path.string());
  if (file.version && *file.version != content->version()) {
    throw Error(
        fmt::format("the external data {} has changed since the model was loaded; load it again", in_quotes(location)));
  }
  if (owns_files_) content->own();
  file = {content->version(), content};
}

void DataFolder::check() const {
  const std::lock_guard lock(mutex_);
  for (const auto& [location, file] : files_) {
    if (file.content) file.content->check();
  }
}

void DataFolder::own() const {
  const std::lock_guard lock(mutex_);
  owns_files_ = true;
  for (auto& [location, file] : files_) {
    if (file.content) {
      file.content->own();
      continue;
    }
    std::optional<fs::path> path;
    try {
      path = find(location);
    } catch (const Error&) {  // `locate` says so, with the tensor, if that is ever needed
      continue;
    }
    if (path) open(*path, location, file);
  }
}

std::vector<std::string> DataFolder::missing() const {
  const std::lock_guard lock(mutex_);
  std::vector<std::string> locations;
  for (const auto& [location, file] : files_) {
    if (!file.content && !version_at(location)) locations.push_back(location);
  }
  return locations;
}

FileRange DataFolder::locate(const ExternalRange& range, uint64_t size) const {
  const std::lock_guard lock(mutex_);
  DataFile& file = files_[range.location];
  if (!file.content) {
    const std::optional<fs::path> path = find(range.location);
    if (!path) {
      throw Error(
          fmt::format("its external data {} is missing{}", in_quotes(range.location),
                      folder_.empty() ? ": the model was not loaded from a file" : " from " + folder_.string()));
    }
    open(*path, range.location, file);
  }
  const uint64_t file_size = file.content->size();
  if (!file.is_examined) {
    const std::string_view kind = recognize_failed_download(file.content->part(0, std::min<uint64_t>(file_size, 512)));
    if (!kind.empty()) throw Error(fmt::format("its external data {} is {}", in_quotes(range.location), kind));
    file.is_examined = true;
  }
  if (range.offset > file_size || size > file_size - range.offset) {
    throw Error(fmt::format("it needs {} bytes from offset {} of {}, which has only {}", size, range.offset,
                            in_quotes(range.location), file_size));
  }
  return {file.content.get(), range.offset, size};
}

}  // namespace onnxray::io
