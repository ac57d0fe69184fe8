#include "runtime/routes.h"

#include <fmt/format.h>

#include <algorithm>

#include "onnxray/execution/origin.h"
#include "onnxray/opkit/fusions.h"
#include "operators/operators.h"
#include "runtime/source_kernels.h"

namespace onnxray::opencl {
namespace {

/// Why the implementation cannot run the node, or nothing. What is unknown about a type is no reason.
Refusal refusal_of(const Implementation& implementation, const Query& node) {
  const auto is_refused = [&](const Type& type) {
    if (type.kind == Type::Kind::Unknown) return false;
    return !type.is_tensor() ||
           (type.element_type != ElementType::Unknown && !is_among(type.element_type, implementation.types));
  };
  const auto reason = [](std::string_view side, size_t index, const Type& type) {
    return fmt::format("{} {} is {}, which its OpenCL kernel does not take", side, index, type.to_string());
  };
  for (size_t i = 0; i < node.input_count(); ++i) {
    if (!implementation.host_inputs.contains(i) && is_refused(node.input_type(i))) {
      return reason("input", i, node.input_type(i));
    }
  }
  for (size_t i = 0; i < node.output_count(); ++i) {
    if (is_refused(node.output_type(i))) return reason("output", i, node.output_type(i));
  }
  return implementation.refuses ? implementation.refuses(node) : std::nullopt;
}

}  // namespace

Routes::Routes(BackendContext& backend, const execution::Program& program, const Weights& weights,
               std::vector<Diagnostic>& refusals)
    : backend_(&backend), program_(&program), weights_(&weights), routes_(program.model()) {
  for (const Node* step : program.steps()) enter(*step, refusals);
}

void Routes::enter(const Node& node, std::vector<Diagnostic>& refusals) {
  const Refusal refusal = choose(node);
  if (!refusal) {
    for (const Graph* graph : node.subgraphs()) {
      for (const Node* inner : graph->nodes()) enter(*inner, refusals);
    }
    return;
  }
  routes_[node] = {};
  std::vector<Diagnostic> on_host;
  program_->interpreter().check(node, on_host);
  if (!backend_->options().fallback) {
    refusals.push_back({node.place(), *refusal});
    if (on_host.empty()) refusals.back().notes.emplace_back("--fallback runs it on the CPU");
  } else if (on_host.empty()) {
    backend_->warn(
        execution::as_in_file({node.place(), "runs on the CPU: " + *refusal}, program_->model(), backend_->model()));
  } else {
    for (const Diagnostic& missing : on_host) refusals.push_back({missing.place, missing.message, {*refusal}});
  }
}

bool Routes::is_arithmetic(const Node& node) const {
  const Operator* definition = program_->interpreter().definition(node);
  if (!definition->kernel || program_->interpreter().is_compound(node) || !definition->is_deterministic(node)) {
    return false;
  }
  for (size_t i = 0; i < node.inputs().size(); ++i) {
    const Value* input = node.input(i);
    if (input == nullptr || definition->shape_only_inputs.contains(i) || weights_->has(*input)) continue;
    if (input->graph().parent() == nullptr && program_->stage(*input) != execution::Stage::Data) continue;
    if (input->producer() == nullptr || routes_[*input->producer()].kind != Route::Kind::Arithmetic) return false;
  }
  return true;
}

Refusal Routes::choose(const Node& node) {
  const Operator* definition = program_->interpreter().definition(node);
  if (definition == nullptr) {
    if (const auto reason = program_->registry().exclusion(node))
      return "no plugin defines its operator with " + *reason;
    return "no plugin defines its operator for opset " + std::to_string(node.opset());
  }
  const auto types_of = [&](std::span<const Value* const> values) {
    std::vector<Type> types;
    for (const Value* value : values) types.push_back(value != nullptr ? program_->shapes().type(*value) : Type());
    return types;
  };
  const std::vector<Type> inputs = types_of(node.inputs());
  const std::vector<Type> outputs = types_of(node.outputs());
  Route& route = routes_[node];
  if (const auto* source = program_->registry().find_kernel("opencl", node.domain(), node.op_type(), node.opset())) {
    route = {Route::Kind::Kernels, &(from_sources_[source] = implementation_of(*source))};
    return ask(node, inputs, outputs);
  }
  if (is_arithmetic(node)) {
    route = {Route::Kind::Arithmetic};
    return {};
  }
  if (program_->interpreter().is_view(node)) {
    route = {Route::Kind::View};
    const bool reads_bits =
        inputs[0].element_type != outputs[0].element_type &&
        (inputs[0].element_type == ElementType::Float || outputs[0].element_type == ElementType::Float);
    if (reads_bits && backend_->options().precision != ElementType::Float) return "it needs all 32 bits of a float";
    return {};
  }
  if (fusion::is_redefined(*definition)) {
    return fmt::format("{} is defined by {}, without an OpenCL kernel", printable(definition->key()),
                       in_quotes(definition->plugin));
  }
  if (const Routine routine = find_routine(node.domain(), node.op_type(), node.opset())) {
    route = {Route::Kind::Control, nullptr, routine};
    return {};
  }
  route = {Route::Kind::Kernels, built_in_implementations().find(node.domain(), node.op_type(), node.opset())};
  if (route.implementation == nullptr) return fmt::format("{} has no OpenCL kernel", printable(definition->key()));
  return ask(node, inputs, outputs);
}

Refusal Routes::ask(const Node& node, std::span<const Type> inputs, std::span<const Type> outputs) const {
  std::vector<bool> constants;
  for (const Value* input : node.inputs()) constants.push_back(input != nullptr && weights_->has(*input));
  const LaunchContext context(node, *program_->interpreter().definition(node), inputs, outputs);
  return refusal_of(*routes_[node].implementation, Query(context, std::move(constants)));
}

bool Routes::reads_on_host(const Node& node, size_t input) const {
  const Route& route = routes_[node];
  const Operator& definition = *program_->interpreter().definition(node);
  return definition.size_inputs.contains(input) || definition.axes_inputs.contains(input) ||
         (route.implementation != nullptr && route.implementation->host_inputs.contains(input));
}

}  // namespace onnxray::opencl
