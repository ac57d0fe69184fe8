#include "onnxray/session.h"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>

#include "handles.h"
#include "onnxray/execution/concrete.h"
#include "onnxray/tools/data.h"

using namespace onnxray;
using namespace onnxray::c_api;

struct onnxray_session {
  explicit onnxray_session(Session made) : session(std::move(made)), warnings(StringList::of(session.warnings())) {}

  Session session;
  StringList warnings;
};

struct onnxray_outputs {
  explicit onnxray_outputs(Outputs given) : outputs(std::move(given)) {}

  [[nodiscard]] const NamedDatum& at(size_t index) const {
    if (index >= outputs.size()) throw BadCall{fmt::format("there is no output {} among {}", index, outputs.size())};
    return outputs.begin()[static_cast<ptrdiff_t>(index)];
  }

  Outputs outputs;

  // Made on the first request, by the output's index.
  mutable std::mutex mutex;
  mutable std::map<size_t, std::vector<onnxray_string>> strings;
  mutable std::map<size_t, std::string> jsons;
};

namespace {

SessionOptions options_from(const onnxray_context& context, const onnxray_session_options& given) {
  constexpr int32_t most_threads = 1024;
  if (given.threads < 0) throw BadCall{"threads is negative"};
  const Pipeline pipeline = context.pipeline();
  SessionOptions options{.threads = std::min(given.threads, most_threads),
                         .fallback = given.fallback != 0,
                         .analysis = pipeline.settings,
                         .rewrites = pipeline.rewrites(*context.registry)};
  if (given.backend != nullptr) options.backend = given.backend;
  if (given.device != nullptr) options.device = given.device;
  return options;
}

Tensor copied_strings(Sizes shape, std::span<const std::byte> bytes) {
  Tensor tensor(ElementType::String, std::move(shape));
  for (std::string& element : tensor.mutable_data<std::string>()) {
    onnxray_string given;
    std::memcpy(&given, bytes.data(), sizeof given);
    bytes = bytes.subspan(sizeof given);
    element = checked_text(given, "a string");
  }
  return tensor;
}

Tensor tensor_from(const onnxray_tensor& given) {
  if (given.rank < 0) throw BadCall{"rank is negative"};
  const std::span<const int64_t> sizes = checked_array(given.sizes, given.rank, "sizes");
  const Sizes shape(sizes.begin(), sizes.end());
  const ElementType type = element_type_from_number(given.element_type);
  const int64_t count = element_count(shape);
  const bool has_strings = type == ElementType::String;
  const int64_t needed = has_strings ? element_count(Sizes{count, sizeof(onnxray_string)}) : byte_size(type, count);
  if (std::cmp_not_equal(given.byte_count, needed)) {
    throw Error(fmt::format("{}[{}] takes {} bytes, but byte_count is {}", name_of(type), fmt::join(shape, ", "),
                            needed, given.byte_count));
  }
  const auto bytes = checked_array(static_cast<const std::byte*>(given.data), given.byte_count, "data");
  if (has_strings) return copied_strings(shape, bytes);
  if (type == ElementType::Bool && std::ranges::any_of(bytes, [](std::byte byte) { return byte > std::byte{1}; }))
    throw Error("a bool is neither 0 nor 1");
  const bool is_aligned = reinterpret_cast<uintptr_t>(bytes.data()) % std::clamp(bit_width(type) / 8, 1, 8) == 0;
  if (is_aligned && count > 0) return Tensor::borrow(type, shape, bytes.data());
  Tensor copy(type, shape);
  std::ranges::copy(bytes, copy.mutable_bytes().begin());
  return copy;
}

Inputs inputs_from(std::span<const onnxray_tensor> given) {
  Inputs inputs;
  for (const onnxray_tensor& input : given) {
    const std::string name(checked_text(input.name, "an input's name"));
    try {
      if (!inputs.emplace(name, tensor_from(input)).second) throw Error("it is given twice");
    } catch (const BadCall& mistake) {
      throw Error("input " + in_quotes(name), mistake.message);
    } catch (const Error& error) {
      throw error.at("input " + in_quotes(name));
    }
  }
  return inputs;
}

}  // namespace

onnxray_error* onnxray_session_create(const onnxray_context* context, const onnxray_model* model,
                                      const onnxray_session_options* options, onnxray_session** session) {
  return give_handle(__func__, session, [&] {
    SessionOptions chosen =
        options_from(*checked(context, "context"), options != nullptr ? *options : onnxray_session_options{});
    return std::make_unique<onnxray_session>(
        Session(*context->registry, checked(model, "model")->intact().clone(), std::move(chosen)));
  });
}

void onnxray_session_free(onnxray_session* session) { delete session; }

onnxray_error* onnxray_session_warnings(const onnxray_session* session, onnxray_strings* warnings) {
  return guarded(__func__, [&] { *checked(warnings, "warnings") = checked(session, "session")->warnings.view(); });
}

onnxray_error* onnxray_session_run(const onnxray_session* session, const onnxray_tensor* inputs, size_t input_count,
                                   onnxray_outputs** outputs) {
  return give_handle(__func__, outputs, [&] {
    return std::make_unique<onnxray_outputs>(
        checked(session, "session")->session.run(inputs_from(checked_array(inputs, input_count, "inputs"))));
  });
}

void onnxray_outputs_free(onnxray_outputs* outputs) { delete outputs; }

onnxray_error* onnxray_outputs_tensor(const onnxray_outputs* outputs, size_t index, onnxray_tensor* tensor) {
  return guarded(__func__, [&] {
    const auto& [name, datum] = checked(outputs, "outputs")->at(index);
    if (datum.kind() != Datum::Kind::Tensor) {
      throw Error("output " + in_quotes(name), "it is " + execution::describe(datum) + ", and no tensor")
          .with_note("onnxray_outputs_json gives any output");
    }
    const Tensor& found = datum.tensor();
    std::span<const std::byte> bytes = found.bytes();
    if (found.element_type() == ElementType::String) {
      const std::lock_guard lock(outputs->mutex);
      std::vector<onnxray_string>& strings = outputs->strings[index];
      strings.reserve(found.size());
      if (strings.empty()) std::ranges::transform(found.data<std::string>(), std::back_inserter(strings), lent);
      bytes = std::as_bytes(std::span(strings));
    }
    *checked(tensor, "tensor") = {.name = lent(name),
                                  .element_type = static_cast<int32_t>(found.element_type()),
                                  .rank = static_cast<int32_t>(found.rank()),
                                  .sizes = found.shape().data(),
                                  .data = bytes.data(),
                                  .byte_count = bytes.size()};
  });
}

onnxray_error* onnxray_outputs_json(const onnxray_outputs* outputs, size_t index, onnxray_string* json) {
  return guarded(__func__, [&] {
    const Datum& datum = checked(outputs, "outputs")->at(index).datum;
    const std::lock_guard lock(outputs->mutex);
    std::string& text = outputs->jsons[index];
    if (text.empty()) text = tools::to_json(datum).to_string();
    *checked(json, "json") = lent(text);
  });
}
