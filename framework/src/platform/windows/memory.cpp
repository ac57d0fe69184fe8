#include <limits>

#include "onnxray/platform.h"
#include "platform/windows/system.h"

namespace onnxray::platform {

int64_t physical_memory() {
  static const int64_t bytes = [] {
    MEMORYSTATUSEX status = {};
    status.dwLength = sizeof status;
    return GlobalMemoryStatusEx(&status) != 0 ? static_cast<int64_t>(status.ullTotalPhys)
                                              : std::numeric_limits<int64_t>::max();
  }();
  return bytes;
}

std::shared_ptr<std::byte> zeroed_pages(int64_t bytes, PageSize /*size*/) {
  void* start = VirtualAlloc(nullptr, bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
  if (start == nullptr) return nullptr;
  return {static_cast<std::byte*>(start), [](std::byte* pages) { VirtualFree(pages, 0, MEM_RELEASE); }};
}

void supply_pages(std::byte* /*start*/, int64_t /*bytes*/) {}  // Windows has no such call

}  // namespace onnxray::platform
