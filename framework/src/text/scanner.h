#pragma once

#include <algorithm>
#include <cctype>
#include <string>
#include <string_view>

#include "onnxray/diagnostics.h"

namespace onnxray::text {

/// Cuts ONNX's text syntax into words, quoted strings and punctuation. A copy looks ahead.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : text_(text) {}

  /// The next character, or 0 at the end.
  char peek() {
    while (at_ < text_.size() && (std::isspace(static_cast<unsigned char>(text_[at_])) != 0 || text_[at_] == '#')) {
      at_ = text_[at_] == '#' ? std::min(text_.find('\n', at_), text_.size()) : at_ + 1;
    }
    return at_ < text_.size() ? text_[at_] : '\0';
  }

  bool accept(char mark) {
    if (peek() != mark) return false;
    ++at_;
    return true;
  }

  void expect(std::string_view marks) {
    for (const char mark : marks) {
      if (!accept(mark)) fail_expecting(in_quotes({&mark, 1}));
    }
  }

  [[noreturn]] void fail_expecting(const std::string& expected) {
    constexpr size_t most_shown = 20;
    peek();
    const std::string_view rest = text_.substr(at_, most_shown);
    at_ += rest.empty() ? 0 : 1;  // the mistake is on its line
    throw Error("expected " + expected + ", but found " +
                (rest.empty() ? "the end" : in_quotes(rest.substr(0, rest.find_first_of("\r\n")))));
  }

  [[nodiscard]] bool is_at_end() { return peek() == '\0' && at_ == text_.size(); }

  /// A name, a number or a quoted string; empty if none is next.
  std::string word() {
    std::string word;
    if (accept('"')) {
      const size_t start = at_;
      for (; at_ < text_.size() && text_[at_] != '"'; ++at_) {
        if (text_[at_] == '\\' && at_ + 1 < text_.size()) ++at_;
        word += text_[at_];
      }
      if (accept('"')) return word;
      at_ = start;
      throw Error("the quotes are not closed");
    }
    for (; at_ < text_.size() && is_in_word(text_[at_]); ++at_) word += text_[at_];
    return word;
  }

  /// The same where one must come.
  std::string name() {
    if (peek() != '"' && !is_in_word(peek())) fail_expecting("a name");
    return word();
  }

  /// Calls `item` for each item of a list with commas, and takes its closing mark.
  template <class Item> void list_until(char closing, const Item& item) {
    if (accept(closing)) return;
    do {
      item();
    } while (accept(','));
    expect({&closing, 1});
  }

  /// How many have ended before the last word or mark.
  [[nodiscard]] int64_t lines_passed() const {
    const std::string_view passed = text_.substr(0, text_.substr(0, at_).find_last_not_of(" \t\r\n") + 1);
    return std::ranges::count(passed, '\n');
  }

 private:
  static bool is_in_word(char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || std::string_view("_.+-").find(c) != std::string::npos;
  }

  std::string_view text_;
  size_t at_ = 0;
};

}  // namespace onnxray::text
