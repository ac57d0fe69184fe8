#include <doctest/doctest.h>

#include <atomic>
#include <thread>

#include "onnxray/backend.h"
#include "onnxray/source_kernel.h"
#include "onnxray/text.h"

using namespace onnxray;

namespace {

/// Any other failure is a fault.
bool lacks_device() {
  try {
    return Registry::standard().load_backend("opencl").devices().empty();
  } catch (const Error& error) {
    const std::string& cause = error.diagnostic().message;
    if (cause == "there is no OpenCL device" || cause.ends_with("is not installed")) return true;
    throw;
  }
}

}  // namespace

TEST_CASE("one OpenCL session serves several threads at many sizes") {
  if (lacks_device()) return;
  const Session session(Registry::standard(), parse_model("g (float[n] x) => (y) { y = Add(x, x) }"),
                        {.backend = "opencl"});
  std::atomic<int> wrong = 0;
  const auto work = [&](float number) {
    for (int64_t round = 0; round < 60; ++round) {
      const int64_t size = round * 37 % 20 * 11;
      const Outputs outputs = session.run({{"x", Tensor::of({size}, std::vector(size, number))}});
      if (outputs[0].tensor().to_vector<float>() != std::vector(size, 2 * number)) ++wrong;
    }
  };
  {
    const std::jthread first(work, 1);
    const std::jthread second(work, 2);
    const std::jthread third(work, 3);
  }
  CHECK(wrong == 0);
}

TEST_CASE("a host's kernel replaces a built-in one, and is not fused away") {
  if (lacks_device()) return;
  Registry registry = Registry::standard();
  Sizes group;
  registry.add_kernel({.backend = "opencl",
                       .domain = "",
                       .name = "Neg",
                       .source = "kernel void mark(global const T* x, global T* y, global const long* strides) {\n"
                                 "  y[get_global_id(0)] = x[get_global_id(0)] + strides[0];\n}",
                       .entry = "mark",
                       .launch = [&](const LaunchContext& node) {
                         return Launch{.global = {element_count(node.output_shape(0))},
                                       .arguments = {Launch::Input{0}, Launch::Output{0}, node.input_strides(0)},
                                       .local = group,
                                       .types = {{"T", node.input_type(0).element_type}}};
                       }});
  const auto run = [&] {
    const Session session(registry, parse_model("g (float[1,2] x) => (z) { y = Neg(x) z = Add(y, y) }"),
                          {.backend = "opencl"});
    return session.run({{"x", Tensor::of<float>({1, 2}, {1, 5})}})[0].tensor().to_vector<float>();
  };
  CHECK(run() == std::vector<float>{6, 14});
  group = {1 << 20};
  CHECK_THROWS_WITH_AS(run(), doctest::Contains("work-group"), Error);
}
