// Model::load and Model::from_bytes.

#include <fmt/core.h>

#include "io/file_kinds.h"
#include "io/graph_reader.h"
#include "io/merging.h"
#include "io/wire.h"
#include "schema.pb.h"

namespace onnxray {
namespace io {
namespace {

constexpr int64_t newest_ir_version = 14;

/// The imports of a model or function. Of two versions of one domain, the last holds.
Opsets read_opsets(std::string_view message, int number, std::vector<Diagnostic>& warnings) {
  Opsets opsets;
  schema::Opset opset;
  for (const Field& field : Fields(message)) {
    if (field.number != number) continue;
    parse_into(opset, field.bytes());
    if (opset.version() < 0 || opset.version() > std::numeric_limits<int>::max()) {
      throw Error(fmt::format("{} is no version of the domain {}", opset.version(), in_quotes(opset.domain())));
    }
    const auto version = static_cast<int>(opset.version());
    int& bound = opsets.try_emplace(std::string(detail::canonical_domain(opset.domain())), version).first->second;
    // The format's text has the highest version hold, but ONNX Runtime and onnx itself take the last.
    if (bound > version) {
      warnings.push_back({"", fmt::format("the domain {} is imported in version {} and then in {}; the last holds",
                                          in_quotes(opset.domain()), bound, version)});
    }
    bound = version;
  }
  return opsets;
}

Function read_function(detail::Store& caller, const SourcePtr& source, TypeReader& types, std::string_view message) {
  using Proto = schema::Function;
  Function function;
  function.domain = find_bytes(message, Proto::kDomainFieldNumber);
  function.name = find_bytes(message, Proto::kNameFieldNumber);
  function.overload = find_bytes(message, Proto::kOverloadFieldNumber);
  const std::string place = "function " + in_quotes(function.name);

  // Writers leave out domains that the model imports.
  auto body = std::make_shared<Model>(caller.opsets, caller.ir_version);
  detail::Store& store = detail::fields(*body);
  store.limits = caller.limits;
  store.source = message;
  store.source_owners = {source};
  store.opsets_as_read = true;
  detail::fields(body->graph()).name = function.name;
  try {
    for (const auto& [domain, version] : read_opsets(message, Proto::kOpsetImportFieldNumber, store.warnings)) {
      store.opsets[domain] = version;
    }
    GraphReader reader(store, source, types);
    reader.read_body(body->graph(), message);
    for (const Field& field : Fields(message)) {
      if (field.number == Proto::kAttributeNameFieldNumber) {
        function.attributes.push_back({std::string(field.bytes()), {}});
      } else if (field.number == Proto::kAttributeFieldNumber) {
        function.attributes.push_back(reader.read_attribute(body->graph(), nullptr, field.bytes()));
      }
    }
  } catch (const DamagedMessage&) {
    throw;
  } catch (const Error& error) {
    throw error.diagnostic().place.empty() ? error.at(place) : error.with_note("in " + place);
  }
  for (Diagnostic& warning : store.warnings) {
    warning.place += (warning.place.empty() ? "" : " in ") + place;
    caller.warnings.push_back(warning);
  }
  function.body = std::move(body);
  return function;
}

/// The fields of a ModelProto that are read once all others are known.
struct ModelParts {
  std::vector<std::string_view> graphs;  ///< several only if damage kept them from being merged
  std::vector<std::string_view> functions;
};

ModelParts read_header(detail::Store& store) {
  using Proto = schema::Model;
  ModelParts parts;
  std::string_view producer_version;
  for (const Field& field : Fields(store.source)) {
    switch (field.number) {
      case Proto::kIrVersionFieldNumber: store.ir_version = field.integer(); break;
      case Proto::kProducerNameFieldNumber: store.producer = field.bytes(); break;
      case Proto::kProducerVersionFieldNumber: producer_version = field.bytes(); break;
      case Proto::kMetadataFieldNumber: read_metadata_entry(field.bytes(), store.metadata); break;
      case Proto::kFunctionFieldNumber: parts.functions.push_back(field.bytes()); break;
      case Proto::kGraphFieldNumber: parts.graphs.push_back(field.bytes()); break;
      default: break;
    }
  }
  store.opsets = read_opsets(store.source, Proto::kOpsetImportFieldNumber, store.warnings);
  if (store.ir_version > newest_ir_version) {
    store.warnings.push_back(
        {"",
         fmt::format("IR version {} is newer than {}, the last that is known", store.ir_version, newest_ir_version),
         {"what it adds to the format is kept, but not understood"}});
  }
  if (!store.producer.empty() && !producer_version.empty()) store.producer += fmt::format(" {}", producer_version);
  return parts;
}

/// The error for a file whose outermost message is no model.
Error not_a_model(std::string_view bytes, const DamagedMessage* damage) {
  const std::string_view kind = recognize_file(bytes);
  if (!kind.empty()) return Error(fmt::format("this is not an ONNX model: it is {}", kind));
  if (damage == nullptr) return Error("this is not an ONNX model, or a truncated one: it has no graph");
  const bool starts_as_model = bytes[0] == 8 * schema::Model::kIrVersionFieldNumber;
  if (starts_as_model && damage->missing != 0) {
    return Error(fmt::format("the model is truncated: it ends after {} bytes, and at least {} more are needed",
                             bytes.size(), damage->missing));
  }
  return Error(fmt::format("this is not an ONNX model, or a damaged one: byte {} is not what the format allows",
                           damage->position - bytes.data()));
}

Model read_whole_messages(const SourcePtr& source, const ModelLimits& limits) {
  Model model(Opsets{}, 0);
  detail::Store& store = detail::fields(model);
  store.limits = limits;
  store.source = source->file->bytes();
  store.source_owners = {source};
  store.opsets_as_read = true;
  ModelParts parts;
  try {
    parts = read_header(store);
  } catch (const DamagedMessage& damage) {
    throw not_a_model(store.source, &damage);
  }
  if (parts.graphs.empty()) throw not_a_model(store.source, nullptr);
  if (parts.graphs.size() > 1) throw Error("the model's graph is stored in several parts, and one of them is damaged");
  if (store.opsets.empty()) {
    if (store.ir_version >= 3) throw Error("the model imports no opset; it may be truncated");
    store.opsets[""] = 1;
  }
  try {
    TypeReader types(limits.rank);
    GraphReader(store, source, types).read_graph(model.graph(), parts.graphs[0]);
    std::vector<Function> functions;
    for (const std::string_view message : parts.functions) {
      functions.push_back(read_function(store, source, types, message));
    }
    const auto table = detail::make_function_table(std::move(functions), model.graph());
    if (table) table->as_read = true;
    store.functions = table;
  } catch (const DamagedMessage& damage) {
    if (damage.position == nullptr) throw;
    throw Error(fmt::format("the model is damaged near byte {}", damage.position - store.source.data()));
  }
  store.is_as_read = true;
  return model;
}

Model read_model(const std::shared_ptr<Source>& source, const ModelLimits& limits) {
  try {
    return read_whole_messages(source, limits);
  } catch (const Error&) {
    source->file->require(source->file->bytes());
    std::optional<std::string> merged = merge_split_messages(source->file->bytes(), limits.nesting);
    if (!merged) throw;
    source->file = std::make_shared<MappedFile>(std::move(*merged));
  }
  return read_whole_messages(source, limits);
}

}  // namespace
}  // namespace io

Model Model::load(const std::string& path, const ModelLimits& limits) {
  const auto source = std::make_shared<io::Source>(io::MappedFile::open_model(path), path);
  try {
    Model model = io::read_model(source, limits);
    std::error_code ignored;
    model.store_->path = std::filesystem::absolute(path, ignored).string();
    return model;
  } catch (const Error& error) {
    Diagnostic report = error.diagnostic();
    report.place = report.place.empty() ? path : path + ": " + report.place;
    throw Error(std::move(report));
  }
}

Model Model::from_bytes(std::string_view bytes, const ModelLimits& limits) {
  return io::read_model(std::make_shared<io::Source>(std::make_shared<io::MappedFile>(std::string(bytes))), limits);
}

}  // namespace onnxray
