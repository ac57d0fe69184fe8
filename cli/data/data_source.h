#pragma once

#include "data/image.h"
#include "onnxray/input_signature.h"
#include "onnxray/session.h"

namespace onnxray::cli {

/// Turns what follows `-i` into inputs of one model. Errors name the input and the file.
struct DataReader {
  /// `source` is the path of a file, `FILE:NAME` for one array or column of it, or the data itself.
  [[nodiscard]] Datum read(const Value& input, const std::string& source) const;
  /// The inputs that the arrays of a .npz file or the columns of a table are named after.
  /// Empty if `path` is no such file, or names none.
  [[nodiscard]] Inputs read_by_names(const std::string& path) const;

  const Model& model;
  std::string model_path;
  const InputSignature& signature;
  ImageOptions images;
  std::optional<int64_t> sample_rate;
};

std::vector<const Value*> inputs_without_default(const Graph& graph);
/// Null if there is none.
const Value* input_named(const Graph& graph, std::string_view name);

}  // namespace onnxray::cli
