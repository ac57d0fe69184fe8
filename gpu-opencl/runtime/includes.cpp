#include "runtime/includes.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "onnxray/files.h"

namespace onnxray::opencl {
namespace {

namespace fs = std::filesystem;

std::string string_literal(std::string_view text) {
  std::string literal = "\"";
  for (const char letter : printable(text)) {
    if (letter == '"' || letter == '\\') literal += '\\';
    literal += letter;
  }
  return literal + '"';
}

/// A line as the preprocessor sees it, which a backslash or a comment may carry over several of the file's.
struct LogicalLine {
  std::string_view written;
  std::string code;  ///< without comments
};

LogicalLine take_logical_line(std::string_view& rest) {
  const std::string_view whole = rest;
  const auto skip = [&](std::string_view start) {
    if (!rest.starts_with(start)) return false;
    rest.remove_prefix(start.size());
    return true;
  };
  std::string code;
  char quote = 0;
  bool is_in_comment = false;
  while (!rest.empty() && !skip("\n")) {
    if (skip("\\\n") || skip("\\\r\n")) continue;
    if (quote == 0 && !is_in_comment && skip("/*")) {
      rest.remove_prefix(std::min(rest.find("*/"), rest.size()));
      skip("*/");
      code += ' ';
      continue;
    }
    is_in_comment = is_in_comment || (quote == 0 && rest.starts_with("//"));
    const char letter = rest[0];
    const size_t length = quote != 0 && letter == '\\' && rest.size() > 1 ? 2 : 1;
    if (!is_in_comment) code += rest.substr(0, length);
    if (letter == quote) {
      quote = 0;
    } else if (quote == 0 && (letter == '"' || letter == '\'')) {
      quote = letter;
    }
    rest.remove_prefix(length);
  }
  return {whole.substr(0, whole.size() - rest.size()), code};
}

std::string_view without_blanks(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(" \t\r\f\v"), text.size()));
}

/// What follows the `#`; empty for a line of code.
std::string_view directive_in(std::string_view code) {
  code = without_blanks(code);
  if (code.starts_with("%:")) return without_blanks(code.substr(2));
  return code.starts_with('#') ? without_blanks(code.substr(1)) : std::string_view();
}

/// The name in the first `"..."` or `<...>` of `text`; empty if there is none.
std::string_view header_name(std::string_view text) {
  const size_t open = text.find_first_of("\"<");
  if (open == std::string_view::npos) return {};
  const size_t close = text.find(text[open] == '<' ? '>' : '"', open + 1);
  return close == std::string_view::npos ? std::string_view() : text.substr(open + 1, close - open - 1);
}

class IncludeExpander {
 public:
  std::string expand(std::string_view source, const std::string& file) {
    if (source.starts_with("\xEF\xBB\xBF")) source.remove_prefix(3);
    std::string text = fmt::format("#line 1 {}\n", string_literal(file));
    open_files_.push_back(file);
    for (int64_t number = 1; !source.empty();) {
      const auto [written, code] = take_logical_line(source);
      number += std::ranges::count(written, '\n');
      const std::optional<std::string> replacement = replace(directive_in(code));
      if (!replacement) text += written;
      if (replacement) text += fmt::format("{}\n#line {} {}\n", *replacement, number, string_literal(file));
    }
    open_files_.pop_back();
    return text;
  }

 private:
  /// Empty if there is no such file. A source that is not from a file has no folder to look in.
  [[nodiscard]] std::string find(std::string_view name) const {
    const fs::path path = fs::path(open_files_.back()).parent_path() / name;
    std::error_code absent;
    return path.is_absolute() && fs::is_regular_file(path, absent) ? fs::canonical(path, absent).string() : "";
  }

  std::optional<std::string> replace(std::string_view directive) {
    if (directive.starts_with("include") || directive.starts_with("import")) return include(header_name(directive));
    if (directive.starts_with("pragma") && without_blanks(directive.substr(6)).starts_with("once")) {
      return "#define " + guard_of(open_files_.back());
    }
    constexpr std::string_view question = "__has_include(";
    if (directive.find(question) == std::string_view::npos) return std::nullopt;
    std::string answered = fmt::format("#{}", directive);
    for (size_t at = answered.find(question); at != std::string::npos; at = answered.find(question, at)) {
      const size_t close = answered.find(')', at);
      const size_t length = close == std::string::npos ? close : close + 1 - at;
      answered.replace(at, length, find(header_name(answered.substr(at, length))).empty() ? "0" : "1");
    }
    return answered;
  }

  std::string include(std::string_view name) {
    constexpr size_t most_inclusions = 10'000;
    if (name.empty()) return "#error the name of an included file must be written out";
    const std::string path = find(name);
    if (path.empty()) {
      const bool has_folder = fs::path(open_files_.back()).is_absolute();
      return fmt::format("#error {} is not {}", string_literal(name),
                         has_folder ? "found beside this file" : "found, and the kernel's file has no absolute path");
    }
    // Headers that include each other have guards, which make the inner one empty.
    if (std::ranges::count(open_files_, path) != 0) return {};
    if (++inclusions_ > most_inclusions) return "#error too many files are included";
    const std::string guard = guard_of(path);
    return fmt::format("#ifndef {}\n{}\n\n#endif", guard, expand(read_file(path), path));
  }

  /// The macro that a file's `#pragma once` defines.
  std::string guard_of(const std::string& path) {
    return fmt::format("ONNXRAY_INCLUDED_{}", guards_.try_emplace(path, guards_.size()).first->second);
  }

  std::vector<std::string> open_files_;
  std::map<std::string, size_t> guards_;
  size_t inclusions_ = 0;
};

}  // namespace

std::string with_includes(const SourceKernel& kernel) {
  return IncludeExpander().expand(kernel.source, kernel.file.empty() ? kernel.entry + ".cl" : kernel.file);
}

}  // namespace onnxray::opencl
