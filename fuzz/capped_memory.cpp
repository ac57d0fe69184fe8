// In a fuzzer a request for much memory fails, as it would under a cap, and the product must cope with that.
// The sanitizer's own operator new would end the program instead of throwing.

#include <cstdlib>
#include <new>

// NOLINTBEGIN(bugprone-reserved-identifier, misc-new-delete-overloads, readability-identifier-naming): the sanitizer's
extern "C" __attribute__((visibility("default"))) const char* __asan_default_options() {
  return "allocator_may_return_null=1:max_allocation_size_mb=64:alloc_dealloc_mismatch=0";
}

void* operator new(size_t bytes) {
  void* block = std::malloc(bytes);
  if (block == nullptr) throw std::bad_alloc();
  return block;
}

void* operator new[](size_t bytes) { return operator new(bytes); }
// NOLINTEND(bugprone-reserved-identifier, misc-new-delete-overloads, readability-identifier-naming)
