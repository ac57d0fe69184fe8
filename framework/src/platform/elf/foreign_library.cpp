// Loading libraries that were made for another host.

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "onnxray/files.h"
#include "onnxray/platform.h"
#include "platform/file.h"
#include "platform/posix/open_library.h"

namespace onnxray::platform {
namespace {

template <class Record> Record record_at(const std::string& image, size_t offset) {
  if (offset > image.size() || image.size() - offset < sizeof(Record)) throw Error("the library is damaged");
  Record record;
  std::memcpy(&record, image.data() + offset, sizeof record);
  return record;
}

/// Calls `edit` with each entry of the table of dynamic symbols, and its name.
template <class Edit> void edit_symbols(std::string& image, const Edit& edit) {
  const auto header = record_at<ElfW(Ehdr)>(image, 0);
  const auto section_at = [&](size_t i) {
    return record_at<ElfW(Shdr)>(image, header.e_shoff + i * header.e_shentsize);
  };
  for (size_t i = 0; i < header.e_shnum; ++i) {
    const auto table = section_at(i);
    if (table.sh_type != SHT_DYNSYM) continue;
    const size_t names = section_at(table.sh_link).sh_offset;
    for (size_t at = table.sh_offset; at - table.sh_offset < table.sh_size; at += sizeof(ElfW(Sym))) {
      auto entry = record_at<ElfW(Sym)>(image, at);
      edit(entry, std::string_view(image.c_str() + std::min(names + entry.st_name, image.size())));
      std::memcpy(image.data() + at, &entry, sizeof entry);
    }
  }
}

}  // namespace

const void* symbol_in_new_instance(const std::string& path, const char* symbol, std::string_view imported,
                                   const void* substitute) {
  std::string image = read_file(path);
  edit_symbols(image, [&](ElfW(Sym) & entry, std::string_view name) {
    // g++ marks the static variables of inline functions and templates as unique: a process has one of each name.
    if (ELF32_ST_BIND(entry.st_info) == STB_GNU_UNIQUE)
      entry.st_info = ELF32_ST_INFO(STB_WEAK, ELF32_ST_TYPE(entry.st_info));
    if (entry.st_shndx != SHN_UNDEF || name.empty() || name != imported) return;
    entry.st_info = ELF32_ST_INFO(STB_LOCAL, ELF32_ST_TYPE(entry.st_info));
    entry.st_shndx = SHN_ABS;
    entry.st_value = reinterpret_cast<uintptr_t>(substitute);
  });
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
