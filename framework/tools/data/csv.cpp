#include "data/csv.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/replace.hpp>

#include "data/json_data.h"
#include "data/readers.h"
#include "data/text_file.h"
#include "onnxray/diagnostics.h"
#include "onnxray/tools/describe.h"

namespace onnxray::tools {
namespace {

constexpr std::string_view decimal_digits = "0123456789";

/// Whether a cell is meant as a number, a truth value or a gap in the data, well spelt or not.
bool is_meant_as_value(const std::string& cell) {
  static const std::vector<std::string> words = {"nan", "inf", "infinity", "true", "false",
                                                 "na",  "n/a", "#n/a",     "null", "none"};
  const bool is_spreadsheet_error = cell.starts_with('#') && (cell.ends_with('!') || cell.ends_with('?'));
  if (is_spreadsheet_error) return true;
  const std::string text = boost::to_lower_copy(cell.substr(std::min(cell.find_first_not_of("+-.,"), cell.size())));
  return !text.empty() &&
         (decimal_digits.find(text[0]) != std::string_view::npos || std::ranges::count(words, text) != 0);
}

/// `1,5` or `0,125`, but not `1,234`, which may be a thousand and more.
bool proves_decimal_comma(std::string_view cell) {
  cell.remove_prefix(std::min(cell.find_first_not_of("+-"), cell.size()));
  const size_t comma = cell.find_first_not_of(decimal_digits);
  if (comma == std::string_view::npos || cell[comma] != ',') return false;
  const std::string_view fraction = cell.substr(comma + 1);
  if (fraction.empty() || fraction.find_first_not_of("0123456789eE+-") != std::string_view::npos) return false;
  return fraction.size() != 3 || comma == 0 || comma > 3 || cell[0] == '0';
}

/// At the delimiter that most lines have. Spaces count only between numbers, as numpy.savetxt has them.
std::vector<formats::Row> split_into_cells(std::string_view text, bool holds_text) {
  const auto split = library_readers().split_csv;
  // Excel takes a first line such as `sep=;`, so programs write one for it.
  if (text.starts_with("sep=") && text.find_first_of("\r\n") == 5) return split(text.substr(5), text[4]);
  std::optional<Error> failure;
  for (const char delimiter : std::string_view(holds_text ? "\t;,|" : "\t;,| ")) {
    if (text.find(delimiter) == std::string_view::npos) continue;
    std::vector<formats::Row> rows;
    try {
      rows = split(text, delimiter);
    } catch (const Error& error) {  // quotes pair up only under the right delimiter
      failure = error;
    }
    for (formats::Row& row : rows) {
      if (delimiter == ' ') std::erase(row.cells, "");
    }
    const auto is_split = [](const formats::Row& row) { return row.cells.size() > 1; };
    if (2 * std::ranges::count_if(rows, is_split) > std::ssize(rows)) return rows;
  }
  if (failure) throw Error(*failure);
  return split(text, ',');
}

std::vector<formats::Row> rows_of(std::string_view text, bool holds_text) {
  std::vector<formats::Row> rows = split_into_cells(text, holds_text);
  std::erase_if(rows, [&](const formats::Row& row) {
    if (std::ranges::all_of(row.cells, &std::string::empty)) return row.cells.size() != 1;
    return !holds_text && (row.cells[0] == "#" || row.cells[0].starts_with("# "));
  });
  return rows;
}

/// The row 0, 1, 2, ..., with which pandas heads columns that have no names.
bool numbers_the_columns(const formats::Row& row, size_t first) {
  for (size_t i = first; i < row.cells.size(); ++i) {
    if (row.cells[i] != std::to_string(i - first)) return false;
  }
  return row.cells.size() > first;
}

/// The declared shape, filled so that each row of the table is a whole number of its last axes.
std::optional<Sizes> shape_for_table(int64_t rows, int64_t columns, const Type& type) {
  if (!type.shape) return Sizes{rows, columns};
  Sizes shape;
  std::vector<size_t> free_axes;
  for (const Dim& dim : *type.shape) {
    const bool is_fixed = dim.is_integer() && dim.integer() >= 0;
    if (!is_fixed) free_axes.push_back(shape.size());
    shape.push_back(is_fixed ? dim.integer() : 1);
  }
  if (free_axes.size() > 1 && free_axes.back() == shape.size() - 1) {
    shape.back() = columns;
    free_axes.pop_back();
  }
  const int64_t count = rows * columns;
  if (!free_axes.empty() && element_count(shape) != 0) shape[free_axes.back()] = count / element_count(shape);
  bool keeps_rows = columns == 1 && std::ranges::count(shape, 1) + 1 >= std::ssize(shape);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    // One row may not become many items of a batch.
    const bool is_whole_batch = axis == 0 && shape.size() > 1 && shape[0] != 1 && !free_axes.empty();
    keeps_rows = keeps_rows || (element_count(std::span(shape).subspan(axis)) == columns && !is_whole_batch);
  }
  return keeps_rows && element_count(shape) == count ? std::optional(shape) : std::nullopt;
}

}  // namespace

