#include "cpu/runtime/thread_pool.h"

#include <algorithm>
#include <atomic>
#include <exception>

#include "onnxray/platform.h"

#ifdef _OPENMP
// Declared here, as the header belongs to one compiler and tools of another read this file too.
extern "C" {
int omp_get_max_threads() noexcept;
int omp_get_num_threads() noexcept;
int omp_get_thread_num() noexcept;
}
#endif

namespace onnxray::cpu {
namespace {

#ifdef _OPENMP
/// OpenMP's threads do not survive a fork, and a child that waited for them would hang.
bool has_lost_threads() {
  static std::atomic<bool> is_child = false;
  [[maybe_unused]] static const bool is_watching = (platform::after_fork([] { is_child = true; }), true);
  return is_child;
}

int usable_threads(int wanted) {
  constexpr int most = 256;
  return std::min(wanted == 0 ? omp_get_max_threads() : wanted, most);
}
#else
int usable_threads(int /*wanted*/) { return 1; }
#endif

}  // namespace

ThreadPool::ThreadPool(int threads, const Kernels& kernels, const execution::BlockPool& memory)
    : threads_(usable_threads(threads)), kernels_(&kernels), memory_(&memory) {}

void ThreadPool::share(int64_t count, const void* work, void (*call)(const void*, int64_t, int64_t)) const {
#ifdef _OPENMP
  if (has_lost_threads()) return call(work, 0, count);
  std::exception_ptr failure;
#pragma omp parallel num_threads(threads_)
  {
    const int64_t begin = count * omp_get_thread_num() / omp_get_num_threads();
    const int64_t end = count * (omp_get_thread_num() + 1) / omp_get_num_threads();
    try {
      if (begin < end) call(work, begin, end);
    } catch (...) {
#pragma omp critical(onnxray_failure)
      failure = std::current_exception();
    }
  }
  if (failure) std::rethrow_exception(failure);
#else
  call(work, 0, count);
#endif
}

}  // namespace onnxray::cpu
