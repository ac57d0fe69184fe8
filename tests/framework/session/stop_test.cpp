#include "onnxray/stop.h"

#include <doctest/doctest.h>

#include <thread>

#include "onnxray/results/memory_plan.h"
#include "onnxray/rewrite.h"
#include "onnxray/session.h"
#include "onnxray/text.h"

namespace onnxray {
namespace {

constexpr std::string_view looping_product = R"(g (float[n, 2] x, int64 turns) => (y) <float[2, 2] w = {0, 1, 1, 0}> {
  v = Transpose(w)
  p = MatMul(x, v)
  y = Loop (turns, , p) <body = b (int64 i, bool c, float[n, 2] a) => (c, z) { z = Neg(a) }>
})";

/// Stops `call` at its first check, then at its second, and so on until it ends by itself. Gives that count.
int stop_at_each_check(
    const std::function<void()>& call, const std::function<void()>& afterwards = [] {}) {
  for (int allowed = 0;; ++allowed) {
    int asked = 0;
    try {
      const StopScope scope([&] { return asked++ == allowed; });
      call();
    } catch (const Stopped&) {
      afterwards();
      continue;
    }
    CHECK_MESSAGE(asked <= allowed, "a stop was swallowed");
    return allowed;
  }
}

TEST_CASE("a session is whole wherever a run is stopped") {
  const Registry registry = Registry::standard();
  const Inputs inputs = {{"x", Tensor::of<float>({1, 2}, {1, 2})}, {"turns", Tensor::of<int64_t>({}, {3})}};
  for (const char* backend : {"reference", "cpu"}) {
    std::optional<Session> session;
    const auto open = [&] { session.emplace(registry, parse_model(looping_product), SessionOptions{backend}); };
    CHECK(stop_at_each_check(open) > 0);
    const auto run = [&] { CHECK(session->run(inputs)[0].tensor().to_vector<float>() == std::vector<float>{-2, -1}); };
    CHECK(stop_at_each_check(run, [&] { run(), open(); }) > 3);
  }
}

TEST_CASE("analyses and rewrites can be stopped") {
  const Registry registry = Registry::standard();
  const Model model = parse_model(looping_product);
  CHECK(stop_at_each_check([&] { Analyses(registry, model, {.dims = {{"n", {1, 1}}}}).get<MemoryPlan>(); }) > 3);
  CHECK(stop_at_each_check([&] {
          Model draft = model.clone();
          rewrite_model(registry, draft, default_rewrites(registry), {});
        }) > 3);
}

TEST_CASE("a stop holds for inner scopes, and for its own thread only") {
  const StopScope outer([is_first = true]() mutable { return std::exchange(is_first, false); });
  const StopScope inner([] { return false; });
  CHECK_THROWS_AS(check_stop(), Stopped);
  CHECK_THROWS_AS(check_stop(), Stopped);
  std::thread([] { CHECK_NOTHROW(check_stop()); }).join();
}

}  // namespace
}  // namespace onnxray