CsvTable::CsvTable(std::string path, const std::vector<std::string>& input_names, bool holds_text)
    : path_(std::move(path)), rows_(rows_of(read_text(path_), holds_text)) {
  take_header(input_names, holds_text);
  if (rows_.empty()) throw Error(path_, holds_text ? "this table has no rows" : "this table has no row of numbers");
  const formats::Row& last = rows_.back();
  if (boost::iequals(last.cells[0], "total") && std::ranges::any_of(last.cells, is_meant_as_value)) {
    throw Error(place(last), "this line may be data, or the total of those above")
        .with_note("delete it, or change its first cell if it is data");
  }
  drop_unnamed_edges();
  for (const formats::Row& row : rows_) {
    has_decimal_commas_ = has_decimal_commas_ || std::ranges::any_of(row.cells, proves_decimal_comma);
  }
}

void CsvTable::take_header(const std::vector<std::string>& input_names, bool holds_text) {
  const auto has_value = [](const formats::Row& row) { return std::ranges::any_of(row.cells, is_meant_as_value); };
  const auto input_for = [&](const std::string& cell) {
    return std::ranges::find_if(input_names, [&](const std::string& name) { return boost::iequals(name, cell); });
  };
  const auto is_header = [&](const formats::Row& row) {
    const auto names_input = [&](const std::string& cell) {
      return !is_meant_as_value(cell) && input_for(cell) != input_names.end();
    };
    return std::ranges::any_of(row.cells, names_input) || (row.cells[0].empty() && numbers_the_columns(row, 1));
  };
  auto data = std::ranges::find_if(rows_, has_value);
  const auto end_of_head = data == rows_.end() ? data : data + 1;
  if (const auto header = std::find_if(rows_.begin(), end_of_head, is_header); header != end_of_head) {
    data = header + 1;
  } else if (holds_text) {
    return;
  }
  if (data != rows_.begin()) column_names_ = std::prev(data)->cells;
  rows_.erase(rows_.begin(), data);
  for (std::string& name : column_names_) {
    const auto input = input_for(name);
    const bool differs_in_case = input != input_names.end() && std::ranges::count(input_names, name) == 0;
    if (differs_in_case && std::ranges::count(column_names_, *input) == 0) name = *input;
  }

  if (!column_names_.empty() || rows_.size() < 2 || !numbers_the_columns(rows_[0], 0)) return;
  // A single column of integers often starts with 0, and rows of positions are all alike.
  const bool is_data =
      rows_[0].cells.size() == 1 ? rows_[1].cells[0].find('.') == std::string::npos : rows_[1].cells == rows_[0].cells;
  if (!is_data) {
    throw Error(place(rows_[0]), "this line may be data, or the numbers with which pandas heads its columns")
        .with_note("delete it, or write its first cell as 0.0 if it is data");
  }
}

