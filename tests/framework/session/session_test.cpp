#include "onnxray/session.h"

#include <doctest/doctest.h>

#include <atomic>
#include <numeric>
#include <thread>

#include "onnxray/backend.h"
#include "onnxray/results/memory_plan.h"
#include "onnxray/source_kernel.h"
#include "onnxray/text.h"

namespace onnxray {
namespace {

using doctest::Contains;
using Floats = std::vector<float>;

const Registry& session_registry() {
  static const Registry registry = Registry::standard();
  return registry;
}

Session reference_session(std::string_view text, AnalysisSettings analysis = {}) {
  return {session_registry(), parse_model(text), {.backend = "reference", .analysis = std::move(analysis)}};
}

Tensor counting(Sizes shape) {
  Floats numbers(element_count(shape));
  std::iota(numbers.begin(), numbers.end(), 0.0F);
  return Tensor::of(std::move(shape), numbers);
}

Floats floats_of(const Datum& datum) { return datum.tensor().to_vector<float>(); }

std::string refusal_of(const Session& session, const Inputs& inputs) {
  try {
    static_cast<void>(session.run(inputs));
  } catch (const Error& error) {
    return error.what();
  }
  return "it ran";
}

/// Notes which nodes ran, and where their outputs were.
struct RunRecord final : RunObserver {
  void start(const Node& node) override { operators.push_back(node.op_type()); }
  [[nodiscard]] bool wants(const Value& /*value*/) const override { return true; }
  void computed(const Value& value, const Datum& datum) override {
    places[value.name()] = datum.tensor().bytes().data();
  }

