// many_runs RUNS [BACKEND]: one session runs at changing sizes from four threads. Each result must be right, and the
// memory in use must not grow once the session has warmed up.

#include <fmt/core.h>
#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <fstream>
#include <random>
#include <thread>

#include "onnxray/session.h"

namespace {

using namespace onnxray;

constexpr int64_t width = 4;
constexpr int thread_count = 4;
constexpr int round_count = 5;

/// Y is Relu(X * W) appended to Past, flattened. W swaps the ends of each row and doubles it.
Model cached_layer() {
  Model model;
  Graph& graph = model.graph();
  graph.add_input("X", Type::tensor(ElementType::Float, Shape{Dim::symbol("seq"), width}));
  graph.add_input("Past", Type::tensor(ElementType::Float, Shape{Dim::symbol("past"), width}));
  graph.add_initializer("W", Tensor::of<float>({width, width}, {0, 0, 0, 2, 0, 0, 2, 0, 0, 2, 0, 0, 2, 0, 0, 0}));
  graph.add_initializer("first", Tensor::of<int64_t>({1}, {0}));
  graph.add_node("MatMul", {"X", "W"}, {"product"});
  graph.add_node("Relu", {"product"}, {"active"});
  graph.add_node("Concat", {"Past", "active"}, {"present"}, {{"axis", 0}});
  graph.add_node("Size", {"present"}, {"count"});
  graph.add_node("Unsqueeze", {"count", "first"}, {"flat"});
  graph.add_node("Reshape", {"present", "flat"}, {"Y"});
  graph.add_output("Y");
  return model;
}

bool runs_rightly(const Session& session, std::minstd_rand& random) {
  const auto rows = [&](int64_t count) {
    Tensor tensor(ElementType::Float, {count, width});
    for (float& number : tensor.mutable_data<float>()) number = static_cast<float>(random() % 201) - 100;
    return tensor;
  };
  const Tensor x = rows(1 + static_cast<int64_t>(random() % 40));
  const Tensor past = rows(static_cast<int64_t>(random() % 200));
  std::vector<float> expected = past.to_vector<float>();
  for (int64_t i = 0; i < x.size(); ++i) expected.push_back(std::max(0.0F, 2 * x.data<float>()[i ^ (width - 1)]));
  try {
    return std::ranges::equal(session.run({{"X", x}, {"Past", past}})["Y"].tensor().data<float>(), expected);
  } catch (const Error& error) {
    fmt::print(stderr, "{}\n", error.what());
    return false;
  }
}

size_t resident_kib() {
  size_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages * sysconf(_SC_PAGESIZE) / 1024;
}

size_t heap_kib() {
  const struct mallinfo2 heap = mallinfo2();
  return (heap.uordblks + heap.hblkhd) / 1024;
}

}  // namespace

int main(int argc, char** argv) {
  const int64_t runs = argc > 1 ? std::atoll(argv[1]) : 100'000;
  const Session session(Registry::standard(), cached_layer(), {.backend = argc > 2 ? argv[2] : "cpu"});
  std::atomic<int64_t> done = 0;
  std::atomic<int64_t> wrong = 0;
  size_t warm_heap = 0;
  for (int round = 1; round <= round_count; ++round) {
    {
      std::vector<std::jthread> threads(thread_count);
      for (int seed = round * thread_count; std::jthread & thread : threads) {
        thread = std::jthread([&, random = std::minstd_rand(seed++)]() mutable {
          for (int64_t run = 0; run < runs / round_count / thread_count; ++run, ++done) {
            if (!runs_rightly(session, random)) ++wrong;
          }
        });
      }
    }
    if (round <= 2) warm_heap = std::max(warm_heap, heap_kib());
    fmt::print("{}: {} runs, {} wrong, heap {} KiB, resident {} KiB\n", session.backend(), done.load(), wrong.load(),
               heap_kib(), resident_kib());
  }
  const bool is_flat = heap_kib() <= warm_heap + warm_heap / 10;
  if (!is_flat) fmt::print(stderr, "the heap grew from {} KiB\n", warm_heap);
  return done > 0 && wrong == 0 && is_flat ? 0 : 1;
}
