// Random numbers. A node draws new ones each time, with or without a seed, so none of these operators is deterministic.

#include "onnxray/opkit/random.h"

#include <algorithm>
#include <bit>
#include <numbers>

#include "onnx/math/groups.h"
#include "onnx/math/numbers.h"

namespace onnxray::ops::math {
namespace {

std::optional<uint64_t> seed_of(const NodeContext& node) {
  if (!node.has_attribute("seed")) return std::nullopt;
  return std::bit_cast<uint32_t>(node.attribute<float>("seed"));
}

class Chance {
 public:
  explicit Chance(const KernelContext& node) : engine_(generator_for(node, seed_of(node))) {}

  /// From 0 to below 1.
  double uniform() { return static_cast<double>(engine_() >> 11) * 0x1p-53; }
  /// By the Box-Muller transform.
  double normal() {
    const double radius = std::sqrt(-2 * std::log1p(-uniform()));
    return radius * std::cos(2 * std::numbers::pi * uniform());
  }

 private:
  std::mt19937_64 engine_;
};

void infer_random(ShapeContext& node) {
  const auto& sizes = node.attribute<Sizes>("shape");
  if (std::ranges::any_of(sizes, [](int64_t size) { return size < 0; }))
    node.fail("shape must not have a negative size");
  node.set_output(0, element_type_from_number(node.attribute<int64_t>("dtype")), Shape(sizes.begin(), sizes.end()));
}

void infer_random_like(ShapeContext& node) {
  if (node.has_attribute("dtype")) node.set_type(0, element_type_from_number(node.attribute<int64_t>("dtype")));
  keep_shape(node);
}

void fill_by_chance(KernelContext& node, double (Chance::*draw)(), double offset, double scale) {
  Tensor result = node.output(0);
  Chance chance(node);
  std::vector<double> numbers(result.size());
  for (double& number : numbers) number = offset + scale * (chance.*draw)();
  result.assign(numbers);
}

void run_random_normal(KernelContext& node) {
  fill_by_chance(node, &Chance::normal, node.attribute<float>("mean"), node.attribute<float>("scale"));
}

void run_random_uniform(KernelContext& node) {
  const double low = node.attribute<float>("low");
  fill_by_chance(node, &Chance::uniform, low, node.attribute<float>("high") - low);
}

void run_bernoulli(KernelContext& node) {
  Chance chance(node);
  std::vector<double> numbers = numbers_of<double>(node.input(0));
  for (double& number : numbers) number = chance.uniform() < number ? 1 : 0;
  store(node.output(0), numbers);
}

void infer_multinomial(ShapeContext& node) {
  const int64_t samples = node.attribute<int64_t>("sample_size");
  if (samples < 0) node.fail("sample_size must not be negative");
  node.set_output(0, element_type_from_number(node.attribute<int64_t>("dtype")),
                  {node.input(0).with_rank(2)[0], samples});
}

void run_multinomial(KernelContext& node) {
  Tensor result = node.output(0);
  if (result.size() == 0) return;
  const int64_t classes = node.input(0).shape()[1];
  if (classes == 0) node.fail("there is no class to draw");
  Chance chance(node);
  std::vector<double> numbers = numbers_of<double>(node.input(0));
  std::vector<int64_t> drawn;
  for (auto row = numbers.begin(); row != numbers.end(); row += classes) {
    const double peak = *std::max_element(row, row + classes);
    double total = 0;
    for (auto item = row; item != row + classes; ++item) *item = total += std::exp(*item - peak);
    for (int64_t sample = 0; sample < result.shape()[1]; ++sample)
      drawn.push_back(std::upper_bound(row, row + classes - 1, chance.uniform() * total) - row);
  }
  result.assign(drawn);
}

OperatorBuilder define_random(Registry& registry, std::string_view name, int since, size_t inputs) {
  return registry.op("", name, {since}).inputs(inputs).outputs(1).attributes({"seed"});
}

}  // namespace

void register_random(Registry& registry) {
  const auto shaped = [&](std::string_view name) {
    return define_random(registry, name, 1, 0).attributes({"shape"}).attribute("dtype", 1).shape(infer_random);
  };
  const auto like = [&](std::string_view name, int since) {
    return define_random(registry, name, since, 1).attributes({"dtype"}).typed_like(0).shape(infer_random_like);
  };
  for (OperatorBuilder normal : {shaped("RandomNormal"), like("RandomNormalLike", 1).reads_only_shape({0})})
    normal.attribute("mean", 0.0F).attribute("scale", 1.0F).kernel(run_random_normal);
  for (OperatorBuilder uniform : {shaped("RandomUniform"), like("RandomUniformLike", 1).reads_only_shape({0})})
    uniform.attribute("low", 0.0F).attribute("high", 1.0F).kernel(run_random_uniform);
  like("Bernoulli", 15).may_overwrite({0}).kernel(run_bernoulli);
  define_random(registry, "Multinomial", 7, 1)
      .attribute("dtype", static_cast<int>(ElementType::Int32))
      .attribute("sample_size", 1)
      .shape(infer_multinomial)
      .kernel(run_multinomial);
}

}  // namespace onnxray::ops::math
