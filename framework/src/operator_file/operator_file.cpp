// Defining the operators of a YAML file, or of a library of functions.

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "onnxray/kernel_context.h"
#include "onnxray/operator_body.h"
#include "operator_file/body_section.h"
#include "operator_file/cost_section.h"
#include "operator_file/depends_section.h"
#include "operator_file/kernel_section.h"
#include "operator_file/name_check.h"
#include "operator_file/signature_match.h"
#include "platform/file.h"
#include "registry/state.h"

namespace onnxray::operator_file {
namespace {

using yaml::Part;

/// An attribute that the definition does not know may change what the operator gives.
Exclusion unknown_attributes(std::vector<AttributePattern> declared, std::string file) {
  return [declared = std::move(declared),
          file = std::move(file)](const NodeContext& node) -> std::optional<std::string> {
    for (const Attribute& given : node.attributes()) {
      const auto pattern = std::ranges::find(declared, given.name, &AttributePattern::name);
      if (pattern == declared.end()) {
        std::vector<std::string> unset;
        for (const AttributePattern& other : declared) {
          if (!node.has_attribute(other.name)) unset.push_back(other.name);
        }
        return fmt::format("the attribute {}, which {} does not declare{}", in_quotes(given.name), printable(file),
                           did_you_mean(given.name, unset));
      }
      const auto* text = std::get_if<std::string>(&given.value);
      if (text != nullptr && !pattern->choices.empty() && std::ranges::count(pattern->choices, *text) == 0)
        return fmt::format("{} {}, which is none of the choices in {}", given.name, in_quotes(*text), printable(file));
    }
    return std::nullopt;
  };
}

bool is_switched_on(const Part& entry, std::string_view key) {
  const std::optional<Part> value = entry.find(key);
  return value && value->boolean();
}

OpsetRange read_opsets(const std::optional<Part>& part) {
  if (!part) return {};
  try {
    const Interval range = parse_dim_range(part->text());
    const int64_t most = OpsetRange().last;
    return {static_cast<int>(std::min(range.low, most)), static_cast<int>(std::min(range.high, most))};
  } catch (const Error&) {
    part->fail("expected a version or a range of them, as 2, \"1:3\" or \"2:\"");
  }
}

/// `true` for the first output and input, or `{output: input}`.
std::vector<std::pair<size_t, size_t>> read_pairs(const std::optional<Part>& part, const Signature& signature) {
  if (!part || (!part->is_mapping() && !part->boolean())) return {};
  if (signature.inputs().empty()) part->fail("the operator has no input");
  if (!part->is_mapping()) return {{0, 0}};
  std::vector<std::pair<size_t, size_t>> pairs;
  for (const auto& [output, inputs] : part->entries()) {
    const auto position = [&](const std::vector<TensorPattern>& tensors, const std::string& name, const char* side) {
      if (const std::optional<size_t> found = position_of(tensors, name)) return *found;
      part->fail(fmt::format("there is no {} {}{}", side, in_quotes(name), did_you_mean(name, names_in(tensors))));
    };
    for (const Part& input : inputs.items())
      pairs.emplace_back(position(signature.outputs(), output, "output"),
                         position(signature.inputs(), input.text(), "input"));
  }
  return pairs;
}

void require_views_fit(ShapeContext& node) {
  for (const Operator::View& view : node.definition().views) {
    if (!node.has_input(view.input) || !node.has_output(view.output)) continue;
    const Dim bytes = node.output(view.output).type.byte_size();
    if (!bytes.is_unknown())
      node.require_equal(bytes, node.input(view.input).type().byte_size(), "the bytes of a view and its input");
  }
}

void run_views(KernelContext& node) {
  for (const Operator::View& view : node.definition().views) {
    if (!node.has_output(view.output)) continue;
    const Type& type = node.output_type(view.output);
    const Tensor& input = node.input(view.input);
    node.set_output(view.output,
                    type.shape ? input.reshaped(node.output(view.output).shape(), type.element_type) : input);
  }
}

void define_traits(const Part& entry, const Signature& signature, OperatorBuilder& builder) {
  if (const std::optional<Part> given = entry.find("deterministic"))
    builder.deterministic([holds = given->boolean()](const NodeContext&) { return holds; });
  if (is_switched_on(entry, "continuous")) builder.continuous(Positions::all());
  builder.size_inputs(signature.size_inputs);
  const auto views = read_pairs(entry.find("view"), signature);
  for (const auto& [output, input] : views) builder.view(output, input);
  if (views.size() == signature.outputs().size() && !entry.find("body")) builder.kernel(run_views);
  std::map<size_t, Positions> overwritable;
  for (const auto& [output, input] : read_pairs(entry.find("in_place"), signature)) overwritable[output].insert(input);
  for (const auto& [output, inputs] : overwritable) builder.may_overwrite(output, inputs);
}

void define_counts(const Signature& signature, OperatorBuilder& builder) {
  const auto most = [](const std::vector<TensorPattern>& tensors) {
    return !tensors.empty() && tensors.back().is_variadic ? Operator::many : tensors.size();
  };
  const auto least = [](const std::vector<TensorPattern>& tensors) {
    return std::ranges::find_if(tensors, &TensorPattern::is_optional) - tensors.begin();
  };
  builder.inputs(least(signature.inputs()), most(signature.inputs()));
  builder.outputs(least(signature.outputs()), most(signature.outputs()));
}

/// Gives the function the attributes of the signature, and checks that the two agree.
void complete_body(Function& function, const Signature& signature, const Part& place) {
  const Graph& graph = function.body->graph();
  if (graph.inputs().size() != signature.inputs().size() || graph.outputs().size() != signature.outputs().size()) {
    place.fail(fmt::format("the body has {} inputs and {} outputs, but the operator has {} and {}",
                           graph.inputs().size(), graph.outputs().size(), signature.inputs().size(),
                           signature.outputs().size()));
  }
  std::vector<std::string> names;
  function.attributes.clear();
  for (const AttributePattern& attribute : signature.attributes)
    function.attributes.push_back({names.emplace_back(attribute.name), attribute.fallback});
  for (const Graph* inner : function.body->graphs()) {
    for (const Node* node : inner->nodes()) {
      for (const auto& [name, value, reference] : node->attributes()) {
        if (reference.empty() || signature.attribute(reference) != nullptr) continue;
        place.fail("the body uses @" + printable(reference) + ", which is no attribute" +
                   did_you_mean(reference, names));
      }
    }
  }
}

/// `file` gives the domain and opsets that the entry leaves out.
void define_operator(const Part& entry, const Part& file, const std::string& file_name, Registry& registry) {
  entry.allow_keys({"domain", "name",     "opsets",  "replace", "attributes", "types",         "inputs",
                    "sizes",  "require",  "outputs", "cases",   "body",       "deterministic", "continuous",
                    "view",   "in_place", "opencl",  "wgsl",    "cost",       "depends"});
  const auto inherited = [&](const char* key) {
    return entry.find(key) || !file.is_mapping() ? entry.find(key) : file.find(key);
  };
  std::string domain = (inherited("domain") ? *inherited("domain") : entry.required("domain")).text();
  if (domain == "ai.onnx") domain.clear();
  const std::string name = entry.required("name").text();
  const OpsetRange opsets = read_opsets(inherited("opsets"));
  std::vector<Function> functions;
  if (entry.find("body")) functions = read_body_section(entry, domain, registry);
  const auto signature =
      std::make_shared<const Signature>(read_signature(entry, functions.empty() ? nullptr : functions.data()));

  std::optional<OperatorBodies> bodies;
  std::optional<OperatorBuilder> builder;
  try {
    if (!functions.empty()) {
      complete_body(functions[0], *signature, entry.required("body"));
      bodies.emplace(registry, std::move(functions));
    }
    builder = is_switched_on(entry, "replace") ? registry.replace_op(domain, name, opsets)
                                               : registry.op(domain, name, opsets);
  } catch (const Error& error) {
    Diagnostic report = error.diagnostic();
    if (report.place.starts_with("function ")) report.message = std::exchange(report.place, "") + ": " + report.message;
    throw Error(std::move(report)).at(entry.required("name").place());
  }
  if (bodies) bodies->define(*builder, bodies->functions()[0]);
  for (const AttributePattern& attribute : signature->attributes) {
    if (!bodies) builder->attribute(attribute.name, attribute.fallback);
  }
  if (const std::optional<Part> section = entry.find("cost"))
    builder->with<Costs>(read_cost_section(*section, signature));
  define_counts(*signature, *builder);
  define_traits(entry, *signature, *builder);
  builder->excludes(unknown_attributes(signature->attributes, file_name))
      .shape([signature, bodies](ShapeContext& node) {
        SignatureMatch match(*signature, node);
        if (bodies) bodies->infer(node);
        match.set_outputs();
        require_views_fit(node);
      });
  if (const std::optional<Part> section = entry.find("depends"))
    builder->with<Reads>(read_depends_section(*section, signature));
  for (const auto& [key, backend] : {std::pair("opencl", "opencl"), std::pair("wgsl", "webgpu")}) {
    const std::optional<Part> section = entry.find(key);
    if (!section) continue;
    SourceKernel kernel = read_kernel_section(*section, signature, backend);
    kernel.domain = domain;
    kernel.name = name;
    kernel.opsets = opsets;
    registry.add_kernel(std::move(kernel));
  }
}

void define_operators(const Part& file, const std::string& file_name, Registry& registry) {
  if (!file.is_list() && !file.find("operators")) return define_operator(file, file, file_name, registry);
  if (!file.is_list()) file.allow_keys({"domain", "opsets", "operators"});
  constexpr size_t most_operators = 1000;
  const std::vector<Part> entries = file.is_list() ? file.items() : file.items("operators");
  if (entries.size() > most_operators) file.fail("a file may have 1000 operators at most");
  for (const Part& entry : entries) define_operator(entry, file, file_name, registry);
}

void define_functions(const std::string& path, const std::string& file_name, Registry& registry) {
  const OperatorBodies bodies(registry, read_function_library(path, registry));
  std::set<std::pair<std::string, std::string>> defined;
  for (const Function& function : bodies.functions()) {
    if (!defined.emplace(function.domain, function.name).second) continue;
    std::vector<AttributePattern> attributes;
    for (const Function& overload : bodies.functions()) {
      if (overload.domain != function.domain || overload.name != function.name) continue;
      for (const Attribute& attribute : overload.attributes) attributes.push_back({attribute.name, {}});
    }
    bodies.define(registry.op(function.domain, function.name), function)
        .excludes(unknown_attributes(attributes, file_name));
  }
}

}  // namespace
}  // namespace onnxray::operator_file

void onnxray::Registry::load_operator_file(const std::string& path, size_t aliased_bytes) {
  std::optional<yaml::Part> file;
  if (!operator_file::is_function_library(path))
    file = yaml::Part::load(path, [&](const yaml::Part& /*file*/) { return aliased_bytes; });
  std::error_code failure;
  const std::string resolved = io::real_path(path, failure).string();
  if (!failure && state_->has_loaded(resolved)) return;
  const std::string name = std::filesystem::path(path).filename().string();
  state_->enroll({name, failure ? path : resolved}, [&] {
    file ? operator_file::define_operators(*file, name, *this) : operator_file::define_functions(path, name, *this);
  });
}
