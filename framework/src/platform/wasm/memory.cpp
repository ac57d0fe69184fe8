#include <cstdlib>
#include <cstring>
#include <limits>

#include "onnxray/platform.h"

namespace onnxray::platform {

/// The memory can grow to twice this, but no one object can.
int64_t physical_memory() { return std::numeric_limits<ptrdiff_t>::max(); }

std::shared_ptr<std::byte> zeroed_pages(int64_t bytes, PageSize /*size*/) {
  constexpr size_t page = 4096;
  void* start = nullptr;
  if (bytes > physical_memory() || posix_memalign(&start, page, static_cast<size_t>(bytes)) != 0) return nullptr;
  return {static_cast<std::byte*>(std::memset(start, 0, static_cast<size_t>(bytes))), std::free};
}

void supply_pages(std::byte* /*start*/, int64_t /*bytes*/) {}

}  // namespace onnxray::platform
