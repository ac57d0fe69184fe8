// Operators between tensors and maps.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <numeric>

#include "families.h"
#include "lists.h"
#include "onnxray/opkit/choice.h"
#include "scores.h"

namespace onnxray::ops::ml {
namespace {

/// The element type of the values of the map in input 0, if it is known.
ElementType map_value_type(const ShapeContext& node) {
  const Type& type = node.input(0).type();
  if (type.kind != Type::Kind::Map && type.kind != Type::Kind::Unknown)
    node.fail(fmt::format("the input is {}; it must be a map", type.to_string()));
  return type.inner ? type.inner->element_type : ElementType::Unknown;
}

void infer_zip_map(ShapeContext& node) {
  const Tensor labels = class_labels(node);
  const Type map = Type::map(labels.element_type(), Type::tensor(ElementType::Float, Shape()));
  const Samples<Dim> samples = samples_of(node);
  node.require_equal(samples.features, labels.size(), "the input's columns and the labels");
  node.set_output(0, Inferred{.type = Type::sequence(map), .length = samples.rows});
}

void run_zip_map(KernelContext& node) {
  const Tensor labels = class_labels(node).clone();
  const Samples<int64_t> samples(node.input(0).shape());
  std::vector<Datum> maps;
  for (int64_t row = 0; row < samples.rows; ++row) {
    Tensor values(ElementType::Float, {samples.features});
    values.copy_from(node.input(0), row * samples.features, 0, samples.features);
    maps.push_back(Datum::map(labels, values));
  }
  node.set_output(0, Datum::sequence(std::move(maps)));
}

Tensor vocabulary(const NodeContext& node) { return required_list(node, {"string_vocabulary", "int64_vocabulary"}); }

void infer_dict_vectorizer(ShapeContext& node) {
  node.set_output(0, map_value_type(node), {1, vocabulary(node).size()});
}

void run_dict_vectorizer(KernelContext& node) {
  const Datum& map = node.input_datum(0);
  look_up(map.values(), positions_in(node, map.keys(), vocabulary(node)), Tensor(map.values().element_type(), {}),
          node.output(0));
}

bool is_sparse_form(const NodeContext& node) { return choice_of(node, "map_form", {"DENSE", "SPARSE"}) == 1; }

void infer_cast_map(ShapeContext& node) {
  constexpr std::array types = {ElementType::Float, ElementType::String, ElementType::Int64};
  map_value_type(node);
  const ElementType type = types.at(choice_of(node, "cast_to", {"TO_FLOAT", "TO_STRING", "TO_INT64"}));
  if (!is_sparse_form(node)) return node.set_output(0, type, {1, node.data_dependent()});
  const int64_t length = node.attribute<int64_t>("max_map");
  if (length < 1) node.fail(fmt::format("max_map is {}; it must be positive", length));
  node.set_output(0, type, {1, length});
}

template <class Number> std::vector<Number> parsed_numbers(const NodeContext& node, const Tensor& texts) {
  std::vector<Number> numbers;
  for (const std::string& text : texts.data<std::string>()) {
    const size_t start = std::min(text.find_first_not_of(" +"), text.size());
    if (std::from_chars(text.data() + start, text.data() + text.size(), numbers.emplace_back()).ec != std::errc()) {
      node.fail(fmt::format("{} is not a number in range", in_quotes(text)));
    }
  }
  return numbers;
}

Tensor cast_map_values(const NodeContext& node, const Tensor& values, ElementType type) {
  if (values.element_type() == type) return values;
  Tensor result(type, values.shape());
  if (type == ElementType::String) {
    std::string* next = result.mutable_data<std::string>().data();
    for (const double number : values.to_vector<double>()) *next++ = fmt::format("{:f}", number);
  } else if (values.element_type() != ElementType::String) {
    result.assign(values.to_vector<double>());
  } else if (type == ElementType::Int64) {
    result.assign(parsed_numbers<int64_t>(node, values));
  } else {
    result.assign(parsed_numbers<double>(node, values));
  }
  return result;
}

void run_cast_map(KernelContext& node) {
  const Datum& map = node.input_datum(0);
  Sizes keys = map.keys().to_vector<int64_t>();
  std::sort(keys.begin(), keys.end());
  const bool sparse = is_sparse_form(node);
  const Tensor output = sparse ? node.output(0) : node.output(0, {1, std::ssize(keys)});
  if (sparse) {
    if (!keys.empty() && keys[0] < 0) node.fail(fmt::format("the key {} is no position", keys[0]));
    keys.resize(output.size());
    std::iota(keys.begin(), keys.end(), 0);
  }
  Tensor zero(output.element_type(), {});
  if (zero.element_type() == ElementType::String)
    zero.mutable_data<std::string>()[0] = "0.f";  // ONNX Runtime's padding
  look_up(cast_map_values(node, map.values(), output.element_type()),
          positions_in(node, map.keys(), Tensor::of({std::ssize(keys)}, keys)), zero, output);
}

}  // namespace

void register_maps(Registry& registry) {
  define(registry, "ZipMap")
      .attributes({"classlabels_int64s", "classlabels_strings"})
      .shape(infer_zip_map)
      .kernel(run_zip_map);
  define(registry, "DictVectorizer")
      .attributes({"int64_vocabulary", "string_vocabulary"})
      .shape(infer_dict_vectorizer)
      .kernel(run_dict_vectorizer);
  define(registry, "CastMap")
      .attribute("cast_to", "TO_FLOAT")
      .attribute("map_form", "DENSE")
      .attribute("max_map", 1)
      .shape(infer_cast_map)
      .kernel(run_cast_map);
}

}  // namespace onnxray::ops::ml