  std::vector<std::string> operators;
  std::map<std::string, const std::byte*> places;
};

// Y = [-2x, x] for each row x, with shape arithmetic, a view, a constant, and nodes that run in place.
constexpr std::string_view session_model = R"(
  main (float[n, 2, m] X) => (Y) <int64[1] rest = {-1}, float one = {1}> {
    two = Add(one, one)
    rows = Shape <end = 1> (X)
    target = Concat <axis = 0> (rows, rest)
    a = Mul(X, two)
    b = Neg(a)
    c = Reshape(b, target)
    d = Flatten(X)
    Y = Concat <axis = 1> (c, d)
  })";

Floats doubling_of(int64_t n, int64_t m) {
  Floats expected;
  for (int64_t row = 0; row < n; ++row) {
    for (const float factor : {-2.0F, 1.0F}) {
      for (int64_t i = 0; i < 2 * m; ++i) expected.push_back(factor * static_cast<float>(row * 2 * m + i));
    }
  }
  return expected;
}

TEST_CASE("a session runs from bytes, over the caller's memory, which it leaves as it is") {
  const Session session = Session::from_bytes(parse_model("main (float[n] X) => (Y) { Y = Relu(X) }").to_bytes());
  const Floats mine = {-1, 2};
  const Outputs outputs = session.run({{"X", Tensor::borrow<float>({2}, mine)}});
  CHECK(floats_of(outputs["Y"]) == Floats{0, 2});
  CHECK(floats_of(outputs[0]) == Floats{0, 2});
  CHECK(mine == Floats{-1, 2});
  CHECK_THROWS_WITH(static_cast<void>(outputs["y"]), Contains("did you mean \"Y\""));
}

TEST_CASE("a session takes other sizes on each call, empty ones too") {
  const Session session = reference_session(session_model);
  for (const auto& [n, m] : std::vector<std::pair<int, int>>{{1, 1}, {3, 5}, {2, 0}, {1, 1}, {40, 9}, {2, 1}}) {
    const Outputs outputs = session.run({{"X", counting({n, 2, m})}});
    CHECK(outputs["Y"].tensor().shape() == Sizes{n, int64_t{4} * m});
    CHECK(floats_of(outputs["Y"]) == doubling_of(n, m));
  }
}

TEST_CASE("an empty input is not simplified as if it had a row") {
  const Session session = reference_session(R"(
    main (float[n] X) => (Y) <int64[1] zero = {0}, int64[1] one = {1}> { first = Slice(X, zero, one)  Y = Shape(first) })");
  CHECK(floats_of(session.run({{"X", counting({4})}})["Y"]) == Floats{1});
  CHECK(floats_of(session.run({{"X", counting({0})}})["Y"]) == Floats{0});
}

TEST_CASE("constants and shape arithmetic are not run as nodes") {
  RunRecord record;
  static_cast<void>(reference_session(session_model).run({{"X", counting({3, 2, 5})}}, &record));
  std::sort(record.operators.begin(), record.operators.end());
  CHECK(record.operators == std::vector<std::string>{"Concat", "Flatten", "Mul", "Neg", "Reshape"});
}

TEST_CASE("tensors lie where the memory plan has them, in the same memory on each run") {
  const Session session = reference_session(R"(
    main (float[64, 64] X) => (Y) { a = Transpose(X)  b = Relu(a)  c = MatMul(b, b)  d = Flatten(c)  e = Transpose(d)  Y = Add(e, d) })");
  Analyses analyses(session_registry(), session.model());
  const auto& plan = analyses.get<MemoryPlan>();
  const Inputs inputs = {{"X", counting({64, 64})}};
  RunRecord first;
  RunRecord second;
  const std::byte* result = session.run(inputs, &first)["Y"].tensor().bytes().data();
  const Tensor obstacle(ElementType::Float, {64, 64});  // would take the memory, had the session freed it
  CHECK(session.run(inputs, &second)["Y"].tensor().bytes().data() == result);
  CHECK(first.places == second.places);

  const auto offset = [&](const std::string& name) { return plan[*session.model().graph().find(name)].offset; };
  CHECK(first.places.extract("Y").mapped() == result);  // an output is written where the caller gets it
  REQUIRE(first.places.size() == 5);
  for (const auto& [name, place] : first.places) CHECK(place - first.places["a"] == offset(name) - offset("a"));
  CHECK(first.places["b"] == first.places["a"]);
}

TEST_CASE("a narrower tensor that is written in place frees the rest of the buffer") {
  const Session session = reference_session(R"(
    main (float[n, 8] X) => (Y) { a = Neg(X)  b = Cast <to = 3> (a)  c = Cast <to = 1> (b)  Y = Abs(c) })");
  for (const int64_t n : {8, 16}) {
    RunRecord record;
    const Outputs outputs = session.run({{"X", counting({n, 8})}}, &record);
    CHECK(floats_of(outputs["Y"]).back() == 8 * n - 1);
    CHECK(record.places["b"] == record.places["a"]);
    const std::ptrdiff_t gap = record.places["c"] - record.places["b"];
    CHECK((gap == 8 * n || gap == -32 * n));
  }
}

TEST_CASE("outputs outlive later runs and the session, and share nothing with inputs") {
  Tensor input = counting({2});
  Outputs kept;
  {
    const Session session = reference_session("main (float[2] X) => (Y, Z) { Y = Neg(X)  Z = Identity(X) }");
    kept = session.run({{"X", input}});
    static_cast<void>(session.run({{"X", Tensor::of<float>({2}, {7, 8})}}));
  }
  input.mutable_data<float>()[1] = 9;
  CHECK(floats_of(kept["Y"]) == Floats{0, -1});
  CHECK(floats_of(kept["Z"]) == Floats{0, 1});
}

TEST_CASE("a tensor in a sequence, or out of a branch, survives the reuse of its buffer") {
  const Session session = reference_session(R"(
    main (float[2] X, bool c) => (S, B, Y) {
      a = Neg(X)
      S = SequenceConstruct(a)
      B = If <then_branch = t () => (u) { u = Identity(a) }, else_branch = e () => (v) { v = Identity(X) }> (c)
      b = Add(a, B)
      Y = Add(b, b)
    })");
  const Outputs outputs = session.run({{"X", Tensor::of<float>({2}, {1, 2})}, {"c", Tensor::of<bool>({}, {true})}});
  CHECK(floats_of(outputs["S"].items().at(0)) == Floats{-1, -2});
  CHECK(floats_of(outputs["B"]) == Floats{-1, -2});
  CHECK(floats_of(outputs["Y"]) == Floats{-4, -8});
}

TEST_CASE("a loop that never runs gives an empty output of the right shape") {
  const Session session = reference_session(R"(
    main (float[3] X, int64 count) => (Y) {
      Y = Loop <body = b (int64 i, bool go) => (bool on, row) { on = Identity(go)  row = Neg(X) }> (count, )
    })");
  for (const int64_t count : {0, 2}) {
    const Outputs outputs = session.run({{"X", counting({3})}, {"count", Tensor::of<int64_t>({}, {count})}});
    CHECK(outputs["Y"].tensor().shape() == Sizes{count, 3});
  }
}

TEST_CASE("an input's default holds unless it is given") {
  const Session session =
      reference_session("main (float[6] X, int64[2] to = {2, 3}) => (Y) { a = Neg(X)  Y = Reshape(a, to) }");
  const Inputs given = {{"X", counting({6})}, {"to", Tensor::of<int64_t>({2}, {6, 1})}};
  CHECK(session.run({{"X", counting({6})}})["Y"].tensor().shape() == Sizes{2, 3});
  CHECK(session.run(given)["Y"].tensor().shape() == Sizes{6, 1});
  CHECK(session.run({{"X", counting({6})}})["Y"].tensor().shape() == Sizes{2, 3});
}

TEST_CASE("an input of unknown rank takes any") {
  const Session session = reference_session("main (float[] X) => (Y) { a = Neg(X)  Y = Shape(a) }");
  CHECK(floats_of(session.run({{"X", counting({2, 3})}})["Y"]) == Floats{2, 3});
  CHECK(floats_of(session.run({{"X", counting({4})}})["Y"]) == Floats{4});
}

TEST_CASE("threads share a session at changing sizes") {
  const Session session = reference_session(session_model);
  std::atomic<int> right = 0;
  {
    std::vector<std::jthread> threads;
    for (int64_t n = 1; n <= 4; ++n) {
      threads.emplace_back([&, n] {
        for (int64_t run = 0; run < 40; ++run) {
          right += floats_of(session.run({{"X", counting({n, 2, run % 7})}})["Y"]) == doubling_of(n, run % 7) ? 1 : 0;
        }
      });
    }
  }
  CHECK(right == 160);
}

TEST_CASE("wrong inputs are refused by name") {
  const Session session = reference_session(
      "main (float[n, 2] left, float[n, 2] right) => (Y) { Y = Add(left, right) }", {.dims = {{"n", {1, 8}}}});
  const auto refusal = [&](const Datum& right) {
    return refusal_of(session, {{"left", counting({3, 2})}, {"right", right}});
  };
  CHECK(refusal({}) == "input \"right\": it is missing; the model takes float[n, 2]");
  CHECK(refusal(counting({6})) == "input \"right\": the model takes float[n, 2], but got float[6]");
  CHECK(refusal(counting({3, 3})) == "input \"right\": the model takes float[n, 2], but got float[3, 3]");
  CHECK(refusal(Tensor(ElementType::Int64, {3, 2})) ==
        "input \"right\": the model takes float[n, 2], but got int64[3, 2]");
  CHECK(refusal(Datum::sequence({})) == "input \"right\": the model takes float[n, 2], but got a sequence");
  CHECK(refusal(counting({2, 2})).starts_with("input \"right\": axis 0 makes \"n\" 2, but input \"left\" makes it 3"));
  CHECK(refusal_of(session, {{"rigth", counting({3, 2})}}) ==
        "the model has no input \"rigth\"; did you mean \"right\"?");
  CHECK(refusal_of(session, {{"left", counting({9, 2})}, {"right", counting({9, 2})}}) ==
        "input \"left\": axis 0 makes \"n\" 9, but it was stated to be at most 8");
}

TEST_CASE("a broken requirement or a bad index names the node, and the session runs on") {
  const Session session = reference_session(R"(
    main (float[n] X, int64[1] at) => (Y) <int64[2] pairs = {-1, 2}> { [fold] a = Reshape(X, pairs)  [pick] Y = Gather(a, at) })");
  const auto inputs = [](int64_t n, int64_t at) {
    return Inputs{{"X", counting({n})}, {"at", Tensor::of<int64_t>({1}, {at})}};
  };
  for (const char* part : {"\"fold\"", "n % 2 == 0", "n is 5, from axis 0 of input \"X\""}) {
    CHECK_THROWS_WITH(static_cast<void>(session.run(inputs(5, 0))), Contains(part));
  }
  CHECK_THROWS_WITH(static_cast<void>(session.run(inputs(4, 2))), Contains("\"pick\""));
  CHECK(floats_of(session.run(inputs(4, 1))["Y"]) == Floats{2, 3});
}

TEST_CASE("a host defines a backend, which is asked about every node") {
  Registry registry;
  registry.backend("picky").option("limit", int64_t{1}, "").load([](BackendContext& context) {
    for (const Node* node : context.model().graph().nodes()) {
      if (node->index() >= context.option<int64_t>("limit")) context.refuse({node->place(), "one too many"});
    }
    return nullptr;
  });
  const Model model = parse_model("main (float X) => (Y) { a = Neg(X)  b = Neg(a)  Y = Neg(b) }");
  CHECK(Session::check(registry, model, {.backend = "picky"}).refusals.size() == 2);
  CHECK(Session::check(registry, model, {.backend = "picky", .backend_options = {{"limit", int64_t{3}}}})
            .refusals.empty());
  CHECK_THROWS_WITH(Session(registry, model.clone(), {.backend = "picky"}), Contains("cannot run 2 nodes"));
  CHECK_THROWS_WITH(Session(registry, model.clone(), {.backend = "absent"}), Contains("picky, reference"));
  CHECK_THROWS_WITH(registry.backend("picky"), Contains("defined by both"));
}

TEST_CASE("an operator file gives its kernel's launch") {
  Registry registry;
  registry.load_operator_file(ONNXRAY_SOURCE_DIR "/examples/scaled_linear/operator.yaml");
  const Model model = parse_model("main (X, W, B) => (Y) { Y = com.example.ScaledLinear <scale = 0.5> (X, W, B) }");
  const Node& node = *model.graph().nodes()[0];
  const SourceKernel* kernel = registry.find_kernel("opencl", "com.example", "ScaledLinear", 1);
  REQUIRE(kernel != nullptr);
  const auto tensor = [](Shape shape) { return Type::tensor(ElementType::Float, std::move(shape)); };
  const std::vector<Type> inputs = {tensor({2, 4}), tensor({4, 3}), tensor({3})};
  const Launch launch = kernel->launch({node, *registry.find_operator(node), inputs, {}});
  CHECK(launch.global == Sizes{2, 3});
  CHECK(launch.types.at("T") == ElementType::Float);
  REQUIRE(launch.arguments.size() == 7);
  CHECK(std::get<Launch::Input>(launch.arguments[2]).index == 2);
  CHECK(std::get<Launch::Output>(launch.arguments[3]).index == 0);
  CHECK(std::get<float>(launch.arguments[4]) == 0.5F);
  CHECK(std::get<int64_t>(launch.arguments[5]) == 4);
}

}  // namespace
}  // namespace onnxray
