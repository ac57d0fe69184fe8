#include "platform/mapped_file.h"

#include <sys/mman.h>
#include <unistd.h>

#include "platform/posix/private_copy.h"

namespace onnxray::io {
namespace {

/// A mapping starts on a page.
void advise(std::string_view part, int advice) {
  const size_t into_page = reinterpret_cast<uintptr_t>(part.data()) % sysconf(_SC_PAGESIZE);
  madvise(const_cast<char*>(part.data() - into_page), part.size() + into_page, advice);
}

}  // namespace

void MappedFile::map(const Descriptor& file, size_t size) {
  const void* address = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.get(), 0);
  if (address == MAP_FAILED) throw system_failure(path_, "map the file");
  bytes_ = {static_cast<const char*>(address), size};
  is_owned_ = false;
}

MappedFile::~MappedFile() {
  if (is_mapped_) munmap(const_cast<char*>(bytes_.data()), bytes_.size());
}

void MappedFile::own() const {
  const std::lock_guard lock(owning_);
  if (is_owned_) return;
  check();
  remap_to_private_copy(*this);
  is_owned_ = true;
}

void MappedFile::fetch([[maybe_unused]] std::string_view part) const {
#ifdef __linux__
  constexpr int populate_read = 22;  // by number, as the C library of a wheel is older than the name
  if (is_mapped_) advise(part, populate_read);
#endif
}

void MappedFile::evict(std::string_view part) const {
  if (is_mapped_) advise(part, MADV_DONTNEED);
}

}  // namespace onnxray::io
