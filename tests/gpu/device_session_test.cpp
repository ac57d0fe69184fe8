#include <doctest/doctest.h>

#include <array>
#include <atomic>
#include <thread>

#include "onnxray/backend.h"
#include "onnxray/stream.h"
#include "onnxray/text.h"
#include "support/gpu_backends.h"

using namespace onnxray;

namespace {

/// The test case is run once for each.
std::string each_backend() {
  std::string name;
  SUBCASE("opencl") { name = "opencl"; }
  SUBCASE("webgpu") { name = "webgpu"; }
  return name;
}

Model cache_model() {
  return parse_model(R"(g (float[2,n] x, float[2,past] cache, float[2,1] gain) => (y, present, same) {
    scaled = Mul(x, gain)  present = Concat <axis = 1> (cache, scaled)  y = Neg(present)  same = Identity(gain) })");
}

Session cache_session(const std::string& backend, ElementType precision = ElementType::Float) {
  return {Registry::standard(), cache_model(), {.backend = backend, .precision = precision}};
}

const StateLinks cache_links = {{"cache", "present"}, {"gain", "same"}};

Inputs token(float number) { return {{"x", Tensor::of<float>({2, 1}, {number, -number})}}; }

Inputs prompt() {
  Inputs inputs = token(1);
  inputs.emplace("gain", Tensor::of<float>({2, 1}, {2, 3}));
  return inputs;
}

std::vector<float> floats_of(const Datum& datum) { return datum.tensor().to_vector<float>(); }

struct ForeignMemory final : DeviceMemory {
  [[nodiscard]] const void* on_host() const override { return elements.data(); }

  std::array<float, 2> elements = {5, 7};
};

}  // namespace

TEST_CASE("one session serves several threads at many sizes") {
  const std::string backend = each_backend();
  if (!has_device(backend)) return;
  const Session session(Registry::standard(), parse_model("g (float[n] x) => (y) { y = Add(x, x) }"),
                        {.backend = backend});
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

TEST_CASE("a stream on the device, and a copy of it on another thread, agree with the reference") {
  const std::string backend = each_backend();
  if (!has_device(backend)) return;
  const Session reference = cache_session("reference");
  for (const ElementType precision : {ElementType::Float, ElementType::Float16}) {
    const Session session = cache_session(backend, precision);
    Stream expected(reference, cache_links);
    Stream stream(session, cache_links);
    CHECK(floats_of(stream.run(prompt())[0]) == floats_of(expected.run(prompt())[0]));
    Stream fork = stream;
    Stream expected_fork = expected;
    for (int call = 2; call < 6; ++call) {
      const auto number = static_cast<float>(call);
      std::vector<float> forked;
      std::jthread other([&] { forked = floats_of(fork.run(token(10 * number))[0]); });
      CHECK(floats_of(stream.run(token(number))[0]) == floats_of(expected.run(token(number))[0]));
      other.join();
      CHECK(forked == floats_of(expected_fork.run(token(10 * number))[0]));
    }
    for (const auto& [name, state] : expected.state()) CHECK(floats_of(stream.state().at(name)) == floats_of(state));
  }
}

TEST_CASE("state stays on the device, and outlives its session") {
  const std::string backend = each_backend();
  if (!has_device(backend)) return;
  const Tensor x = Tensor::of<float>({2, 1}, {1, 2});
  std::vector<Datum> second;
  {
    Registry registry = Registry::standard();
    const Backend& loaded = registry.load_backend(backend);
    const Model model = cache_model();
    SessionOptions options{.backend = backend};
    for (const OptionSpec& option : loaded.options) options.backend_options[option.name] = option.fallback;
    BackendContext context(registry, model, options, false);
    const std::unique_ptr<Executable> executable = loaded.load(context);
    const std::array<KeptValue, 2> kept = {{{1, 1}, {2, 2}}};
    const std::vector<Datum> first = executable->run_keeping(std::vector<Datum>{x, x, x}, nullptr, kept);
    second = executable->run_keeping(std::vector<Datum>{x, first[1], first[2]}, nullptr, kept);
    CHECK(second[0].tensor().device() == nullptr);
    CHECK(second[1].tensor().device() != nullptr);
    CHECK(second[2].tensor().device() == first[2].tensor().device());
    CHECK(floats_of(first[1]) == std::vector<float>{1, 1, 2, 4});
  }
  const Outputs third = cache_session(backend).run({{"x", x}, {"cache", second[1]}, {"gain", second[2]}});
  CHECK(floats_of(third[1]) == std::vector<float>{1, 1, 1, 1, 2, 4, 4, 4});
}

TEST_CASE("an input may lie in another device's memory") {
  const std::string backend = each_backend();
  if (!has_device(backend)) return;
  const Session session(Registry::standard(), parse_model("g (float[2] x) => (y) { y = Add(x, x) }"),
                        {.backend = backend});
  const Tensor x = Tensor::on_device(ElementType::Float, {2}, std::make_shared<ForeignMemory>());
  CHECK(floats_of(session.run({{"x", x}})[0]) == std::vector<float>{10, 14});
}
