// A Session for JavaScript. package/session.js checks what callers pass, and gives tensors as {type, shape, data},
// where data is the bytes or a list of strings. A sequence is an array, a map is {keys, values}, and nothing is null.

#include "onnxray/session.h"

#include <emscripten/bind.h>
#include <emscripten/val.h>
#include <fmt/format.h>

#include <algorithm>

#include "backend_choice.h"
#include "output.h"
#include "parser.h"
#include "program.h"

namespace onnxray::web {
namespace {

using emscripten::val;

/// It is of no use once the memory has grown.
val view_of(std::span<const std::byte> bytes) {
  return val(emscripten::typed_memory_view(bytes.size(), reinterpret_cast<const uint8_t*>(bytes.data())));
}

Tensor tensor_from(const val& given) {
  const auto type_name = given["type"].as<std::string>();
  const std::optional<ElementType> type = parse_element_type(type_name);
  if (!type) throw Error(in_quotes(type_name) + " is no element type");
  const auto sizes = emscripten::vecFromJSArray<double>(given["shape"]);
  const Sizes shape(sizes.begin(), sizes.end());
  const val data = given["data"];
  const bool has_strings = *type == ElementType::String;
  const int64_t needed = has_strings ? element_count(shape) : byte_size(*type, element_count(shape));
  if (const auto length = static_cast<int64_t>(data["length"].as<double>()); length != needed) {
    throw Error(fmt::format("{}[{}] takes {} {}, but data has {}", name_of(*type), fmt::join(shape, ", "), needed,
                            has_strings ? "strings" : "bytes", length));
  }
  if (has_strings) return Tensor::of(shape, emscripten::vecFromJSArray<std::string>(data));
  Tensor tensor(*type, shape);
  view_of(tensor.mutable_bytes()).call<void>("set", data);
  if (*type == ElementType::Bool && std::ranges::any_of(tensor.bytes(), [](std::byte b) { return b > std::byte{1}; }))
    throw Error("a bool is neither 0 nor 1");
  return tensor;
}

Datum datum_from(const val& given) {
  if (given.isNull()) return {};
  if (given.isArray()) {
    std::vector<Datum> items;
    for (const val& item : emscripten::vecFromJSArray<val>(given)) items.push_back(datum_from(item));
    return Datum::sequence(std::move(items));
  }
  if (given["keys"].isUndefined()) return tensor_from(given);
  return Datum::map(tensor_from(given["keys"]), tensor_from(given["values"]));
}

val to_script(const Tensor& tensor) {
  val made = val::object();
  made.set("type", std::string(name_of(tensor.element_type())));
  made.set("shape", val::array(std::vector<double>(tensor.shape().begin(), tensor.shape().end())));
  if (tensor.element_type() == ElementType::String) {
    const auto strings = tensor.data<std::string>();
    made.set("data", val::array(strings.begin(), strings.end()));
  } else {
    made.set("data", view_of(tensor.bytes()).call<val>("slice"));
  }
  return made;
}

val to_script(const Datum& datum) {
  if (datum.kind() == Datum::Kind::None) return val::null();
  if (datum.kind() == Datum::Kind::Tensor) return to_script(datum.tensor());
  if (datum.kind() == Datum::Kind::Map) {
    val map = val::object();
    map.set("keys", to_script(datum.keys()));
    map.set("values", to_script(datum.values()));
    return map;
  }
  val items = val::array();
  for (const Datum& item : datum.items()) items.call<void>("push", to_script(item));
  return items;
}

val describe(const Value& value) {
  val made = val::object();
  made.set("name", value.name());
  made.set("type", value.declared_type().to_string());
  return made;
}

/// Each session has an instance of the module to itself, which ends with it.
Session* session = nullptr;

// The next two print errors and warnings as the command does, and give null after an error.

/// `words` are those of a command line: a model and options of `run`. Gives the model's inputs and outputs.
val open_session(const val& words) {
  std::vector<cli::Parameter> parameters = cli::backend_parameters();
  parameters.push_back(cli::repeated("--only", "VALUE", ""));
  const std::vector<cli::Command> commands = {{"run", "", cli::Command::Takes::Model, parameters, nullptr}};
  val ends = val::null();
  cli::reporting_errors([&] {
    const auto texts = emscripten::vecFromJSArray<std::string>(words);
    std::vector<const char*> line = {"onnxray", "run"};
    for (const std::string& text : texts) line.push_back(text.c_str());
    const auto invocation = cli::parse_command_line(commands, static_cast<int>(line.size()), line.data());
    const cli::Arguments& arguments = invocation.value().arguments;
    cli::Workspace& workspace = cli::open_workspace(arguments);
    SessionOptions options = cli::session_options(arguments, workspace);
    options.rewrites = workspace.pipeline.rewrites(workspace.registry);
    options.outputs = arguments.list("--only");
    session = new Session(workspace.registry, std::move(workspace.model), std::move(options));
    cli::print_warnings(session->warnings());

    val inputs = val::array();
    val outputs = val::array();
    for (const Value* input : session->model().graph().inputs()) {
      if (!input->is_fixed_initializer()) inputs.call<void>("push", describe(*input));
    }
    for (const Value* output : session->model().graph().outputs()) outputs.call<void>("push", describe(*output));
    ends = val::array(std::vector{inputs, outputs});
    return 0;
  });
  return ends;
}

/// Takes [name, datum] for each input, and gives the outputs in their order.
val run_session(const val& entries) {
  val results = val::null();
  cli::reporting_errors([&] {
    Inputs inputs;
    for (const val& entry : emscripten::vecFromJSArray<val>(entries)) {
      const auto name = entry[0].as<std::string>();
      try {
        inputs[name] = datum_from(entry[1]);
      } catch (const Error& error) {
        throw error.at("input " + in_quotes(name));
      }
    }
    val outputs = val::array();
    for (const NamedDatum& output : session->run(inputs)) outputs.call<void>("push", to_script(output.datum));
    results = outputs;
    return 0;
  });
  return results;
}

/// Frees what it holds on a device.
void close_session() { delete std::exchange(session, nullptr); }

}  // namespace

EMSCRIPTEN_BINDINGS(onnxray) {
#ifdef ONNXRAY_SUSPENDS
  emscripten::function("openSession", open_session, emscripten::async());
  emscripten::function("runSession", run_session, emscripten::async());
#else
  emscripten::function("openSession", open_session);
  emscripten::function("runSession", run_session);
#endif
  emscripten::function("closeSession", close_session);
}

}  // namespace onnxray::web
