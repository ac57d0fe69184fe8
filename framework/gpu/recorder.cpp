// A Recorder's operands.

#include "onnxray/gpu/recorder.h"

#include <fmt/format.h>

#include <map>

#include "node_setting.h"

namespace onnxray::gpu {

Recorder::Recorder(const NodeSetting& setting) : NodeContext(setting.node), setting_(&setting) {}
Recorder::~Recorder() = default;

const DeviceRules& Recorder::rules() const { return setting_->context.rules(); }
bool Recorder::sizes_may_change() const { return setting_->sizes_may_change && !packs_constants_; }

Operand Recorder::input(size_t index) const {
  return index < setting_->inputs.size() ? setting_->inputs[index] : Operand();
}

Operand Recorder::output(size_t index) const {
  return index < setting_->outputs.size() ? setting_->outputs[index] : Operand();
}

Tensor Recorder::known(size_t index) const {
  if (!has_input(index)) fail(fmt::format("input {} is missing", index));
  return is_constant(index) ? setting_->weights.content(*node().input(index)) : setting_->content(index);
}

bool Recorder::is_constant(size_t index) const {
  return has_input(index) && setting_->weights.has(*node().input(index));
}

Operand Recorder::constant(const Value* value) const {
  if (value == nullptr || !setting_->weights.has(*value)) return {};
  auto [type, shape] = setting_->weights.outline(*value);
  return {setting_->context.stored(type), std::move(shape), Operand::Home::Input, 0, nullptr, value};
}

Operand Recorder::before_widening(const Operand& tensor) const {
  const Node* cast = tensor.constant != nullptr ? tensor.constant->producer() : nullptr;
  if (cast == nullptr || cast->op_type() != "Cast" || !cast->domain().empty() || tensor.type != ElementType::Float)
    return tensor;
  const Operand narrow = constant(cast->input(0));
  return is_among(narrow.type, Types::Floats) ? narrow.reshaped(tensor.shape) : tensor;
}

std::optional<float> Recorder::number_in(const Operand& tensor) const {
  if (tensor.constant == nullptr || tensor.size() != 1 || !is_floating(tensor.type)) return std::nullopt;
  const Tensor content = setting_->weights.content(*tensor.constant);
  return content.size() == 1 ? std::optional(content.item<float>()) : std::nullopt;
}

Sizes Recorder::integers(size_t input, std::string_view attribute_name) const {
  return has_input(input) ? known(input).to_vector<int64_t>() : attribute<Sizes>(attribute_name, {});
}

Operand Recorder::scratch(ElementType type, Sizes shape) {
  recording_.scratch_bytes.push_back(byte_size(type, element_count(shape)));
  return {type, std::move(shape), Operand::Home::Scratch, recording_.scratch_bytes.size() - 1};
}

Operand Recorder::upload(const Tensor& table) {
  return {table.element_type(), table.shape(), Operand::Home::Own, 0,
          setting_->context.allocate(std::ssize(table.bytes()), table.bytes().data())};
}

Operand Recorder::scalar(ElementType type, double value) {
  Tensor number(type, {});
  if (value != 0) number.assign(std::vector{value});
  return upload(number);
}

Operand Recorder::derived(const std::vector<Operand>& sources, std::string_view key, ElementType type, Sizes shape,
                          const std::function<void(const Operand&)>& fill) {
  std::string name = fmt::format("{} {} {}", key, name_of(type), fmt::join(shape, " "));
  for (const Operand& source : sources) {
    if (source && source.constant == nullptr) {
      Operand target = scratch(type, std::move(shape));
      fill(target);
      return target;
    }
    name += source ? "," + Weights::key_of(*source.constant) : ",";
  }
  Operand target{type, std::move(shape), Operand::Home::Own};
  target.buffer = setting_->weights.kept(name, [&] {
    target.buffer = setting_->context.allocate(byte_size(type, target.size()), nullptr);
    Recording once = std::exchange(recording_, {});
    packs_constants_ = true;
    fill(target);
    packs_constants_ = false;
    std::swap(once, recording_);
    std::map<const Value*, BufferPtr> originals;
    const std::unique_ptr<Queue> queue = setting_->context.open_queue();
    queue->enqueue(once, node(), [&](const Operand& source) {
      BufferPtr& original = originals[source.constant];
      if (!original) original = setting_->weights.copy(*source.constant);
      return original;
    });
    queue->finish();
    return target.buffer;
  });
  return target;
}

// The originals of packed constants need not stay on the device.
Operand Recorder::resident(Operand tensor) const {
  if (tensor.constant == nullptr || packs_constants_) return tensor;
  tensor.buffer = setting_->weights.buffer(*tensor.constant);
  tensor.home = Operand::Home::Own;
  return tensor;
}

Recording Recorder::record(const std::function<void(Recorder&)>& work) {
  work(*this);
  return std::move(recording_);
}

}  // namespace onnxray::gpu
