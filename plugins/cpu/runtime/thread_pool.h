#pragma once

#include <cstdint>
#include <string_view>

#include "cpu/simd/kernels.h"
#include "onnxray/execution/block_pool.h"

namespace onnxray::cpu {

inline int64_t blocks_of(int64_t count, int64_t size) { return (count + size - 1) / size; }
inline int64_t round_up(int64_t count, int64_t size) { return blocks_of(count, size) * size; }

/// What a step computes with: threads, inner loops and temporary memory.
class ThreadPool {
 public:
  /// With 0 threads, it has one for each core that the process may use.
  ThreadPool(int threads, const Kernels& kernels, const execution::BlockPool& memory);

  [[nodiscard]] int threads() const { return threads_; }
  [[nodiscard]] const Kernels& kernels() const { return *kernels_; }
  /// For work inside a share of `split`.
  [[nodiscard]] ThreadPool alone() const { return {1, *kernels_, *memory_}; }

  /// Calls `work(begin, end)` for a share of `count` items on each thread, or for all on this one if that is quicker.
  /// `cost` is about the number of elements that an item reads and writes. An exception is passed on.
  template <class Work> void split(int64_t count, int64_t cost, const Work& work) const {
    constexpr double worth_sharing = 32768;
    if (threads_ == 1 || count < 2 || static_cast<double>(count) * static_cast<double>(cost) < worth_sharing) {
      return work(int64_t{0}, count);
    }
    share(count, &work,
          [](const void* given, int64_t begin, int64_t end) { (*static_cast<const Work*>(given))(begin, end); });
  }

  /// Memory with any content, which is used again once it is let go.
  template <class T> [[nodiscard]] std::shared_ptr<T> scratch(int64_t count) const {
    const std::shared_ptr<std::byte> block = memory_->take(count * int64_t{sizeof(T)});
    return {block, reinterpret_cast<T*>(block.get())};
  }

 private:
  void share(int64_t count, const void* work, void (*call)(const void*, int64_t, int64_t)) const;

  int threads_;
  const Kernels* kernels_;
  const execution::BlockPool* memory_;
};

}  // namespace onnxray::cpu
