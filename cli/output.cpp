#include "output.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <system_error>
#include <utility>

#include "onnxray/platform.h"

namespace onnxray::cli {
namespace {

/// The errno of the first failed write to standard output, after which nothing more is written.
int output_failure = 0;
bool output_is_reserved = false;
bool status_is_shown = false;
std::vector<Diagnostic> all_warnings;

bool wants_colour(platform::Stream stream) {
  const char* refusal = std::getenv("NO_COLOR");
  const char* terminal = std::getenv("TERM");
  if (refusal != nullptr && *refusal != '\0') return false;
  return platform::is_terminal(stream) && (terminal == nullptr || std::string_view(terminal) != "dumb");
}

std::string in_style(std::string_view text, Style style) {
  static constexpr std::array<int, 9> codes = {0, 1, 2, 31, 32, 33, 34, 35, 36};
  if (style == Style::Plain || text.empty()) return std::string(text);
  return fmt::format("\x1b[{}m{}\x1b[0m", codes.at(static_cast<size_t>(style)), text);
}

void flush_results() {
  if (output_failure == 0 && std::fflush(stdout) != 0) output_failure = errno;
}

void print_diagnostic(std::string_view label, Style style, const Diagnostic& diagnostic) {
  clear_status();
  flush_results();  // keeps the order where both streams go to one place
  const std::string line = in_style(label, wants_colour(platform::Stream::Errors) ? style : Style::Plain) + ' ' +
                           diagnostic.to_string() + '\n';
  std::fwrite(line.data(), 1, line.size(), stderr);
}

size_t display_width(std::string_view text) {
  return std::count_if(text.begin(), text.end(), [](char byte) { return (byte & 0xC0) != 0x80; });
}

/// Wide enough for all cells, unless a few very long ones would push the next column out of sight.
size_t column_width(const std::vector<std::vector<std::string>>& rows, size_t column) {
  constexpr size_t always_fits = 60;
  std::vector<size_t> widths;
  for (const auto& row : rows) {
    if (column < row.size()) widths.push_back(display_width(row[column]));
  }
  std::sort(widths.begin(), widths.end());
  const size_t limit = std::max(always_fits, widths[widths.size() * 19 / 20]);
  return std::max<size_t>(*(std::upper_bound(widths.begin(), widths.end(), limit) - 1), widths.back() > 0 ? 1 : 0);
}

}  // namespace

void print(std::string_view text) {
  if (output_is_reserved) return;
  clear_status();
  if (output_failure == 0 && std::fwrite(text.data(), 1, text.size(), stdout) != text.size()) output_failure = errno;
}

void print_line(std::string_view text) {
  print(text);
  print("\n");
}

void print_json(const Json& json) { print_line(json.to_string()); }

void print_findings(Json object) { print_json(object.add("warnings", diagnostics_json(all_warnings))); }

void forget_warnings() { all_warnings.clear(); }

void show_status(std::string_view line) {
  clear_status();
  std::fwrite(line.data(), 1, line.size(), stderr);
  status_is_shown = true;
}

void clear_status() {
  if (std::exchange(status_is_shown, false)) std::fputs("\r\x1b[K", stderr);
}

bool flush_output() {
  flush_results();
  if (output_failure != 0 && output_failure != EPIPE) {
    throw Error("cannot write to standard output: " + std::generic_category().message(output_failure));
  }
  return output_failure == 0;
}

void reserve_output_for(const std::string& path) { output_is_reserved = platform::is_standard_output(path); }

Json failures_json(const std::vector<Gate::Failure>& failures) {
  Json list = Json::array();
  for (const auto& [requirement, cause] : failures) list.push(diagnostic_json(cause).add("require", requirement));
  return list;
}

int print_failures(const std::vector<Gate::Failure>& failures, const std::string& model) {
  for (const auto& [requirement, cause] : failures) {
    std::string place = fmt::format("{}{}require {}", model, model.empty() ? "" : ": ", requirement);
    if (!cause.place.empty()) place += ": " + cause.place;
    print_error({place, cause.message, cause.notes});
  }
  return failures.empty() ? 0 : 1;
}

void print_error(const Diagnostic& error) { print_diagnostic("error:", Style::Red, error); }

void print_warnings(const std::vector<Diagnostic>& warnings) {
  constexpr size_t most_shown = 20;
  all_warnings.insert(all_warnings.end(), warnings.begin(), warnings.end());
  for (size_t i = 0; i < std::min(warnings.size(), most_shown); ++i)
    print_diagnostic("warning:", Style::Yellow, warnings[i]);
  if (warnings.size() > most_shown) {
    print_diagnostic("warning:", Style::Yellow, {"", fmt::format("and {} more", warnings.size() - most_shown)});
  }
}

std::string styled(std::string_view text, Style style) {
  static const bool coloured = wants_colour(platform::Stream::Output);
  return in_style(text, coloured ? style : Style::Plain);
}

void Table::print(std::string_view indent) const {
  std::vector<size_t> widths;
  for (const auto& row : rows_) {
    while (widths.size() < row.size()) widths.push_back(column_width(rows_, widths.size()));
  }
  for (const auto& row : rows_) {
    std::string line(indent);
    size_t position = 0;
    size_t start = 0;
    for (size_t column = 0; column < row.size(); ++column) {
      if (!row[column].empty()) {
        const size_t begin = position == 0 ? start : std::max(start, position + 2);
        line.append(begin - position, ' ');
        line += styled(row[column], column < styles_.size() ? styles_[column] : Style::Plain);
        position = begin + display_width(row[column]);
      }
      if (widths[column] > 0) start += widths[column] + 2;
    }
    print_line(line);
  }
}

}  // namespace onnxray::cli
