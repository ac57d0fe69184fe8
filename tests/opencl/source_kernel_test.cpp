#include "onnxray/source_kernel.h"

#include <doctest/doctest.h>

#include <array>

#include "onnxray/text.h"
#include "support/gpu_backends.h"

using namespace onnxray;

TEST_CASE("a host's kernel replaces a built-in one, and is not fused away") {
  if (!has_device("opencl")) return;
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

TEST_CASE("a host's kernel may read vectors, wherever the input lies") {
  if (!has_device("opencl")) return;
  Registry registry = Registry::standard();
  registry.add_kernel({.backend = "opencl",
                       .domain = "",
                       .name = "Neg",
                       .source = "kernel void negate(global const float4* x, global float4* y) {\n"
                                 "  volatile size_t address = (size_t)x;\n"
                                 "  if (address % sizeof(float4) == 0) *y = -*x;\n}",
                       .entry = "negate",
                       .launch = [](const LaunchContext&) {
                         return Launch{.global = {1}, .arguments = {Launch::Input{0}, Launch::Output{0}}};
                       }});
  const Session session(registry, parse_model("g (float[4] x) => (y) { y = Neg(x) }"), {.backend = "opencl"});
  alignas(16) const std::array<float, 5> numbers = {0, 1, 2, 3, 4};
  const Tensor x = Tensor::borrow(ElementType::Float, {4}, &numbers[1]);
  CHECK(session.run({{"x", x}})[0].tensor().to_vector<float>() == std::vector<float>{-1, -2, -3, -4});
}
