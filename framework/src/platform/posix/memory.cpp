#include <sys/mman.h>
#include <unistd.h>

#include <limits>

#include "onnxray/platform.h"

namespace onnxray::platform {

int64_t physical_memory() {
  static const int64_t bytes = int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE);
  return bytes > 1 ? bytes : std::numeric_limits<int64_t>::max();
}

std::shared_ptr<std::byte> zeroed_pages(int64_t bytes, [[maybe_unused]] PageSize size) {
  void* start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) return nullptr;
#ifdef MADV_HUGEPAGE
  if (size == PageSize::Huge) madvise(start, bytes, MADV_HUGEPAGE);
#endif
  return {static_cast<std::byte*>(start), [bytes](std::byte* pages) { munmap(pages, bytes); }};
}

void supply_pages([[maybe_unused]] std::byte* start, [[maybe_unused]] int64_t bytes) {
#ifdef __linux__
  constexpr int populate_write = 23;  // by number, as the C library of a wheel is older than the name
  const auto into_page = static_cast<int64_t>(reinterpret_cast<uintptr_t>(start) % sysconf(_SC_PAGESIZE));
  madvise(start - into_page, bytes + into_page, populate_write);
#endif
}

}  // namespace onnxray::platform
