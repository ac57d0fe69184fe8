// Element-wise operators that may have more than two inputs.

#include <limits>
#include <numeric>

#include "onnx/math/elements.h"
#include "onnx/math/groups.h"
#include "onnx/math/numbers.h"
#include "onnxray/opkit/broadcasting.h"
#include "onnxray/opkit/work.h"

namespace onnxray::ops::math {
namespace {

struct Fold {
  const char* name;
  double (*real)(double, double);
  Whole (*whole)(Whole, Whole);
  ElementMath::Binary symbolic;
  bool averages = false;
};

constexpr Fold folds[] = {
    {"Max", greater, greater, &ElementMath::max},
    {"Min", lesser, lesser, &ElementMath::min},
    {"Sum", plus, plus, &ElementMath::add},
    {"Mean", plus, plus, nullptr, true},
};

void infer_fold(ShapeContext& node, const Fold& fold) {
  std::vector<size_t> inputs(node.input_count());
  std::iota(inputs.begin(), inputs.end(), 0);
  node.set_type(0, node.require_same_type(inputs));
  Shape shape = node.input(0).shape();
  for (size_t index = 1; index < inputs.size(); ++index) {
    const Shape& own = node.input(index).shape();
    shape = node.opset() < first_opset_with_variadic_broadcasting ? node.require_equal(shape, own, "the inputs' shapes")
                                                                  : node.broadcast(shape, own);
  }
  node.set_shape(0, shape);
  if (inputs.size() > 2) limit_work(node, {shape, {std::ssize(inputs)}});
  if (fold.symbolic == nullptr) return;
  // Runtimes differ in where they round a sum of three floats.
  if (inputs.size() <= 2 || fold.symbolic != &ElementMath::add) follow_elements(node, fold.symbolic);
  follow_occurring(node, fold.symbolic);
}

template <class T> void run_fold(KernelContext& node, T (*function)(T, T), bool averages) {
  const Tensor result = node.output(0);
  std::vector<T> numbers = numbers_of<T>(node.input(0), result.shape());
  for (size_t input = 1; input < node.input_count(); ++input) {
    const std::vector<T> others = numbers_of<T>(node.input(input), result.shape());
    for (size_t index = 0; index < numbers.size(); ++index) numbers[index] = function(numbers[index], others[index]);
  }
  if (averages) {
    for (T& number : numbers) number /= static_cast<T>(node.input_count());
  }
  store(result, numbers);
}

void infer_clip(ShapeContext& node) {
  node.set_type(0, node.require_same_type({0, 1, 2}));
  keep_shape(node);
  for (const size_t limit : {1, 2}) {
    if (node.has_input(limit) && node.input(limit).has_rank())
      node.require(eq(node.input(limit).element_count(), 1), "min and max must each have one element");
  }
  const std::optional<Sizes> sizes = followed_sizes(node);
  if (!sizes) return;
  const ElementMath math(node, node.output(0).type.element_type);
  std::vector<Fraction> elements = elements_of(node.input(0), *sizes);
  for (const size_t input : {1, 2}) {
    if (!node.has_input(input)) continue;
    const Fraction limit = elements_of(node.input(input), {})[0];
    for (Fraction& element : elements) element = input == 1 ? math.max(element, limit) : math.min(element, limit);
  }
  set_elements(node, std::move(elements));
}

/// The limit in the attribute `name`, if that is a whole number or leaves every symbolic element as it is.
Fraction clip_limit(const ShapeContext& node, std::string_view name, const Fraction& element) {
  const float limit = node.attribute<float>(name);
  if (std::fabs(limit) < 0x1p62F)
    return limit == std::trunc(limit) ? Fraction{static_cast<int64_t>(limit)} : Fraction{};
  return (name == "min" ? limit < 0 : limit > 0) ? element : Fraction{};
}

void infer_clip_by_attributes(ShapeContext& node) {
  keep_shape(node);
  const std::optional<Sizes> sizes = followed_sizes(node);
  if (!sizes || bit_width(node.input(0).element_type()) < 32) return;
  const ElementMath math(node, node.input(0).element_type());
  std::vector<Fraction> elements = elements_of(node.input(0), *sizes);
  for (Fraction& element : elements) {
    element = math.max(element, clip_limit(node, "min", element));
    element = math.min(element, clip_limit(node, "max", element));
  }
  set_elements(node, std::move(elements));
}

template <class T> void clip_numbers(KernelContext& node, T low, T high) {
  if (node.has_input(1)) low = numbers_of<T>(node.input(1))[0];
  if (node.has_input(2)) high = numbers_of<T>(node.input(2))[0];
  std::vector<T> numbers = numbers_of<T>(node.input(0));
  for (T& number : numbers) number = std::min(std::max(number, low), high);
  store(node.output(0), numbers);
}

void run_clip(KernelContext& node) {
  const ElementType type = node.input(0).element_type();
  if (is_floating(type)) return clip_numbers(node, lowest_of(type), largest_of(type));
  clip_numbers<Whole>(node, std::numeric_limits<int64_t>::min(), std::numeric_limits<uint64_t>::max());
}

void run_clip_by_attributes(KernelContext& node) {
  clip_numbers<double>(node, node.attribute<float>("min"), node.attribute<float>("max"));
}

void infer_where(ShapeContext& node) {
  node.set_type(0, node.require_same_type({1, 2}));
  const ElementType condition_type = node.input(0).element_type();
  if (condition_type != ElementType::Bool && condition_type != ElementType::Unknown)
    node.fail("the condition must be bool");
  node.set_shape(0,
                 node.broadcast(node.broadcast(node.input(0).shape(), node.input(1).shape()), node.input(2).shape()));
  const std::optional<Sizes> sizes = followed_sizes(node);
  if (!sizes) return;
  const ElementMath math(node, node.output(0).type.element_type);
  std::vector<Fraction> elements = elements_of(node.input(0), *sizes);
  const std::vector<Fraction> yes = elements_of(node.input(1), *sizes);
  const std::vector<Fraction> no = elements_of(node.input(2), *sizes);
  for (size_t index = 0; index < elements.size(); ++index)
    elements[index] = math.where(elements[index], yes[index], no[index]);
  set_elements(node, std::move(elements));
}

// Both choices go into one tensor, from which the result is gathered.
void run_where(KernelContext& node) {
  const Tensor result = node.output(0);
  const Tensor& yes = node.input(1);
  const Tensor& no = node.input(2);
  Tensor choices(result.element_type(), {yes.size() + no.size()});
  choices.copy_from(yes, 0, 0, yes.size());
  choices.copy_from(no, 0, yes.size(), no.size());
  const Sizes& shape = result.shape();
  const Tensor condition = broadcast_to(node.input(0), shape);
  const std::span<const std::byte> chosen = condition.bytes();
  Sizes offsets = strided_offsets(shape, broadcast_strides(yes.shape(), shape.size()));
  const Sizes others = strided_offsets(shape, broadcast_strides(no.shape(), shape.size()), yes.size());
  for (size_t index = 0; index < offsets.size(); ++index) {
    if (chosen[index] == std::byte{0}) offsets[index] = others[index];
  }
  gather_elements(choices, offsets, result);
}

}  // namespace

void register_variadic(Registry& registry) {
  for (const Fold& fold : folds) {
    // A kernel that folds pair by pair may write its output before it has read the third input.
    define(registry, fold.name, {1}, 1, Operator::many)
        .may_overwrite({0, 1})
        .passes_on(Positions::all())
        .shape([&fold](ShapeContext& node) { infer_fold(node, fold); })
        .kernel([&fold](KernelContext& node) {
          if (is_floating(node.input(0).element_type())) return run_fold(node, fold.real, fold.averages);
          run_fold(node, fold.whole, fold.averages);
        });
  }
  define(registry, "Clip", {1, 10}, 1, 1)
      .attribute("min", std::numeric_limits<float>::lowest())
      .attribute("max", std::numeric_limits<float>::max())
      .typed_like(0)
      .may_overwrite({0})
      .passes_on({0})
      .shape(infer_clip_by_attributes)
      .kernel(run_clip_by_attributes);
  define(registry, "Clip", {11}, 1, 3).may_overwrite({0}).passes_on({0, 1, 2}).shape(infer_clip).kernel(run_clip);
  define(registry, "Where", {9}, 3, 3).may_overwrite({1, 2}).passes_on({1, 2}).shape(infer_where).kernel(run_where);
}

}  // namespace onnxray::ops::math
