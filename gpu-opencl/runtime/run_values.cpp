// Where the values of a run are, and how they move.

#include <fmt/format.h>

#include "runtime/run.h"

namespace onnxray::opencl {
namespace {

int64_t count_before(const Sizes& shape, size_t axis) { return element_count(std::span(shape).first(axis)); }

void require_whole_bytes(const Held& tensor) {
  if (tensor.kind != Datum::Kind::Tensor || !is_among(tensor.type, Types::Movable)) {
    throw Error("the OpenCL backend cuts and joins only tensors whose elements have 8 to 64 bits");
  }
}

}  // namespace

Held& Run::held(const Value& value) {
  if (const auto found = values_.find(&value); found != values_.end()) return found->second;
  if (!engine_.weights().has(value)) return values_[&value] = Held::of(schedule_.known(value));
  auto [type, shape] = engine_.weights().outline(value);
  Held weight = Held::on_device(type, std::move(shape), nullptr);
  weight.weight = &value;
  return values_[&value] = std::move(weight);
}

Datum Run::on_host(const Held& held) {
  if (held.kind == Datum::Kind::Sequence) {
    std::vector<Datum> items;
    items.reserve(held.items.size());
    for (const Held& item : held.items) items.push_back(on_host(item));
    return Datum::sequence(std::move(items));
  }
  if (held.kind != Datum::Kind::Tensor || held.is_on_host()) return held.host;
  if (held.weight != nullptr) return engine_.weights().content(*held.weight).reshaped(held.shape);
  return converted(lane_.queue.download(*held.buffer, engine_.context().stored(held.type), held.shape), held.type);
}

const BufferPtr& Run::on_device(Held& tensor) {
  if (tensor.buffer) return tensor.buffer;
  if (tensor.weight != nullptr) return tensor.buffer = engine_.weights().buffer(*tensor.weight);
  return tensor.buffer = lane_.queue.upload(converted(tensor.host.tensor(), engine_.context().stored(tensor.type)));
}

int64_t Run::stored_bytes(const Held& tensor, size_t first_axis) const {
  return byte_size(engine_.context().stored(tensor.type), element_count(std::span(tensor.shape).subspan(first_axis)));
}

Held Run::out_of_arena(Held held) {
  for (Held& item : held.items) item = out_of_arena(std::move(item));
  if (!std::exchange(held.is_in_arena, false)) return held;
  const int64_t bytes = stored_bytes(held);
  const BufferPtr original = std::exchange(held.buffer, lane_.queue.take(bytes));
  lane_.queue.copy({*original, 0, bytes}, {*held.buffer, 0, bytes}, bytes, 1);
  return held;
}

Held Run::reshaped(Held tensor, Sizes shape) {
  if (tensor.is_on_host()) tensor.host = tensor.host.tensor().reshaped(shape);
  tensor.shape = std::move(shape);
  return tensor;
}

Held Run::slice(Held& tensor, size_t axis, int64_t first, int64_t count) {
  require_whole_bytes(tensor);
  Held part = Held::on_device(tensor.type, tensor.shape, nullptr);
  part.shape[axis] = count;
  part.buffer = lane_.queue.take(stored_bytes(part));
  const int64_t unit = stored_bytes(tensor, axis + 1);
  lane_.queue.copy({*on_device(tensor), first * unit, tensor.shape[axis] * unit}, {*part.buffer, 0, count * unit},
                   count * unit, count_before(tensor.shape, axis));
  return part;
}

Held Run::concatenate(std::vector<Held> tensors, size_t axis) {
  Held whole = Held::on_device(tensors.front().type, tensors.front().shape, nullptr);
  whole.shape.at(axis) = 0;
  for (const Held& part : tensors) {
    require_whole_bytes(part);
    Sizes expected = whole.shape;
    if (part.shape.size() == expected.size()) expected[axis] = part.shape[axis];
    if (part.type != whole.type || part.shape != expected) {
      throw Error(fmt::format("{}[{}] and {}[{}] cannot be joined on axis {}", name_of(whole.type),
                              fmt::join(tensors.front().shape, ", "), name_of(part.type), fmt::join(part.shape, ", "),
                              axis));
    }
    whole.shape[axis] += part.shape[axis];
  }
  whole.buffer = lane_.queue.take(stored_bytes(whole));
  int64_t offset = 0;
  for (Held& part : tensors) {
    const int64_t row = stored_bytes(part, axis);
    lane_.queue.copy({*on_device(part), 0, row}, {*whole.buffer, offset, stored_bytes(whole, axis)}, row,
                     count_before(whole.shape, axis));
    offset += row;
  }
  return whole;
}

Type Run::proved_type(const Value& value) const {
  Type type = schedule_.program().shapes().type(value);
  if (!type.shape) return type;
  for (Dim& dim : *type.shape) {
    if (const std::optional<int64_t> size = dim.evaluate(schedule_.sizes())) dim = *size;
  }
  return type;
}

}  // namespace onnxray::opencl
