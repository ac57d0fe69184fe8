#include "heap.h"

#include <malloc.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <limits>

namespace onnxray::cli {

void prepare_heap_for([[maybe_unused]] const std::string& model_path) {
#if defined(__GLIBC__) && defined(MADV_HUGEPAGE)
  constexpr uintmax_t smallest_file = uintmax_t{128} << 10U;
  constexpr uintmax_t largest_file = uintmax_t{48} << 20U;
  constexpr uintmax_t heap_per_file_byte = 40;
  std::error_code unreadable;
  const uintmax_t file_bytes = std::filesystem::file_size(model_path, unreadable);
  rlimit address_space = {};
  if (unreadable || file_bytes < smallest_file || getrlimit(RLIMIT_AS, &address_space) != 0 ||
      address_space.rlim_cur != RLIM_INFINITY) {
    return;
  }
  // The block goes back to the top of the heap, untouched, and later allocations are cut from it.
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, std::numeric_limits<int>::max());
  const size_t bytes = std::min(file_bytes, largest_file) * heap_per_file_byte;
  void* block = std::malloc(bytes);
  if (block == nullptr) return;
  madvise(static_cast<char*>(block) - reinterpret_cast<uintptr_t>(block) % sysconf(_SC_PAGESIZE), bytes, MADV_HUGEPAGE);
  std::free(block);
#endif
}

}  // namespace onnxray::cli
