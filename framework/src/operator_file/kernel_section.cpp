#include "operator_file/kernel_section.h"

#include <algorithm>
#include <filesystem>

#include "data/text_file.h"
#include "onnxray/files.h"
#include "operator_file/name_check.h"
#include "operator_file/signature_match.h"

namespace onnxray::operator_file {
namespace {

using ArgumentMaker = std::function<Launch::Argument(const SignatureMatch&, const LaunchContext&)>;

int64_t launch_size(const std::string& text, const SignatureMatch& match, const LaunchContext& node) {
  const Dim size = !text.starts_with("...") ? evaluate_size(text, match)
                                            : product(match.group(text.substr(3)).value_or(Shape{Dim::unknown()}));
  if (!size.is_integer()) node.fail("the kernel needs " + in_quotes(text) + ", which has no value at this node");
  return size.integer();
}

std::string read_launch_size(const yaml::Part& part, const Signature& signature) {
  try {
    check_launch_size(signature, part.text());
  } catch (const Error& error) {
    throw error.at(part.place());
  }
  return part.text();
}

/// No text of a model gets into a kernel, so a string is passed as its place among the choices.
ArgumentMaker attribute_argument(const AttributePattern& attribute, const yaml::Part& part) {
  const std::string& name = attribute.name;
  if (holds_alternative<float>(attribute.kind))
    return [name](auto&, const LaunchContext& node) { return node.attribute<float>(name); };
  if (holds_alternative<int64_t>(attribute.kind))
    return [name](auto&, const LaunchContext& node) { return node.attribute<int64_t>(name); };
  if (holds_alternative<Sizes>(attribute.kind))
    return [name](auto&, const LaunchContext& node) { return node.attribute<Sizes>(name); };
  if (attribute.choices.empty())
    part.fail("a kernel takes an attribute that is an int, a float, ints, or a string with `choices`");
  return [name, choices = attribute.choices](auto&, const LaunchContext& node) {
    return int64_t{std::ranges::find(choices, node.attribute<std::string>(name)) - choices.begin()};
  };
}

ArgumentMaker read_argument(const yaml::Part& part, const Signature& signature) {
  const std::string text = part.text();
  const std::optional<size_t> input = position_of(signature.inputs(), text);
  const std::optional<size_t> output = position_of(signature.outputs(), text);
  if (input || output) {
    if ((input ? signature.inputs()[*input] : signature.outputs()[*output]).is_variadic)
      part.fail("a kernel cannot take a varying number of tensors");
    return [=](auto&, auto&) { return input ? Launch::Argument(Launch::Input{*input}) : Launch::Output{*output}; };
  }
  if (const AttributePattern* attribute = signature.attribute(text)) return attribute_argument(*attribute, part);

  std::vector<std::string> tensors = names_in(signature.inputs());
  std::ranges::copy(names_in(signature.outputs()), std::back_inserter(tensors));
  try {
    const std::optional<Reference> reference = as_reference(text);
    if (reference && reference->function == "shape" && !reference->index) {
      check_launch_size(signature, text + "[0]");
      return [tensor = reference->name](const SignatureMatch& match, auto&) {
        Sizes sizes;
        for (const Dim& size : match.type_of(tensor).shape.value_or(Shape())) sizes.push_back(size.integer());
        return sizes;
      };
    }
    check_launch_size(signature, text);
  } catch (const Error& error) {
    if (!is_plain_name(text)) throw error.at(part.place());
    for (const AttributePattern& attribute : signature.attributes) tensors.push_back(attribute.name);
    for (const TensorPattern& tensor : signature.inputs())
      std::ranges::copy_if(tensor.forms[0].dims.value_or(std::vector<std::string>()), back_inserter(tensors),
                           is_plain_name);
    part.fail(in_quotes(text) + " is no tensor, dimension or attribute" + did_you_mean(text, tensors));
  }
  return [text](const SignatureMatch& match, const LaunchContext& node) { return launch_size(text, match, node); };
}

}  // namespace

SourceKernel read_kernel_section(const yaml::Part& section, const std::shared_ptr<const Signature>& signature,
                                 const std::string& backend) {
  section.allow_keys({"source", "kernel", "global", "arguments"});
  const yaml::Part source = section.required("source");
  std::error_code absent;
  if (!std::filesystem::is_regular_file(source.path(), absent))
    source.fail("there is no file " + in_quotes(source.path()));
  const yaml::Part entry = section.required("kernel");
  if (!is_plain_name(entry.text())) entry.fail(in_quotes(entry.text()) + " cannot be the name of a kernel");

  std::vector<std::string> global;
  for (const yaml::Part& size : section.required("global").items())
    global.push_back(read_launch_size(size, *signature));
  if (global.empty() || global.size() > 3) section.required("global").fail("`global` takes one to three sizes");
  std::vector<ArgumentMaker> arguments;
  std::vector<std::string> names;
  for (const yaml::Part& item : section.required("arguments").items()) {
    arguments.push_back(read_argument(item, *signature));
    const std::optional<Reference> reference = as_reference(item.text());
    names.push_back(reference && reference->function == "shape" ? "shape_of_" + reference->name : item.text());
  }

  auto launch = [signature, global, arguments, names](const LaunchContext& node) {
    const SignatureMatch match(*signature, node);
    Launch made;
    made.names = names;
    for (const std::string& text : global) {
      if (made.global.emplace_back(launch_size(text, match, node)) < 0)
        node.fail("the global size " + in_quotes(text) + " is negative");
    }
    for (const ArgumentMaker& make : arguments) made.arguments.push_back(make(match, node));
    made.types.insert(match.type_variables().begin(), match.type_variables().end());
    return made;
  };
  return {.backend = backend,
          .domain = {},
          .name = {},
          // WGSL must be UTF-8, while OpenCL C is any bytes.
          .source = backend == "webgpu" ? tools::read_text(source.path()) : read_file(source.path()),
          .file = std::filesystem::absolute(source.path()).string(),
          .entry = entry.text(),
          .launch = std::move(launch)};
}

}  // namespace onnxray::operator_file
