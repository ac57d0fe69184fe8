// Reading and checking an operator that is defined in YAML.

#include <algorithm>
#include <filesystem>

#include "registry/state.h"
#include "yaml/document.h"
#include "yaml/kernel_section.h"
#include "yaml/signature.h"

namespace onnxray::yaml {
namespace {

template <class T, class Read> std::vector<T> read_default_list(const std::optional<Part>& list, Read read) {
  std::vector<T> values;
  for (const Part& item : list ? list->items() : std::vector<Part>()) values.push_back(static_cast<T>((item.*read)()));
  return values;
}

AttributeValue read_attribute_value(const Part& type, const std::optional<Part>& fallback) {
  const std::string name = type.text();
  if (name == "int") return fallback ? fallback->integer() : 0;
  if (name == "float") return fallback ? static_cast<float>(fallback->real()) : 0;
  if (name == "string") return fallback ? fallback->text() : "";
  if (name == "ints") return read_default_list<int64_t>(fallback, &Part::integer);
  if (name == "floats") return read_default_list<float>(fallback, &Part::real);
  if (name == "strings") return read_default_list<std::string>(fallback, &Part::text);
  type.fail("unknown attribute type " + in_quotes(name) +
            did_you_mean(name, {"int", "float", "string", "ints", "floats", "strings"}));
}

/// Reads the parts of a signature, and checks that each name in them stands for something.
class SignatureReader {
 public:
  explicit SignatureReader(const Part& file) {
    for (const auto& [name, part] : file.entries("attributes")) read_attribute(name, part);
    const std::vector<Part::Entry> inputs = file.entries("inputs");
    for (const auto& [name, part] : inputs) read_input(name, part);
    for (size_t i = 0; i < inputs.size(); ++i) check_dimensions(signature_.inputs[i], inputs[i].second);
    for (const auto& [name, part] : file.required("outputs").entries()) read_output(name, part);
  }

  [[nodiscard]] const Signature& signature() const { return signature_; }

  void check_opencl(const Part& section) const {
    section.allow_keys({"source", "kernel", "global", "arguments"});
    const Part source = section.required("source");
    std::error_code absent;
    if (!std::filesystem::is_regular_file(source.path(), absent))
      source.fail("there is no file " + in_quotes(source.path()));
    const Part kernel = section.required("kernel");
    if (!is_plain_name(kernel.text())) kernel.fail(in_quotes(kernel.text()) + " cannot be the name of a kernel");

    const Part global = section.required("global");
    if (global.items().empty() || global.items().size() > 3) global.fail("`global` takes one to three sizes");
    for (const Part& size : global.items()) {
      if (!counts_leading(size)) check_expression(size.text(), size);
    }
    std::vector<std::string> passable = arguments_;
    passable.insert(passable.end(), sizes_.begin(), sizes_.end());
    for (const Part& argument : section.required("arguments").items()) {
      if (counts_leading(argument) || lists(passable, argument.text())) continue;
      argument.fail(in_quotes(argument.text()) + " is no tensor, dimension, or int or float attribute" +
                    did_you_mean(argument.text(), passable));
    }
  }

 private:
  static bool lists(const std::vector<std::string>& names, const std::string& name) {
    return std::find(names.begin(), names.end(), name) != names.end();
  }

  [[nodiscard]] bool counts_leading(const Part& item) const { return has_leading_ && item.text() == "..."; }

  void claim_name(const std::string& name, const Part& part) {
    constexpr size_t most_names = 1000;
    if (taken_.size() == most_names) part.fail("an operator may have 1000 tensors, dimensions and attributes at most");
    if (lists(taken_, name)) part.fail("the name " + in_quotes(name) + " has another meaning in this file already");
    taken_.push_back(name);
  }

  void read_attribute(const std::string& name, const Part& part) {
    claim_name(name, part);
    part.allow_keys({"type", "default"});
    const std::optional<Part> fallback = part.find("default");
    const AttributeValue value = read_attribute_value(part.required("type"), fallback);
    if (std::holds_alternative<int64_t>(value)) sizes_.push_back(name);
    if (std::holds_alternative<float>(value)) arguments_.push_back(name);
    signature_.attributes.push_back({name, value, fallback.has_value()});
  }

