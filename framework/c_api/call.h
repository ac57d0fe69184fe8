#pragma once

// What every function of the C API does at the border.

#include <span>

#include "onnxray/c_api.h"
#include "onnxray/diagnostics.h"

namespace onnxray::c_api {

/// A mistake in the arguments, which is reported at the function's name.
struct BadCall {
  std::string message;
};

/// The exception that is being handled.
onnxray_error* caught_error(const char* function) noexcept;

template <class Body> onnxray_error* guarded(const char* function, const Body& body) noexcept {
  try {
    body();
    return nullptr;
  } catch (...) {
    return caught_error(function);
  }
}

template <class T> T* checked(T* pointer, const char* name) {
  if (pointer == nullptr) throw BadCall{std::string(name) + " is null"};
  return pointer;
}

/// The same as `guarded` for a function that gives the handle that `make` returns.
template <class Handle, class Make>
onnxray_error* give_handle(const char* function, Handle** result, const Make& make) noexcept {
  return guarded(function, [&] {
    *checked(result, "the place for the result") = nullptr;
    *result = make().release();
  });
}

template <class T> std::span<const T> checked_array(const T* items, size_t count, const char* name) {
  if (count > PTRDIFF_MAX / sizeof(T)) throw BadCall{std::string(name) + " cannot be that long"};
  return count == 0 ? std::span<const T>() : std::span<const T>(checked(items, name), count);
}

inline std::string_view checked_text(onnxray_string text, const char* name) {
  const std::span<const char> bytes = checked_array(text.data, text.size, name);
  return {bytes.begin(), bytes.end()};
}

inline onnxray_string lent(const std::string& text) { return {text.c_str(), text.size()}; }

/// Strings that a handle lends.
class StringList {
 public:
  explicit StringList(std::vector<std::string> texts) : texts_(std::move(texts)) {
    for (const std::string& text : texts_) items_.push_back(lent(text));
  }
  static StringList of(const std::vector<Diagnostic>& diagnostics) {
    std::vector<std::string> texts;
    texts.reserve(diagnostics.size());
    for (const Diagnostic& diagnostic : diagnostics) texts.push_back(diagnostic.to_string());
    return StringList(std::move(texts));
  }
  StringList(StringList&&) = default;

  [[nodiscard]] onnxray_strings view() const { return {items_.data(), items_.size()}; }

 private:
  std::vector<std::string> texts_;
  std::vector<onnxray_string> items_;
};

}  // namespace onnxray::c_api
