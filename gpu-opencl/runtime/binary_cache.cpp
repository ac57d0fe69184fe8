// An entry is a checksum of the rest, the key, a zero byte, and the binary.

#include "runtime/binary_cache.h"

#include <fmt/format.h>

#include <algorithm>

#include "onnxray/files.h"
#include "runtime/devices.h"

namespace onnxray::opencl {
namespace {

constexpr size_t digest_length = 16;
constexpr uintmax_t most_cached_bytes = uintmax_t{512} << 20;

/// FNV-1a, which unlike std::hash is the same in every build.
std::string digest(std::string_view bytes) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const char byte : bytes) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  return fmt::format("{:016x}", hash);
}

}  // namespace

BinaryCache::BinaryCache() {
  for (const auto& [variable, rest] : {std::pair{"ONNXRAY_CACHE_DIR", "opencl"},
                                       {"XDG_CACHE_HOME", "onnxray/opencl"},
                                       {"LOCALAPPDATA", "onnxray/opencl"},
                                       {"HOME", ".cache/onnxray/opencl"}}) {
    const std::filesystem::path base = gpu::environment_variable(variable);
    // The XDG specification has a relative path ignored. Only our own variable may have one.
    const bool is_valid = base.is_absolute() || (!base.empty() && std::string_view(variable) == "ONNXRAY_CACHE_DIR");
    std::error_code ignored;
    if (folder_.empty() && is_valid) folder_ = std::filesystem::absolute(base / rest, ignored);
  }
}

std::filesystem::path BinaryCache::path_of(const std::string& key) const { return folder_ / (digest(key) + ".bin"); }

std::optional<std::string> BinaryCache::load(const std::string& key) const {
  std::error_code ignored;
  if (folder_.empty() || !std::filesystem::is_regular_file(path_of(key), ignored)) return {};
  try {
    const std::string entry = read_file(path_of(key).string());
    const std::string_view rest = std::string_view(entry).substr(std::min(digest_length, entry.size()));
    if (!rest.starts_with(key + '\0') || !entry.starts_with(digest(rest))) return {};
    return std::string(rest.substr(key.size() + 1));
  } catch (const Error&) {
    return {};
  }
}

void BinaryCache::store(const std::string& key, const std::string& binary) {
  if (folder_.empty() || binary.empty()) return;
  try {
    std::filesystem::create_directories(folder_);
    const std::string rest = key + '\0' + binary;
    write_file(path_of(key).string(), digest(rest) + rest);
    if (!std::exchange(is_pruned_, true)) prune();
  } catch (const std::exception&) {
    is_pruned_ = true;  // the folder is read-only or full, or another process is pruning it
  }
}

/// Removes the oldest entries beyond the limit.
void BinaryCache::prune() const {
  std::vector<std::pair<std::filesystem::file_time_type, std::filesystem::path>> entries;
  for (const auto& entry : std::filesystem::directory_iterator(folder_)) {
    if (entry.path().extension() == ".bin") entries.emplace_back(entry.last_write_time(), entry.path());
  }
  std::sort(entries.rbegin(), entries.rend());
  uintmax_t total = 0;
  for (const auto& entry : entries) {
    total += std::filesystem::file_size(entry.second);
    if (total > most_cached_bytes) std::filesystem::remove(entry.second);
  }
}

}  // namespace onnxray::opencl
