#include "onnxray/json.h"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace onnxray {
namespace {

void write_json_string(const std::string& text, std::string& out) {
  const auto is_plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
  if (std::all_of(text.begin(), text.end(), is_plain)) {
    out.append(1, '"').append(text).append(1, '"');
  } else {
    out += nlohmann::json(text).dump(-1, ' ', /*ensure_ascii=*/true, nlohmann::json::error_handler_t::replace);
  }
}

}  // namespace

Json::Json() = default;
Json::Json(bool value) : value_(value) {}
Json::Json(int64_t value) : value_(value) {}
Json::Json(double value) : value_(value) {}
Json::Json(std::string value) : value_(std::move(value)) {}
Json::Json(std::string_view value) : value_(std::string(value)) {}
Json::Json(const char* value) : value_(std::string(value)) {}
Json::Json(const std::vector<std::string>& items) : value_(Array(items.begin(), items.end())) {}
Json::Json(const Json& other) = default;
Json::Json(Json&& other) noexcept = default;
Json& Json::operator=(const Json& other) = default;
Json& Json::operator=(Json&& other) noexcept = default;
Json::~Json() = default;

Json Json::array() {
  Json json;
  json.value_.emplace<Array>();
  return json;
}

Json Json::object() {
  Json json;
  json.value_.emplace<Object>();
  return json;
}

Json& Json::push(Json item) & {
  std::get<Array>(value_).push_back(std::move(item));
  return *this;
}

Json& Json::add(std::string_view key, Json value) & {
  std::get<Object>(value_).emplace_back(key, std::move(value));
  return *this;
}

std::string Json::to_string() const {
  std::string text;
  write(text);
  return text;
}

void Json::write(std::string& out) const {
  const char* separator = "";
  if (const auto* text = std::get_if<std::string>(&value_)) {
    write_json_string(*text, out);
  } else if (const auto* integer = std::get_if<int64_t>(&value_)) {
    out += std::to_string(*integer);
  } else if (const auto* truth = std::get_if<bool>(&value_)) {
    out += *truth ? "true" : "false";
  } else if (const auto* real = std::get_if<double>(&value_)) {
    out += nlohmann::json(*real).dump();
  } else if (const auto* items = std::get_if<Array>(&value_)) {
    out += '[';
    for (const Json& item : *items) item.write(out += std::exchange(separator, ", "));
    out += ']';
  } else if (const auto* members = std::get_if<Object>(&value_)) {
    out += '{';
    for (const auto& [key, member] : *members) {
      write_json_string(key, out += std::exchange(separator, ", "));
      member.write(out += ": ");
    }
    out += '}';
  } else {
    out += "null";
  }
}

}  // namespace onnxray
