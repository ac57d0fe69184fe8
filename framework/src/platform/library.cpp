// Loading shared libraries, with Boost.DLL.

#include "platform/library.h"

#include <fmt/format.h>
#include <link.h>

#include <algorithm>
#include <boost/dll/runtime_symbol_info.hpp>
#include <boost/dll/shared_library.hpp>
#include <cstdio>
#include <cstring>

#include "onnxray/diagnostics.h"
#include "onnxray/platform.h"

namespace onnxray::platform {
namespace {

constexpr std::string_view library_prefix = "lib";
constexpr std::string_view library_suffix = ".so";

/// The system's loader would map what is missing, and crash on it. A library ends with its table of sections.
bool is_cut_short(const std::string& path) {
  std::error_code no_plain_file;
  const uintmax_t size = std::filesystem::file_size(path, no_plain_file);
  std::FILE* file = no_plain_file ? nullptr : std::fopen(path.c_str(), "rbe");
  if (file == nullptr) return false;
  ElfW(Ehdr) header{};
  const bool is_elf =
      std::fread(&header, sizeof header, 1, file) == 1 && std::memcmp(header.e_ident, ELFMAG, SELFMAG) == 0;
  std::fclose(file);
  return is_elf && header.e_ehsize == sizeof header && header.e_shoff > size;
}

}  // namespace

std::string library_path(std::string_view folder, std::string_view name) {
  return fmt::format("{}/{}{}{}", folder, library_prefix, name, library_suffix);
}

const void* library_symbol(const std::string& path, const char* symbol) {
  if (is_cut_short(path)) throw Error("the file is truncated");
  namespace mode = boost::dll::load_mode;
  // Never unloaded: definitions, results and exceptions all point into its code.
  const auto never_unload = static_cast<mode::type>(RTLD_NODELETE);
  boost::dll::shared_library library;
  try {
    library.load(path, mode::rtld_now | mode::rtld_local | never_unload);
  } catch (const std::system_error& failure) {
    const std::string_view cause = failure.what();
    const size_t own_words = cause.find(": ", cause.find("dlerror"));
    if (own_words == std::string_view::npos) throw Error(std::string(cause));
    throw Error(std::string(cause.substr(own_words + 2, cause.rfind("):") - own_words - 2)));
  }
  return library.has(symbol) ? &library.get<const char>(symbol) : nullptr;
}

bool suggests_other_version(std::string_view reason) {
  return reason.find("undefined symbol") != std::string_view::npos || reason.starts_with("libonnxray");
}

std::vector<LibraryFile> libraries_in(const std::string& folder) {
  std::vector<LibraryFile> files;
  std::error_code absent;
  for (const auto& entry : std::filesystem::directory_iterator(folder, absent)) {
    if (entry.path().extension() != library_suffix) continue;
    const std::string stem = entry.path().stem().string();
    files.push_back({stem.substr(stem.starts_with(library_prefix) ? library_prefix.size() : 0), entry.path().string()});
  }
  std::ranges::sort(files, {}, &LibraryFile::path);
  return files;
}

std::filesystem::path own_library() { return std::filesystem::weakly_canonical(boost::dll::this_line_location()); }

}  // namespace onnxray::platform
