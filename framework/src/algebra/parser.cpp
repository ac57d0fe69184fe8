#include <fmt/core.h>

#include <charconv>

#include "algebra/syntax.h"
#include "onnxray/diagnostics.h"

namespace onnxray {
namespace {

/// Recursive descent over sums, products and operands, with Python's precedence.
class DimParser {
 public:
  using Resolver = std::function<Dim(const std::string&)>;

  DimParser(std::string_view text, const Resolver& resolve) : text_(text), resolve_(resolve) {}

  Dim whole() {
    Dim result = sum();
    if (peek() != '\0' || position_ < text_.size()) fail("expected an operator");
    return result;
  }

 private:
  static constexpr int max_depth = 64;

  Dim sum() {
    Dim result = term();
    while (true) {
      if (accept("+")) {
        result += term();
      } else if (accept("-")) {
        result -= term();
      } else {
        return result;
      }
    }
  }

  Dim term() {
    Dim result = operand();
    while (true) {
      if (accept("*")) {
        result *= operand();
      } else if (accept("//")) {
        result = floor_div(result, divisor());
      } else if (accept("%")) {
        result = mod(result, divisor());
      } else {
        return result;
      }
    }
  }

  Dim divisor() {
    Dim result = operand();
    if (result == 0) fail("division by zero");
    return result;
  }

  Dim operand() {
    if (++depth_ > max_depth) fail("nested too deeply");
    Dim result = nested_operand();
    --depth_;
    return result;
  }

  Dim nested_operand() {
    if (accept("-")) return -operand();
    if (accept("+")) return operand();
    if (accept("(")) {
      Dim inner = sum();
      expect(")");
      return inner;
    }
    if (accept("{")) {
      const std::string name = take_while([](char c) { return c != '}'; });
      expect("}");
      return named(name);
    }
    if (algebra::is_digit(peek())) return number();
    if (!algebra::starts_identifier(peek())) fail("expected a number, a name or a parenthesis");
    const std::string name = take_while([](char c) { return algebra::starts_identifier(c) || algebra::is_digit(c); });
    return accept("(") ? call(name) : named(name);
  }

  Dim number() {
    const std::string digits = take_while(algebra::is_digit);
    int64_t value = 0;
    if (std::from_chars(digits.data(), digits.data() + digits.size(), value).ec != std::errc())
      fail("the number is too large");
    return value;
  }

  Dim call(const std::string& name) {
    if (name != "min" && name != "max" && name != "broadcast") fail("the functions are min, max and broadcast");
    Dim result = sum();
    expect(",");
    do {
      const Dim next = sum();
      result = name == "min" ? min(result, next) : name == "max" ? max(result, next) : broadcast(result, next);
    } while (accept(","));
    expect(")");
    return result;
  }

  Dim named(const std::string& name) { return resolve_ ? resolve_(name) : Dim::symbol(name); }

  std::string take_while(bool (*belongs)(char)) {
    const size_t start = position_;
    while (position_ < text_.size() && belongs(text_[position_])) ++position_;
    return std::string(text_.substr(start, position_ - start));
  }

  char peek() {
    while (position_ < text_.size() && (text_[position_] == ' ' || text_[position_] == '\t')) ++position_;
    return position_ < text_.size() ? text_[position_] : '\0';
  }

  bool accept(std::string_view token) {
    if (peek() == '\0' || !text_.substr(position_).starts_with(token)) return false;
    position_ += token.size();
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) fail(fmt::format("expected \"{}\"", token));
  }

  [[noreturn]] void fail(std::string_view cause) const {
    throw Error(fmt::format("in {} at column {}: {}", in_quotes(text_), position_ + 1, cause));
  }

  std::string_view text_;
  const Resolver& resolve_;
  size_t position_ = 0;
  int depth_ = 0;
};

}  // namespace

Dim Dim::parse(std::string_view text, const std::function<Dim(const std::string&)>& resolve) {
  return DimParser(text, resolve).whole();
}

}  // namespace onnxray
