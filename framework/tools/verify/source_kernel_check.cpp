#include "verify/source_kernel_check.h"

#include <fmt/format.h>

#include "onnxray/execution/concrete.h"
#include "onnxray/source_kernel.h"
#include "onnxray/tools/compare.h"

namespace onnxray::tools {
namespace {

std::string port_name(std::string_view side, size_t index) { return fmt::format("{}{}", side, index); }

/// With any size on each axis.
Type open_type(const Datum& datum) {
  Type type = datum.type();
  if (type.shape) std::ranges::fill(*type.shape, Dim::unknown());
  return type;
}

Model model_of_node(const Node& node, std::span<const Datum> inputs) {
  Model model(node.graph().model().opsets());
  std::vector<ValueRef> operands;
  for (size_t i = 0; i < inputs.size(); ++i) {
    operands.emplace_back(
        node.input(i) != nullptr ? &model.graph().add_input(port_name("input", i), open_type(inputs[i])) : nullptr);
  }
  std::vector<std::string> outputs;
  for (size_t i = 0; i < node.outputs().size(); ++i)
    outputs.push_back(node.output(i) != nullptr ? port_name("output", i) : "");
  model.graph().add_node({node.domain(), node.op_type()}, operands, outputs,
                         {node.attributes().begin(), node.attributes().end()});
  for (const std::string& output : outputs) {
    if (!output.empty()) model.graph().add_output(output);
  }
  return model;
}

}  // namespace

SourceKernelCheck::SourceKernelCheck(Analyses& analyses)
    : analyses_(analyses), backends_(analyses.registry().backend_names()) {}

const Session* SourceKernelCheck::session_for(const Node& node, std::span<const Datum> inputs,
                                              const std::string& backend) {
  constexpr size_t most_sessions = 64;
  std::string key = backend;
  for (const Datum& input : inputs) key += open_type(input).to_string();
  if (sessions_.size() == most_sessions && !sessions_.contains({&node, key})) sessions_.clear();
  const auto [entry, is_new] = sessions_.try_emplace({&node, key});
  try {
    if (is_new) entry->second.emplace(analyses_.registry(), model_of_node(node, inputs), SessionOptions{backend});
  } catch (const Error& error) {
    const Diagnostic warning{node.place(), "its kernel for " + in_quotes(backend) + " was not checked", {error.what()}};
    if (std::ranges::count(analyses_.warnings(), warning) == 0) analyses_.warn(warning);
  }
  return entry->second ? &*entry->second : nullptr;
}

void SourceKernelCheck::check(const Node& node, std::span<const Datum> inputs, std::span<const Datum> expected,
                              Findings& findings) {
  const Registry& registry = analyses_.registry();
  for (const std::string& backend : backends_) {
    const SourceKernel* kernel = registry.find_kernel(backend, node.domain(), node.op_type(), node.opset());
    const Session* session = kernel != nullptr ? session_for(node, inputs, backend) : nullptr;
    if (session == nullptr) continue;
    Inputs named;
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (node.input(i) != nullptr) named[port_name("input", i)] = inputs[i];
    }
    const std::string subject = fmt::format("the kernel {} for {}", in_quotes(kernel->entry), in_quotes(backend));
    ++findings.kernels;
    try {
      const Outputs outputs = session->run(named);
      for (size_t i = 0; i < expected.size() && registry.find_operator(node)->is_deterministic(node); ++i) {
        if (node.output(i) == nullptr) continue;
        if (const auto how =
                difference(outputs[port_name("output", i)], expected[i], usual_tolerance(ElementType::Float)))
          findings.add({node.place(), fmt::format("{} differs from the reference in output {}: {}", subject, i, *how)});
      }
    } catch (const Error& error) {
      findings.add({node.place(), subject + " fails: " + error.diagnostic().message, error.diagnostic().notes});
    }
  }
}

}  // namespace onnxray::tools
