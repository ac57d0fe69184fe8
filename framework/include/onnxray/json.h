#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "onnxray/export.h"

namespace onnxray {

/// A JSON value to be written: `Json::object().add("name", "x").add("axes", Json::array().push(0))`.
class ONNXRAY_API Json {
 public:
  using Array = std::vector<Json>;
  using Object = std::vector<std::pair<std::string, Json>>;
  using Content = std::variant<std::monostate, bool, int64_t, double, std::string, Array, Object>;

  /// null
  Json();
  // NOLINTBEGIN(google-explicit-constructor): plain values are JSON values
  Json(bool value);
  Json(int64_t value);
  template <std::integral T> Json(T value) : Json(static_cast<int64_t>(value)) {}
  /// An infinity or NaN is written as null.
  Json(double value);
  Json(std::string value);
  Json(std::string_view value);
  Json(const char* value);
  Json(const std::vector<std::string>& items);
  // NOLINTEND(google-explicit-constructor)
  static Json array();
  static Json object();

  Json(const Json& other);
  Json(Json&& other) noexcept;
  Json& operator=(const Json& other);
  Json& operator=(Json&& other) noexcept;
  ~Json();

  /// Appends an item to an array.
  Json& push(Json item) &;
  Json&& push(Json item) && { return std::move(push(std::move(item))); }
  /// Appends a member to an object, which must not have that key yet.
  Json& add(std::string_view key, Json value) &;
  Json&& add(std::string_view key, Json value) && { return std::move(add(key, std::move(value))); }

  [[nodiscard]] const Content& content() const { return value_; }
  /// One line of ASCII. Bytes that are not UTF-8 become U+FFFD.
  [[nodiscard]] std::string to_string() const;

 private:
  void write(std::string& out) const;

  Content value_;
};

}  // namespace onnxray
