#include "verify/lifetime_check.h"

#include <fmt/format.h>

#include "onnxray/execution/concrete.h"

namespace onnxray::tools {

const Value* LifetimeCheck::owner(const Value* value) const {
  const auto found = owners_.find(value);
  return found == owners_.end() ? value : found->second;
}

void LifetimeCheck::check_reads(std::span<const Value* const> values, const Node* reader) const {
  for (const Value* value : values) {
    const auto released = released_by_.find(value);
    const auto overwritten = overwritten_by_.find(owner(value));
    if (released == released_by_.end() && overwritten == overwritten_by_.end()) continue;
    const bool is_released = released != released_by_.end();
    throw FalseClaim((is_released ? released : overwritten)->second->place(),
                     fmt::format("{} {} {} here, but {}", claims_->author, is_released ? "releases" : "overwrites",
                                 in_quotes(value->name()),
                                 reader != nullptr ? reader->place() + " reads it later" : "its graph returns it"));
  }
}

std::optional<std::string> LifetimeCheck::objection(const Node& node, const Operator* definition,
                                                    const Claims::Reuse& reuse, const Datum& input,
                                                    const Datum& output) const {
  if (input.kind() != Datum::Kind::Tensor || output.kind() != Datum::Kind::Tensor)
    return "the two are not both tensors";
  const size_t had = input.tensor().bytes().size();
  const size_t needed = output.tensor().bytes().size();
  if (reuse.is_equal ? had != needed : had < needed)
    return fmt::format("the input has {} bytes and the output {}", had, needed);
  if (definition != nullptr && definition->viewed_input(node, reuse.output) == reuse.input) return std::nullopt;
  if (definition == nullptr || !definition->may_overwrite(reuse.output).contains(reuse.input)) {
    return "its operator does not allow that";
  }
  if (input.tensor().size() != output.tensor().size()) {
    return fmt::format("it is {} and the output {}", execution::describe(input), execution::describe(output));
  }
  const Value& storage = *owner(node.input(reuse.input));
  for (size_t i = 0; i < node.inputs().size(); ++i) {
    // Mul(x, x) reads both operands of an element before it writes it; Sum(x, y, x) may go input by input.
    const bool is_harmless = i == reuse.input || definition->shape_only_inputs.contains(i) ||
                             (node.inputs().size() == 2 && definition->may_overwrite(reuse.output).contains(i));
    if (!is_harmless && owner(node.input(i)) == &storage) return fmt::format("input {} has the same storage", i);
  }
  if (&storage.graph() != graph_) return "its storage belongs to an outer graph";
  if (storage.initializer() || claims_->constants[storage]) return "its storage is a constant's";
  if (storage.is_input() && !(may_overwrite_inputs_ && graph_->parent() == nullptr))
    return "its storage is the caller's";
  return std::nullopt;
}

std::vector<const Value*> LifetimeCheck::after(const Node& node, const Operator* definition,
                                               std::span<const Datum> inputs, std::span<const Datum> outputs) {
  const auto viewed = [&](size_t output) {
    return definition != nullptr ? definition->viewed_input(node, output) : std::nullopt;
  };
  for (size_t output = 0; output < outputs.size(); ++output) {
    if (const std::optional<size_t> input = viewed(output)) owners_[node.output(output)] = owner(node.input(*input));
  }
  const Claims::OfNode& claimed = claims_->nodes[node];
  for (const Claims::Reuse& reuse : claimed.reuses) {
    ++findings_->reuses;
    const Value* input = node.input(reuse.input);
    if (const auto reason = objection(node, definition, reuse, inputs[reuse.input], outputs[reuse.output])) {
      findings_->add({node.place(), fmt::format("{} says that output {} can take the place of {}, but {}",
                                                claims_->author, reuse.output, in_quotes(input->name()), *reason)});
    } else if (viewed(reuse.output) != reuse.input) {
      overwritten_by_[owner(input)] = &node;
      owners_.erase(node.output(reuse.output));
    }
  }

  std::vector<const Value*> released;
  for (const std::string& name : claimed.released) {
    ++findings_->releases;
    const Value* value = graph_->find(name);
    if (&value->graph() != graph_) {
      findings_->add({node.place(), claims_->author + " releases " + in_quotes(name) + ", which an outer graph owns"});
    } else if (released_by_.emplace(value, &node).second) {
      released.push_back(value);
    } else {
      findings_->add({node.place(), claims_->author + " releases " + in_quotes(name) + " a second time"});
    }
  }
  return released;
}

}  // namespace onnxray::tools
