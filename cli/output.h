#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "onnxray/diagnostics.h"
#include "onnxray/gate.h"
#include "onnxray/json.h"
#include "onnxray/tools/describe.h"
#include "onnxray/tools/results_json.h"

namespace onnxray::cli {

using namespace tools;

/// Writes to standard output. Text from a model must have been through `printable`.
void print(std::string_view text);
void print_line(std::string_view text);
void print_json(const Json& json);
/// The same for what a command has found about a model. It adds the `warnings` printed since `forget_warnings`.
void print_findings(Json object);
void forget_warnings();
/// Returns whether standard output still has a reader. Throws Error if a write failed for another reason.
bool flush_output();
/// For a file that the command will write. If it is standard output, as `/dev/stdout` is, nothing else is printed
/// there.
void reserve_output_for(const std::string& path);

Json failures_json(const std::vector<Gate::Failure>& failures);
/// Writes each to standard error, after the model's path if there is one. Returns the exit status.
int print_failures(const std::vector<Gate::Failure>& failures, const std::string& model = "");

/// Shows a line on the terminal of standard error, until the next one or until anything is printed.
void show_status(std::string_view line);
void clear_status();

/// These write to standard error. Of many warnings, only the first few are shown.
void print_error(const Diagnostic& error);
void print_warnings(const std::vector<Diagnostic>& warnings);

enum class Style { Plain, Bold, Faint, Red, Green, Yellow, Blue, Magenta, Cyan };

/// `text` in that style if standard output is a terminal that wants colour; otherwise as it is.
std::string styled(std::string_view text, Style style);

/// Rows of text in aligned columns. A cell that is far wider than the others in its column sticks out.
class Table {
 public:
  /// A style for each column; those past the end are plain.
  explicit Table(std::vector<Style> styles = {}) : styles_(std::move(styles)) {}

  void add(std::vector<std::string> cells) { rows_.push_back(std::move(cells)); }
  /// Prints the rows, each after `indent`, without the columns that are empty throughout.
  void print(std::string_view indent = "") const;

 private:
  std::vector<Style> styles_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace onnxray::cli
