#pragma once

#include "onnxray/datum.h"
#include "runtime/context.h"

namespace onnxray::opencl {

/// What a value is during a run. A tensor may be on the host, on the device, or on both.
struct Held {
  static Held of(const Datum& datum) {
    Held held{datum.kind()};
    if (datum.kind() == Datum::Kind::Sequence) {
      for (const Datum& item : datum.items()) held.items.push_back(of(item));
      return held;
    }
    held.host = datum;
    if (datum.kind() == Datum::Kind::Tensor) {
      held.type = datum.tensor().element_type();
      held.shape = datum.tensor().shape();
    }
    return held;
  }
  static Held on_device(ElementType type, Sizes shape, BufferPtr buffer) {
    return {Datum::Kind::Tensor, type, std::move(shape), {}, std::move(buffer)};
  }
  static Held sequence(std::vector<Held> items) { return {.kind = Datum::Kind::Sequence, .items = std::move(items)}; }

  [[nodiscard]] bool is_on_host() const { return host.kind() != Datum::Kind::None; }

  Datum::Kind kind = Datum::Kind::None;
  ElementType type = ElementType::Unknown;  ///< as the model has it
  Sizes shape = {};
  Datum host = {};
  BufferPtr buffer = {};
  const Value* weight = nullptr;  ///< if it has the elements of this constant, which Weights gives
  bool is_in_arena = false;       ///< so its memory is reused after the value's last use
  std::vector<Held> items = {};
};

}  // namespace onnxray::opencl
