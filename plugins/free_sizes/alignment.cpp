#include "free_sizes/alignment.h"

namespace onnxray::free_sizes {

Alignment::Alignment(const Node& node, const Operator& definition, const ShapeInference& frozen)
    : ReadContext(node, definition, frozen, frozen.facts(node.graph())) {
  try {
    if (const Reads::Value* rule = definition.trait<Reads>(node.opset())) {
      (*rule)(*this);
    } else if (definition.is_view(node)) {
      reshapes(0, 0);
    }
  } catch (const Error&) {
    reads_.clear();  // as without a rule
  }
}

void Alignment::reads(size_t output, size_t input, AxisReads axes) {
  if (!has_output(output) || !has_input(input)) return;
  const auto [entry, is_new] = reads_.try_emplace({output, input}, axes);
  if (is_new || !entry->second) return;
  for (size_t axis = 0; axis < entry->second->size(); ++axis) {
    AxisRead& read = (*entry->second)[axis];
    const bool agrees = axis < axes.size() && read.axis == axes[axis].axis && read.first == axes[axis].first &&
                        read.last == axes[axis].last;
    if (!agrees) read = {};
  }
}

void Alignment::reshapes(size_t output, size_t input) {
  if (has_output(output) && has_input(input) && input_shape(input) == output_shape(output))
    reads(output, input, same_axes(input_shape(input).size()));
}

bool Alignment::is_ignored(size_t output, size_t input) const {
  const auto found = reads_.find({output, input});
  return found != reads_.end() && !found->second;
}

std::optional<Alignment::Link> Alignment::link(size_t output, size_t input, size_t axis) const {
  const auto found = reads_.find({output, input});
  if (found == reads_.end() || !found->second || axis >= found->second->size()) return std::nullopt;
  const AxisRead& read = (*found->second)[axis];
  if (!read.axis) return std::nullopt;
  const Dim& size = input_shape(input)[axis];
  const bool broadcasts = size == 1 && read.first == 0 && read.last == 0;
  const bool follows = broadcasts || (read.first == position_ && read.last == position_);
  return Link{*read.axis, follows && size == output_shape(output).at(*read.axis), broadcasts};
}

}  // namespace onnxray::free_sizes
