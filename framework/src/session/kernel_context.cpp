#include "onnxray/kernel_context.h"

#include <fmt/format.h>

#include <algorithm>

#include "onnxray/stop.h"

namespace onnxray {

KernelContext::KernelContext(const Node& node, const Operator& definition, std::span<const Datum> inputs,
                             std::span<const Type> types, std::span<Datum> outputs, KernelHost* host, uint64_t draw)
    : NodeContext(node, definition), inputs_(inputs), types_(types), outputs_(outputs), host_(host), draw_(draw) {}

const Tensor& KernelContext::input(size_t index) const {
  const Datum& datum = input_datum(index);
  if (datum.kind() != Datum::Kind::Tensor) {
    fail(fmt::format("input {} {}", index, has_input(index) ? "is not a tensor" : "is required"));
  }
  return datum.tensor();
}

const Datum& KernelContext::input_datum(size_t index) const {
  static const Datum none;
  return index < inputs_.size() ? inputs_[index] : none;
}

const Type& KernelContext::output_type(size_t index) const {
  static const Type unknown;
  return index < types_.size() ? types_[index] : unknown;
}

Tensor KernelContext::output(size_t index) {
  if (!has_output(index)) fail(fmt::format("output {} is required", index));
  const Type& type = output_type(index);
  if (!type.shape) fail(fmt::format("the shape rule gave output {} no shape", index));
  Sizes sizes;
  sizes.reserve(type.shape->size());
  for (const Dim& dim : *type.shape) {
    if (!dim.is_integer()) fail(fmt::format("the shape rule left output {} at {}", index, type.to_string()));
    sizes.push_back(dim.integer());
  }
  return output(index, std::move(sizes));
}

Tensor KernelContext::output(size_t index, Sizes shape) {
  if (!has_output(index) || index >= outputs_.size()) fail(fmt::format("output {} is required", index));
  const ElementType type = output_type(index).element_type;
  if (type == ElementType::Unknown) fail(fmt::format("the shape rule gave output {} no element type", index));
  Datum& slot = outputs_[index];
  const bool provided =
      slot.kind() == Datum::Kind::Tensor && slot.tensor().element_type() == type && slot.tensor().shape() == shape;
  try {
    if (!provided) slot = Tensor(type, std::move(shape));
  } catch (const Error& error) {
    throw error.at(node().place());
  }
  return slot.tensor();
}

void KernelContext::set_output(size_t index, Datum datum) {
  if (has_output(index) && index < outputs_.size()) outputs_[index] = std::move(datum);
}

bool KernelContext::can_keep_state(std::initializer_list<size_t> inputs) const {
  return host_ != nullptr &&
         std::ranges::all_of(inputs, [&](size_t input) { return !has_input(input) || host_->is_constant(input); });
}

std::vector<Datum> KernelContext::run_subgraph(const Graph& graph, std::vector<Datum> inputs) {
  check_stop();
  if (host_ == nullptr) fail("a subgraph can run only in a session");
  return host_->run_subgraph(graph, std::move(inputs));
}

}  // namespace onnxray
