// Allocators. All memory is the host's.

#include <cstdlib>

#include "entries.h"

namespace onnxray::ort {
namespace {

const OrtMemoryInfo* host_memory() {
  static const OrtMemoryInfo info;
  return &info;
}

void* allocate(OrtAllocator* /*self*/, size_t bytes) {
  constexpr size_t alignment = 64;
  const size_t blocks = bytes / alignment + 1;
  return blocks <= SIZE_MAX / alignment ? std::aligned_alloc(alignment, blocks * alignment) : nullptr;
}

OrtAllocator* host_allocator() {
  static OrtAllocator allocator = [] {
    OrtAllocator made{};
    made.version = 18;  // the last one that has no further members
    made.Alloc = made.Reserve = allocate;
    made.Free = [](OrtAllocator*, void* memory) { std::free(memory); };
    made.Info = [](const OrtAllocator*) { return host_memory(); };
    return made;
  }();
  return &allocator;
}

OrtAllocator* allocator_for(const OrtMemoryInfo* info) {
  if (info->name != host_memory()->name) throw InvalidArgument{"there is no memory " + in_quotes(info->name)};
  return host_allocator();
}

void* allocate_from(OrtAllocator* allocator, size_t bytes) {
  void* memory = allocator->Alloc(allocator, bytes);
  if (memory == nullptr && bytes > 0) throw Error("out of memory");
  return memory;
}

}  // namespace

void define_memory_entries(OrtApi& api) {
  define(api.CreateMemoryInfo, [](const char* name, OrtAllocatorType allocator, int id, OrtMemType memory, auto** out) {
    *out = new OrtMemoryInfo{name, allocator, id, memory};
  });
  define(api.CreateCpuMemoryInfo, [](OrtAllocatorType allocator, OrtMemType memory, auto** out) {
    *out = new OrtMemoryInfo{.allocator = allocator, .memory = memory};
  });
  define_release(api.ReleaseMemoryInfo);
  define(api.CompareMemoryInfo, [](auto* a, auto* b, int* out) { *out = *a == *b ? 0 : -1; });
  define(api.MemoryInfoGetName, [](auto* info, const char** out) { *out = info->name.c_str(); });
  define(api.MemoryInfoGetId, [](auto* info, int* out) { *out = info->id; });
  define(api.MemoryInfoGetMemType, [](auto* info, auto* out) { *out = info->memory; });
  define(api.MemoryInfoGetType, [](auto* info, auto* out) { *out = info->allocator; });
  api.MemoryInfoGetDeviceType = [](const OrtMemoryInfo*, OrtMemoryInfoDeviceType* out) {
    *out = OrtMemoryInfoDeviceType_CPU;
  };
  define(api.GetTensorMemoryInfo, [](auto*, auto** out) { *out = host_memory(); });

  define(api.GetAllocatorWithDefaultOptions, [](auto** out) { *out = host_allocator(); });
  define(api.KernelInfoGetAllocator, [](auto*, OrtMemType, auto** out) { *out = host_allocator(); });
  define(api.KernelContext_GetAllocator, [](auto*, auto* info, auto** out) { *out = allocator_for(info); });
  define(api.KernelContext_GetScratchBuffer,
         [](auto*, auto* info, size_t bytes, void** out) { *out = allocate_from(allocator_for(info), bytes); });
  define(api.AllocatorAlloc, [](auto* allocator, size_t bytes, void** out) { *out = allocate_from(allocator, bytes); });
  define(api.AllocatorFree, [](auto* allocator, void* memory) { allocator->Free(allocator, memory); });
  define(api.AllocatorGetInfo, [](auto* allocator, auto** out) { *out = allocator->Info(allocator); });
}

}  // namespace onnxray::ort
