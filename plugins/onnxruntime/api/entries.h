#pragma once

// Filling in the table of the C API.

#include "objects.h"

namespace onnxray::ort {

/// What an entry throws to return ORT_INVALID_ARGUMENT. Anything else becomes ORT_FAIL.
struct InvalidArgument {
  std::string message;
};

/// The exception that is being handled.
OrtStatus* caught_status() noexcept;

/// Makes `entry` call a lambda without captures, which reports a failure by throwing.
template <class... Arguments, class Body> void define(OrtStatus* (*&entry)(Arguments...) noexcept, Body /*body*/) {
  entry = [](Arguments... arguments) noexcept -> OrtStatus* {
    try {
      Body()(arguments...);
      return nullptr;
    } catch (...) {
      return caught_status();
    }
  };
}

template <class Object> void define_release(void (*&entry)(Object*)) {
  entry = [](Object* object) { delete object; };
}

template <class Items> auto& item_at(Items& items, size_t index) {
  if (index >= items.size()) throw InvalidArgument{"the index " + std::to_string(index) + " is out of range"};
  return items[index];
}

void define_memory_entries(OrtApi& api);
void define_type_entries(OrtApi& api);
void define_value_entries(OrtApi& api);
void define_attribute_entries(OrtApi& api);
void define_node_entries(OrtApi& api);

}  // namespace onnxray::ort
