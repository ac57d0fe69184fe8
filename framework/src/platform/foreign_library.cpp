// Loading libraries that were made for another host.

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

#include "onnxray/files.h"
#include "onnxray/platform.h"
#include "platform/mapped_file.h"

namespace onnxray::platform {
namespace {

template <class Record> Record record_at(const std::string& image, size_t offset) {
  if (offset > image.size() || image.size() - offset < sizeof(Record)) throw Error("the library is damaged");
  Record record;
  std::memcpy(&record, image.data() + offset, sizeof record);
  return record;
}

/// g++ marks the static variables of inline functions and templates as unique: a process has one of each name.
void make_unique_symbols_ordinary(std::string& image) {
  const auto header = record_at<ElfW(Ehdr)>(image, 0);
  for (size_t i = 0; i < header.e_shnum; ++i) {
    const auto section = record_at<ElfW(Shdr)>(image, header.e_shoff + i * sizeof(ElfW(Shdr)));
    if (section.sh_type != SHT_DYNSYM) continue;
    for (size_t at = section.sh_offset; at - section.sh_offset < section.sh_size; at += sizeof(ElfW(Sym))) {
      auto symbol = record_at<ElfW(Sym)>(image, at);
      if (ELF32_ST_BIND(symbol.st_info) != STB_GNU_UNIQUE) continue;
      symbol.st_info = ELF32_ST_INFO(STB_WEAK, ELF32_ST_TYPE(symbol.st_info));
      std::memcpy(image.data() + at, &symbol, sizeof symbol);
    }
  }
}

void* open_library(const std::string& name, int scope) {
  void* library = dlopen(name.c_str(), RTLD_NOW | RTLD_NODELETE | scope);
  if (library == nullptr) throw Error(dlerror());  // NOLINT(concurrency-mt-unsafe): glibc has one for each thread
  return library;
}

}  // namespace

const void* symbol_in_new_instance(const std::string& path, const char* symbol) {
  std::string image = read_file(path);
  make_unique_symbols_ordinary(image);
  const io::Descriptor copy(memfd_create("onnxray-library", MFD_CLOEXEC));
  // The loader knows a library by its name, so the descriptor in that name is never closed.
  const int kept = copy.is_open() && copy.write_all(image) ? fcntl(copy.get(), F_DUPFD_CLOEXEC, 0) : -1;
  if (kept < 0) throw io::system_failure(path, "copy the library into memory");
  return dlsym(open_library("/proc/self/fd/" + std::to_string(kept), RTLD_LOCAL), symbol);
}

void supply_symbol(const char* symbol, const std::string& file_name) {
  if (dlsym(RTLD_DEFAULT, symbol) == nullptr) open_library(file_name, RTLD_GLOBAL);
}

}  // namespace onnxray::platform