/// Those are pandas' and R's column of row numbers, and the columns that a delimiter at the end of each line makes.
void CsvTable::drop_unnamed_edges() {
  const auto ends_empty = [](const formats::Row& row) { return row.cells.size() > 1 && row.cells.back().empty(); };
  while (std::ranges::all_of(rows_, ends_empty)) {
    if (column_names_.size() == rows_[0].cells.size()) {
      if (!column_names_.back().empty()) break;
      column_names_.pop_back();
    }
    for (formats::Row& row : rows_) row.cells.pop_back();
  }
  const size_t width = column_names_.empty() ? rows_[0].cells.size() : column_names_.size();
  for (const formats::Row& row : rows_) {
    if (row.cells.size() == width) continue;
    throw Error(place(row), fmt::format("this line has {}, but the {} has {}", count_of(std::ssize(row.cells), "cell"),
                                        column_names_.empty() ? "first" : "header", width));
  }
  if (column_names_.size() < 2 || !(column_names_[0].empty() || column_names_[0] == "Unnamed: 0")) return;
  column_names_.erase(column_names_.begin());
  for (formats::Row& row : rows_) row.cells.erase(row.cells.begin());
}

std::string CsvTable::place(const formats::Row& row) const { return fmt::format("{}:{}", path_, row.line); }

std::string CsvTable::number_in(const formats::Row& row, size_t column) const {
  std::string text = boost::to_lower_copy(row.cells[column]);
  boost::replace_all(text, "\u00A0", " ");
  boost::replace_all(text, "\u2212", "-");
  text = std::string(trimmed(text));
  const auto refusal = [&](const std::string& problem) {
    return Error(place(row), fmt::format("column {}: {}", column + 1, problem));
  };
  if (text.empty()) throw refusal("the cell is empty; write nan if the model takes missing values");
  const bool has_comma = text.find(',') != std::string::npos;
  if (has_decimal_commas_ ? text.find('.') != std::string::npos : has_comma) {
    throw refusal(in_quotes(row.cells[column]) +
                  " is ambiguous; write numbers with a decimal point, and no other marks");
  }
  std::ranges::replace(text, ',', '.');
  return text;
}

size_t CsvTable::column_named(const std::string& name) const {
  const auto found = std::ranges::find(column_names_, name);
  if (found == column_names_.end())
    throw Error("it has no column " + in_quotes(name) + did_you_mean(name, column_names_));
  if (std::ranges::count(column_names_, name) > 1) throw Error("two columns are named " + in_quotes(name));
  return found - column_names_.begin();
}

Tensor CsvTable::tensor(const Type& type, const std::vector<std::string>& names) const {
  std::vector<size_t> columns(names.empty() ? rows_[0].cells.size() : names.size());
  for (size_t i = 0; i < columns.size(); ++i) columns[i] = names.empty() ? i : column_named(names[i]);
  const int64_t width = std::ssize(columns);
  const std::optional<Sizes> shape = shape_for_table(std::ssize(rows_), width, type);
  if (!shape) {
    const Error error(fmt::format("it has {} of {}, but the model takes {}", count_of(std::ssize(rows_), "row"),
                                  count_of(width, "column"), type.to_string()));
    if (column_names_.size() < 2) throw Error(error);
    throw error.with_note(
        fmt::format("choose columns by name, as in {}:{},{}", path_, column_names_[0], column_names_[1]));
  }
  const ElementType element_type = type.element_type == ElementType::Unknown ? ElementType::Float : type.element_type;
  Tensor table(element_type, *shape);
  int64_t filled = 0;
  for (const formats::Row& row : rows_) {
    std::vector<std::string> texts;
    texts.reserve(columns.size());
    for (const size_t i : columns) {
      texts.push_back(element_type == ElementType::String ? row.cells[i] : number_in(row, i));
    }
    try {
      table.copy_from(parse_elements(texts, element_type), 0, filled, width);
    } catch (const Error& error) {
      throw error.at(place(row));
    }
    filled += width;
  }
  return table;
}

}  // namespace onnxray::tools
