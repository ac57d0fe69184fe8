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

}  // namespace onnxray::platform
