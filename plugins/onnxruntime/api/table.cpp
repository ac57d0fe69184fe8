// The table that a library gets in place of ONNX Runtime's.

#include <array>
#include <cstring>

#include "entries.h"
#include "onnxray/version.h"

namespace onnxray::ort {
namespace {

OrtStatus* new_status(OrtErrorCode code, std::string message) { return new OrtStatus{code, std::move(message)}; }

std::string lacks(std::string_view entry) {
  return "the library calls " + std::string(entry) + " of ONNX Runtime, which onnxray does not provide";
}

/// `Name` is a lambda that gives the entry's name. One that can neither return a status nor throw gives zero. So does
/// one that releases an object, as nothing makes such objects.
template <class Name, class Result, class... Arguments, bool is_noexcept>
void leave_out(Result (*&entry)(Arguments...) noexcept(is_noexcept)) {
  entry = [](Arguments...) noexcept(is_noexcept) -> Result {
    if constexpr (std::is_same_v<Result, OrtStatus*>) {
      return new_status(ORT_NOT_IMPLEMENTED, lacks(Name()()));
    } else if constexpr (is_noexcept || Name()().starts_with("Release")) {
      return Result();
    } else {
      throw Error(lacks(Name()()));
    }
  };
}

/// A template, since the list also has names from the header's other tables.
template <class Api> void leave_all_out(Api& api) {
#define ONNXRAY_ORT_ENTRY(name) \
  if constexpr (requires { api.name; }) leave_out<decltype([] { return std::string_view(#name); })>(api.name);
#include <entry_names.inc>
#undef ONNXRAY_ORT_ENTRY
}

void define_status_entries(OrtApi& api) {
  api.CreateStatus = [](OrtErrorCode code, const char* message) noexcept {
    return new_status(code, message != nullptr ? message : "");
  };
  api.GetErrorCode = [](const OrtStatus* status) noexcept { return status->code; };
  api.GetErrorMessage = [](const OrtStatus* status) noexcept { return status->message.c_str(); };
  define_release(api.ReleaseStatus);
  api.GetBuildInfoString = []() -> const char* { return "onnxray " ONNXRAY_VERSION; };
}

void define_registration_entries(OrtApi& api) {
  define(api.CreateCustomOpDomain, [](const char* name, auto** domain) { *domain = new OrtCustomOpDomain{name}; });
  define(api.CustomOpDomain_Add, [](auto* domain, const OrtCustomOp* op) { domain->operators.push_back(op); });
  define(api.AddCustomOpDomain, [](auto* options, auto* domain) { options->domains.push_back(domain); });
  define_release(api.ReleaseCustomOpDomain);
  define(api.HasSessionConfigEntry, [](auto*, const char*, int* has) { *has = 0; });
  define(api.GetSessionConfigEntry, [](auto*, const char* key, char*, size_t*) {
    throw InvalidArgument{"the session has no entry " + in_quotes(key)};
  });
}

/// A library that was built with a newer header than ours reads past the end of OrtApi.
struct Table {
  using Entry = OrtStatus* (*)();

  Table() {
    newer.fill([] {
      return new_status(ORT_NOT_IMPLEMENTED, lacks("a function from after version 1." ONNXRAY_TEXT(ORT_API_VERSION)));
    });
    static_assert(sizeof api <= sizeof newer);
    std::memcpy(&api, newer.data(), sizeof api);
    leave_all_out(api);
    define_status_entries(api);
    define_registration_entries(api);
    define_memory_entries(api);
    define_type_entries(api);
    define_value_entries(api);
    define_attribute_entries(api);
    define_node_entries(api);
  }

  OrtApi api{};
  std::array<Entry, 2048> newer{};
};

}  // namespace

OrtStatus* caught_status() noexcept {
  try {
    throw;
  } catch (const InvalidArgument& mistake) {
    return new_status(ORT_INVALID_ARGUMENT, mistake.message);
  } catch (const Error& error) {
    return new_status(ORT_FAIL, error.diagnostic().message);
  } catch (const std::exception& exception) {
    return new_status(ORT_FAIL, exception.what());
  } catch (...) {
    return new_status(ORT_FAIL, "an exception of an unknown type");
  }
}

void throw_if_failed(OrtStatus* status) {
  if (const std::unique_ptr<OrtStatus> failure{status}) throw Error(failure->message);
}

const OrtApi& api() {
  static const Table table;
  return table.api;
}

const OrtApiBase* api_base() noexcept {
  static constexpr OrtApiBase base{
      .GetApi = [](uint32_t /*version*/) noexcept { return &api(); },
      .GetVersionString = []() noexcept -> const char* { return "1." ONNXRAY_TEXT(ORT_API_VERSION) ".0"; }};
  return &base;
}

}  // namespace onnxray::ort
