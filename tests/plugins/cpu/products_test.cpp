#include <doctest/doctest.h>

#include "plugins/cpu/trial.h"

namespace onnxray::testing {
namespace {

TEST_CASE("cpu: products with weights, a bias, a residual and an activation") {
  for_each_trial(30, [](Trial& trial) {
    const int64_t rows = trial.pick<int64_t>({0, 1, trial.odd_size(), trial.odd_size(), 203});
    const int64_t depth = rows > 0 && rows < 20 ? trial.pick<int64_t>({3, 40, 1733}) : trial.number(1, 40);
    const int64_t columns = trial.odd_size();
    const bool transposed = trial.maybe();
    trial.input("X", trial.random({rows, depth}), {{0, "rows"}});
    trial.input("R", trial.random({rows, columns}), {{0, "rows"}});
    trial.weight("W", trial.random(transposed ? Sizes{columns, depth} : Sizes{depth, columns}));
    trial.weight("B", trial.random({columns}));
    trial.node("{}", transposed ? "b = Gemm <transB = 1> (X, W, B)" : "a = MatMul(X, W) b = Add(B, a)");
    trial.node("r = Neg(R) c = Add(r, b) {}", trial.pick({"Y = Relu(c)", "s = Sigmoid(c) Y = Mul(c, s)"}));
    trial.check({"Neg", "Linear"});
  });
}

TEST_CASE("cpu: products with the Transpose of weights that are also gathered from") {
  for (const bool turns_back : {false, true}) {
    Trial trial(0);
    const int64_t large = 7000;  // too large to be folded
    trial.input("X", trial.random({3, turns_back ? large : 40}));
    trial.weight("W", trial.random({large, 40}));
    trial.weight("row", Sizes{0});
    trial.node("w = Transpose(W) first = Gather(W, row) sum = ReduceSum(first)");
    trial.node("p = {} Y = Mul(p, sum)", turns_back ? "Gemm <transB = 1> (X, w)" : "MatMul(X, w)");
    trial.check();
  }
}

TEST_CASE("cpu: products of two inputs, with broadcasting") {
  for_each_trial(20, [](Trial& trial) {
    const int64_t depth = trial.number(0, 20);
    Sizes a = trial.pick<Sizes>({{}, {3}, {2, 1}, {2, 3}});
    Sizes b = trial.pick<Sizes>({{}, {3}, {1}, {2, 1}});
    a.insert(a.end(), {trial.odd_size(), depth});
    b.insert(b.end(), {depth, trial.odd_size()});
    trial.input("A", trial.random(a));
    trial.input("B", trial.random(b));
    trial.node("Y = MatMul(A, B)");
    trial.check();
  });
}

TEST_CASE("cpu: spelled-out attention is one step") {
  for_each_trial(30, [](Trial& trial) {
    const int64_t size = trial.pick({1, 8, 19});
    const int64_t queries = trial.pick<int64_t>({1, 3, 7, 53});
    const int64_t keys = trial.odd_size() + 1;
    const int64_t repeats = trial.number(1, 2);
    trial.input("Q", trial.random({2, queries, 2 * repeats, size}));
    trial.input("K", trial.random({2, 2, keys, size}));
    trial.input("V", trial.random({2, keys, 2 * repeats, trial.pick({5, 16})}));
    Tensor mask =
        trial.random(trial.pick<Sizes>({{keys}, {2, 1, 1, keys}, {2 * repeats, queries, 1}, {queries, keys}}));
    std::ranges::fill(mask.mutable_data<float>().first(std::min(keys, mask.size() / 2)),
                      -std::numeric_limits<float>::infinity());
    trial.input("M", mask);
    trial.weight("scale", Tensor::of<float>({}, {0.4F}));
    trial.weight("zero", Tensor::of<float>({}, {0}));
    trial.weight("two", Sizes{2});
    trial.weight("spread", Sizes{1, 1, repeats, 1, 1});
    trial.weight("merged", Sizes{2, 2 * repeats, keys, size});
    trial.node("q = Transpose <perm = [0, 2, 1, 3]> (Q) v = Transpose <perm = [0, 2, 1, 3]> (V)");
    trial.node("{}",
               repeats == 1 ? "r = Identity(K)" : "u = Unsqueeze(K, two) e = Expand(u, spread) r = Reshape(e, merged)");
    trial.node("k = Transpose <perm = [0, 1, 3, 2]> (r)");
    trial.node("{}", trial.pick({"p = MatMul(q, k) s = Div(p, scale)",
                                 "a = Mul(q, scale) b = Mul(scale, k) s = MatMul(a, b)"}));
    trial.node("m = Add(s, M) w = Softmax(m)");
    trial.node("{}", trial.pick({"o = MatMul(w, v)", "n = IsNaN(w) c = Where(n, zero, w) o = MatMul(c, v)"}));
    trial.node("Y = Transpose <perm = {}> (o)", trial.pick({"[0, 2, 1, 3]", "[1, 0, 2, 3]"}));
    trial.check({"Attention"});
  });
}

TEST_CASE("cpu: attention is not fused into a branch") {
  Trial trial(0);
  trial.input("X", trial.random({1, 2, 3, 3}));
  trial.input("C", Tensor::of<bool>({}, {true}));
  trial.weight("zero", Tensor::of<float>({}, {0}));
  trial.node("{}", R"(s = MatMul(X, X) w = Softmax(s)
    Y = If <then_branch = yes () => (o) { n = IsNaN(w) c = Where(n, zero, w) o = MatMul(c, X) },
            else_branch = no () => (p) { p = Neg(X) }> (C))");
  trial.check();
}

TEST_CASE("cpu: a product between quantization pairs stays in floats where integers would differ") {
  const auto check = [](int64_t depth, const char* attributes) {
    Trial trial(0);
    trial.opset = 23;
    trial.input("X", Tensor::of({1, depth}, std::vector<uint8_t>(depth, 255)));
    trial.weight("W", Tensor::of({depth, 1}, std::vector<uint8_t>(depth, 255)));
    trial.weight("one", Tensor::of<float>({}, {1}));
    trial.weight("step", Tensor::of<float>({}, {500 * static_cast<float>(depth)}));
    trial.weight("z", Tensor::of<uint8_t>({}, {0}));
    trial.node("x = DequantizeLinear(X, one, z) w = DequantizeLinear(W, one, z) p = MatMul(x, w)");
    trial.node("Y = QuantizeLinear {} (p, step, z)", attributes);
    trial.check({"DequantizeLinear", "Linear", "QuantizeLinear"}, 0);
  };
  check(40000, "");
  check(1, "<precision = 16>");
}

TEST_CASE("cpu: products of bytes") {
  for_each_trial(30, [](Trial& trial) {
    const int64_t depth = trial.odd_size();
    const int64_t columns = trial.odd_size();
    const ElementType data = trial.pick({ElementType::UInt8, ElementType::Int8});
    const ElementType weights = trial.pick({ElementType::UInt8, ElementType::Int8});
    const Sizes per_column = trial.maybe() ? Sizes{columns} : Sizes();
    const Sizes shape = {2, trial.number(1, 15), depth};
    trial.weight("W", trial.random({depth, columns}, weights));
    trial.weight("wz", trial.random(per_column, weights));
    trial.weight("ws", trial.random(per_column, ElementType::Float, 1e-3, 2e-3));
    if (trial.number(0, 2) == 0) {
      trial.input("X", trial.random(shape));
      trial.weight("B", trial.random({columns}));
      trial.node("q, s, z = DynamicQuantizeLinear(X) t = Mul(s, ws) p = MatMulInteger(q, W, z, wz)");
      trial.node("c = Cast <to = 1> (p) m = Mul(c, t) b = Add(B, m) Y = Gelu(b)");
      return trial.check({"DynamicQuantizeLinear", "IntegerLinear"});
    }
    trial.input("X", trial.random(shape, data));
    trial.input("z", trial.random({}, data));
    trial.input("s", trial.random({}, ElementType::Float, 0.5, 1));
    trial.node("{}", trial.pick({"Y = MatMulInteger(X, W, z, wz)", "Y = MatMulInteger(X, W)",
                                 "Y = QLinearMatMul(X, s, z, W, ws, wz, s, z)"}));
    trial.check({}, 0);
  });
}

TEST_CASE("cpu: products with weights of 4 bits") {
  for_each_trial(30, [](Trial& trial) {
    const int64_t depth = 8 * trial.number(1, 37);
    const int64_t columns = trial.odd_size() + 2;
    const int64_t block = trial.pick({16, 32, 128});
    const int64_t blocks = (depth + block - 1) / block;
    trial.input("X", trial.random({trial.pick({0, 1, 2, 3, 29}), depth}));
    const int level = trial.pick({0, 4});
    trial.weight("W", trial.random({columns, blocks, block / 2}, ElementType::UInt8));
    trial.weight("S", trial.random({columns, blocks}));
    trial.weight("Z", trial.maybe() ? trial.random({columns, (blocks + 1) / 2}, ElementType::UInt8)
                                    : trial.random({columns, blocks}));
    trial.weight("B", trial.random({columns}));
    trial.node(
        "Y = com.microsoft.MatMulNBits <K = {}, N = {}, bits = 4, block_size = {}, accuracy_level = {}> (X, W, S{})",
        depth, columns, block, level, trial.pick({"", ", Z", ", Z, , B"}));
    trial.check_tuned(level == 0 ? 2e-5 : 1e-4);
  });
}

TEST_CASE("cpu: data that 16 bits cannot hold meets weights of 4 bits as floats") {
  for (const float odd : {NAN, 1e-40F}) {
    Trial trial(0);
    Tensor x = trial.random({5, 32});
    std::ranges::fill(x.mutable_data<float>().first(16), odd);
    trial.input("X", x);
    trial.weight("W", trial.random({9, 2, 8}, ElementType::UInt8));
    trial.weight("S", trial.random({9, 2}));
    trial.node(
        "Y = com.microsoft.MatMulNBits <K = 32, N = 9, bits = 4, block_size = 16, accuracy_level = 4> (X, W, S)");
    trial.check_tuned();
  }
}

TEST_CASE("cpu: ONNX Runtime's products that quantize or scale") {
  for_each_trial(20, [](Trial& trial) {
    const int64_t depth = trial.odd_size();
    const int64_t columns = trial.odd_size();
    const ElementType type = trial.pick({ElementType::UInt8, ElementType::Int8});
    const Sizes per_column = trial.maybe() ? Sizes{columns} : Sizes();
    trial.input("X", trial.random({2, trial.size_or_empty(15), depth}));
    trial.weight("W", trial.random({depth, columns}, type));
    trial.weight("wz", trial.random(per_column, type));
    trial.weight("ws", trial.random(per_column, ElementType::Float, 1e-3, 2e-3));
    trial.weight("B", trial.random({columns}));
    trial.node(
        "{}",
        trial.pick(
            {"Y = com.microsoft.DynamicQuantizeMatMul(X, W, ws, wz, B)",
             "q, s, z = DynamicQuantizeLinear(X) Y = com.microsoft.MatMulIntegerToFloat(q, W, s, ws, z, wz, B)"}));
    trial.check_tuned();
  });
}

TEST_CASE("cpu: weights that fit 16 bits give the results of floats") {
  for_each_trial(16, [](Trial& trial) {
    const int64_t depth = trial.pick<int64_t>({trial.odd_size(), 1733});
    const Tensor narrow =
        trial.random({depth, trial.odd_size()}, trial.pick({ElementType::Float16, ElementType::BFloat16}));
    std::vector<float> weights = narrow.to_vector<float>();
    if (trial.number(0, 3) == 0) weights.back() = 100.001F;
    trial.input("X", trial.spoiled(trial.random({trial.pick({1, 7, 53}), depth})));
    trial.weight("W", Tensor::of(narrow.shape(), weights));
    trial.node("Y = MatMul(X, W)");
    trial.check({"Linear"}, 3e-6);
  });
}

TEST_CASE("cpu: layers in float16 and bfloat16 compute in float") {
  for_each_trial(16, [](Trial& trial) {
    const ElementType type = trial.pick({ElementType::Float16, ElementType::BFloat16});
    const int64_t depth = trial.pick<int64_t>({trial.odd_size(), 300});
    trial.opset = 22;
    trial.input("X", trial.random({trial.size_or_empty(2), 3, depth}, type));
    trial.weight("W", trial.random({depth, 71}, type, -0.2, 0.2));
    trial.weight("B", trial.random({71}, type));
    trial.weight("F", trial.random({5, 3, 3}, type));
    trial.node("a = MatMul(X, W) b = Add(a, B) c = Tanh(b) N = LayerNormalization(c, B) Y = Conv(N, F)");
    trial.outputs = "Y, N";
    trial.check_tuned(type == ElementType::Float16 ? 3e-3 : 3e-2);
  });
}

TEST_CASE("cpu: float16 is rounded where a comparison sees it") {
  Trial trial(0);
  trial.input("X", trial.random({999}, ElementType::Float16));
  trial.weight("big", trial.random({}, ElementType::Float16, 300, 400));
  trial.node("a = Add(X, big) b = Sub(a, big) Y = Less(b, X)");
  trial.check({}, 0);
}

}  // namespace
}  // namespace onnxray::testing
