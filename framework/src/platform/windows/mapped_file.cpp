#include "platform/mapped_file.h"

#include "platform/windows/system.h"

namespace onnxray::io {

void MappedFile::map(const Descriptor& file, size_t size) {
  using windows::handle_of;
  using windows::number_of;
  write_lock_.reset(number_of(ReOpenFile(handle_of(file), GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_DELETE, 0)));
  if (!write_lock_.is_open()) throw system_failure(path_, "open the file");
  const Descriptor section(
      number_of(CreateFileMappingW(handle_of(write_lock_), nullptr, PAGE_READONLY, 0, 0, nullptr)));
  const void* address = section.is_open() ? MapViewOfFile(handle_of(section), FILE_MAP_READ, 0, 0, size) : nullptr;
  if (address == nullptr) throw system_failure(path_, "map the file");
  bytes_ = {static_cast<const char*>(address), size};
}

MappedFile::~MappedFile() {
  if (is_mapped_) UnmapViewOfFile(bytes_.data());
}

void MappedFile::own() const {}  // the lock has seen to that

void MappedFile::fetch(std::string_view part) const {
  WIN32_MEMORY_RANGE_ENTRY range = {const_cast<char*>(part.data()), part.size()};
  if (is_mapped_) PrefetchVirtualMemory(GetCurrentProcess(), 1, &range, 0);
}

void MappedFile::evict(std::string_view part) const {
  // For pages that are not locked, this is the documented way out of the working set.
  if (is_mapped_) VirtualUnlock(const_cast<char*>(part.data()), part.size());
}

}  // namespace onnxray::io
