#pragma once

#include <algorithm>
#include <cctype>
#include <string>
#include <string_view>

#include "onnxray/diagnostics.h"

namespace onnxray::testing {

/// Cuts ONNX's text syntax into words, quoted strings and punctuation. A copy looks ahead.
class TextScanner {
 public:
  explicit TextScanner(std::string_view text) : text_(text) {}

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
      if (!accept(mark)) throw Error("expected " + in_quotes({&mark, 1}));
    }
  }

  /// A name, a number or a quoted string; empty if none is next.
  std::string word() {
    std::string word;
    if (accept('"')) {
      for (; at_ < text_.size() && text_[at_] != '"'; ++at_) {
        if (text_[at_] == '\\' && at_ + 1 < text_.size()) ++at_;
        word += text_[at_];
      }
      expect("\"");
      return word;
    }
    for (; at_ < text_.size() && is_in_word(text_[at_]); ++at_) word += text_[at_];
    return word;
  }

  /// Calls `item` for each item of a list with commas, and takes its closing mark.
  template <class Item> void list_until(char closing, const Item& item) {
    if (accept(closing)) return;
    do {
      item();
    } while (accept(','));
    expect({&closing, 1});
  }

  [[nodiscard]] size_t line() const { return 1 + std::count(text_.begin(), text_.begin() + at_, '\n'); }

 private:
  static bool is_in_word(char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || std::string_view("_.+-").find(c) != std::string::npos;
  }

  std::string_view text_;
  size_t at_ = 0;
};

}  // namespace onnxray::testing
