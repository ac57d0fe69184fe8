#include "yaml/kernel_section.h"

#include <filesystem>

#include "onnxray/files.h"

namespace onnxray::yaml {
namespace {

std::vector<std::string> item_texts(const Part& list) {
  std::vector<std::string> texts;
  for (const Part& item : list.items()) texts.push_back(item.text());
  return texts;
}

/// What each name of a signature is as a kernel's argument. `...` is the product of the leading dimensions.
std::map<std::string, Launch::Argument> arguments_by_name(const Signature& signature, const LaunchContext& node) {
  std::map<std::string, Launch::Argument> named;
  for (const AttributePattern& attribute : signature.attributes) {
    const std::string& name = attribute.name;
    if (std::holds_alternative<int64_t>(attribute.value)) named.emplace(name, node.attribute<int64_t>(name));
    if (std::holds_alternative<float>(attribute.value)) named.emplace(name, node.attribute<float>(name));
  }
  for (size_t i = 0; i < signature.outputs.size(); ++i) named.emplace(signature.outputs[i].name, Launch::Output{i});
  for (size_t i = 0; i < signature.inputs.size(); ++i) {
    const TensorPattern& input = signature.inputs[i];
    named.emplace(input.name, Launch::Input{i});
    const Sizes shape = node.input_shape(i);
    if (shape.size() < input.dims.size()) node.fail("input " + input.name + " has too few axes");
    const size_t leading = shape.size() - input.dims.size();
    if (input.has_leading) named.emplace("...", element_count(std::span(shape).first(leading)));
    for (size_t axis = 0; axis < input.dims.size(); ++axis) named.emplace(input.dims[axis], shape[leading + axis]);
  }
  return named;
}

}  // namespace

SourceKernel read_kernel_section(const Part& file, const std::string& backend, const Signature& signature) {
  const Part section = file.required(backend);
  const std::string path = section.required("source").path();
  auto launch = [signature, global = item_texts(section.required("global")),
                 arguments = item_texts(section.required("arguments"))](const LaunchContext& node) {
    const std::map<std::string, Launch::Argument> named = arguments_by_name(signature, node);
    const auto size_named = [&](const std::string& name) { return Dim(std::get<int64_t>(named.at(name))); };
    Launch made;
    for (const std::string& text : global) {
      made.global.push_back((text == "..." ? size_named(text) : Dim::parse(text, size_named)).integer());
      if (made.global.back() < 0) node.fail("the global size " + in_quotes(text) + " is negative");
    }
    for (const std::string& name : arguments) made.arguments.push_back(named.at(name));
    for (size_t i = 0; i < signature.inputs.size(); ++i) {
      const std::string& variable = signature.inputs[i].type_variable;
      if (!variable.empty()) made.types.emplace(variable, node.input_type(i).element_type);
    }
    return made;
  };
  return {.backend = backend,
          .domain = file.required("domain").text(),
          .name = file.required("name").text(),
          .source = read_file(path),
          .file = std::filesystem::absolute(path).string(),
          .entry = section.required("kernel").text(),
          .launch = std::move(launch)};
}

}  // namespace onnxray::yaml
