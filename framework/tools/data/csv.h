#pragma once

#include "decoders/formats.h"
#include "onnxray/diagnostics.h"
#include "onnxray/tensor.h"
#include "onnxray/type.h"

namespace onnxray::tools {

/// A table of text, with commas, semicolons, tabs or spaces between its cells. Errors name the file and the line.
class CsvTable {
 public:
  /// `input_names` are the model's: a row that has one of them, in any case, is the header. Otherwise, unless
  /// `holds_text`, the header is the last of the rows before the first number.
  CsvTable(std::string path, const std::vector<std::string>& input_names, bool holds_text);

  /// Empty without a header.
  [[nodiscard]] const std::vector<std::string>& column_names() const { return column_names_; }
  /// All columns, or those of these names, as an input of `type`. A row of the file is a row of the tensor.
  [[nodiscard]] Tensor tensor(const Type& type, const std::vector<std::string>& names) const;

 private:
  void take_header(const std::vector<std::string>& input_names, bool holds_text);
  void drop_unnamed_edges();
  [[nodiscard]] size_t column_named(const std::string& name) const;
  [[nodiscard]] std::string place(const formats::Row& row) const;
  [[nodiscard]] std::string number_in(const formats::Row& row, size_t column) const;

  std::string path_;
  std::vector<std::string> column_names_;
  std::vector<formats::Row> rows_;
  bool has_decimal_commas_ = false;
};

}  // namespace onnxray::tools
