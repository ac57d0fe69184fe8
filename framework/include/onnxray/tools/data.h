#pragma once

// Files and text as the inputs of a model, and its outputs as files.
//
//     DataReader reader(model, "model.onnx", {.normalize = "imagenet"});
//     const Outputs outputs = session.run({{"image", reader.read("image", "cat.jpg")}});

#include "onnxray/input_signature.h"
#include "onnxray/json.h"
#include "onnxray/session.h"

namespace onnxray::tools {

/// How images and sounds are read. What is left out comes from the model's metadata or its preprocessor_config.json.
struct ONNXRAY_API DataOptions {
  /// `imagenet`, `clip`, `none`, or the range from black to white, as `-1:1`.
  std::string normalize = {};
  /// In place of `normalize`: a channel, from 0 to 1, becomes (channel - mean) / deviation. One number, or three.
  std::vector<double> mean = {};
  std::vector<double> deviation = {};
  /// `nchw`, `nhwc` or `nhw`, for an input whose shape does not tell.
  std::string layout = {};
  /// The rate that the model takes, to which a sound is resampled.
  std::optional<int64_t> sample_rate = {};

  /// Throws Error if one is out of range, or two exclude each other.
  void check() const;
};

/// Reads .npy, .npz, .pb and JSON files, tables, images and sounds, each in the type and shape that an input wants.
/// Errors name the input and the file. The model must outlive it.
class ONNXRAY_API DataReader {
 public:
  /// `model_path` is where to look for a preprocessor_config.json, and may be empty. Sizes that `settings` bind count
  /// as the model's own.
  explicit DataReader(const Model& model, std::string model_path = {}, DataOptions options = {},
                      const AnalysisSettings& settings = {});

  /// `source` is the path of a file, `FILE:NAME` for one array or column of it, or the data itself, as `1,2,3` or JSON.
  [[nodiscard]] Datum read(std::string_view input, const std::string& source);
  /// For a source that comes without an input's name: a folder of input_N.pb files, a .npz file or table whose arrays
  /// or columns are named after inputs, or any source for a model with one input. Nothing if it is none of these.
  [[nodiscard]] std::optional<Inputs> read_all(const std::string& source);

  [[nodiscard]] const InputSignature& signature() const { return signature_; }
  /// About what has been read so far.
  [[nodiscard]] const std::vector<Diagnostic>& warnings() const { return warnings_; }

 private:
  Tensor read_binary(const Value& input, const Type& type, const std::string& path);
  Inputs arrays_by_names(const std::string& path);
  Inputs columns_by_names(const std::string& path);

  const Model* model_;
  std::string model_path_;
  DataOptions options_;
  InputSignature signature_;
  std::vector<Diagnostic> warnings_;
};

/// Reads NumPy's .npy format, in either byte order and either axis order. Throws Error if it is damaged.
ONNXRAY_API Tensor parse_npy(std::string_view bytes);
/// The bytes of a .npy file. A type that NumPy lacks is written as float32 or int8.
ONNXRAY_API std::string to_npy(const Tensor& tensor);

/// Reads a datum of `type`: nested lists for a tensor, a list for a sequence, an object for a map, null for nothing.
/// A flat list is given the rank of `type`. Throws Error for text that is no JSON and for an element that does not fit.
ONNXRAY_API Datum parse_json_datum(std::string_view text, const Type& type);
/// Reads `1,2,3`, `true` or `red,green` as a flat list.
ONNXRAY_API Datum parse_listed_datum(std::string_view text, const Type& type);
/// What `parse_json_datum` reads. Numbers that JSON lacks are the strings `NaN`, `Infinity` and `-Infinity`.
ONNXRAY_API Json to_json(const Datum& datum);
/// Each element as a person would write it.
ONNXRAY_API std::vector<std::string> element_texts(const Tensor& tensor);

/// The strings of a JSON list, of an object by the numbers from 0, or of a config.json's `id2label`; or a label for
/// each line that is not blank, without the spaces and quotes around it.
ONNXRAY_API std::vector<std::string> read_labels(const std::string& path);

}  // namespace onnxray::tools
