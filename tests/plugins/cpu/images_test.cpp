#include <doctest/doctest.h>

#include "plugins/cpu/trial.h"

namespace onnxray::testing {
namespace {

/// A random window, with an image that it fits.
struct RandomWindow {
  RandomWindow(Trial& trial, int64_t axes) {
    Sizes strides;
    Sizes dilations;
    Sizes pads(2 * axes);
    for (int64_t axis = 0; axis < axes; ++axis) {
      kernel.push_back(trial.number(1, 4));
      strides.push_back(trial.pick({1, 1, 2, 3}));
      dilations.push_back(trial.pick({1, 1, 2}));
      image.push_back((kernel[axis] - 1) * dilations[axis] + trial.number(1, 9));
      for (const int64_t side : {axis, axes + axis}) pads[side] = trial.number(0, kernel[axis] - 1);
    }
    attributes = fmt::format("kernel_shape = {}, strides = {}, dilations = {}, pads = {}", listed(kernel),
                             listed(strides), listed(dilations), listed(pads));
  }

  Sizes kernel;
  Sizes image;
  std::string attributes;
};

Sizes with_leading(int64_t first, int64_t second, Sizes rest) {
  rest.insert(rest.begin(), {first, second});
  return rest;
}

const char* some_activation(Trial& trial) {
  return trial.pick({"Relu", "LeakyRelu", "Sigmoid", "HardSigmoid", "HardSwish", "Tanh", "Gelu"});
}

void add_batch_normalization(Trial& trial, int64_t channels, std::string_view from, std::string_view to) {
  for (const char* name : {"gamma", "beta", "mean"}) trial.weight(name, trial.random({channels}));
  trial.weight("variance", trial.random({channels}, ElementType::Float, 0.5, 2));
  trial.node("{} = BatchNormalization({}, gamma, beta, mean, variance)", to, from);
}

TEST_CASE("cpu: convolutions of any window and groups") {
  for_each_trial(60, [](Trial& trial) {
    const RandomWindow window(trial, trial.number(1, 2));
    const bool is_depthwise = trial.number(0, 3) == 0;
    const int64_t groups = is_depthwise ? trial.odd_size() : trial.pick({1, 1, 2, 3});
    const int64_t channels = is_depthwise ? 1 : trial.number(1, 19);
    const int64_t filters = groups * (is_depthwise ? 1 : trial.odd_size());
    trial.input("X", trial.random(with_leading(trial.number(1, 2), groups * channels, window.image)),
                {{0, "n"}, {2, "h"}});
    trial.weight("W", trial.random(with_leading(filters, channels, window.kernel)));
    trial.weight("B", trial.random({filters}));
    trial.node("c = Conv <{}, group = {}> (X, W{})", window.attributes, groups, trial.maybe() ? ", B" : "");
    add_batch_normalization(trial, filters, "c", "b");
    trial.node("Y = {}(b)", some_activation(trial));
    trial.check({"Conv"});
  });
}

TEST_CASE("cpu: 3x3 convolutions with residuals, among them their own input") {
  for_each_trial(10, [](Trial& trial) {
    const int64_t channels = trial.pick({7, 16, 21, 67});
    trial.input("X", trial.random({trial.number(1, 2), channels, trial.number(1, 15), trial.number(1, 22)}),
                {{2, "h"}});
    trial.weight("W", trial.random({channels, channels, 3, 3}, ElementType::Float, -0.2, 0.2));
    trial.weight("B", trial.random({channels}));
    trial.node("a = Conv <pads = [1, 1, 1, 1]> (X, W, B) b = Conv <pads = [2, 0, 0, 2]> (a, W) c = Add(a, b)");
    trial.node("d = Conv <auto_pad = \"SAME_UPPER\"> (c, W, B) e = Add(d, {}) Y = {}(e)", trial.pick({"a", "c"}),
               trial.pick({"Relu", "HardSwish"}));
    trial.check({"Conv", "Conv", "Conv"}, 1e-4);
  });
}

TEST_CASE("cpu: long convolutions along one axis") {
  for_each_trial(40, [](Trial& trial) {
    const int64_t channels = trial.pick({16, 21, 37});
    const int64_t taps = trial.number(3, 11);
    const int64_t dilation = trial.pick({1, 1, 3, 30});
    const int64_t reach = (taps - 1) * dilation;
    const int64_t before = trial.number(0, reach);
    const int64_t form = trial.number(0, 2);  // one axis, down or across
    const auto along = [&](int64_t own, int64_t other) {
      return form == 0 ? Sizes{own} : form == 1 ? Sizes{own, other} : Sizes{other, own};
    };
    const Sizes image = along(trial.pick<int64_t>({trial.odd_size(), 450}), trial.number(1, 3));
    Sizes pads = along(before, 0);
    for (const int64_t after : along(reach - before, 0)) pads.push_back(after);
    trial.input("X", trial.spoiled(trial.random(with_leading(trial.size_or_empty(2), channels, image))), {{2, "h"}});
    trial.weight("W", trial.random(with_leading(channels, channels, along(taps, 1))));
    trial.weight("B", trial.random({channels}));
    trial.node("a = Conv <pads = {}, dilations = {}> (X, W, B) b = Add(a, X) Y = LeakyRelu(b)", listed(pads),
               listed(along(dilation, 1)));
    trial.check({"Conv"});
  });
}

TEST_CASE("cpu: small numbers beside a loud stretch keep their precision in a long convolution") {
  Trial trial(0);
  Tensor x = trial.random({1, 16, 100});
  for (int64_t channel = 0; channel < 16; ++channel) x.mutable_data<float>()[channel * 100 + 54] = 1e6F;
  trial.input("X", x);
  trial.weight("W", trial.random({16, 16, 3}));
  trial.weight("first", Sizes{0});
  trial.weight("end", Sizes{52});
  trial.weight("axes", Sizes{2});
  trial.node("a = Conv(X, W) Y = Slice(a, first, end, axes)");
  trial.check();
}

TEST_CASE("cpu: ConvInteger, bare and as dynamic quantization writes it") {
  for_each_trial(50, [](Trial& trial) {
    const RandomWindow window(trial, trial.number(1, 2));
    const bool is_depthwise = trial.number(0, 2) == 0;
    const int64_t groups = is_depthwise ? trial.odd_size() : trial.pick({1, 1, 3});
    const int64_t channels = is_depthwise ? 1 : trial.number(1, 19);
    const int64_t filters = groups * (is_depthwise ? 1 : trial.odd_size());
    const ElementType type = trial.pick({ElementType::UInt8, ElementType::Int8});
    trial.input("X", trial.random(with_leading(trial.size_or_empty(2), groups * channels, window.image)));
    trial.weight("W", trial.random(with_leading(filters, channels, window.kernel), type));
    trial.weight("wz", trial.random({}, type));
    trial.weight("ws", trial.random({}, ElementType::Float, 1e-3, 2e-3));
    trial.weight("B", trial.random(with_leading(1, filters, Sizes(window.image.size(), 1))));
    trial.node("q, s, z = DynamicQuantizeLinear(X) t = Mul(s, ws)");
    const int64_t form = trial.number(0, 2);
    trial.node("{} = ConvInteger <{}, group = {}> (q, W, z, wz)", form == 0 ? "Y" : "p", window.attributes, groups);
    if (form == 1) trial.node("c = Cast <to = 1> (p) m = Mul(c, t) b = Add(m, B) Y = Relu(b)");
    if (form == 2)
      trial.node("d = Div(B, t) f = Floor(d) o = Cast <to = 6> (f) a = Add(p, o) c = Cast <to = 1> (a) Y = Mul(c, t)");
    form == 1 ? trial.check({"DynamicQuantizeLinear", "IntegerConv"}) : trial.check_tuned(form == 0 ? 0 : 2e-5);
  });
}

TEST_CASE("cpu: nodes with axes follow an image that is channels-last") {
  for_each_trial(40, [](Trial& trial) {
    trial.input("X", trial.random({2, 3, 5, 7}), {{2, "h"}});
    trial.weight("W", trial.random({3, 3, 1, 1}));
    trial.weight("axes", trial.pick({Sizes{2, 3}, Sizes{-1}, Sizes{0, 3}}));
    trial.weight("first", Sizes{1, 1});
    trial.weight("end", Sizes{4, -1});
    trial.weight("cut", Sizes{3, -2});
    trial.weight("pads", Sizes{0, 0, 1, 2, 1, 0, 3, 0});
    trial.weight("scales", Tensor::of<float>({4}, {1, 1, 2, 3}));
    trial.weight("sizes", Sizes{2, 3, 4, 9});
    trial.node(
        "a = Conv(X, W) {} Y = Conv(b, W)",
        trial.pick({"b = ReduceMean(a, axes)", "b = ReduceMax(a, axes)", "b = Slice(a, first, end, cut)",
                    "b = Pad <mode = \"reflect\"> (a, pads)", "b = Resize(a, , scales)",
                    "b = Resize <mode = \"linear\"> (a, , , sizes)", "b = Transpose <perm = [0, 1, 3, 2]> (a)",
                    "c = Transpose <perm = [0, 2, 3, 1]> (a) d = Softmax(c) b = Transpose <perm = [0, 3, 1, 2]> (d)"}));
    trial.check();
  });
}

TEST_CASE("cpu: one channels-last number meets an image of more axes") {
  Trial trial(0);
  trial.input("X", trial.random({1, 1, 5}));
  trial.input("Z", trial.random({2, 3, 4, 5}));
  trial.node("a = GlobalAveragePool(X) Y = Add(Z, a)");
  trial.check();
}

TEST_CASE("cpu: a convolution whose panels are longer than the cache") {
  Trial trial(0);
  trial.input("X", trial.random({1, 421, 5, 7}));
  trial.weight("W", trial.random({65, 421, 2, 3}));
  trial.node("c = Conv <dilations = [1, 2]> (X, W) Y = Relu(c)");
  trial.check({"Conv"});
}

TEST_CASE("cpu: transposed convolutions") {
  for_each_trial(24, [](Trial& trial) {
    const RandomWindow window(trial, trial.number(1, 2));
    const int64_t groups = trial.pick({1, 1, 3});
    const int64_t channels = groups * trial.number(1, 7);
    const int64_t filters = trial.odd_size();
    trial.input("X", trial.random(with_leading(trial.number(1, 2), channels, window.image)));
    trial.weight("W", trial.random(with_leading(channels, filters, window.kernel)));
    trial.weight("B", trial.random({groups * filters}));
    trial.node("t = ConvTranspose <{}, group = {}> (X, W{})", window.attributes, groups, trial.maybe() ? ", B" : "");
    trial.node("Y = {}(t)", some_activation(trial));
    trial.check({"ConvTranspose"});
  });
}

TEST_CASE("cpu: a convolution with dequantized weights") {
  for_each_trial(10, [](Trial& trial) {
    const RandomWindow window(trial, 2);
    const int64_t channels = trial.number(2, 40);
    trial.input("X", trial.random(with_leading(1, channels, window.image)));
    trial.weight("W", trial.random(with_leading(19, channels, window.kernel), ElementType::Int8));
    trial.weight("s", trial.random({19}));
    trial.node("w = DequantizeLinear <axis = 0> (W, s) Y = Conv <{}> (X, w, s)", window.attributes);
    trial.check({"Conv"});
  });
}

TEST_CASE("cpu: a convolution between quantization pairs, on the integers") {
  for_each_trial(6, [](Trial& trial) {
    const RandomWindow window(trial, 2);
    const ElementType data = trial.pick({ElementType::UInt8, ElementType::Int8});
    trial.input("X", trial.random(with_leading(1, 17, window.image), data));
    trial.weight("W", trial.random(with_leading(19, 17, window.kernel), ElementType::Int8));
    trial.weight("B", trial.random({19}, ElementType::Int32));
    trial.weight("one", Tensor::of<float>({}, {1}));
    trial.weight("z", trial.random({}, data));
    trial.weight("ws", trial.random({19}, ElementType::Float, 1e-4, 2e-4));
    trial.weight("wz", trial.random({19}, ElementType::Int8));
    trial.node("x = DequantizeLinear(X, one, z) w = DequantizeLinear <axis = 0> (W, ws, wz)");
    trial.node("b = DequantizeLinear <axis = 0> (B, ws) c = Conv <{}> (x, w, b)", window.attributes);
    trial.node("Y = QuantizeLinear(c, one, z)");
    trial.check({"QLinearConv"}, 0.008);
    trial.options["integer_qdq"] = false;
    trial.check({"DequantizeLinear", "Conv", "QuantizeLinear"}, 0.008);
  });
}

TEST_CASE("cpu: a saturated bias does not wrap the sums of a convolution") {
  Trial trial(0);
  trial.input("X", trial.random({1, 32, 1}, ElementType::UInt8));
  trial.weight("W", trial.random({1, 32, 1}, ElementType::UInt8));
  trial.weight("B", Tensor::of<int32_t>({1}, {INT32_MAX}));
  trial.weight("one", Tensor::of<float>({}, {1}));
  trial.weight("z", Tensor::of<uint8_t>({}, {0}));
  trial.node("x = DequantizeLinear(X, one, z) w = DequantizeLinear(W, one, z) b = DequantizeLinear(B, one)");
  trial.node("c = Conv(x, w, b) Y = QuantizeLinear(c, one, z)");
  trial.check({}, 0);
}

TEST_CASE("cpu: pooling") {
  for_each_trial(40, [](Trial& trial) {
    const RandomWindow window(trial, trial.number(1, 2));
    trial.input("X", trial.random(with_leading(trial.number(1, 2), trial.odd_size(), window.image)), {{1, "c"}});
    switch (trial.number(0, 4)) {
      case 0: trial.node("Y = {}(X)", trial.pick({"GlobalAveragePool", "GlobalMaxPool"})); break;
      case 1:
      case 2: trial.node("Y = MaxPool <{}, ceil_mode = {}> (X)", window.attributes, trial.number(0, 1)); break;
      default:
        trial.node("Y = AveragePool <{}, ceil_mode = {}, count_include_pad = {}> (X)", window.attributes,
                   trial.number(0, 1), trial.number(0, 1));
    }
    trial.check({"Pool"});
  });
}

TEST_CASE("cpu: nodes between channels-last layers") {
  for_each_trial(12, [](Trial& trial) {
    const int64_t half = trial.number(1, 11);
    const int64_t width = trial.number(1, 9);
    trial.input("X", trial.random({2, 2 * half, 3, width}));
    trial.weight("slope", trial.random(trial.pick<Sizes>({{2 * half, 1, 1}, {width}, {1, 1, 3, 1}, {1}})));
    trial.weight("split", Sizes{2, 2, half, 3, width});
    trial.weight("whole", Sizes{2, 2 * half, 3, width});
    trial.node("a = MaxPool <kernel_shape = [1, 1]> (X) b = PRelu(a, slope) g = GlobalAveragePool(b) c = Mul(g, b)");
    trial.node("d = Reshape(c, split) e = Transpose <perm = [0, 2, 1, 3, 4]> (d) f = Reshape(e, whole)");
    add_batch_normalization(trial, 2 * half, trial.pick({"f", "X"}), "n");
    trial.node("r = {}(n) Y = Concat <axis = {}> (f, X, r)", some_activation(trial), trial.number(-4, 3));
    trial.check();
  });
}

TEST_CASE("cpu: quantized convolutions") {
  for_each_trial(24, [](Trial& trial) {
    const RandomWindow window(trial, trial.number(1, 2));
    const int64_t groups = trial.pick({1, 1, 2, 19});
    const int64_t channels = groups == 19 ? 1 : trial.number(1, 13);
    const int64_t filters = groups == 19 ? 19 : groups * trial.odd_size();
    const ElementType data = trial.pick({ElementType::UInt8, ElementType::Int8});
    const ElementType weights = trial.pick({ElementType::UInt8, ElementType::Int8});
    const Sizes per_filter = trial.maybe() ? Sizes{filters} : Sizes();
    trial.input("X", trial.random(with_leading(2, groups * channels, window.image), data));
    trial.weight("W", trial.random(with_leading(filters, channels, window.kernel), weights));
    trial.weight("B", trial.random({filters}, ElementType::Int32));
    trial.weight("s", trial.random({}, ElementType::Float, 0.5, 1));
    trial.weight("z", trial.random({}, data));
    trial.weight("ws", trial.random(per_filter, ElementType::Float, 1e-4, 2e-4));
    trial.weight("wz", trial.random(per_filter, weights));
    trial.node("Y = QLinearConv <{}, group = {}> (X, s, z, W, ws, wz, s, z, B)", window.attributes, groups);
    trial.check({"QLinearConv"}, 0.008);
  });
}

}  // namespace
}  // namespace onnxray::testing
