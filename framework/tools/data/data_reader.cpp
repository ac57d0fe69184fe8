#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>
#include <filesystem>

#include "data/csv.h"
#include "data/image.h"
#include "data/json_data.h"
#include "data/model_description.h"
#include "data/npz.h"
#include "data/sound.h"
#include "data/text_file.h"
#include "onnxray/inference.h"
#include "onnxray/input_folder.h"
#include "onnxray/tools/data.h"

namespace onnxray::tools {
namespace {

bool has_extension(const std::string& path, std::initializer_list<std::string_view> extensions) {
  return std::ranges::count(extensions, boost::to_lower_copy(std::filesystem::path(path).extension().string())) != 0;
}

bool names_a_table(const std::string& path) { return has_extension(path, {".csv", ".tsv", ".txt"}); }

bool names_a_sound(const std::string& path) { return has_extension(path, {".wav", ".flac", ".ogg", ".mp3"}); }

bool is_present(const std::string& path) {
  std::error_code absent;
  return std::filesystem::exists(path, absent);
}

/// Text may end as a file's name does, so for that the rarer extensions count only if there is such a file.
bool names_a_file(const std::string& source, const Type& type) {
  if (has_extension(source, {".pb", ".npy", ".json", ".png", ".jpg", ".jpeg"})) return true;
  // In a number, only an exponent's letter can follow the point.
  const std::string extension = std::filesystem::path(source).extension().string();
  const bool is_no_number = extension.find_first_of("abcdfghijklmnopqrstuvwxyzABCDFGHIJKLMNOPQRSTUVWXYZ") == 1;
  if (is_no_number && type.is_tensor() && type.element_type != ElementType::String) return true;
  return source.find_first_not_of("0123456789.,+-e") != std::string::npos && is_present(source);
}

/// The declared type, or an optional's content, with the sizes that are bound.
Type type_to_fill(const Value& input, const InputSignature& signature) {
  Type type = input.is_fixed_initializer() ? input.declared_type() : signature.type(input);
  if (type.kind == Type::Kind::Optional && type.inner) type = Type(*type.inner);
  if (type.kind == Type::Kind::Unknown) type = Type::tensor(ElementType::Unknown);
  return type;
}

/// Does `read`, whose errors then name the input and the file.
template <class Read> Datum read_for(const Value& input, const std::string& path, const Read& read) {
  try {
    return read();
  } catch (const Error& error) {
    Diagnostic diagnostic = error.at(path).diagnostic();
    diagnostic.place = "input " + in_quotes(input.name()) + (diagnostic.place.empty() ? "" : ", " + diagnostic.place);
    throw Error(std::move(diagnostic));
  }
}

std::string quoted_names(std::vector<std::string> names) {
  std::ranges::transform(names, names.begin(), in_quotes);
  return fmt::to_string(fmt::join(names, ", "));
}

Tensor array_for(const Value& input, const Npz& archive, const std::string& path) {
  const std::vector<std::string> names = archive.names();
  if (std::ranges::count(names, input.name()) != 0) return archive.array(input.name());
  if (names.size() == 1) return archive.array(names.front());
  throw Error("it has several arrays, and none is named as the input: " + quoted_names(names))
      .with_note(fmt::format("choose one, as in {}:{}", path, names.front()));
}

CsvTable table_for(const Graph& graph, const std::string& path, bool holds_text, std::vector<std::string> names) {
  for (const Value* input : graph.inputs()) names.push_back(input->name());
  return {path, names, holds_text};
}

/// Each line of a plain text is one string, whatever marks it has.
Datum read_lines(const std::string& path, const Type& type) {
  const std::vector<std::string> lines = pieces_of(read_text(path, WebPage::Allowed), "\r\n");
  return parse_json_datum(nlohmann::json(lines).dump(), type);
}

/// `part` is empty, the name of a column, or several with commas between them.
Datum read_table(const Value& input, const Type& type, const std::string& path, const std::string& part) {
  if (!type.is_tensor()) throw Error("a table is a tensor, but the model takes " + type.to_string());
  const bool holds_text = type.element_type == ElementType::String;
  if (holds_text && part.empty() && has_extension(path, {".txt"})) return read_lines(path, type);
  std::vector<std::string> columns;
  if (!part.empty()) boost::split(columns, part, boost::is_any_of(","));
  const CsvTable table = table_for(input.graph(), path, holds_text, columns);
  if (columns.empty() && std::ranges::count(table.column_names(), input.name()) != 0) {
    // With `x,y,z` for the three columns of the input x, the name is a coincidence.
    const bool takes_several =
        !type.shape || (type.shape->size() > 1 && type.shape->back() != 1 && type.shape->front() != 1);
    const bool takes_one_row =
        type.shape && !type.shape->empty() && type.shape->back() == std::ssize(table.column_names());
    if (!takes_several && !takes_one_row) columns = {input.name()};
  }
  return table.tensor(type, columns);
}

/// A model that decodes images or sounds itself takes the bytes of the file.
bool takes_file_bytes(const Type& type, size_t most_axes) {
  return type.element_type == ElementType::UInt8 && type.shape && !type.shape->empty() &&
         type.shape->size() <= most_axes;
}

Tensor file_bytes(const std::string& bytes, const Type& type) {
  Sizes shape(type.shape.value().size(), 1);
  shape.back() = std::ssize(bytes);
  return Tensor::borrow(ElementType::UInt8, std::move(shape), bytes.data()).clone();
}

std::vector<const Value*> inputs_without_default(const Graph& graph) {
  std::vector<const Value*> inputs(graph.inputs().begin(), graph.inputs().end());
  std::erase_if(inputs, [](const Value* input) { return input->initializer() != nullptr; });
  return inputs;
}

const Value* input_named(const Graph& graph, std::string_view name) {
  const Value* value = graph.find(name);
  return value != nullptr && value->is_input() ? value : nullptr;
}

const Value& required_input(const Graph& graph, std::string_view name) {
  if (const Value* input = input_named(graph, name)) return *input;
  std::vector<std::string> names;
  for (const Value* input : graph.inputs()) names.push_back(input->name());
  throw Error("the model has no input " + in_quotes(name) + did_you_mean(name, names));
}

}  // namespace

DataReader::DataReader(const Model& model, std::string model_path, DataOptions options,
                       const AnalysisSettings& settings)
    : model_(&model),
      model_path_(std::move(model_path)),
      options_(std::move(options)),
      signature_(model, inference_options(settings)) {
  options_.check();
}

Tensor DataReader::read_binary(const Value& input, const Type& type, const std::string& path) {
  const std::string bytes = read_data_file(path);
  if (Picture::is_in(bytes)) {
    if (takes_file_bytes(type, 1)) return file_bytes(bytes, type);
    const auto [tensor, is_opaque] = decode_image(bytes, type, options_, {*model_, model_path_});
    if (!is_opaque) warnings_.push_back({path, "transparency is ignored: the model gets the colours stored under it"});
    return tensor;
  }
  if (is_sound(bytes) || names_a_sound(path)) {
    if (takes_file_bytes(type, 2)) return file_bytes(bytes, type);
    return decode_sound(bytes, type, options_.sample_rate, {*model_, model_path_});
  }
  if (bytes.starts_with("PK")) return with_element_type(array_for(input, Npz(bytes), path), type.element_type);
  if (bytes.starts_with("\x93NUMPY") || has_extension(path, {".npy"})) {
    return with_element_type(parse_npy(bytes), type.element_type);
  }
  if (has_extension(path, {".png", ".jpg", ".jpeg", ".webp"})) throw Error("this is no PNG, JPEG or WebP image");
  if (has_extension(path, {".npz"})) throw Error("this is no .npz file");
  throw Error(
      "this is no .npy, .npz, .pb, .json or .csv file, no PNG, JPEG or WebP image, and no WAV, FLAC or Ogg sound");
}

Inputs DataReader::arrays_by_names(const std::string& path) {
  const Graph& graph = model_->graph();
  const std::vector<const Value*> needed = inputs_without_default(graph);
  const Npz archive(read_data_file(path));
  Inputs inputs;
  std::vector<std::string> unused;
  for (const std::string& name : archive.names()) {
    const Value* input = input_named(graph, name);
    for (size_t i = 0; input == nullptr && i < needed.size() && archive.names().size() <= needed.size(); ++i) {
      if (name == fmt::format("arr_{}", i)) input = needed[i];
    }
    if (input == nullptr) {
      unused.push_back(name);
      continue;
    }
    if (inputs.contains(input->name())) throw Error("two arrays are for the input " + in_quotes(input->name()));
    inputs[input->name()] = read_for(*input, path, [&] {
      return with_element_type(archive.array(name), type_to_fill(*input, signature_).element_type);
    });
  }
  if (!inputs.empty() && !unused.empty()) warnings_.push_back({path, "no input is named " + quoted_names(unused)});
  return inputs;
}

Inputs DataReader::columns_by_names(const std::string& path) {
  const CsvTable table = table_for(model_->graph(), path, true, {});
  Inputs inputs;
  for (const std::string& name : table.column_names()) {
    const Value* input = input_named(model_->graph(), name);
    if (input == nullptr) continue;
    inputs[name] = read_for(*input, path, [&] { return table.tensor(type_to_fill(*input, signature_), {name}); });
  }
  return inputs;
}

Datum DataReader::read(std::string_view name, const std::string& source) {
  const Value& input = required_input(model_->graph(), name);
  const Type type = type_to_fill(input, signature_);
  const Type declared = input.declared_type().kind == Type::Kind::Optional ? Type::optional(type) : type;
  for (size_t colon = source.find(':'); colon != std::string::npos && !is_present(source);
       colon = source.find(':', colon + 1)) {
    const std::string path = source.substr(0, colon);
    const std::string part = source.substr(colon + 1);
    if (!is_present(path)) continue;
    if (names_a_table(path)) return read_for(input, path, [&] { return read_table(input, type, path, part); });
    if (!has_extension(path, {".npz"})) continue;
    return read_for(input, path,
                    [&] { return with_element_type(Npz(read_data_file(path)).array(part), type.element_type); });
  }
  if (!names_a_file(source, type)) {
    const bool is_json = source.starts_with('[') || source.starts_with('{');
    return read_for(
        input, "", [&] { return is_json ? parse_json_datum(source, declared) : parse_listed_datum(source, declared); });
  }
  return read_for(input, source, [&]() -> Datum {
    if (has_extension(source, {".pb"})) return read_datum(source, declared).datum;
    if (has_extension(source, {".json"})) return parse_json_datum(read_text(source), declared);
    if (names_a_table(source)) return read_table(input, type, source, {});
    return read_binary(input, type, source);
  });
}

std::optional<Inputs> DataReader::read_all(const std::string& source) {
  std::error_code absent;
  if (std::filesystem::is_directory(source, absent)) return read_input_folder(source, model_->graph());
  const std::vector<const Value*> needed = inputs_without_default(model_->graph());
  try {
    Inputs named;
    if (is_present(source) && has_extension(source, {".npz"})) named = arrays_by_names(source);
    if (is_present(source) && names_a_table(source) && needed.size() > 1) named = columns_by_names(source);
    if (!named.empty()) return named;
  } catch (const Error& error) {
    throw error.at(source);
  }
  if (needed.size() != 1) return std::nullopt;
  return Inputs{{needed.front()->name(), read(needed.front()->name(), source)}};
}

}  // namespace onnxray::tools