  TensorPattern read_tensor(const std::string& name, const Part& part) {
    claim_name(name, part);
    arguments_.push_back(name);
    try {
      return TensorPattern::parse(name, part.text());
    } catch (const Error& error) {
      throw error.at(part.place());
    }
  }

  void read_input(const std::string& name, const Part& part) {
    const TensorPattern& input = signature_.inputs.emplace_back(read_tensor(name, part));
    if (!input.type_variable.empty()) type_variables_.push_back(input.type_variable);
    has_leading_ = has_leading_ || input.has_leading;
    for (const std::string& dim : input.dims) {
      if (!is_plain_name(dim) || lists(sizes_, dim)) continue;
      claim_name(dim, part);
      sizes_.push_back(dim);
    }
  }

  void read_output(const std::string& name, const Part& part) {
    const TensorPattern& output = signature_.outputs.emplace_back(read_tensor(name, part));
    if (!output.type_variable.empty() && !lists(type_variables_, output.type_variable)) {
      part.fail("no input has the type " + in_quotes(output.type_variable) +
                did_you_mean(output.type_variable, type_variables_));
    }
    if (output.has_leading && !has_leading_) part.fail("no input's shape starts with ...");
    check_dimensions(output, part);
  }

  void check_dimensions(const TensorPattern& tensor, const Part& part) const {
    for (const std::string& dim : tensor.dims) check_expression(dim, part);
  }

  void check_expression(const std::string& text, const Part& part) const {
    try {
      Dim::parse(text, [&](const std::string& name) {
        if (lists(sizes_, name)) return Dim::unknown();
        part.fail(in_quotes(name) + " is no dimension of an input and no int attribute" + did_you_mean(name, sizes_));
      });
    } catch (const Error& error) {
      throw error.at(part.place());
    }
  }

  Signature signature_;
  std::vector<std::string> taken_;
  std::vector<std::string> sizes_;      ///< dimensions and int attributes
  std::vector<std::string> arguments_;  ///< what else a kernel can be passed
  std::vector<std::string> type_variables_;
  bool has_leading_ = false;
};

bool is_switched_on(const Part& file, std::string_view key) {
  const std::optional<Part> value = file.find(key);
  return value && value->boolean();
}

void define_operator(const Part& file, const Signature& signature, Registry& registry) {
  const std::string domain = file.required("domain").text();
  const std::string name = file.required("name").text();
  OperatorBuilder builder =
      is_switched_on(file, "replace") ? registry.replace_op(domain, name) : registry.op(domain, name);
  builder.inputs(signature.inputs.size()).outputs(signature.outputs.size());
  for (const AttributePattern& attribute : signature.attributes) {
    builder.attribute(attribute.name, attribute.has_default ? attribute.value : AttributeValue());
  }
  if (is_switched_on(file, "deterministic")) builder.deterministic();
  if (is_switched_on(file, "continuous")) builder.continuous(Positions::all());
  builder.shape([signature](ShapeContext& node) { signature.infer(node); });
}

}  // namespace
}  // namespace onnxray::yaml

void onnxray::Registry::load_operator_file(const std::string& path, size_t aliased_bytes) {
  const yaml::Part file = yaml::Part::load(path, [&](const yaml::Part& /*file*/) { return aliased_bytes; });
  std::error_code failure;
  const std::string resolved = std::filesystem::canonical(path, failure).string();
  if (!failure && state_->has_loaded(resolved)) return;

  file.allow_keys(
      {"domain", "name", "replace", "deterministic", "continuous", "attributes", "inputs", "outputs", "opencl"});
  const yaml::SignatureReader reader(file);
  if (const std::optional<yaml::Part> opencl = file.find("opencl")) reader.check_opencl(*opencl);
  state_->enroll({std::filesystem::path(path).filename().string(), failure ? path : resolved}, [&] {
    yaml::define_operator(file, reader.signature(), *this);
    if (file.find("opencl")) add_kernel(yaml::read_kernel_section(file, "opencl", reader.signature()));
  });
}
