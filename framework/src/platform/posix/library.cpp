#include "platform/library.h"

#include <dlfcn.h>

#ifdef __ELF__
#include <link.h>
#endif

#include <cstring>

#include "onnxray/platform.h"
#include "platform/file.h"
#include "platform/posix/open_library.h"

namespace onnxray::platform {
namespace {

/// Linux's loader would map what is missing, and crash on it. A library ends with its table of sections.
bool is_cut_short([[maybe_unused]] const std::string& path) {
#ifdef __ELF__
  std::error_code absent;
  if (!std::filesystem::is_regular_file(path, absent)) return false;
  const io::Descriptor file = io::Descriptor::open_to_read(path);
  ElfW(Ehdr) header{};
  const bool is_elf = file.read({reinterpret_cast<char*>(&header), sizeof header}) == sizeof header &&
                      std::memcmp(header.e_ident, ELFMAG, SELFMAG) == 0;
  return is_elf && header.e_ehsize == sizeof header && header.e_shoff > std::filesystem::file_size(path, absent);
#else
  return false;
#endif
}

}  // namespace

void* open_library(const std::string& name, int scope) {
  void* library = dlopen(name.c_str(), RTLD_NOW | RTLD_NODELETE | scope);
  if (library != nullptr) return library;
  const std::string reason = dlerror();  // NOLINT(concurrency-mt-unsafe): there is one for each thread
  throw Error(name.starts_with('/') && reason.starts_with(name + ": ") ? reason.substr(name.size() + 2) : reason);
}

const void* library_symbol(const std::string& path, const char* symbol) {
  if (is_cut_short(path)) throw Error("the file is truncated");
  // The loader would search for a bare name.
  return dlsym(open_library(std::filesystem::absolute(path).string(), RTLD_LOCAL), symbol);
}

void* system_function(const std::string& file_name, const char* name) {
  void* own = dlsym(RTLD_DEFAULT, name);
  return own != nullptr ? own : dlsym(open_library(file_name, RTLD_LOCAL), name);
}

bool suggests_other_version(std::string_view reason) {
  return reason.find("undefined symbol") != std::string_view::npos || reason.starts_with("libonnxray");
}

std::filesystem::path own_lib_folder() {
  Dl_info own = {};
  dladdr(reinterpret_cast<const void*>(&own_lib_folder), &own);
  return std::filesystem::weakly_canonical(own.dli_fname).parent_path();
}

}  // namespace onnxray::platform
