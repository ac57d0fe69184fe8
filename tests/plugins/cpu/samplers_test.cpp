#include <doctest/doctest.h>

#include <set>

#include "onnxray/registry.h"
#include "onnxray/session.h"
#include "onnxray/text.h"

using namespace onnxray;

TEST_CASE("a seeded sampler draws anew in each run, and alike in each session") {
  const Registry registry = Registry::standard();
  const Model model = parse_model(R"(<opset_import: ["" : 21]>
    main (float[n] x, float[1] w = {1}) => (y) { y = RandomUniform <seed = 3.0, shape = [8]> () })");
  for (const char* backend : {"reference", "cpu"}) {
    const auto draws = [&] {
      const Session session(registry, model.clone(), {.backend = backend});
      std::vector<std::vector<double>> drawn;
      for (const int64_t size : {1, 1, 2, 0}) {
        const Inputs inputs = {{"x", Tensor(ElementType::Float, {size})}};
        drawn.push_back(session.run(inputs)["y"].tensor().to_vector<double>());
      }
      const Inputs overriding = {{"x", Tensor(ElementType::Float, {1})}, {"w", Tensor(ElementType::Float, {1})}};
      drawn.push_back(session.run(overriding)["y"].tensor().to_vector<double>());
      return drawn;
    };
    const auto first = draws();
    CHECK(std::set(first.begin(), first.end()).size() == first.size());
    CHECK(first == draws());
  }
}
