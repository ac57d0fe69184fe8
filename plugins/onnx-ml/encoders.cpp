// Operators that look each element up in a list of keys.

#include <fmt/format.h>

#include <numeric>

#include "families.h"
#include "lists.h"

namespace onnxray::ops::ml {
namespace {

/// What an element that is no key becomes.
Tensor default_label(const NodeContext& node, ElementType type) {
  Tensor given = optional_list(node, {"default_tensor"});
  if (given.size() > 0) {
    if (given.size() > 1 || given.element_type() != type)
      node.fail("default_tensor must be one element of the values' type");
    return given;
  }
  if (type == ElementType::String) return Tensor::of<std::string>({}, {node.attribute<std::string>("default_string")});
  Tensor number(type, {});
  if (is_floating(type)) {
    number.assign(std::vector<double>{node.attribute<float>("default_float")});
  } else {
    number.assign(Sizes{node.attribute<int64_t>("default_int64")});
  }
  return number;
}

void translate(KernelContext& node, const Tensor& keys, const Tensor& values) {
  require_length(node, "the list of values", values.size(), keys.size());
  look_up(values, positions_in(node, keys, node.input(0)), default_label(node, values.element_type()), node.output(0));
}

/// Strings become integers, and integers strings.
void infer_either_way(ShapeContext& node) {
  const ElementType type = node.input(0).element_type();
  if (type != ElementType::String && type != ElementType::Int64 && type != ElementType::Unknown) {
    node.fail(fmt::format("the input is {}; it must be string or int64", name_of(type)));
  }
  node.set_type(0, type == ElementType::Unknown  ? type
                   : type == ElementType::String ? ElementType::Int64
                                                 : ElementType::String);
  node.set_shape(0, node.input(0).shape());
}

void translate_either_way(KernelContext& node, std::string_view strings_name, const Sizes& numbers) {
  const auto& names = list<std::string>(node, strings_name);
  const Tensor strings = Tensor::borrow<std::string>({std::ssize(names)}, names);
  const Tensor integers = Tensor::borrow<int64_t>({std::ssize(numbers)}, numbers);
  const bool from_strings = node.input(0).element_type() == ElementType::String;
  translate(node, from_strings ? strings : integers, from_strings ? integers : strings);
}

void run_category_mapper(KernelContext& node) {
  translate_either_way(node, "cats_strings", list<int64_t>(node, "cats_int64s"));
}

void run_class_numbering(KernelContext& node) {
  Sizes numbers(list<std::string>(node, "classes_strings").size());
  std::iota(numbers.begin(), numbers.end(), 0);
  translate_either_way(node, "classes_strings", numbers);
}

Tensor encoder_values(const NodeContext& node) {
  return required_list(node, {"values_tensor", "values_strings", "values_int64s", "values_floats"});
}

void infer_label_encoder(ShapeContext& node) {
  node.set_type(0, encoder_values(node).element_type());
  node.set_shape(0, node.input(0).shape());
}

void run_label_encoder(KernelContext& node) {
  translate(node, required_list(node, {"keys_tensor", "keys_strings", "keys_int64s", "keys_floats"}),
            encoder_values(node));
}

Tensor categories(const NodeContext& node) { return required_list(node, {"cats_strings", "cats_int64s"}); }

void infer_one_hot_encoder(ShapeContext& node) {
  node.set_type(0, ElementType::Float);
  Shape shape = node.input(0).shape();
  shape.emplace_back(categories(node).size());
  node.set_shape(0, shape);
}

void run_one_hot_encoder(KernelContext& node) {
  const Sizes positions = positions_in(node, categories(node), node.input(0));
  Tensor output = node.output(0);
  std::vector<double> marks(output.size());
  for (size_t at = 0; at < positions.size(); ++at) {
    if (positions[at] >= 0) {
      marks[at * output.shape().back() + positions[at]] = 1;
    } else if (!node.flag("zeros")) {
      node.fail(fmt::format("element {} is of no known category", at));
    }
  }
  output.assign(marks);
}

}  // namespace

void register_encoders(Registry& registry) {
  const auto encoder = [&](std::string_view name, OpsetRange opsets) {
    return define(registry, name, opsets).attribute("default_int64", -1).attribute("default_string", "_Unused");
  };
  encoder("CategoryMapper", {1})
      .attributes({"cats_int64s", "cats_strings"})
      .shape(infer_either_way)
      .kernel(run_category_mapper);
  encoder("LabelEncoder", {1, 1}).attributes({"classes_strings"}).shape(infer_either_way).kernel(run_class_numbering);
  const auto label_encoder = [&](OpsetRange opsets) {
    return encoder("LabelEncoder", opsets)
        .attribute("default_float", -0.0F)
        .attributes({"keys_floats", "keys_int64s", "keys_strings", "values_floats", "values_int64s", "values_strings"})
        .shape(infer_label_encoder)
        .kernel(run_label_encoder);
  };
  label_encoder({2, 3});
  label_encoder({4}).attributes({"default_tensor", "keys_tensor", "values_tensor"});
  define(registry, "OneHotEncoder")
      .attribute("zeros", 1)
      .attributes({"cats_int64s", "cats_strings"})
      .shape(infer_one_hot_encoder)
      .kernel(run_one_hot_encoder);
}

}  // namespace onnxray::ops::ml
