#include "onnxray/stream.h"

#include <doctest/doctest.h>

#include "onnxray/execution/engine.h"
#include "onnxray/text.h"

using namespace onnxray;

namespace {

/// Appends `token` to both lines of a cache, and gives the element that `index` names in each.
Session cached_session(const char* backend = "cpu") {
  return {Registry::standard(),
          parse_model(R"(<opset_import: ["" : 21]>
    main (float[batch, past] cache, float[batch, n] token, int64 index) => (picked, float[batch, total] longer) {
      longer = Concat <axis = 1> (cache, token)
      picked = Gather <axis = 1> (longer, index)
    })"),
          {.backend = backend}};
}

Inputs token(float number, int64_t index = 0) {
  return {{"token", Tensor::of<float>({2, 1}, {number, -number})}, {"index", Tensor::of<int64_t>({}, {index})}};
}

std::vector<float> cache_of(const Stream& stream) { return stream.state().at("cache").tensor().to_vector<float>(); }

}  // namespace

TEST_CASE("a stream finds a cache, which starts empty and grows") {
  for (const char* backend : {"cpu", "reference"}) {
    const Session session = cached_session(backend);
    Stream stream(session);
    CHECK(stream.links() == StateLinks{{"cache", "longer"}});
    stream.run(token(1));
    const Outputs outputs = stream.run(token(2, 1));
    CHECK(outputs.size() == 1);
    CHECK(outputs["picked"].tensor().to_vector<float>() == std::vector<float>{2, -2});
    CHECK(cache_of(stream) == std::vector<float>{1, 2, -1, -2});
    stream.reset();
    stream.run(token(3));
    CHECK(cache_of(stream) == std::vector<float>{3, -3});
  }
}

TEST_CASE("a cache outgrows its room without loss") {
  const Session session = cached_session();
  Stream stream(session);
  constexpr int count = 1100;
  for (int number = 0; number < count; ++number) stream.run(token(static_cast<float>(number)));
  const std::vector<float> cache = cache_of(stream);
  for (int number = 0; number < count; ++number) REQUIRE((cache[number] == number && cache[count + number] == -number));
}

TEST_CASE("a call that fails leaves the state as it was") {
  const Session session = cached_session();
  Stream stream(session);
  stream.run(token(1));
  CHECK_THROWS_WITH(stream.run(token(2, 5)), doctest::Contains("Gather"));
  Inputs other_batch = token(2);
  other_batch["token"] = Tensor(ElementType::Float, {3, 1});
  CHECK_THROWS_WITH(stream.run(other_batch), doctest::Contains("batch"));
  stream.run(token(3));
  CHECK(cache_of(stream) == std::vector<float>{1, 3, -1, -3});
}

TEST_CASE("copies of a stream go on by themselves") {
  const Session session = cached_session();
  Stream first(session);
  first.run(token(1));
  Stream second = first;
  first.run(token(2));
  first.run(token(3));
  second.run(token(4));
  CHECK(cache_of(first) == std::vector<float>{1, 2, 3, -1, -2, -3});
  CHECK(cache_of(second) == std::vector<float>{1, 4, -1, -4});
}

TEST_CASE("a backend's step finds the past in place, call after call") {
  static std::vector<const float*> places;
  struct Appending : execution::Engine {
    execution::Step step_for(const Node& node) override {
      if (node.op_type() != "Concat") return {};
      const auto append = [](const execution::Call& call) {
        const execution::Slot& longer = call.output();
        places.push_back(longer.as());
        for (const int64_t line : {0, 1})
          longer.as()[line * longer.pitch + longer.shape[1] - 1] = call.input(1).as()[line];
      };
      return {.run = append, .caches = {{.input = 0, .axis = 1, .output = 0}}};
    }
  };
  Registry registry = Registry::standard();
  registry.backend("appending").load([](BackendContext& context) {
    return execution::load(context,
                           {.engine = [](const execution::Program&) { return std::make_unique<Appending>(); }});
  });
  const Session session(registry, cached_session().model().clone(), {.backend = "appending"});
  Inputs first = token(1);
  first["cache"] = Tensor::of({2, 2047}, std::vector<float>(4094, 9));
  Stream stream(session);
  stream.run(first);
  CHECK(stream.run(token(2, 2047))["picked"].tensor().to_vector<float>() == std::vector<float>{1, -1});
  CHECK(stream.run(token(3, 2046))["picked"].tensor().to_vector<float>() == std::vector<float>{9, 9});
  CHECK(places == std::vector(3, places[0]));
}

TEST_CASE("a stream keeps the state that it is told to") {
  const Session session(Registry::standard(), parse_model(R"(
    main (float[n] x, float[n] sum, float[?] last, int64[n] count) => (float[n] y, float[n] next, float[?] same) {
      next = Add(sum, x) y = Neg(next) same = Identity(last)
    })"));
  Inputs inputs = {{"x", Tensor::of<float>({2}, {1, 2})}, {"count", Tensor(ElementType::Int64, {2})}};
  Stream stream(session, {{"sum", "next"}, {"last", "same"}});
  CHECK_THROWS_WITH(stream.run(inputs), doctest::Contains("input \"last\": the model takes float[?], which leaves"));
  Inputs first = inputs;
  first["last"] = Tensor::of<float>({1}, {7});
  stream.run(first);
  first["last"].tensor().reshaped({1}).assign(std::vector<float>{8});
  CHECK(stream.run(inputs)["y"].tensor().to_vector<float>() == std::vector<float>{-2, -4});
  CHECK(stream.state().at("last").tensor().item<float>() == 7);

  CHECK_THROWS_WITH(Stream{session}, doctest::Contains("no cache"));
  CHECK_THROWS_WITH(Stream(session, {{"sum", "nxt"}}), doctest::Contains("did you mean \"next\""));
  CHECK_THROWS_WITH(Stream(session, {{"count", "next"}}), doctest::Contains("it takes int64[n]"));
}

TEST_CASE("a session computes only the values that are wanted") {
  const Model model = parse_model(R"(
    main (float[n] x) => (y, z) { a = Neg(x) y = Abs(a) z = vendor.Unknown(a) })");
  const Session session(Registry::standard(), model.clone(), {.outputs = {"a", "y"}});
  const Outputs outputs = session.run({{"x", Tensor::of<float>({1}, {3})}});
  REQUIRE(outputs.size() == 2);
  CHECK(outputs[0].tensor().item<float>() == -3);
  CHECK(outputs["y"].tensor().item<float>() == 3);
  CHECK(Session::check(Registry::standard(), model, {.outputs = {"y"}}).refusals.empty());
  CHECK_THROWS_WITH(Session(Registry::standard(), model.clone(), {.outputs = {"w"}}),
                    doctest::Contains("no value \"w\""));
}
