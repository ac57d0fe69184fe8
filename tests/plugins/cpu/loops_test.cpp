#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "onnxray/text.h"
#include "plugins/cpu/trial.h"

namespace onnxray::testing {
namespace {

/// A shape that broadcasts to the given one.
Sizes thinned(Trial& trial, Sizes shape) {
  for (int64_t& size : shape) size = trial.number(0, 2) == 0 ? 1 : size;
  return {shape.begin() + trial.pick<int64_t>({0, trial.number(0, std::ssize(shape))}), shape.end()};
}

TEST_CASE("cpu: functions of one number, also at the ends of their range") {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  for (const char* function : {"Relu",
                               "LeakyRelu",
                               "Sigmoid",
                               "HardSigmoid",
                               "HardSwish",
                               "Tanh",
                               "Gelu",
                               "Clip",
                               "Gelu <approximate = \"tanh\">",
                               "com.microsoft.QuickGelu",
                               "Neg",
                               "Abs",
                               "Sqrt",
                               "Reciprocal",
                               "Exp",
                               "Erf",
                               "Log",
                               "Sin",
                               "Cos",
                               "Elu",
                               "Selu",
                               "Softplus",
                               "Softsign",
                               "Mish",
                               "Floor",
                               "Ceil",
                               "Round"}) {
    for (const double reach : {1e-3, 5.0, 120.0}) {
      Trial trial(0);
      Tensor x = trial.random({203}, ElementType::Float, -reach, std::min(reach, 80.0));
      std::ranges::copy(std::vector<float>{0, NAN, infinity, -infinity}, x.mutable_data<float>().begin());
      trial.input("X", x);
      trial.node("Y = {} (X)", function);
      trial.check({}, 2e-6);
    }
  }
}

TEST_CASE("cpu: arithmetic with broadcasting") {
  for_each_trial(60, [](Trial& trial) {
    const Sizes shape = trial.odd_shape(trial.number(0, 5));
    trial.input("A", trial.random(thinned(trial, shape)));
    trial.input("B", trial.random(thinned(trial, shape), ElementType::Float, 0.1, 1));
    trial.input("C", trial.random(thinned(trial, shape), ElementType::Bool));
    trial.node("a = Neg(A) Y = {}", trial.pick({"Add(a, B)", "Sub(B, a)", "Mul(a, B)", "Div(a, B)", "Max(a, B)",
                                                "Min(B, a)", "Where(C, a, B)"}));
    trial.check({}, 0);
  });
}

constexpr auto common_types = {ElementType::Float, ElementType::Double, ElementType::Int64,
                               ElementType::Int32, ElementType::Int8,   ElementType::UInt8};

TEST_CASE("cpu: a chain of comparisons, casts and arithmetic of any common type is one step") {
  for_each_trial(80, [](Trial& trial) {
    Sizes shape = trial.odd_shape(trial.number(1, 4));
    shape[0] = trial.size_or_empty(5);
    const ElementType type = trial.pick(common_types);
    trial.input("A", trial.spoiled(trial.random(shape, type, -300, 300)));
    trial.input("B", trial.spoiled(trial.random(thinned(trial, shape), type, -300, 300)));
    trial.input("C", trial.random(thinned(trial, shape), ElementType::Bool));
    trial.node("a = {}(A, B)", trial.pick({"Add", "Sub", "Mul", "Max", "Min"}));
    trial.node("b = {}(a, B)", trial.pick({"Equal", "Less", "Greater", "LessOrEqual", "GreaterOrEqual"}));
    trial.node("c = {}(b, C) d = Not(c) e = Where(d, a, B)", trial.pick({"And", "Or", "Xor"}));
    trial.node("Y = Cast <to = {}> (e)",
               static_cast<int>(trial.maybe() ? trial.pick(common_types) : ElementType::Bool));
    is_floating(type) || shape[0] == 0 ? trial.check_tuned(0) : trial.check({"Elementwise"}, 0);
  });
}

TEST_CASE("cpu: float16 and bfloat16 convert exactly") {
  for (const ElementType type : {ElementType::Float16, ElementType::BFloat16}) {
    Trial trial(0);
    std::vector<uint16_t> all(1 << 16);
    std::iota(all.begin(), all.end(), 0);
    trial.input("X", Tensor::of({std::ssize(all)}, all).reshaped({std::ssize(all)}, type));
    std::vector<uint32_t> ties;  // and their neighbours
    for (uint32_t high = 0; high < 1U << 20U; high += 97)
      ties.insert(ties.end(), {high << 12U, (high << 12U) + 1, (high << 12U) - 1});
    trial.input("F", Tensor::of({std::ssize(ties)}, ties).reshaped({std::ssize(ties)}, ElementType::Float));
    trial.node("Y = Cast <to = 1> (X) N = Cast <to = {}> (F)", static_cast<int>(type));
    trial.outputs = "Y, N";
    trial.check_tuned(0);
  }
}

TEST_CASE("cpu: extremes, sums of integers and TopK") {
  for_each_trial(60, [](Trial& trial) {
    Sizes shape = trial.odd_shape(3);
    const int64_t axis = trial.number(0, 2);
    shape[(axis + 1) % 3] = trial.size_or_empty(4);
    if (trial.number(0, 2) == 0) {
      trial.input("X", trial.spoiled(trial.integers(shape, ElementType::Float, -9, 9)));
      trial.weight("K", Sizes{trial.number(0, shape[axis])});
      trial.node("Y, I = TopK <axis = {}, largest = {}> (X, K)", axis, trial.number(0, 1));
      trial.outputs = "Y, I";
      return trial.check_tuned(0);
    }
    const ElementType type = trial.pick({ElementType::Float, ElementType::Int64, ElementType::Int32});
    trial.input("X", trial.spoiled(trial.random(shape, type)));
    trial.weight("axes", trial.pick({Sizes{axis}, Sizes{1, -1}, Sizes()}));
    trial.node("Y = {} <keepdims = {}> (X, axes)",
               trial.pick({"ReduceMax", "ReduceMin", is_integer(type) ? "ReduceSum" : "ReduceMax"}),
               trial.number(0, 1));
    trial.check_tuned(0);
  });
}

TEST_CASE("cpu: Pad in each mode, and cropping") {
  for_each_trial(60, [](Trial& trial) {
    const int64_t rank = trial.number(1, 4);
    Sizes shape = trial.odd_shape(rank);
    const std::string mode = trial.pick({"constant", "reflect", "edge", "wrap"});
    Sizes pads;
    for (int64_t at = 0; at < 2 * rank; ++at)
      pads.push_back(trial.maybe() ? 0 : trial.number(-(shape[at % rank] - 1) / 2, 5));
    if (mode == "constant" && pads[0] >= 0 && pads[rank] >= 0) shape[0] = trial.size_or_empty(3);
    const ElementType type = trial.pick({ElementType::Float, ElementType::Int8, ElementType::Int64});
    trial.input("X", trial.spoiled(trial.random(shape, type)));
    trial.input("V", trial.random({}, type));
    trial.weight("P", pads);
    trial.node("Y = Pad <mode = \"{}\"> (X, P{})", mode, trial.pick({"", ", V"}));
    trial.check_tuned(0);
  });
}

TEST_CASE("cpu: Resize by each filter") {
  for_each_trial(60, [](Trial& trial) {
    const Sizes shape = {trial.size_or_empty(2), trial.number(1, 19), trial.number(1, 9), trial.odd_size()};
    trial.input("X", trial.spoiled(trial.random(shape)));
    trial.weight("scales", Tensor::of<float>({4}, {1, trial.pick({1.0F, 1.0F, 2.0F}), trial.pick({1.0F, 2.0F}),
                                                   trial.pick({1.0F, 3.0F})}));
    trial.weight("sizes", Sizes{shape[0], shape[1], trial.number(1, 12), trial.odd_size()});
    trial.node("Y = Resize <mode = \"{}\", coordinate_transformation_mode = \"{}\", antialias = {}> (X, , {})",
               trial.pick({"nearest", "linear", "cubic"}), trial.pick({"half_pixel", "align_corners", "asymmetric"}),
               trial.number(0, 1), trial.pick({"scales", ", sizes"}));
    trial.check_tuned();
  });
}

TEST_CASE("cpu: STFT of a real signal") {
  for_each_trial(16, [](Trial& trial) {
    const int64_t frame = trial.odd_size();
    trial.input("X", trial.random({trial.size_or_empty(3), frame + trial.number(0, 300), 1}));
    trial.weight("step", Tensor::of<int64_t>({}, {trial.number(1, 40)}));
    trial.weight("length", Tensor::of<int64_t>({}, {frame}));
    trial.weight("window", trial.random({frame}));
    trial.node("Y = STFT <onesided = {}> (X, step, {})", trial.number(0, 1), trial.pick({"window", ", length"}));
    trial.check_tuned();
  });
}

TEST_CASE("cpu: moving elements of every width") {
  for_each_trial(100, [](Trial& trial) {
    const int64_t rank = trial.number(1, 5);
    const Sizes shape = trial.odd_shape(rank);
    const int64_t axis = trial.number(0, rank - 1);
    const int64_t size = shape[axis];
    const int64_t kind = trial.number(0, 5);
    const ElementType type = trial.pick(
        {ElementType::Float, ElementType::Float, ElementType::Int8, ElementType::Float16, ElementType::Int64});
    trial.input("X", trial.random(kind == 0 ? thinned(trial, shape) : shape, type));
    if (kind == 0) {
      trial.weight("S", shape);
      trial.node("Y = Expand(X, S)");
    } else if (kind == 1) {
      trial.weight("from", Sizes{trial.number(-size - 1, size)});
      trial.weight("to", Sizes{trial.pick<int64_t>({-size - 2, trial.number(0, size), size + 1})});
      trial.weight("axes", Sizes{axis - trial.number(0, 1) * rank});
      trial.weight("steps", Sizes{trial.pick({1, 1, 2, -1, -3})});
      trial.node("Y = Slice(X, from, to, axes, steps)");
    } else if (kind == 2) {
      const int64_t cut = trial.number(0, size);
      trial.weight("parts", Sizes{cut, size - cut});
      trial.node("a, b = Split <axis = {0}> (X, parts) Y = Concat <axis = {0}> (b, X, a)", axis);
    } else if (kind == 3) {
      Sizes indices(6);
      for (int64_t& index : indices) index = trial.number(-size, size - 1);
      trial.input("I", Tensor::of({2, 3}, indices));
      trial.weight("table", trial.random(shape, type));
      trial.node("Y = Gather <axis = {}> ({}, I)", axis, trial.pick({"X", "table"}));
    } else {
      Sizes order(rank);
      std::iota(order.begin(), order.end(), 0);
      for (int64_t& each : order) std::swap(each, order[trial.number(0, rank - 1)]);
      trial.node("Y = Transpose <perm = {}> (X)", listed(order));
    }
    trial.check({}, 0);
  });
}

TEST_CASE("cpu: fixed columns of the last axis") {
  for_each_trial(12, [](Trial& trial) {
    const int64_t columns = trial.odd_size();
    Sizes indices(trial.odd_size());
    for (int64_t& index : indices) index = trial.number(-columns, columns - 1);
    trial.input("X", trial.random({trial.odd_size(), columns}));
    trial.weight("I", indices);
    trial.node("Y = Gather <axis = 1> (X, I)");
    trial.check({}, 0);
  });
}

TEST_CASE("cpu: tuned steps inside a subgraph") {
  for_each_trial(6, [](Trial& trial) {
    trial.input("X", trial.random({trial.number(0, 9), 17}), {{0, "n"}});
    trial.input("C", trial.random({}, ElementType::Bool));
    trial.weight("W", trial.random({17, 17}));
    trial.node("{}", R"(Y = If <then_branch = yes () => (b) { a = MatMul(X, W) b = Softmax(a) },
                                else_branch = no () => (d) { c = Tanh(X) d = Concat <axis = 0> (c, W) }> (C))");
    trial.check();
  });
}

TEST_CASE("cpu: sums over rows") {
  for_each_trial(50, [](Trial& trial) {
    const Sizes shape = trial.odd_shape(3);
    const int64_t axis = trial.number(0, 2);
    trial.input("X", trial.random(shape, ElementType::Float, -3, 5));
    for (const char* name : {"S", "B"}) trial.weight(name, trial.random({shape.begin() + axis, shape.end()}));
    trial.weight("C", trial.random({shape[1]}));
    trial.weight("axes", axis < 2 && trial.maybe() ? Sizes{axis + 1, axis} : Sizes{axis - 3});
    const int64_t kind = trial.number(0, 5);
    trial.opset = kind == 0 ? trial.pick({11, 13}) : 23;
    trial.node("x = Neg(X)");
    switch (kind) {
      case 0:
      case 1: trial.node("Y = Softmax <axis = {}> (x)", axis); break;
      case 2: trial.node("Y = LayerNormalization <axis = {}> (x, S{})", axis, trial.maybe() ? ", B" : ""); break;
      case 3: trial.node("Y = RMSNormalization <axis = {}> (x, S)", axis); break;
      case 4: trial.node("Y = InstanceNormalization(x, C, C)"); break;
      default:
        trial.node("Y = {} <keepdims = {}> (x, axes)", trial.pick({"ReduceMean", "ReduceSum"}), trial.number(0, 1));
    }
    trial.check({}, 1e-4);
  });
}

TEST_CASE("cpu: the mean of many rows does not drift") {
  constexpr int64_t rows = 300001;
  for (const bool pools : {false, true}) {
    Trial trial(0);
    trial.input("X", Tensor::of(pools ? Sizes{1, 2, rows} : Sizes{rows, 2}, std::vector(2 * rows, 0.1F)));
    trial.weight("axes", Sizes{0});
    trial.node("Y = {}", pools ? "GlobalAveragePool(X)" : "ReduceMean(X, axes)");
    trial.check();
  }
}

TEST_CASE("cpu: quantization rounds halves to even, and saturates") {
  for_each_trial(8, [](Trial& trial) {
    std::vector<float> halves(600 + trial.number(0, 20));
    for (float& half : halves) half = static_cast<float>(trial.number(-600, 600)) / 8;
    halves[0] = NAN;
    trial.input("X", Tensor::of({std::ssize(halves)}, halves));
    trial.weight("s", Tensor::of<float>({}, {0.25F}));
    trial.weight("z", trial.random({}, trial.pick({ElementType::UInt8, ElementType::Int8})));
    trial.node("q = QuantizeLinear(X, s, z) Y = DequantizeLinear(q, s, z)");
    trial.check({}, 0);
  });
}

TEST_CASE("cpu: tuned steps behind a size that depends on data") {
  for_each_trial(8, [](Trial& trial) {
    const int64_t rows = trial.number(1, 9);
    trial.input("X", trial.random({rows, 17}), {{0, "n"}});
    trial.input("keep", trial.random({rows}, ElementType::Bool), {{0, "n"}});
    trial.weight("W", trial.random({17, 17}));
    trial.node(
        "a = Compress <axis = 0> (X, keep) b = MatMul(a, W) c = Relu(b) d = Softmax(c) Y = Concat <axis = 0> (d, X)");
    trial.check({"Compress", "Linear", "Softmax", "Concat"});
  });
}

TEST_CASE("cpu: a model cannot name a fused operator itself") {
  const Model model = parse_model("main (float[2, 2] X) => (Y) { Y = onnxray.fused.Linear(X, X) }");
  CHECK(Session::check(Registry::standard(), model).refusals.size() == 1);
}

TEST_CASE("cpu: an error names the node as the file has it") {
  const Session session(Registry::standard(), parse_model(R"(
    main (float[1, 1, n] X, int64[1] I) => (Y) <float[1, 1, 3] W = {1, 2, 3}> {
      a = Identity(X) b = Conv(a, W) c = Relu(b) Y = Gather <axis = 2> (c, I)
    })"));
  const auto run = [&](int64_t length, int64_t index) {
    return session.run({{"X", Tensor(ElementType::Float, {1, 1, length})}, {"I", Tensor::of<int64_t>({1}, {index})}});
  };
  CHECK_THROWS_WITH(run(2, 0), doctest::Contains("node 1 (Conv)"));
  CHECK_THROWS_WITH(run(4, 2), doctest::Contains("node 3 (Gather)"));
}

}  // namespace
}  // namespace onnxray::testing
